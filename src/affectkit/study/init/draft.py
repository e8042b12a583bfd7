"""Draft trials.csv from a folder's files, their markers and sheets of ratings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.displays import as_html
from affectkit.errors import InputError, error_context, listed
from affectkit.io.eeg.raw import HoldsEpochs
from affectkit.io.output import write_table
from affectkit.modalities import timed_modalities
from affectkit.signals.recording import Marker
from affectkit.study.config import Config, locate
from affectkit.study.file_names import trial_name
from affectkit.study.file_patterns import match_files, name_key
from affectkit.study.folder import find_table, list_recordings
from affectkit.study.init.ratings import (
    BY_NUMBER,
    BY_ORDER,
    SUBJECT,
    JoinMethod,
    RatingSheet,
    columns_like,
    join_sheet,
    naming_columns,
    stimulus_keys,
)
from affectkit.study.markers import SHORTEST_TRIAL_S, MarkerOptions, describe_markers, first_match
from affectkit.study.notes import Note, told
from affectkit.study.rows import LEFT_OUT
from affectkit.study.sources import Source, outline
from affectkit.study.table import complete_trials

Sitting = tuple[str, str]  # A subject and a session, as the recordings spell them.


class DraftedTable(NamedTuple):
    """The table that was written, and what was assumed or left out."""

    path: Path
    trials: pd.DataFrame
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        return f"<DraftedTable: {len(self.trials)} trials in {self.path}>"

    def _repr_html_(self) -> str:
        return as_html(repr(self)[1:-1], self.trials, *told(self.notes))


def draft_study(
    folder: Path,
    ratings: str | None = None,
    join: JoinMethod = "auto",
    stimulus_column: str | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    overwrite: bool = False,
) -> DraftedTable:
    """Write `folder`/trials.csv. `settings` overrule the tables of study.toml, key by key."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the recordings.")
    path = folder / "trials.csv"
    if (existing := find_table(folder, "trials")) and not (overwrite and existing == path):
        raise InputError(f"{existing} exists already. Move it, or replace a CSV with --force.")
    config = _with_settings(Config.read(folder), settings or {})
    recordings, config, notes = list_recordings(config)
    recordings = recordings.assign(session=recordings.get("session", ""))
    if config.tables.get("files") and "trial" not in recordings:
        recordings = _with_trial_names(recordings)
    sheets = _find_sheets(folder, ratings, recordings, stimulus_column) if ratings else {}
    config = with_guessed_markers(config, recordings, sheets, notes)
    trials, cutting_notes = complete_trials(recordings, config, f"the recordings in {folder}")
    trials, notes = trials.reset_index(drop=True), notes + cutting_notes
    options = config.table("markers", MarkerOptions)
    if ratings:
        if options.trials and "marker" in trials and not any(options.trials.values()):
            trials = trials.drop(columns=options.column)  # It only repeats the marker.
        sittings = trials.groupby(["subject", "session"], sort=False)
        shared = _rated_twice(sheets)
        trials = pd.concat(
            _rated(some, sheets.get(sitting), join, options.column, notes, sitting in shared)
            for sitting, some in sittings
        ).sort_index()
    trials = _as_table(trials, folder, notes)
    write_table(trials, path)
    return DraftedTable(path, trials, tuple(notes))


def _with_settings(config: Config, settings: Mapping[str, Mapping[str, Any]]) -> Config:
    tables = {name: {**config.tables.get(name, {}), **given} for name, given in settings.items()}
    if "end" in (markers := settings.get("markers", {})) and "duration_s" not in markers:
        tables["markers"].pop("duration_s", None)  # It would override the end marker.
    return replace(config, tables={**config.tables, **tables})


def _with_trial_names(recordings: pd.DataFrame) -> pd.DataFrame:
    """Name trials after their files. Numbers by the alphabet would pair with the wrong ratings."""
    signals = [name for name in timed_modalities() if name in recordings]
    others = recordings.columns.difference(["subject", "session", *signals], sort=False)
    names = [
        "_".join(filter(None, row[others]))
        or trial_name(next(filter(None, row[signals])), row["subject"])
        for _, row in recordings.iterrows()
    ]
    has_several = recordings.duplicated(["subject", "session"], keep=False)
    return recordings.assign(trial=np.where(has_several, names, ""))


