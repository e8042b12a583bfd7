"""XDF, the container of Lab Streaming Layer recordings: several streams on one clock."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyxdf

from affectkit.errors import InputError, listed, suggest
from affectkit.io.markers import new_markers, trigger_events
from affectkit.signals.recording import Marker

# pyxdf logs warnings even for good files, and Python prints them unless there is a handler.
logging.getLogger("pyxdf").addHandler(logging.NullHandler())

_SHORTEST_LIFE_S = 0.5  # A device that sent less never ran.
_SLOWEST_TRIGGER_HZ = 20  # A stream that keeps up this rate sends its state, not its events.
_SAMPLES_CHUNK = b"\3\0"


@dataclass(frozen=True, eq=False)
class Stream:
    """One stream. `values` is (samples, channels); `times_s` is on the recorder's clock.

    `rate_hz` is the declared rate, 0 for irregular streams. Channels without a label are
    numbered from 1; their `units` and `channel_kinds` are empty where the file gives none.
    """

    name: str
    kind: str
    labels: tuple[str, ...]
    units: tuple[str, ...]
    channel_kinds: tuple[str, ...]
    rate_hz: float
    times_s: np.ndarray
    values: np.ndarray

    @property
    def holds_markers(self) -> bool:
        return _holds_markers(self.kind, self.rate_hz, self.values.dtype == object)


class Header(NamedTuple):
    """A stream as far as it is known without reading its samples."""

    name: str
    kind: str
    is_dead: bool


def read_streams(path: Path | str) -> list[Stream]:
    """Read every stream that has samples, with the offsets between the clocks corrected.

    Jitter stays in the time stamps, since pyxdf's smoothing would hide gaps of some seconds.
    """
    path = Path(path)
    try:
        _count_samples(path)
        streams, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: It cannot be read as XDF ({error}). Copy it again.") from error
    read = (_stream(stream) for stream in streams if len(stream["time_stamps"]))
    return _rejoined([one for one in read if len(one.times_s) > 1 or one.holds_markers])


def read_headers(path: Path) -> list[Header]:
    counts, headers = _count_samples(path), []
    for one in pyxdf.resolve_streams(path):
        kind, is_text = one["type"] or "", one["channel_format"] == "string"
        holds_markers = _holds_markers(kind, one["nominal_srate"], is_text)
        fewest = 1 if holds_markers else max(2, _SHORTEST_LIFE_S * one["nominal_srate"])
        # Of a compressed file, the counts are not known.
        is_dead = counts is not None and counts[one["stream_id"]] < fewest
        headers.append(Header(one["name"] or "", kind, is_dead))
    return headers


def dead_streams(path: Path) -> list[Header]:
    return [header for header in read_headers(path) if header.is_dead]


def holds_stream(path: Path, kinds: Sequence[str], if_damaged: bool = False) -> bool:
    """Whether the file has a stream of one of these types that is not dead."""
    try:
        headers = read_headers(path)
    except Exception:  # pyxdf raises many kinds of error on a damaged file
        return if_damaged
    return any(is_of_kind(one.kind, kinds) and not one.is_dead for one in headers)


def only_dead(path: Path, kinds: Sequence[str], name: str | None = None) -> list[str]:
    """The names of the streams of this name, or else of these types, if all of them are dead."""
    try:
        headers = read_headers(path)
    except Exception:  # Reading the file will report the damage.
        return []
    meant = [one for one in headers if (one.name == name if name else is_of_kind(one.kind, kinds))]
    return [one.name for one in meant] if all(one.is_dead for one in meant) else []


def is_of_kind(kind: str, kinds: Sequence[str]) -> bool:
    """Compare stream types, ignoring case and punctuation."""
    own, *wanted = (re.sub(r"[\W_]", "", one.lower()) for one in (kind, *kinds))
    return own in wanted


def pick_stream(streams: Sequence[Stream], kinds: Sequence[str], name: str | None = None) -> Stream:
    """Return the stream of this name, or else the only one whose type is among `kinds`."""
    signals = [stream for stream in streams if not stream.holds_markers]
    names = [stream.name for stream in signals]
    of_kind = [stream for stream in signals if is_of_kind(stream.kind, kinds)]
    if name is not None:
        if name not in names:
            raise InputError(f"It has no stream called '{name}'. {suggest(name, names)}")
        return next(stream for stream in (*of_kind, *signals) if stream.name == name)
    if len(of_kind) != 1:
        found = listed(f"'{stream.name}' ({stream.kind})" for stream in signals) or "markers only"
        raise InputError(
            f"It has {len(of_kind)} streams of type {kinds[0]}; it holds {found}. Name the one to "
            "read as `stream` in this signal's table of study.toml."
        )
    return of_kind[0]


def stream_markers(streams: Sequence[Stream], start_s: float = 0.0) -> tuple[Marker, ...]:
    """The events of all marker streams, in order, timed from `start_s` on the recorder's clock."""
    markers: list[Marker] = []
    for stream in (one for one in streams if one.holds_markers):
        markers += new_markers(_events(stream), markers)
    return tuple(sorted(one._replace(time_s=one.time_s - start_s) for one in markers))


