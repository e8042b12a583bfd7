"""Files and objects of epochs, in which each epoch is a trial."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.eeg import read_epochs
from affectkit.io.eeg.options import EEGOptions
from affectkit.modalities import timed_modalities
from affectkit.signals.recording import Marker, Recording
from affectkit.study.config import Config
from affectkit.study.markers import MarkerOptions, describe_markers, first_match
from affectkit.study.notes import Note
from affectkit.study.sources import Source
from affectkit.study.study import timing_columns

RENAMED = "metadata_"


def read_epoch_parts(path: Path, config: Config) -> Mapping[str, Recording]:
    return read_epochs(path, config.table("eeg", EEGOptions))


@dataclass(frozen=True, eq=False)
class Epochs(Recording):
    """Epochs that are already in memory, and their table if they have one."""

    parts: Mapping[str, Recording]
    metadata: Any = None

    @property
    def duration_s(self) -> float:
        return sum(epoch.duration_s for epoch in self.parts.values())


def holds_epochs(source: Source) -> bool:
    """Whether a source is a whole set of epochs, as far as can be told without opening it."""
    is_named_so = re.search(r"[-_]epo\.fif(\.gz)?$", source.path.name) and not source.part
    return bool(is_named_so) or isinstance(source.in_memory, Epochs)


def one_epoch(source: Source | None, number: str) -> Source | None:
    """The epoch of this number, counted from 1; an empty cell leaves the source as it is."""
    if source is None or not number or source.reader or source.in_memory:
        return source
    return Source(source.path, number, read_epoch_parts)


def without_clashes(metadata: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Rename columns such as `face` or `onset`, which here tell of the stimulus and no file."""
    taken = {*timing_columns(), *timed_modalities(), *map(str.casefold, also)}
    return metadata.rename(
        columns=lambda one: f"{RENAMED}{one}" if str(one).casefold() in taken else one
    )


def renaming_notes(columns: Iterable[Any]) -> list[Note]:
    renamed = listed(name for name in columns if str(name).startswith(RENAMED))
    return [Note(f"Columns whose names we reserve are now called {renamed}.")] if renamed else []


def epoch_rows(source: Source, config: Config, options: MarkerOptions) -> list[dict[str, Any]]:
    """A row for each wanted epoch, with its metadata. The trial starts at the epoch's event."""
    if isinstance(held := source.in_memory, Epochs):
        metadata = None if held.metadata is None else without_clashes(held.metadata)
        epochs = {
            Source(Path(f"{source.path}, epoch {part}"), in_memory=epoch): epoch
            for part, epoch in held.parts.items()
        }
    else:
        from affectkit.io.eeg.mne_formats import epoch_metadata

        metadata = epoch_metadata(source.path)
        metadata = None if metadata is None else without_clashes(metadata, options.column)
        epochs = {
            Source(source.path, part, read_epoch_parts): epoch
            for part, epoch in read_epoch_parts(source.path, config).items()
        }
    details = [{}] * len(epochs) if metadata is None else metadata.to_dict("records")
    events = [next(iter(epoch.markers), Marker(0, "")) for epoch in epochs.values()]
    rows = []
    for (source, epoch), event, detail in zip(epochs.items(), events, details, strict=True):
        if pattern := first_match(event.label, options.trials or ["*"]):
            event_s = event.time_s if 0 < event.time_s < epoch.duration_s * 0.9 else 0.0
            name = options.trials.get(pattern)
            is_taken = held is not None and not name and options.column in detail
            trial = {
                "eeg": source,
                "event" if is_taken else options.column: name or event.label,
                "onset": event_s + options.start_s,
                "duration": options.duration_s or float("nan"),
            }
            rows.append(detail | trial)
    if not rows:
        raise InputError(
            f"No epoch has the event {listed(options.trials)}. {describe_markers(events)} "
            "Correct `trials` under [markers] in study.toml."
        )
    return rows
