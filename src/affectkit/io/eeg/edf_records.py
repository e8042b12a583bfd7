"""The header and data records of EDF and BDF files, which differ only in the size of a sample.

No library maps BDF's 24-bit samples from disk, or tells when each record of a paused file began.
"""

import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from affectkit.errors import InputError
from affectkit.io.dates import start_clock_s
from affectkit.signals.recording import Marker
from affectkit.signals.timeline import LONGEST_FILL, Timeline

# The widths and kinds of a signal's fields, from its label to its number of samples in a record.
_FIELDS = ((16, str), (80, str), (8, str), *[(8, float)] * 4, (80, str), (8, float))
# BioSemi gives Status one of these ranges, though it holds bits and no physical values.
_STATUS_MINIMA = (-(2**18), -(2**23))
_ANNOTATIONS = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\0]*)")


class Signal(NamedTuple):
    """`place` is where its bytes lie in each record."""

    label: str
    unit: str
    physical: tuple[float, float]
    digital: tuple[float, float]
    rate_hz: float
    place: slice

    @property
    def holds_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")

    @property
    def scale(self) -> tuple[float, float, float]:
        """From a digital value to a physical one: subtract the first, multiply, add the last."""
        (low, high), (least, most) = self.physical, self.digital
        is_empty = low == high or least == most
        return (0.0, 1.0, 0.0) if is_empty else (least, (high - low) / (most - least), low)