def _find_sheets(
    folder: Path, pattern: str, recordings: pd.DataFrame, stimulus_column: str | None
) -> dict[Sitting, RatingSheet]:
    """Each sitting's sheet: a file of its own, or its rows of a file with a column of people."""
    found = [
        (cells, RatingSheet.read(folder / file, stimulus_column))
        for file, cells in match_files(folder, pattern)
    ]
    sittings = dict.fromkeys(zip(recordings["subject"], recordings["session"], strict=True))
    sheets: dict[Sitting, RatingSheet] = {}
    for sitting in sittings:
        parts = (_rows_of(sitting, cells, sheet, len(sittings) == 1) for cells, sheet in found)
        own = [sheet for sheet in parts if len(sheet)]
        if len(own) > 1:
            raise InputError(
                f"{listed(sheet.path for sheet in own)} all rate {sitting[0]}. Move the false "
                "starts away, or narrow --ratings, with {session} if there are several."
            )
        if own:
            sheets[sitting] = own[0]
    if not sheets:
        raise InputError(
            f"No sheet of '{pattern}' belongs to {listed(recordings['subject'].unique(), 3)}. Put "
            "{subject} where a file's name has the person, or give the sheet a column 'subject'."
        )
    return sheets


def _rated_twice(sheets: Mapping[Sitting, RatingSheet]) -> set[Sitting]:
    """The sittings whose rows of ratings another session of the person would get too."""
    rows = {one: (one[0], sheet.path, *sheet.rows.index) for one, sheet in sheets.items()}
    counts = Counter(rows.values())
    return {one for one in sheets if counts[rows[one]] > 1}


def _rows_of(
    sitting: Sitting, cells: Mapping[str, str], sheet: RatingSheet, is_only: bool
) -> RatingSheet:
    keep = np.ones(len(sheet), dtype=bool)
    for key, pattern, wanted in zip(
        ("subject", "session"), (SUBJECT, "session"), sitting, strict=True
    ):
        columns = columns_like(sheet.rows, pattern)
        if wanted and key in cells:
            keep &= name_key(cells[key]) == name_key(wanted)
        elif wanted and columns and not (is_only and sheet.rows[columns[0]].nunique() == 1):
            keep &= (sheet.rows[columns[0]].map(name_key) == name_key(wanted)).to_numpy()
        elif key == "subject" and not is_only:
            keep[:] = False
    return sheet.take(keep)


def _rated(
    trials: pd.DataFrame,
    sheet: RatingSheet | None,
    how: JoinMethod,
    name_column: str,
    notes: list[Note],
    is_shared: bool,
) -> pd.DataFrame:
    """One sitting's trials with their ratings, and without practice."""
    subject = trials["subject"].iloc[0]
    if sheet is None:
        notes.append(Note("No sheet of ratings was found.", subject))
        return trials
    scored = trials[~trials["baseline"]]
    names = ["stimulus", name_column, "marker"] if "marker" in trials else ["stimulus", "trial"]
    names = [name for name in names if name in scored and (scored[name] != "").any()]
    with error_context(f"{sheet.path} ({subject})"):
        rows, basis = join_sheet(scored, names, sheet, how)
        # A stimulus may have been rated once for all sessions; a trial's number names no stimulus.
        if is_shared and basis in (BY_NUMBER, BY_ORDER):
            raise InputError(
                "The person has several sessions, and nothing says which of them it rates. Put "
                "{session} in --ratings, or give the sheet a column 'session'."
            )
    if is_shared:
        notes.append(Note("One sheet's ratings were taken for each of the sessions.", subject))
    has_row, is_practice = rows >= 0, sheet.is_practice
    notes.append(Note(f"Ratings were joined by {basis}.", subject))
    notes += [
        Note("A trial has no row of ratings.", f"{subject} trial {one}")
        for one in scored["trial"][~has_row]
    ]
    unused = sheet.rows.index[~is_practice & ~np.isin(np.arange(len(sheet)), rows)]
    notes += [
        Note("A row of ratings has no recorded trial.", f"{sheet.path.name}, line {line}")
        for line in unused
    ]
    if is_practice.any():
        notes.append(Note(f"{is_practice.sum()} practice rows were skipped.", subject))
    answers = sheet.answers().iloc[rows[has_row]].set_axis(scored.index[has_row])
    rated = answers.combine_first(trials)[
        [*trials, *answers.columns.difference(trials.columns, sort=False)]
    ]
    return rated.drop(index=scored.index[has_row & is_practice[rows]])


