"""One column of a study's traces, as its mean over any window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import is_number, to_numbers
from affectkit.io.timestamps import usual_step
from affectkit.io.traces import TraceFile
from affectkit.study.labels import in_one_spelling
from affectkit.study.missing import declared_codes, fits, how_to_declare, likely_code
from affectkit.study.notes import Note
from affectkit.study.targets import MOST_CLASSES, MOST_CODES, scale_of
from affectkit.study.traces import DAY_S, TRACE, Traces

MARKED = ("no", "yes")
PRESS_S = 0.1
# A step between samples is a gap if it is longer than both of these.
LONGEST_STEP_S, MOST_USUAL_STEPS = 1.0, 3
LEAST_RATED = 0.5
MOST_STAMPS = 0.6
FEWEST_PAUSES, MOST_REPEATS, MOST_USUAL_JUMPS = 2, 0.02, 2


@dataclass(frozen=True, eq=False)
class Rater:
    """One person's trace of one scale. A file may hold several, as rows or as columns."""

    file: TraceFile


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

    `constant` are the raters whose value never changes.
    """

    traces: Traces
    steps: Mapping[Rater, Steps]
    classes: tuple[str, ...]
    marks: bool
    constant: tuple[Rater, ...]
    notes: tuple[Note, ...] = ()

    def means(self, rows: pd.DataFrame, window_s: float, delay_s: float) -> np.ndarray:
        """The mean over raters for each of the trials' windows, `delay_s` later.

        NaN where less than half of that stretch was rated. Nothing outside the trial is used.
        """
        traces, windows = self.traces, rows.groupby("trial_id").indices
        sums, raters = np.zeros((len(rows), len(self.classes) or 1)), np.zeros((len(rows), 1))
        all_starts_s = rows["start_s"].to_numpy()
        for rater, steps in self.steps.items():
            for trial_id in windows.keys() & traces.trials[rater.file.path]:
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
        steps = {rater: one for rater, one in self.steps.items() if rater not in self.constant}
        return replace(self, steps=steps)


def read_scale(traces: Traces, name: str, form: str, known: Sequence[str] = ()) -> TraceScale:
    """`name` is `trace.valence`, or `trace` for the files' only column. `known` are classes.

    A pattern, as in `trace.valence_*`, takes each column that fits it for a rater.
    """
    cells = dict(one for file in traces.files.values() for one in _raters(file, name))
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
        labels = {rater: pd.Series(one).map("{:.15g}".format) for rater, one in values.items()}
        labels = labels or {rater: own.map(words) for rater, own in cells.items()}
        classes = sorted({one for own in labels.values() for one in own.unique()} - {"", "nan"})
        is_sampled = is_numeric and any(file.is_sampled for file in traces.files.values())
        if len(classes) < 2 and not is_sampled and tuple(known) in ((), MARKED):
            steps = {rater: _marks(rater.file, own) for rater, own in labels.items()}
            return TraceScale(traces, steps, MARKED if as_classes else (), True, ())
        if not as_classes:
            raise InputError(f"'{name}' holds the labels {listed(classes)}. Write --target {name}.")
        if len(classes) > MOST_CLASSES:
            raise InputError(f"'{name}' has {len(classes)} classes; the limit is {MOST_CLASSES}.")
        shares = np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])
        values = {
            rater: shares[pd.Index(classes).get_indexer(own)] for rater, own in labels.items()
        }
    steps = {rater: _steps(rater.file, np.c_[own]) for rater, own in values.items()}
    constant = tuple(rater for rater, own in values.items() if pd.DataFrame(own).std().max() < 1e-9)
    notes = tuple(one for rater, own in values.items() for one in _readings(rater.file, np.c_[own]))
    return TraceScale(traces, steps, tuple(classes) if as_classes else (), False, constant, notes)


def _raters(file: TraceFile, name: str) -> Iterator[tuple[Rater, pd.Series]]:
    """Each one's cells. Bare times all get one label."""
    wanted = name[len(TRACE) + 1 :].strip()
    for own in file.by_rater():
        held = list(own.values)
        found = [one for one in held if one.casefold() == wanted.casefold()]
        found = found or [one for one in held if fits(one, wanted or "*")]
        if len(found) > 1 and not wanted:
            raise InputError(
                f"{file.path} holds {listed(held)}. Say which to use, as in --target "
                f"{TRACE}.{held[0]}. If all are raters of one scale, '{TRACE}.*' is their mean."
            )
        if wanted and not found:
            hint = suggest(wanted, held) if held else f"It has only times; write --target {TRACE}."
            if sum(fits(one, f"{wanted}*") for one in held) > 1:
                hint = f"For the mean of the raters whose columns start so, write '{name}*'."
            raise InputError(f"{file.path} has no column '{wanted}'. {hint}")
        columns = [own.values[one] for one in found]
        for cells in columns or [pd.Series("pressed", own.values.index, dtype=str)]:
            yield Rater(own), cells