def _events(stream: Stream) -> list[Marker]:
    """Each sample is an event, unless the stream samples a port as a trigger channel does."""
    times_s, values = stream.times_s.tolist(), stream.values
    prefixes = ["", *(f"{label} " for label in stream.labels[1:])]
    span_s = times_s[-1] - times_s[0]
    rate_hz = len(times_s) / span_s if span_s > _SHORTEST_LIFE_S else 0.0
    is_text = values.dtype == object
    if not is_text and rate_hz > _SLOWEST_TRIGGER_HZ:
        ports = np.flatnonzero(np.mean(values[1:] == values[:-1], axis=0) > 0.5)
        if len(ports):
            return [
                Marker(times_s[run.start], f"{prefixes[port]}{run.code}", run.length / rate_hz)
                for port in ports
                for run in trigger_events(values[:, port], rate_hz)
            ]
    # Of several channels, the first that is set names the event; the rest tell more about it.
    channels, spelling = values.astype(bool).argmax(axis=1), "" if is_text else ".12g"
    labels = (
        f"{prefixes[at]}{row[at]:{spelling}}" for row, at in zip(values, channels, strict=True)
    )
    return [Marker(at_s, label) for at_s, label in zip(times_s, labels, strict=True) if label]


def _holds_markers(kind: str, rate_hz: float, is_text: bool) -> bool:
    """Scripts often declare a rate for their markers, so a plain type counts with any rate."""
    named_so = re.fullmatch if rate_hz else re.search
    return is_text or bool(named_so(r"(?i)(?:marker|event|trigger)s?", kind))


def _rejoined(streams: list[Stream]) -> list[Stream]:
    """A device that reconnects opens a new stream like its last; they become one, with a gap."""
    joined: dict[int, Stream] = {}
    for place, stream in sorted(enumerate(streams), key=lambda pair: pair[1].times_s[0]):
        for at, earlier in joined.items():
            is_alike = all(
                getattr(earlier, field) == getattr(stream, field)
                for field in ("name", "kind", "labels", "units", "rate_hz")
            )
            if is_alike and not stream.holds_markers and earlier.times_s[-1] < stream.times_s[0]:
                times_s = np.append(earlier.times_s, stream.times_s)
                values = np.vstack([earlier.values, stream.values])
                joined[at] = replace(earlier, times_s=times_s, values=values)
                break
        else:
            joined[place] = stream
    return [joined[place] for place in sorted(joined)]


def _stream(stream: dict[str, Any]) -> Stream:
    info, series = stream["info"], stream["time_series"]
    values = np.array(series, dtype=object) if isinstance(series, list) else series
    described = (_child(_child(info, "desc"), "channels") or {}).get("channel", [])
    if len(described) != values.shape[1]:
        described = [None] * values.shape[1]
    labels, units, kinds = (
        tuple(_child(channel, field) or "" for channel in described)
        for field in ("label", "unit", "type")
    )
    return Stream(
        name=_child(info, "name") or "",
        kind=_child(info, "type") or "",
        labels=tuple(label or str(number) for number, label in enumerate(labels, start=1)),
        units=units,
        channel_kinds=kinds,
        rate_hz=float(_child(info, "nominal_srate") or 0),
        times_s=stream["time_stamps"],
        values=values,
    )


def _child(element: Any, name: str) -> Any:
    """The first child of an XML element, which pyxdf gives as a dictionary of lists."""
    return (element.get(name) or [None])[0] if isinstance(element, dict) else None


def _count_samples(path: Path) -> Counter[int] | None:
    """Each stream's samples, by its id. A cut-off chunk is refused; pyxdf would pass over it."""
    size, counts = path.stat().st_size, Counter[int]()
    with path.open("rb") as file:
        if file.read(4) != b"XDF:":
            return None
        while (length := _read_number(file)) is not None:
            end = file.tell() + length
            if length < 2 or end > size:
                raise InputError(f"{path}: The file is cut off inside a chunk. Copy it again.")
            if file.read(2) == _SAMPLES_CHUNK:
                stream_id = int.from_bytes(file.read(4), "little")
                counts[stream_id] += _read_number(file) or 0
            file.seek(end)
    return counts


def _read_number(file: BinaryIO) -> int | None:
    """A number that is preceded by its own length in bytes."""
    width = file.read(1)
    return (
        int.from_bytes(file.read(width[0]), "little") if width in (b"\1", b"\4", b"\10") else None
    )
