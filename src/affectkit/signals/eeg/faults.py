"""Find what is missing, flat or implausible, in blocks of (..., channels, samples)."""

from typing import NamedTuple

import numpy as np

MOST_MISSING = 0.1
FAULTY_SHARE = 0.2
NOISY_UV = 25


class Faults(NamedTuple):
    """Each is (..., channels, blocks). `missing` blocks lack over a tenth of their samples."""

    gap_samples: np.ndarray
    missing: np.ndarray
    flat: np.ndarray

    @property
    def faulty_channels(self) -> np.ndarray:
        """Channels that fail in over a fifth of the blocks in which any channel works."""
        faulty = self.missing | self.flat
        recording = ~faulty.all(axis=-2, keepdims=True)
        return (faulty & recording).sum(axis=-1) > FAULTY_SHARE * recording.sum(axis=-1)


def block_edges(samples: int, rate_hz: float) -> np.ndarray:
    """Edges of blocks of one second; the last block takes what is left over.

    >>> block_edges(35, 10).tolist()
    [0, 10, 20, 35]
    """
    starts = np.round(np.arange(max(int(samples / rate_hz), 1)) * rate_hz).astype(int)
    return np.append(starts, samples)


def peak_to_peak(signals: np.ndarray, edges: np.ndarray) -> np.ndarray:
    highest, lowest = (end.reduceat(signals, edges[:-1], axis=-1) for end in (np.fmax, np.fmin))
    with np.errstate(invalid="ignore"):
        return highest - lowest


def with_neighbours(blocks: np.ndarray) -> np.ndarray:
    """Widen a mask of artefacts by a block on each side, into which filters smear them."""
    return np.convolve(blocks, [1, 1, 1])[1:-1] > 0


def find_faults(signals: np.ndarray, edges: np.ndarray) -> Faults:
    flat = peak_to_peak(signals, edges) == 0
    gaps = np.zeros(flat.shape, int)
    with np.errstate(invalid="ignore"):
        broken = ~np.isfinite(signals.sum(axis=-1))
    for index in map(tuple, np.argwhere(broken)):
        gaps[index] = np.add.reduceat(~np.isfinite(signals[index]), edges[:-1], dtype=int)
    return Faults(gaps, gaps > MOST_MISSING * np.diff(edges), flat)


def excerpt(signals: np.ndarray, length: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread blocks of `length`: (..., samples) to (..., blocks, length)."""
    length = min(length, signals.shape[-1])
    count = signals.shape[-1] // length
    blocks = signals[..., : count * length].reshape(*signals.shape[:-1], count, length)
    return blocks[..., :: -(-count // most), :]


def odd_channels(signals: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Which channels are nearly silent, and which are noisy, beside the median channel.

    The measure is the size of a typical second's steps over 8 ms, which drift and blinks hardly
    change.
    """
    seconds = excerpt(signals, round(rate_hz), most=15)[..., :: max(round(rate_hz / 128), 1)]
    steps = np.diff(seconds)
    size_uv = lower_median(np.sqrt(np.vecdot(steps, steps) / (2 * max(steps.shape[-1], 1))))
    typical_uv = lower_median(size_uv)[..., None]
    return size_uv < np.minimum(typical_uv / 20, 0.5), size_uv > np.maximum(
        5 * typical_uv, NOISY_UV
    )


def lower_median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Of a window's two seconds, the calmer one counts."""
    return np.sort(values)[..., (values.shape[-1] - 1) // 2]
