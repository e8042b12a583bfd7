"""Smooth features over the windows of one trial, shape (windows, ...).

A value that is NaN has no weight, and stays NaN.
"""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import convolve1d


def moving_average(series: np.ndarray, windows: int) -> np.ndarray:
    """The mean of the `windows` around each one; fewer at the ends."""
    values, known = _flatten(series)
    box = np.ones(windows)
    counts = convolve1d(known.astype(float), box, axis=0, mode="constant")
    sums = convolve1d(values, box, axis=0, mode="constant")
    return _like(series, sums / np.maximum(counts, 1))


def linear_dynamic_system(
    series: np.ndarray, drift_variance: float = 1e-3, start_variance: float = 0.1
) -> np.ndarray:
    """The hidden level of a random walk that is seen through noise of variance 1.

    The walk starts near the series' mean. Its most likely path, which a Kalman smoother finds in
    two passes, solves one tridiagonal system.
    """
    values, known = _flatten(series)
    # A channel may be lost in only some windows, so features can differ in what they lack.
    patterns, pattern_of = np.unique(known, axis=1, return_inverse=True)
    beside = np.full(len(values), -1 / drift_variance)
    for place in np.flatnonzero(patterns.sum(axis=0) > 1):
        seen, columns = patterns[:, place], pattern_of.ravel() == place
        diagonal, own = seen + 2 / drift_variance, values[:, columns]
        diagonal[[0, -1]] -= 1 / drift_variance
        diagonal[0] += 1 / start_variance
        own[0] += own.sum(axis=0) / seen.sum() / start_variance
        values[:, columns] = solveh_banded(np.array([beside, diagonal]), own)
    return _like(series, values)


def _flatten(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = series.reshape(len(series), -1).astype(float)
    return np.nan_to_num(values), ~np.isnan(values)


def _like(series: np.ndarray, smoothed: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(series), np.nan, smoothed.reshape(series.shape)).astype(series.dtype)
