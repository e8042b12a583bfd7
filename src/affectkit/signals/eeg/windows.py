"""The filter bank on windows: each is filtered with its past, and with its end mirrored."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.arrays import differences
from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import BandStatistics, band_statistics
from affectkit.signals.eeg.filters import butterworth, zero_phase

MIRROR_S = 0.5
# A matrix costs more for each sample as a window grows, and beyond this more than the filters.
LONGEST_FOR_MATRIX = 256
# What is left out has this share, squared, of the power of the steps between samples at most.
LEAST_GAIN = 3e-4
ROUNDING = 1e-6  # Of the filters' float32 output.


def window_statistics(
    rows_uv: np.ndarray,
    rate_hz: float,
    bands: tuple[Band, ...],
    past: int,
    *,
    step: int = 0,
    covariance: bool = False,
) -> BandStatistics:
    """`band_statistics` of (windows, channels, samples), whose first `past` precede the window."""
    rows, channels, samples = rows_uv.shape
    # Only the first windows of a trial have part of a past, too few to repay a matrix each.
    if step or samples - past > LONGEST_FOR_MATRIX or 0 < past < rate_hz - 1:
        padded, own = _mirrored(rows_uv, rate_hz, past)
        return band_statistics(padded, rate_hz, bands, own=own, step=step, covariance=covariance)
    linear = _linear_map(rate_hz, bands, past, samples)
    parts = linear.apply(rows_uv.reshape(-1, samples)).reshape(rows, channels, -1)
    power = np.empty((rows, len(bands), channels), np.float32)
    products = np.empty((rows * covariance, len(bands), channels, channels), np.float32)
    for band, own_parts in enumerate(parts[..., span] for span in linear.spans):
        np.vecdot(own_parts, own_parts, out=power[:, band])
        if covariance:
            np.matmul(own_parts, own_parts.mT, out=products[:, band])
    return BandStatistics(power, power[:, None][:, :0], products)


def _mirrored(rows_uv: np.ndarray, rate_hz: float, past: int) -> tuple[np.ndarray, slice]:
    """Without padding after its end, a window loses up to 40% of its low-frequency power."""
    mirrored = round(MIRROR_S * rate_hz)
    before = max(mirrored - past, 0)
    padded = np.pad(rows_uv, ((0, 0), (0, 0), (before, mirrored)), "reflect")
    return padded, slice(before + past, before + rows_uv.shape[-1])


class _LinearMap(NamedTuple):
    """From the steps between a window's samples to parts whose products sum to its covariance.

    The past counts only through the few numbers that the filters remember of it, which `memory`
    gives. `matrix` takes those and the window's own steps, and has a span of columns for each band.
    """

    memory: np.ndarray
    matrix: np.ndarray
    spans: list[slice]

    def apply(self, signals: np.ndarray) -> np.ndarray:
        steps, (past, remembered) = differences(signals), self.memory.shape
        steps[:, past - remembered : past] = steps[:, :past] @ self.memory
        return steps[:, past - remembered :] @ self.matrix


@lru_cache(maxsize=16)
def _linear_map(rate_hz: float, bands: tuple[Band, ...], past: int, samples: int) -> _LinearMap:
    """Filtering is linear, so its responses to a unit step at each sample say all about it."""
    unit_steps, own = _mirrored(1 - np.tri(samples, dtype=np.float32)[None, :-1], rate_hz, past)
    columns = []
    for band in bands:
        responses = zero_phase(unit_steps[0], butterworth(*band[1:], rate_hz))[:, own].astype(float)
        responses -= responses.mean(axis=1, keepdims=True)
        columns.append(responses @ _leading(responses, LEAST_GAIN))
    edges = np.cumsum([0, *(one.shape[1] for one in columns)]).tolist()
    from_past, from_own = np.split(np.hstack(columns), [past])
    memory = _leading(from_past.T, ROUNDING)
    matrix = np.vstack([memory.T @ from_past, from_own]) / np.sqrt(samples - past)
    spans = [slice(*span) for span in pairwise(edges)]
    return _LinearMap(memory.astype(np.float32), matrix.astype(np.float32), spans)


def _leading(matrix: np.ndarray, least: float) -> np.ndarray:
    """The right singular vectors whose values exceed `least`."""
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    return vectors[:, squares > least**2]
