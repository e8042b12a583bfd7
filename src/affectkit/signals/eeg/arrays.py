"""Array helpers that the EEG measures share."""

from collections.abc import Callable, Iterable

import numpy as np

BATCH_VALUES = 2**17  # Small enough to stay in the processor's cache.


def per_signal(
    measure: Callable[[np.ndarray], np.ndarray],
    samples: np.ndarray,
    usable: np.ndarray | None = None,
) -> np.ndarray:
    """Apply `measure` to (..., channels, samples), giving (..., values, channels).

    `measure` maps contiguous float32 (signals, samples) to (values, signals). With `usable`, it
    sees only those samples, joined up.
    """
    signals = samples.reshape(-1, samples.shape[-1])
    size = max(BATCH_VALUES // signals.shape[1], 1)
    batches = (signals[first : first + size] for first in range(0, len(signals), size))
    if usable is not None:
        batches = (batch.compress(usable, axis=1) for batch in batches)
    parts = [measure(np.ascontiguousarray(batch, np.float32)) for batch in batches]
    values = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    by_row = values.reshape(len(values), -1, samples.shape[-2]).swapaxes(0, 1)
    return np.ascontiguousarray(by_row, np.float32).reshape(*samples.shape[:-2], *by_row.shape[1:])


def aligned(size: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare: np.ndarray = np.empty(size + 16, dtype)
    return spare[-spare.__array_interface__["data"][0] % 64 // spare.itemsize :][:size]


def among(names: Iterable[str], chosen: Iterable[str]) -> np.ndarray:
    """Mask the chosen names; `np.isin` takes ten times as long for a cap's few.

    >>> among(["F3", "F4"], ["F4", "Cz"]).tolist()
    [False, True]
    """
    return np.fromiter(map(set(chosen).__contains__, names), bool)


def differences(signals: np.ndarray) -> np.ndarray:
    """`np.diff` in one sweep, which for short signals is three times as fast.

    >>> differences(np.array([[1, 3, 4], [9, 9, 7]])).tolist()
    [[2, 1], [0, -2]]
    """
    flat, result = signals.ravel(), np.empty(signals.shape, signals.dtype)
    np.subtract(flat[1:], flat[:-1], out=result.ravel()[:-1])
    return result[..., :-1]


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, giving 0 where a flat signal leaves nothing to divide by.

    >>> ratio(np.array([1.0, 0.0]), np.array([2.0, 0.0])).tolist()
    [0.5, 0.0]
    """
    return above / np.where(below == 0, np.inf, below)


def shannon_entropy(shares: np.ndarray) -> np.ndarray:
    """−Σ p·ln p along the last axis, in nats."""
    return -np.vecdot(shares, np.log(np.maximum(shares, np.float32(1e-30))))


def median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. On a few hundred values, `np.median` takes five times as long.

    >>> median(np.array([[4, 1, 2, 9]])).tolist()
    [3.0]
    """
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def lower_median(values: np.ndarray) -> np.ndarray:
    """The median along the last axis; of two middle values, the lower one."""
    return np.sort(values)[..., (values.shape[-1] - 1) // 2]
