"""Averages over stretches of time, for samples and for events alike."""

import numpy as np

from affectkit.signals.gaze.runs import running_totals


def time_within(
    onsets_s: np.ndarray, ends_s: np.ndarray, edges_s: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """The weighted seconds that spans, in order and not overlapping, spend between the edges.

    >>> time_within(np.array([0.5]), np.array([3.0]), np.array([0.0, 1.0, 2.0])).tolist()
    [0.5, 1.0]
    """
    if not len(onsets_s):
        return np.zeros(len(edges_s) - 1)
    ends_s = np.minimum(ends_s, np.append(onsets_s[1:], np.inf))
    totals = running_totals((ends_s - onsets_s) * weights)
    corners_s = np.column_stack([onsets_s, ends_s]).ravel()
    return np.diff(np.interp(edges_s, corners_s, np.repeat(totals, 2)[1:-1]))


def mean_within(
    onsets_s: np.ndarray, ends_s: np.ndarray, edges_s: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The mean over time of the spans' values between the edges; NaN where none is known."""
    known = ~np.isnan(values)
    spans = onsets_s[known], ends_s[known], edges_s
    seconds = time_within(*spans)
    return time_within(*spans, values[known]) * (1 / np.where(seconds > 1e-6, seconds, np.nan))
