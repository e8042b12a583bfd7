"""One column of a study's traces, as its mean over any window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import is_number, to_numbers
from affectkit.io.timestamps import usual_step
from affectkit.io.traces import TraceFile
from affectkit.study.labels import in_one_spelling
from affectkit.study.missing import declared_codes, how_to_declare, likely_code
from affectkit.study.targets import MOST_CLASSES, MOST_CODES, scale_of
from affectkit.study.traces import TRACE, Traces

MARKED = ("no", "yes")
PRESS_S = 0.1
# A step between samples is a gap if it is longer than both of these.
LONGEST_STEP_S, MOST_USUAL_STEPS = 1.0, 3
LEAST_RATED = 0.5


class Steps:
    """Rows of values that each hold from a start to an end.

    >>> Steps(np.array([0, 3]), np.array([1, 5]), np.c_[[4, 7]]).integrals([0], [4]).tolist()
    [[2.0, 11.0]]
    """

    def __init__(self, starts_s: np.ndarray, ends_s: np.ndarray, values: np.ndarray) -> None:
        edges_s, heights = np.r_[starts_s, ends_s, 0], np.c_[np.ones(len(values)), values]
        order = edges_s.argsort(kind="stable")
        levels = np.vstack([heights, -heights, np.zeros(heights.shape[1])])[order].cumsum(axis=0)
        self.edges_s = edges_s[order]
        areas = levels.round(9) * np.diff(self.edges_s, append=self.edges_s[-1])[:, None]
        self.areas = (areas.cumsum(axis=0) - areas).T.copy()

    def integrals(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """For each span, the seconds that have a value, and then each column's integral."""
        spans_s = np.array([starts_s, ends_s])
        return np.array(
            [np.diff(np.interp(spans_s, self.edges_s, one), axis=0)[0] for one in self.areas]
        ).T


@dataclass(frozen=True, eq=False)
class TraceScale:
    """Ratings, or the share of each of `classes`. A file of `marks` says no wherever it is silent.

    `constant` are the files whose value never changes.
    """

    traces: Traces
    steps: Mapping[Path, Steps]
    classes: tuple[str, ...]
    marks: bool
    constant: tuple[Path, ...]

    def means(self, rows: pd.DataFrame, window_s: float, delay_s: float) -> np.ndarray:
        """The mean over raters for each of the trials' windows, `delay_s` later.

        NaN where less than half of that stretch was rated. Nothing outside the trial is used.
        """
        traces, windows = self.traces, rows.groupby("trial_id").indices
        sums, raters = np.zeros((len(rows), len(self.classes) or 1)), np.zeros((len(rows), 1))
        all_starts_s = rows["start_s"].to_numpy()
        for path, steps in self.steps.items():
            for trial_id in windows.keys() & traces.trials[path]:
                starts_s = all_starts_s[own := windows[trial_id]]
                length_s = np.nan_to_num(traces.durations_s[trial_id], nan=starts_s[-1] + window_s)
                spans_s = np.clip([starts_s + delay_s, starts_s + delay_s + window_s], 0, length_s)
                rated_s, totals = np.hsplit(
                    steps.integrals(*spans_s + traces.onsets_s[trial_id]), [1]
                )
                if self.marks:
                    marked_s, rated_s = rated_s, np.diff(spans_s, axis=0).T
                    is_marked = marked_s > 1e-6
                    totals = np.minimum(marked_s, rated_s)
                    totals = np.c_[~is_marked, is_marked] * rated_s if self.classes else totals
                is_rated = rated_s >= LEAST_RATED * window_s - 1e-6
                sums[own] += is_rated * totals / np.maximum(rated_s, 1e-6)
                raters[own] += is_rated
        # Rounding error must not lift a rating of exactly 5 above a cut at 5.
        return (sums / np.where(raters, raters, np.nan)).round(6)

    def labels(self, rows: pd.DataFrame, window_s: float, delay_s: float) -> np.ndarray:
        """The mean rating, or the class that lasts longest; of two that tie, the later."""
        means = self.means(rows, window_s, delay_s)
        if not self.classes:
            return means[:, 0]
        longest = len(self.classes) - 1 - means[:, ::-1].argmax(axis=1)
        return np.where(np.isnan(means[:, 0]), np.nan, longest)

    def without_constant(self) -> "TraceScale":
        steps = {path: one for path, one in self.steps.items() if path not in self.constant}
        return replace(self, steps=steps)


