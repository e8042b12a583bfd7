"""Find and read a study's tables."""

from pathlib import Path

import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.eeg import EEG_SUFFIXES
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.eeg.raw import HoldsEpochs
from affectkit.io.tables import non_data_rows, read_table
from affectkit.study.bids import (
    bids_people,
    bids_recordings,
    is_bids,
    read_events,
    with_events_as_trials,
)
from affectkit.study.config import Config
from affectkit.study.file_patterns import find_recordings
from affectkit.study.markers import describe_markers, lasting_labels
from affectkit.study.notes import Note
from affectkit.study.sources import Source, outline
from affectkit.study.study import Study
from affectkit.study.table import build_study

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
RECORDING_SUFFIXES = (*EEG_SUFFIXES, ".xdf")


def read_study(path: Path) -> Study:
    """Read a table of trials, or a folder that holds one, with the files that stand beside it.

    A BIDS folder, a folder with a study.toml and a single recording need no table.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a table of trials or its folder.")
    folder = path if path.is_dir() else path.parent
    if path.is_dir() or path.name == "study.toml":
        table = find_table(folder, "trials")
    else:
        table = None if path.name.lower().endswith(RECORDING_SUFFIXES) else path
    config = Config.read(folder)
    facts = [
        (str(found), key, read_table(found, expect=[key]))
        for stem, key in (("subjects", "subject"), ("stimuli", "stimulus"))
        if (found := find_table(folder, stem)) and found != table
    ]
    if table is not None:
        trials, notes = _read_trials(table)
        return build_study(trials, config, str(table), facts, notes)
    if path.is_file() and path != config.path:
        return _lone_recording(path, config)
    if not config.path.is_file() and not is_bids(folder):
        raise InputError(
            f"{path} holds no trials.csv. Name the table itself, or draft one with "
            "`affectkit init`."
        )
    recordings, config, notes = list_recordings(config)
    name = f"the recordings in {folder}"
    return build_study(recordings, config, name, bids_people(folder) + facts, notes)


def _read_trials(path: Path) -> tuple[pd.DataFrame, list[Note]]:
    """Leave out a row of descriptions and footer rows, which would each count as a person."""
    table = read_table(path, expect=["subject"])
    subject = next((column for column in table if column.casefold() == "subject"), None)
    if subject is None:
        return table, []
    descriptions, footer = non_data_rows(table, subject)
    reasons = {
        **dict.fromkeys(descriptions, "the row under the header only describes the columns"),
        **dict.fromkeys(footer, "a row at the table's end holds no trial"),
    }
    notes = [Note(f"Left out: {why}.", f"{path.name}, line {at}") for at, why in reasons.items()]
    return table.drop(index=list(reasons)), notes


def _lone_recording(path: Path, config: Config) -> Study:
    """A study of one file. Trials are its epochs or markers with a duration, or else all of it."""
    table = pd.DataFrame({"subject": path.name.split(".")[0], "eeg": path.name}, index=[1])
    notes = []
    try:
        events = read_events(path, config.table("eeg", EEGOptions).not_marks)
        markers = events[0] if events else outline(Source(path), "eeg", config).markers
    except HoldsEpochs:
        has_trials = True
    else:
        has_trials = bool(lasting_labels([markers]))
    if has_trials or config.tables.get("markers"):
        config = config.with_defaults("markers", trials="*")
    elif markers:
        text = "The whole recording is one trial; to cut it, add [markers] to a study.toml."
        notes.append(Note(f"{text} {describe_markers(markers)}"))
    return build_study(table, config, str(path), notes=notes)


def list_recordings(config: Config) -> tuple[pd.DataFrame, Config, list[Note]]:
    """A row for each recording in a folder without a table, and the settings that cut them."""
    if is_bids(config.folder) and not config.tables.get("files"):
        recordings = bids_recordings(config.folder)
        return recordings, with_events_as_trials(config, recordings), []
    recordings, notes = find_recordings(config)
    return recordings, config, notes


def find_table(folder: Path, stem: str) -> Path | None:
    names = [stem + suffix for suffix in TABLE_SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.casefold() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {listed(path.name for path in found)}, and they may differ. "
            "Keep one of them, or name the table of trials itself."
        )
    return found[0] if found else None