@dataclass(frozen=True, eq=False)
class Records:
    """A file whose `content`, shape (records, bytes), stays on disk until it is asked for."""

    signals: tuple[Signal, ...]
    content: np.ndarray
    sample_bytes: int
    record_s: float
    may_pause: bool
    start_s: float | None

    @classmethod
    def open(cls, path: Path) -> Self:
        """Refuse a file that is shorter than its header says; libraries only warn."""
        with path.open("rb") as file:
            stored = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        header = stored.read(256)
        count = int(_number(header[252:256]))
        _require_bytes(len(stored), 256 * (count + 1))
        sample_bytes, record_s = 3 if header[0] == 255 else 2, _number(header[244:252])
        signals = _signals(stored.read(256 * count), sample_bytes, record_s)
        end = signals[-1].place.stop if signals else 0
        start, promised = 256 * (count + 1), int(_number(header[236:244]))
        _require_bytes(len(stored), start + max(promised, 1) * end)
        # A recorder that stopped early leaves its count of records at -1, or out of date.
        whole = (len(stored) - start) // end * end
        content = np.frombuffer(stored, np.uint8, whole, start).reshape(-1, end)
        may_pause = header[195:197] == b"+D"
        return cls(signals, content, sample_bytes, record_s, may_pause, header_start_s(header))

    def clock_s(self, starts_s: np.ndarray) -> float | None:
        """The first sample's date: the header has whole seconds, and the first record the rest."""
        return None if self.start_s is None else self.start_s + float(starts_s[0])

    def digital(self, signal: Signal) -> np.ndarray:
        return self._digital_rows([signal])[0]

    def codes(self, status: Signal) -> np.ndarray:
        """Amplifiers store bits, whatever range they state; converters scale codes to theirs."""
        if status.physical[0] not in _STATUS_MINIMA:
            values = self.physical(status)
            step = np.ptp(status.physical) / (np.ptp(status.digital) or 1)
            if np.abs(values - np.rint(values)).max() <= step:
                return np.rint(values).astype(np.int32)
        return self.digital(status).astype(np.int32)

    def physical(self, signal: Signal) -> np.ndarray:
        return self.physical_rows([signal])[0]

    def physical_rows(self, signals: Sequence[Signal]) -> np.ndarray:
        """Signals of one rate that follow each other in a record, shape (signals, samples)."""
        least, gain, low = np.array([signal.scale for signal in signals]).T[..., None]
        values = self._digital_rows(signals) - least
        values *= gain
        values += low
        return values

    def _digital_rows(self, signals: Sequence[Signal]) -> np.ndarray:
        stored = self.content[:, signals[0].place.start : signals[-1].place.stop]
        stored = stored.reshape(len(stored), len(signals), -1).swapaxes(0, 1)
        stored = np.ascontiguousarray(stored).reshape(len(signals), -1)
        if self.sample_bytes == 2:
            return stored.view("<i2")
        words = np.zeros((len(signals), stored.shape[1] // 3, 4), np.uint8)
        words[..., 1:] = stored.reshape(len(signals), -1, 3)
        return words.view("<i4")[..., 0] >> 8

    def annotations(self) -> tuple[np.ndarray, list[Marker]]:
        """Each record's start after the header's time, and annotations from the first sample."""
        starts_s, markers = np.arange(len(self.content)) * self.record_s, []
        for number, signal in enumerate(one for one in self.signals if one.holds_annotations):
            for record, stored in enumerate(self.content[:, signal.place]):
                lists = _ANNOTATIONS.findall(stored.tobytes())
                if number == 0 and lists and lists[0][2].startswith(b"\x14"):
                    starts_s[record] = float(lists[0][0])
                markers += [
                    Marker(float(onset), _text(text), float(duration or 0))
                    for onset, duration, texts in lists
                    for text in texts.split(b"\x14")
                    if text
                ]
        first_s = float(starts_s[0])
        markers = [one._replace(time_s=round(one.time_s - first_s, 12)) for one in markers]
        return starts_s, markers


def _signals(header: bytes, sample_bytes: int, record_s: float) -> tuple[Signal, ...]:
    count, fields, start = len(header) // 256, [], 0
    for width, kind in _FIELDS:
        fields.append(_parsed(header[start : start + width * count], width, kind))
        start += width * count
    signals, end = [], 0
    for label, _, unit, low, high, least, most, _, samples in zip(*fields, strict=True):
        place = slice(end, end := end + int(samples) * sample_bytes)
        rate_hz = round(samples / record_s, 9) if record_s else 0.0
        signals.append(Signal(label, unit, (low, high), (least, most), rate_hz, place))
    return tuple(signals)


@lru_cache(maxsize=32)
def _parsed(field: bytes, width: int, kind: type) -> tuple[Any, ...]:
    """One field of every signal. Most fields are the same in all of a study's files."""
    parse = _number if kind is float else _text
    return tuple([parse(field[at : at + width]) for at in range(0, len(field), width)])


def paused_timeline(starts_s: np.ndarray, per_record: int, rate_hz: float) -> Timeline | None:
    """Each sample's place, if records do not follow each other; their starts may be rounded."""
    waits = np.diff(starts_s) * rate_hz - per_record
    if (waits < -per_record / 2).any():
        raise InputError(
            f"Its data record {waits.argmin() + 2} starts before the one in front of it ends. "
            "Export it again."
        )
    is_pause = waits > max(1, 0.002 * rate_hz)
    if not is_pause.any():
        return None
    if waits.sum() > LONGEST_FILL:
        raise InputError(
            f"It pauses for {waits.sum() / rate_hz / 3600:.1f} hours in all. Export each sitting "
            "as a file of its own."
        )
    lost = np.maximum.accumulate(np.where(is_pause, np.rint(waits.cumsum()), 0)).astype(int)
    slots = np.arange(len(starts_s) * per_record) + np.append(0, lost).repeat(per_record)
    return Timeline.counted(slots, rate_hz)


def header_start_s(header: bytes) -> float | None:
    """The local date in the first 256 bytes, unless EDF+ marks it as anonymised."""
    found = re.fullmatch(rb"(\d\d)\D(\d\d)\D(\d\d)" * 2, header[168:184])
    if not found or header[88:168].split()[:2] == [b"Startdate", b"X"]:
        return None
    day, month, year, hour, minute, second = map(int, found.groups())
    year += 1900 if year >= 85 else 2000
    try:
        return start_clock_s(datetime(year, month, day, hour, minute, second))
    except ValueError:
        return None


def _require_bytes(size: int, promised: int) -> None:
    if size < promised:
        raise InputError(
            f"The file is cut off: its header promises {promised:,} bytes, but it has {size:,}. "
            "Copy or export it again."
        )


def _number(field: bytes) -> float:
    """Some programs write decimal commas. A field that a short file lacks counts as 0."""
    return float(field.strip(b"\0 ").replace(b",", b".") or 0)


def _text(field: bytes) -> str:
    """Annotations are UTF-8; in headers, µ may be either that or Latin-1."""
    try:
        return field.decode().strip("\0 ")
    except UnicodeDecodeError:
        return field.decode("latin-1").strip("\0 ")