def read_scale(traces: Traces, name: str, form: str, known: Sequence[str] = ()) -> TraceScale:
    """`name` is `trace.valence`, or `trace` for the files' only column. `known` are classes."""
    cells = {path: _column(file, name) for path, file in traces.files.items()}
    codes = declared_codes(traces.study, name)
    written = pd.Series(sorted({one for own in cells.values() for one in own.unique()}), dtype=str)
    words = in_one_spelling(written.mask(written.isin(codes), ""), known).set_axis(written)
    filled = words[words != ""]
    is_numeric = len(filled) > 0 and np.mean([is_number(one) for one in filled[:1000]]) >= 0.5
    as_classes, values = form in ("", "classes"), {}
    if is_numeric:
        values = _numbers(traces, name, cells)
        levels = pd.Series(np.concatenate([*values.values()])).dropna().unique()
        if not form and not known and len(levels) > MOST_CODES:
            raise InputError(
                f"'{name}' holds ratings, so say how to use them: {name}:continuous, {name}:5 "
                f"(high is above 5), {name}:3,6 (low, medium, high), {name}:median (each person's "
                f"own), or {name}:classes if the numbers are class codes."
            )
    if as_classes or not is_numeric:
        labels = {path: pd.Series(one).map("{:.15g}".format) for path, one in values.items()}
        labels = labels or {path: own.map(words) for path, own in cells.items()}
        classes = sorted({one for own in labels.values() for one in own.unique()} - {"", "nan"})
        is_sampled = is_numeric and any(file.is_sampled for file in traces.files.values())
        if len(classes) < 2 and not is_sampled and tuple(known) in ((), MARKED):
            steps = {path: _marks(traces.files[path], own) for path, own in labels.items()}
            return TraceScale(traces, steps, MARKED if as_classes else (), True, ())
        if not as_classes:
            raise InputError(f"'{name}' holds the labels {listed(classes)}. Write --target {name}.")
        if len(classes) > MOST_CLASSES:
            raise InputError(f"'{name}' has {len(classes)} classes; the limit is {MOST_CLASSES}.")
        shares = np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])
        values = {path: shares[pd.Index(classes).get_indexer(own)] for path, own in labels.items()}
    steps = {path: _steps(traces.files[path], np.c_[own]) for path, own in values.items()}
    constant = tuple(path for path, own in values.items() if pd.DataFrame(own).std().max() < 1e-9)
    return TraceScale(traces, steps, tuple(classes) if as_classes else (), False, constant)


def _column(file: TraceFile, name: str) -> pd.Series:
    """Bare times all get one label."""
    wanted, held = name[len(TRACE) + 1 :].strip(), list(file.values)
    if found := [one for one in held if not wanted or one.casefold() == wanted.casefold()]:
        if len(found) == 1:
            return file.values[found[0]]
        raise InputError(
            f"{file.path} holds {listed(held)}. Say which to use, as in --target {TRACE}.{held[0]}."
        )
    if not wanted:
        return pd.Series("pressed", file.values.index, dtype=str)
    hint = suggest(wanted, held) if held else f"It holds only times; write --target {TRACE}."
    raise InputError(f"{file.path} has no column '{wanted}'. {hint}")


def _numbers(traces: Traces, name: str, cells: Mapping[Path, pd.Series]) -> dict[Path, np.ndarray]:
    """Without declared codes, and refusing what looks like one or lies outside the scale."""
    codes = declared_codes(traces.study, name)
    numeric_codes = to_numbers(pd.Series([*filter(is_number, codes)], dtype=str), "[missing]")
    values = {}
    for path, own in cells.items():
        numbers = to_numbers(own.mask(own.isin(codes), ""), path, grouped=False)
        values[path] = np.where(np.isin(numbers, numeric_codes), np.nan, numbers)
    pooled = pd.Series(np.concatenate([*values.values()])).dropna().to_numpy()
    if scale := scale_of(traces.study, name):
        odd = next(iter(pooled[(pooled < scale.lowest) | (pooled > scale.highest)]), None)
    else:
        odd = likely_code(pooled)
    if odd is None:
        return values
    path = next(path for path, own in values.items() if odd in own)
    cause = "lies outside its scale" if scale else "looks like a code for a missing value"
    raise InputError(
        f"{path}, line {cells[path].index[values[path] == odd][0]}: {odd:.15g} {cause}. "
        + how_to_declare(name, f"{odd:.15g}", f"{pooled.min():.15g}, {pooled.max():.15g}")
    )


def _steps(file: TraceFile, values: np.ndarray) -> Steps:
    """A sample holds until the next one, but not across a gap."""
    starts_s, ends_s, known = file.starts_s, file.ends_s, ~np.isnan(values[:, 0])
    if ends_s is None:
        usual_s, steps_s = usual_step(starts_s), np.diff(starts_s, append=np.inf)
        is_gap = steps_s > max(LONGEST_STEP_S, MOST_USUAL_STEPS * usual_s)
        ends_s = starts_s + np.where(is_gap, usual_s, steps_s)
    return Steps(starts_s[known], ends_s[known], values[known])


def _marks(file: TraceFile, labels: pd.Series) -> Steps:
    """A press that has no end lasts a moment, or until it is logged again."""
    is_marked = ~labels.isin(["", "nan"]).to_numpy()
    starts_s = file.starts_s[is_marked]
    ends_s = starts_s + np.minimum(np.diff(starts_s, append=np.inf), PRESS_S)
    if file.ends_s is not None:
        ends_s = np.where(file.ends_s[is_marked] > starts_s, file.ends_s[is_marked], ends_s)
    return Steps(starts_s, ends_s, np.empty((len(starts_s), 0)))
