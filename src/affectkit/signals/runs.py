"""Runs of neighbouring samples, held as arrays of starts and (exclusive) stops."""

import numpy as np

Runs = tuple[np.ndarray, np.ndarray]


def find_runs(mask: np.ndarray) -> Runs:
    """Where each run of true values starts and stops.

    >>> find_runs(np.array([True, False, True, True]))
    (array([0, 2]), array([1, 4]))
    """
    padded = np.concatenate([[False], mask, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def run_indices(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The index of every sample in the runs, run after run."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)


def cover(starts: np.ndarray, stops: np.ndarray, size: int) -> np.ndarray:
    """A mask that is true in the runs, which may overlap or stick out at either end."""
    mask = np.zeros(size, bool)
    mask[run_indices(np.maximum(starts, 0), np.minimum(stops, size))] = True
    return mask


def reduce_runs(
    how: np.ufunc, values: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """Reduce the values of each run (in order, none empty) with a function like `np.maximum`."""
    if not len(starts):
        return values[:0]
    edges = np.column_stack([starts, stops]).ravel()
    return how.reduceat(values[: edges[-1]], edges[:-1])[::2]


def grow(seeds: np.ndarray, into: np.ndarray) -> np.ndarray:
    """The mask `seeds`, together with every run of `into` that touches it."""
    starts, stops = find_runs(seeds | into)
    seeded = reduce_runs(np.logical_or, seeds, starts, stops)
    return cover(starts[seeded], stops[seeded], len(seeds))


def bridge(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Interpolate missing samples linearly; at either end, repeat the nearest value."""
    starts, stops = find_runs(missing)
    ends = np.column_stack([starts - 1, stops]).ravel()
    ends = ends[(ends >= 0) & (ends < len(values))]
    bridged = values.copy()
    if len(ends):
        gaps = run_indices(starts, stops)
        bridged[gaps] = np.interp(gaps, ends, values[ends])
    return bridged


def running_totals(values: np.ndarray) -> np.ndarray:
    """Sums such that `totals[stop] - totals[start]` is the sum over a run."""
    return np.concatenate([[0], np.cumsum(values)])


def median(values: np.ndarray, default: float = np.nan) -> float:
    """The median of values without NaN. NumPy's own takes far longer to start than to sort.

    >>> median(np.array([4, 1, 2, 9])), median(np.array([]), default=0.0)
    (3.0, 0.0)
    """
    if not (count := len(values)):
        return default
    ordered = np.sort(values)
    return (float(ordered[(count - 1) // 2]) + float(ordered[count // 2])) / 2


def lasting(mask: np.ndarray, samples: int) -> np.ndarray:
    """Keep the runs of a mask that are at least this long."""
    starts, stops = find_runs(mask)
    is_short = stops - starts < samples
    return mask & ~cover(starts[is_short], stops[is_short], len(mask))


def widen(mask: np.ndarray, samples: int) -> np.ndarray:
    """Lengthen each run of a mask at both ends."""
    starts, stops = find_runs(mask)
    return cover(starts - samples, stops + samples, len(mask))