def _as_table(trials: pd.DataFrame, folder: Path, notes: list[Note]) -> pd.DataFrame:
    """Leave out what could not be cut, and write sources as paths from the folder."""
    if LEFT_OUT in trials:
        flawed = trials[trials[LEFT_OUT].fillna("") != ""]
        notes += map(Note, flawed[LEFT_OUT], flawed["subject"] + " trial " + flawed["trial"])
        trials = trials.drop(index=flawed.index, columns=LEFT_OUT)
    if trials.empty:
        raise InputError(f"No trial in {folder} can be cut. {notes[-1].text}")

    def relative(source: Source) -> str:
        return ";".join(
            (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
            for path in (source.path, *source.joined)
        )

    if "eeg" in trials:
        trials["epoch"] = trials["eeg"].map(lambda source: source.part, na_action="ignore")
    files = {
        name: trials[name].map(relative, na_action="ignore")
        for name in timed_modalities()
        if name in trials
    }
    trials = trials.assign(**files, baseline=np.where(trials["baseline"], "true", "")).fillna("")
    return trials.loc[:, (trials != "").any()].reset_index(drop=True)


def with_guessed_markers(
    config: Config,
    recordings: pd.DataFrame,
    sheets: Mapping[Sitting, RatingSheet],
    notes: list[Note],
) -> Config:
    """Where sheets rate more trials than there are files, find the markers that bound them."""
    options = config.table("markers", MarkerOptions)
    stream = next(name for name in timed_modalities() if name in recordings)
    by_sitting = {
        sitting: [file for file in rows[stream] if file]
        for sitting, rows in recordings.groupby(["subject", "session"])
    }
    long = [one for one, sheet in sheets.items() if 0 < 2 * len(by_sitting[one]) <= len(sheet)]
    if not options.trials and len(long) <= len(sheets) / 2:
        return config
    if options.trials and (options.duration_s or options.end):
        return config

    def markers_of(sitting: Sitting) -> list[Marker]:
        cells = (file.split(";") if stream == "body" else [file] for file in by_sitting[sitting])
        located = ([locate(config.folder, file) for file in cell] for cell in cells)
        sources = (Source(first, joined=tuple(others)) for first, *others in located)
        return options.respelt(
            one for source in sources for one in outline(source, stream, config).markers
        )

    try:
        markers = {
            sitting: markers_of(sitting) for sitting in (by_sitting if options.trials else long)
        }
    except HoldsEpochs:
        return config.with_defaults("markers", trials="*")
    starts = list(options.trials)
    if not starts:
        starts = sorted(
            {label for one in long for label in _start_labels(markers[one], sheets[one])}
        )
        if not starts:
            raise InputError(
                f"{by_sitting[long[0]][0]}: it is not clear which markers start the "
                f"{len(sheets[long[0]])} trials of {sheets[long[0]].path.name}. "
                f"{describe_markers(markers[long[0]])} Name them with --start."
            )
        notes.append(Note(f"Trials were taken to start at {listed(starts, 6)}; --start overrules."))
    config = config.with_defaults("markers", trials=starts)
    if not (options.duration_s or options.end) and (end := _end_label(markers.values(), starts)):
        notes.append(Note(f"Trials were taken to end at {end}; --end or --duration overrules."))
        config = config.with_defaults("markers", end=end)
    return config


def _start_labels(markers: Sequence[Marker], sheet: RatingSheet) -> list[str]:
    """The markers that the sheet names, or else the one that occurs once for each of its rows."""
    counts = Counter(marker.label for marker in markers)
    for column in naming_columns(sheet):
        named = set(stimulus_keys(sheet.rows[column]))
        labels = [
            label for label, key in zip(counts, stimulus_keys(counts), strict=True) if key in named
        ]
        if len(labels) > len(named) / 2:
            return labels
    fitting = [label for label, n in counts.items() if n in (len(sheet), sum(~sheet.is_practice))]
    # Two such markers are a start and an end. With more than two, or with enough other markers
    # to give each trial a code of its own, the start cannot be told.
    n_others = counts.total() - sum(counts[label] for label in fitting)
    return fitting[:1] if len(fitting) <= 2 and n_others < sum(~sheet.is_practice) else []


def _end_label(recordings: Iterable[Sequence[Marker]], starts: Sequence[str]) -> str | None:
    """The marker that follows nearly every start, unless the starts have lengths of their own."""
    following: Counter[str] = Counter()
    for markers in recordings:
        for start, after in pairwise(markers):
            if start.duration_s < SHORTEST_TRIAL_S and first_match(start.label, starts):
                following[after.label] += 1
    for label, count in following.most_common(1):
        if count >= 0.9 * following.total() and not first_match(label, starts):
            return label
    return None
