"""Values that a tracker repeats while it has lost what it follows.

A hold is a run of equal samples. Sound signals have them too: coarse ones, those upsampled by
repetition, and those without noise. So a hold is judged by the rest of its own signal.
"""

import numpy as np

from affectkit.signals.runs import lasting, running_totals

FEWEST_SAMPLES = 5
TIMES_USUAL = 50
TIMES_SHORTEST = 5
LONGEST_SACCADE_S = 0.25
LEAST_TURNING_SHARE = 0.03


def frozen(
    values: np.ndarray, period_s: float, shortest_s: float, longest_s: float = np.inf
) -> np.ndarray:
    """Mask the frozen samples of (samples, columns). The first of a hold was still measured.

    A hold under `shortest_s` is always sound, and one over `longest_s` never. A signal that never
    changes is frozen throughout, unless its value is so round that the signal may be coarse.
    """
    mask = np.zeros(len(values), bool)
    # NumPy reduces many rows of few columns slowly, and few rows of many columns quickly.
    columns = np.ascontiguousarray(values.T)
    known: np.ndarray | slice = slice(None)
    if not np.isfinite(columns).all():
        known = np.flatnonzero(~np.isnan(columns).all(axis=0))
        columns = np.nan_to_num(columns.take(known, axis=1))
    changes = (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    if len(changes) - np.count_nonzero(changes) < FEWEST_SAMPLES - 1 or not period_s > 0:
        return mask
    values, is_new = columns.T, np.append(True, changes)
    lengths = np.diff(np.flatnonzero(is_new), append=len(values))
    is_long = lengths >= max(shortest_s / period_s - 1e-6, FEWEST_SAMPLES)
    if len(lengths) == 1:
        # With nothing to compare it with, a hold must last longer.
        limit_s = TIMES_SHORTEST * shortest_s if is_fine(values[0]) else longest_s
        mask[known] = len(values) * period_s >= limit_s
    elif is_long.any():
        limit = longest_s / period_s
        if _jitters(values[is_new], lengths, is_long, round(LONGEST_SACCADE_S / period_s)):
            limit = min(limit, _shortest_outlier(lengths, lengths[is_long]))
        mask[known] = np.repeat(lengths >= limit, lengths) & ~is_new
    return mask


def is_fine(values: np.ndarray) -> np.ndarray:
    """Whether any value of a row has a second decimal."""
    return (np.abs(values - np.round(values, 1)) > 1e-4).any(axis=-1)


def _jitters(levels: np.ndarray, lengths: np.ndarray, is_long: np.ndarray, least: int) -> bool:
    """Whether the signal goes to and fro between its long holds, and not just from one to the next.

    Gaze that was smoothed into fixations only moves in saccades, which are under `least` samples.
    """
    steps = np.diff(levels, axis=0)
    turns = (steps[1:] * steps[:-1] < 0).any(axis=1)
    is_roaming = lasting(np.repeat(~is_long, lengths), least)[lengths.cumsum() - 1]
    return (turns & is_roaming[1:-1]).sum() >= max(LEAST_TURNING_SHARE * len(levels), 3)


def _shortest_outlier(lengths: np.ndarray, suspects: np.ndarray) -> float:
    """The least suspect with far more repeats than the usual sample of the shorter holds has."""
    ordered = np.sort(lengths)
    shorter = np.searchsorted(ordered, suspects)
    samples, repeats = (running_totals(one)[shorter] for one in (ordered, ordered * (ordered - 1)))
    return min(suspects[(suspects - 1) * samples > TIMES_USUAL * repeats], default=np.inf)
