"""Summaries of many stretches of one series at once."""

import numpy as np


def span_means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of each `values[start:stop]` along the first axis, passing over NaN.

    >>> span_means(np.array([1, np.nan, 3]), np.array([0, 1]), np.array([3, 2])).tolist()
    [2.0, nan]
    """
    first = starts.min()
    values = values[first : stops.max()]
    known = ~np.isnan(values)

    def sums(series: np.ndarray) -> np.ndarray:
        running = np.zeros((len(series) + 1, *series.shape[1:]))
        np.cumsum(series, axis=0, dtype=float, out=running[1:])
        return running[stops - first] - running[starts - first]

    with np.errstate(invalid="ignore"):
        return sums(np.where(known, values, 0)) / sums(known)
