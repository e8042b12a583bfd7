"""What cutting needs to know of a recording."""

from typing import NamedTuple

from affectkit.io.eeg import read_eeg
from affectkit.io.eeg.options import EEGOptions
from affectkit.signals.recording import Marker, Recording
from affectkit.study.config import Config
from affectkit.study.sources import Source


class Outline(NamedTuple):
    """A stream's markers and times; holding every person's samples at once would not fit."""

    source: Source
    markers: tuple[Marker, ...]
    clock_s: float | None
    duration_s: float


def outline(source: Source, modality: str, config: Config) -> Outline:
    """Read a stream's markers and times."""
    recording: Recording
    if modality == "eeg" and source.in_memory is None and source.reader is None:
        recording = read_eeg(source.path, config.table("eeg", EEGOptions), with_samples=False)
    else:
        recording = source.read(modality, config)[source.part]
    return Outline(
        source, tuple(sorted(recording.markers)), recording.clock_s, recording.duration_s
    )
