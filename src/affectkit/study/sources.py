"""Where a trial's recording comes from. Nothing is read until it is needed."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple, Self

from affectkit.errors import InputError
from affectkit.io.eeg import read_eeg
from affectkit.io.eeg.options import EEGOptions
from affectkit.modalities import BODY_STREAMS, EEG_STREAMS, GAZE_STREAMS, MODALITIES
from affectkit.signals.body.recording import Body
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Marker, Recording, is_wall_clock
from affectkit.study.config import Config
from affectkit.study.counts import STATE_ONE_CLOCK, TOGETHER_S, Count, on_one_clock
from affectkit.study.markers import MarkerOptions

PartsReader = Callable[[Path, Config], Mapping[str, Recording]]
Part = tuple[float, float]  # The start and end of a stretch between breaks.
_ROUNDING_S = 1e-5  # Files round a marker's time, which may be that of a break.
_STREAM_TYPES = {"eeg": EEG_STREAMS, "gaze": GAZE_STREAMS, "body": BODY_STREAMS}


@dataclass(frozen=True)
class Source:
    """A file, or one `part` of a file that holds several recordings.

    Without a `reader` the format is recognised from the file. A `reader` is a module-level function
    that returns every part by name, and is called once for all of them. A recording that is
    already `in_memory` has a `path` only as its name. `companions` are the other files that a
    `reader` opens, and `joined` the further files of a cell that names several.
    """

    path: Path
    part: str = ""
    reader: PartsReader | None = None
    in_memory: Recording | None = None
    companions: tuple[Path, ...] = ()
    joined: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return f"{self.path} ({self.part})" if self.part else str(self.path)

    @property
    def whole(self) -> Self:
        return replace(self, part="")

    def absolute(self) -> Self:
        if self.in_memory is not None:
            return self
        companions, joined = (
            tuple(map(Path.absolute, one)) for one in (self.companions, self.joined)
        )
        return replace(self, path=self.path.absolute(), companions=companions, joined=joined)

    def files(self, modality: str) -> list[Path]:
        """Every file whose content decides what `read` returns."""
        if self.in_memory is not None:
            return []
        kind, paths = MODALITIES[modality], [self.path, *self.joined]
        beside = [one for path in paths if kind.companions for one in kind.load("companions")(path)]
        return [*paths, *self.companions, *beside]

    def dead_streams(self, modality: str, config: Config) -> list[str]:
        """If this is an XDF file in which the modality's device never ran: its streams' names."""
        is_plain = self.in_memory is None and not self.reader and not self.joined
        if not is_plain or self.path.suffix.lower() != ".xdf" or modality not in _STREAM_TYPES:
            return []
        from affectkit.io.xdf import only_dead

        name = config.tables.get(modality, {}).get("stream")
        return only_dead(self.path, _STREAM_TYPES[modality], name)

    def read(self, modality: str, config: Config) -> Mapping[str, Recording]:
        """Return the file's recordings by part; an ordinary file has the one part ''."""
        if self.in_memory is not None:
            return {"": self.in_memory}
        if self.reader:
            return self.reader(self.path, config)
        kind = MODALITIES[modality]
        options = config.table(modality, kind.load("options"))
        recordings = [kind.load("reader")(path, options) for path in (self.path, *self.joined)]
        if not self.joined:
            return {"": recordings[0]}
        joined = kind.load("join")(recordings)
        if not config.table("markers", MarkerOptions).one_clock:
            _refuse_own_counts(recordings)
        return {"": joined}


def _refuse_own_counts(recordings: Sequence[Recording]) -> None:
    """The files of one cell are joined by their stamps. A list of beats may well begin late."""
    counts = [
        Count(one.clock_s or 0.0, (one.clock_s or 0.0) + one.duration_s)
        for one in recordings
        if isinstance(one, Body) and one.traces and not is_wall_clock(one.clock_s)
    ]
    for first, second in combinations(counts, 2):
        if abs(first.start_s - second.start_s) > TOGETHER_S and not on_one_clock(first, second):
            raise InputError(
                f"The stamps of these files begin at {first.start_s:.6g} and {second.start_s:.6g} "
                f"s, and each may count from its own start. {STATE_ONE_CLOCK} Otherwise export "
                "them with dates or Unix times."
            )


class Outline(NamedTuple):
    """A stream's markers and times; holding every person's samples at once would not fit."""

    source: Source
    markers: tuple[Marker, ...]
    clock_s: float | None
    duration_s: float
    is_local: bool = False
    breaks_s: tuple[float, ...] = ()
    lost_s: Mapping[float, float] = {}

    def stamps(self) -> Count:
        start_s = self.clock_s or 0.0
        return Count(start_s, start_s + self.duration_s + max(self.lost_s.values(), default=0))

    def parts(self) -> list[Part]:
        return list(pairwise((0.0, *self.breaks_s, self.duration_s)))

    def part_at(self, time_s: float) -> Part:
        """A time before the first sample or after the last belongs to the nearest part."""
        return self.parts()[bisect(self.breaks_s, time_s + _ROUNDING_S)]


def outline(source: Source, modality: str, config: Config) -> Outline:
    """Read a stream's markers and times."""
    recording: Recording
    if source.dead_streams(modality, config):
        return _outline_of_file(source)
    if modality == "eeg" and source.in_memory is None and source.reader is None:
        recording = read_eeg(source.path, config.table("eeg", EEGOptions), with_samples=False)
    else:
        recording = source.read(modality, config)[source.part]
    markers = tuple(sorted(recording.markers))
    whole = Outline(source, markers, recording.clock_s, recording.duration_s, recording.is_local)
    if isinstance(recording, EEG):
        return whole._replace(breaks_s=recording.breaks_s, lost_s=recording.lost_s)
    return whole._replace(breaks_s=recording.breaks_s) if isinstance(recording, Body) else whole


def _outline_of_file(source: Source) -> Outline:
    """A dead stream is given its file's markers and times, so that the others can still be cut."""
    from affectkit.io.xdf import read_streams, stream_markers

    streams = read_streams(source.path)
    start_s = min((float(one.times_s[0]) for one in streams), default=0.0)
    end_s = max((float(one.times_s[-1]) + 1 / (one.rate_hz or 1) for one in streams), default=0.0)
    return Outline(source, stream_markers(streams, start_s), start_s, end_s - start_s)
