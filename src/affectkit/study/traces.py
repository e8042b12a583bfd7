"""The files of a study's `trace` column, and where each trial lies in them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context
from affectkit.io.tables import MISSING
from affectkit.io.traces import TraceFile, read_times, read_trace
from affectkit.study.config import locate
from affectkit.study.notes import Note
from affectkit.study.study import Study

TRACE, TRACE_ONSET = "trace", "trace_onset"
FILE_NAME = re.compile(r"\.(csv|tsv|txt|xlsx|gz)\b", re.IGNORECASE)
DAY_S = 24 * 3600.0
# A trace on another clock is this many times as long as its recording, or as its trials, which
# may be a small part of the recording.
FAR_LONGER, FAR_LONGER_THAN_TRIALS = 2, 20
FAR_SHORTER = 0.1
SLACK_S = 1.0


def own_column(study: Study, name: str) -> str | None:
    return next((one for one in study.text_columns if one.casefold() == name), None)


def has_traces(study: Study) -> bool:
    """A column `trace` may also hold classes, as in trace conditioning."""
    column = own_column(study, TRACE)
    return column is not None and any(map(FILE_NAME.search, study.trials[column]))


def trace_paths(study: Study) -> dict[Path, list[int]]:
    """Each file, with the trials that name it. Rest recordings have no trace."""
    cells = study.trials[study.column(TRACE)][~study.trials["baseline"]]
    trials: dict[Path, list[int]] = {}
    for trial_id, cell in cells.items():
        for name in dict.fromkeys(one.strip() for one in cell.split(";")):
            if name not in MISSING:
                trials.setdefault(locate(study.config.folder, name), []).append(trial_id)
    return trials


def open_trace(study: Study, path: Path, trial_id: int) -> TraceFile:
    with error_context(study.place(trial_id)):
        return read_trace(path)


def _given_onsets_s(study: Study, column: str) -> np.ndarray:
    """Seconds, or times as a trace on the wall clock has them."""
    cells = study.trials[column]
    is_time = cells.str.contains(":").to_numpy()
    onsets_s = study.with_column(column, cells.mask(is_time, "")).numbers(column).copy()
    origin = study.origins.get(column, study.table_name)
    # One at a time, since the trials are not one run of stamps that may pass midnight.
    for row in np.flatnonzero(is_time):
        cell = pd.Series([cells.iloc[row]], [study.lines[origin].iloc[row]], name=column)
        (onsets_s[row],) = read_times(cell, "s", Path(origin)).time_s
    return onsets_s


@dataclass(frozen=True, eq=False)
class Traces:
    """`trials` has the ids of those that name each file. The arrays have a value per trial.

    A duration of NaN runs to the recording's end. `is_placed` marks a given `trace_onset`.
    """

    study: Study
    files: Mapping[Path, TraceFile]
    trials: Mapping[Path, list[int]]
    onsets_s: np.ndarray
    durations_s: np.ndarray
    is_placed: np.ndarray

    @classmethod
    def read(cls, study: Study) -> Self:
        paths = trace_paths(study).items()
        return cls.of(study, {path: open_trace(study, path, ids[0]) for path, ids in paths})

    @classmethod
    def of(cls, study: Study, files: Mapping[Path, TraceFile]) -> Self:
        column = own_column(study, TRACE_ONSET)
        given_s = _given_onsets_s(study, column) if column else np.full(len(study), np.nan)
        without = replace(study, trials=study.trials.drop(columns=TRACE_ONSET, errors="ignore"))
        onsets_s, durations_s = without.spans(TRACE)
        for modality in study.modalities:
            durations_s = np.where(np.isnan(durations_s), study.spans(modality)[1], durations_s)
        is_placed = ~np.isnan(given_s)
        onsets_s = np.where(is_placed, given_s, onsets_s)
        return cls(study, files, trace_paths(study), onsets_s, durations_s, is_placed)

    @property
    def notes(self) -> list[Note]:
        return [Note(text, path.name) for path, file in self.files.items() for text in file.notes]

    def refuse_other_clocks(self, lengths_s: np.ndarray | float = np.nan) -> None:
        for problem in self.clock_problems(lengths_s):
            raise InputError(problem)

    def clock_problems(self, lengths_s: np.ndarray | float = np.nan) -> Iterator[str]:
        """What is wrong with each file's times. `lengths_s` are the trials', as far as known."""
        lengths_s = np.where(np.isnan(self.durations_s), lengths_s, self.durations_s)
        for path, file in self.files.items():
            ids = self.trials[path]
            if len(file.starts_s) and (problem := self._problem(file, ids, lengths_s[ids])):
                yield f"{self.study.place(ids[0])}: {path} {problem}"

    def _problem(self, file: TraceFile, ids: list[int], lengths_s: np.ndarray) -> str:
        starts_s, (first_s, last_s) = self.onsets_s[ids], file.starts_s[[0, -1]]
        if len(ids) > 1 and self._overlap(ids):
            return (
                "serves several trials of one person from the same moment on. Say where each "
                f"starts in it with a column '{TRACE_ONSET}', or correct the file's name."
            )
        runs = f"runs from {first_s:.12g} to {last_s:.12g} s"
        remedy = (
            "If its times are not seconds, put their unit in the heading, as in time_ms or "
            "time_min; if they are, write time_s. If it counts from another moment, give the time "
            f"at which the trial starts in a column '{TRACE_ONSET}': in seconds or, if the file "
            "has dates or times of day, in their form. To go without it, empty the cell."
        )
        if file.is_sampled and last_s < starts_s.min() and self.is_placed[ids].all():
            return f"{runs}, and so ends before its trial starts. {remedy}"
        if np.isnan(lengths_s).any():
            is_far = (first_s if file.states_unit else last_s) > starts_s.max() + DAY_S
            return f"{runs}, over a day beyond the start of its trial. {remedy}" * bool(is_far)

        ends_s, is_whole = starts_s + lengths_s, np.isnan(self.durations_s[ids]).all()
        trials = f"but its trials run from {starts_s.min():.12g} to {ends_s.max():.12g} s"
        # A joystick that was started with the clip may run on for a while after it.
        alone_s = lengths_s[0] + max(SLACK_S, starts_s[0] / 2 * file.is_sampled)
        fits_alone = -SLACK_S <= first_s < starts_s[0] - SLACK_S and last_s <= alone_s
        if len(ids) == 1 and fits_alone and not self.is_placed[ids[0]]:
            return (
                f"{runs}, {trials}. Add a column '{TRACE_ONSET}' with the time at which the trial "
                "starts in this file: 0, if the file holds just that trial."
            )
        factor = FAR_LONGER if is_whole else FAR_LONGER_THAN_TRIALS
        is_long = last_s > factor * (ends_s.max() + SLACK_S)
        covered_s = np.sum(np.clip(last_s, starts_s, ends_s) - np.clip(first_s, starts_s, ends_s))
        is_short = file.is_sampled and covered_s < FAR_SHORTER * lengths_s.sum()
        is_off = (is_long or is_short) and not (file.states_unit and covered_s)
        return f"{runs}, {trials}. {remedy}" * bool(is_off)

    def _overlap(self, ids: list[int]) -> bool:
        """Whether a person's trials start together, unless they are showings of one stimulus."""
        trials = self.study.trials.iloc[ids][["subject", "stimulus"]]
        trials = trials.assign(start_s=self.onsets_s[ids])
        is_repeat = trials.duplicated() & (trials["stimulus"] != "")
        return bool((trials.duplicated(["subject", "start_s"]) & ~is_repeat).any())
