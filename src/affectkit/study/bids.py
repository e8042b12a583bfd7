"""BIDS folders as studies."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.eeg.marks import split_marks
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.tables import read_table, to_numbers
from affectkit.signals.recording import Marker
from affectkit.study.config import Config
from affectkit.study.markers import lasting_labels

EXTENSIONS = (".edf", ".bdf", ".vhdr", ".set")
# These come from the recording's name, so columns of events.tsv with these names are ignored.
OWN_COLUMNS = ["subject", "session", "trial", "task", "run", "sample", "eeg"]


def is_bids(folder: Path) -> bool:
    return (folder / "dataset_description.json").is_file()


def bids_recordings(root: Path) -> pd.DataFrame:
    """A row for each EEG recording, with its task and run."""
    from mne_bids import find_matching_paths

    found = find_matching_paths(root, datatypes="eeg", suffixes="eeg", extensions=EXTENSIONS)
    rows = [
        {
            "subject": f"sub-{path.subject}",
            "session": path.session or "",
            "trial": "_".join(filter(None, [path.task, path.acquisition, path.run])),
            "task": path.task or "",
            "run": path.run or "",
            "eeg": file.as_posix(),
        }
        for path in sorted(found, key=str)
        if (file := path.fpath.relative_to(path.root)).parts[0].startswith("sub-")
        and (root / file).is_file()
    ]
    if not rows:
        raise InputError(f"{root} is a BIDS folder without EEG. List its files in a trials.csv.")
    return pd.DataFrame(rows, index=range(1, len(rows) + 1))


def bids_people(root: Path) -> list[tuple[str, str, pd.DataFrame]]:
    """participants.tsv, as a table to join."""
    path = root / "participants.tsv"
    if not path.is_file():
        return []
    people = _without_missing(read_table(path, expect=["participant_id"]))
    return [(str(path), "subject", people.rename(columns={"participant_id": "subject"}))]


def with_events_as_trials(config: Config, recordings: pd.DataFrame) -> Config:
    """By default, events with a duration are the trials, if every recording has some."""
    not_marks = config.table("eeg", EEGOptions).not_marks
    tables = [read_events(config.folder / file, not_marks) for file in recordings["eeg"]]
    labels = lasting_labels(table[0] if table else () for table in tables)
    return config.with_defaults("markers", trials=labels) if labels else config


def read_events(
    recording: Path, not_marks: Collection[str] = ()
) -> tuple[list[Marker], list[dict[str, str]]] | None:
    """The events beside a BIDS recording, and the other cells of each; None if there are none.

    Rows that mark a break or a bad stretch are no events.
    """
    stem, suffix, _ = recording.name.rpartition("_eeg.")
    path = recording.parent / f"{stem}_events.tsv"
    if not suffix or not path.is_file():
        return None
    events = _without_missing(read_table(path, expect=["onset", "duration"]))
    if not {"onset", "duration"} <= set(events):
        raise InputError(f"{path} needs the columns onset and duration. Add them, in seconds.")
    onsets_s, durations_s = (to_numbers(events.pop(name), path) for name in ("onset", "duration"))
    labels = pd.Series("event", events.index)
    for name in events.columns.intersection(["value", "trial_type"]).sort_values()[::-1]:
        labels = events[name].where(events[name] != "", labels)
    events = events.drop(columns=OWN_COLUMNS, errors="ignore")
    if "stimulus" not in events:
        events = events.rename(columns={"stim_file": "stimulus"})
    details = events.to_dict("records") or [{}] * len(events)
    order = [row for row in np.argsort(onsets_s, kind="stable") if not np.isnan(onsets_s[row])]
    markers = [
        Marker(float(onsets_s[row]), labels.iloc[row], float(np.nan_to_num(durations_s[row])))
        for row in order
    ]
    marks = set(split_marks(markers, not_marks)[1])
    kept = [pair for pair in zip(markers, order, strict=True) if pair[0] not in marks]
    return [marker for marker, _ in kept], [details[row] for _, row in kept]


def _without_missing(table: pd.DataFrame) -> pd.DataFrame:
    return table.mask(table == "n/a", "")
