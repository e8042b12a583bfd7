"""A memory for windows: each is averaged with those that started shortly before it.

Features are averaged rather than probabilities, and ahead of a model's `encode`. A short window
gives too poor a covariance for any later averaging to mend, and a model that learns from averaged
features fits its probabilities to them.
"""

from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from affectkit.features.blocks import Block, Features, first_rows
from affectkit.features.extraction import Extracted
from affectkit.features.recipe import Recipe
from affectkit.features.storage import allocate

SAME_TIME_S = 1e-6
ROWS_AT_ONCE = 64
# The logarithm of a mean covariance tells more than the mean of short windows' logarithms.
AVERAGED_INSTEAD = {"log_covariance": "covariance"}
TIME_AXES = {"step", "sample", "time_ms"}


class RunningMean:
    """The mean of the rows that started in the last `memory_s`. What a row lacks stays missing.

    >>> mean = RunningMean(1)
    >>> mean.add(np.arange(3), np.c_[[2, 4, np.nan]]).ravel(), mean.add(np.r_[3], np.c_[[8.0]])
    (array([ 2.,  3., nan]), array([[8.]]))
    """

    def __init__(self, memory_s: float) -> None:
        self._reach_s = memory_s + SAME_TIME_S
        self._starts_s, self._rows = np.empty(0), np.empty(0, np.float32)

    def add(self, starts_s: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Take the next rows, shape (rows, columns), and give the mean at each."""
        recent = int(np.count_nonzero(self._starts_s >= starts_s[0] - self._reach_s))
        self._starts_s = np.concatenate([self._starts_s[len(self._starts_s) - recent :], starts_s])
        self._rows = np.vstack([self._rows[-recent:], rows]) if recent else rows
        weights = np.tri(len(rows), len(self._rows), recent, rows.dtype)
        weights *= self._starts_s >= starts_s[:, None] - self._reach_s
        if (known := np.isfinite(self._rows)).all():
            return weights / weights.sum(axis=1, keepdims=True) @ self._rows
        means = weights @ np.where(known, self._rows, 0) / np.maximum(weights @ known, 1)
        return np.where(known[-len(rows) :], means, rows)


class Memory:
    """Takes windows in time order, all at once or one by one. Each trial starts afresh."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s = memory_s
        self._means: dict[str, tuple[int, RunningMean]] = {}

    def averaged(self, windows: Features, trusted: Features | None = None) -> Features:
        """A value that `trusted` lacks is left as it is, and is not remembered."""
        if not self._memory_s:
            return windows
        trials, starts_s = windows.trial_ids, windows.rows["start_s"].to_numpy()
        cuts = np.union1d(first_rows(trials), np.r_[: len(trials) : ROWS_AT_ONCE, len(trials)])
        blocks = dict(windows.blocks)
        for name in (name for name, block in blocks.items() if can_average(block)):
            own = blocks[name].flat
            given = own if trusted is None else trusted[name].flat
            values = allocate(own.shape)
            for some in starmap(slice, pairwise(cuts)):
                if name not in self._means or self._means[name][0] != trials[some.start]:
                    self._means[name] = trials[some.start], RunningMean(self._memory_s)
                values[some] = self._means[name][1].add(starts_s[some], given[some])
                if trusted is not None:
                    np.copyto(values[some], own[some], where=np.isnan(values[some]))
            blocks[name] = replace(blocks[name], values=values.reshape(blocks[name].values.shape))
        return replace(windows, blocks=blocks)


def can_average(block: Block) -> bool:
    """Waveforms, gaze paths and frames would cancel out. A sequence of band powers does not."""
    is_sequence = bool(TIME_AXES & block.axes.keys()) and "band" not in block.axes
    return block.level == "row" and not is_sequence


def with_memory(extracted: Extracted, memory_s: float) -> Extracted:
    """Give windows a memory, by default the usual one, and enter it in their recipe."""
    features, recipe = extracted
    measured = [one for name, one in features.blocks.items() if name in recipe.measured_sets]
    if recipe.window_s is None or not any(map(can_average, measured)):
        return extracted
    return Extracted(Memory(memory_s).averaged(features), replace(recipe, memory_s=memory_s))


def describe_delay(recipe: Recipe) -> str:
    """Empty where there is no memory."""
    window_s, memory_s = recipe.window_s, recipe.memory_s
    if not (window_s and memory_s):
        return ""
    return (
        f"Each window of {window_s:g} s is averaged with those of the {memory_s:g} s before it, so "
        f"a change shows by half after {(window_s + memory_s) / 2:g} s, and in full after "
        f"{window_s + memory_s:g} s. --memory 0 turns that off."
    )