def _numbers(
    traces: Traces, name: str, cells: Mapping[Rater, pd.Series]
) -> dict[Rater, np.ndarray]:
    """Without declared codes, and refusing what looks like one or lies outside the scale."""
    codes = declared_codes(traces.study, name)
    numeric_codes = to_numbers(pd.Series([*filter(is_number, codes)], dtype=str), "[missing]")
    values = {}
    for rater, own in cells.items():
        numbers = to_numbers(own.mask(own.isin(codes), ""), rater.file.path, grouped=False)
        values[rater] = np.where(np.isin(numbers, numeric_codes), np.nan, numbers)
    pooled = pd.Series(np.concatenate([*values.values()])).dropna().to_numpy()
    if scale := scale_of(traces.study, name):
        odd = next(iter(pooled[(pooled < scale.lowest) | (pooled > scale.highest)]), None)
    else:
        odd = likely_code(pooled)
    if odd is None:
        return values
    rater = next(rater for rater, own in values.items() if odd in own)
    cause = "lies outside its scale" if scale else "looks like a code for a missing value"
    line = cells[rater].index[values[rater] == odd][0]
    raise InputError(
        f"{rater.file.path}, line {line}: {odd:.15g} {cause}. "
        + how_to_declare(name, f"{odd:.15g}", f"{pooled.min():.15g}, {pooled.max():.15g}")
    )


def _steps(file: TraceFile, values: np.ndarray) -> Steps:
    """A sample holds until the next one, but not across a gap."""
    starts_s, ends_s = file.starts_s, file.ends_s
    if ends_s is None:
        if _shares_stamps(file):
            means = pd.DataFrame(values).groupby(starts_s).mean()
            starts_s, values = means.index.to_numpy(), means.to_numpy()
        steps_s = np.diff(starts_s, append=starts_s[-1:] + DAY_S)
        if not _logs_changes(file, values):
            steps_s[_before_gaps(starts_s)] = usual_step(starts_s)
        ends_s = starts_s + steps_s
    known = ~np.isnan(values[:, 0])
    return Steps(starts_s[known], ends_s[known], values[known])


def _before_gaps(starts_s: np.ndarray) -> np.ndarray:
    longest_s = max(LONGEST_STEP_S, MOST_USUAL_STEPS * usual_step(starts_s))
    return np.diff(starts_s, append=np.inf) > longest_s


def _shares_stamps(file: TraceFile) -> bool:
    """Whether it is the rule that rows have one time, as with a clock of whole seconds."""
    return file.is_sampled and len(np.unique(file.starts_s)) < MOST_STAMPS * len(file.starts_s)


def _logs_changes(file: TraceFile, values: np.ndarray) -> bool:
    """Whether a row is written only when the value changes, so that a pause is no gap.

    Then no row repeats the last, and after a pause a rating goes on from where it stood.
    """
    if not file.is_sampled or len(values) < 2 or _shares_stamps(file):
        return False
    jumps = np.abs(np.diff(values, axis=0)).sum(axis=1)
    if values.shape[1] > 1:
        return bool(jumps.all())
    is_pause = _before_gaps(file.starts_s)[:-1]
    if is_pause.sum() < FEWEST_PAUSES or np.isnan(jumps).any() or not jumps[~is_pause].any():
        return False
    repeats = (file.values == file.values.shift()).all(axis=1).mean() > MOST_REPEATS
    return not repeats and jumps[is_pause].mean() <= MOST_USUAL_JUMPS * jumps[~is_pause].mean()


def _readings(file: TraceFile, values: np.ndarray) -> Iterator[Note]:
    if _shares_stamps(file):
        yield Note("Rows of a trace that have one time were averaged.", file.path.name)
    if _logs_changes(file, values):
        text = "A trace has a row only where it changes, so each value holds until the next."
        yield Note(text, file.path.name)


def _marks(file: TraceFile, labels: pd.Series) -> Steps:
    """A press that has no end lasts a moment, or until it is logged again."""
    is_marked = ~labels.isin(["", "nan"]).to_numpy()
    starts_s = file.starts_s[is_marked]
    ends_s = starts_s + np.minimum(np.diff(starts_s, append=np.inf), PRESS_S)
    if file.ends_s is not None:
        ends_s = np.where(file.ends_s[is_marked] > starts_s, file.ends_s[is_marked], ends_s)
    return Steps(starts_s, ends_s, np.empty((len(starts_s), 0)))
