"""The filter bank on windows: each is filtered with its past, and with its end mirrored."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import BandStatistics, band_statistics
from affectkit.signals.eeg.filters import butterworth, zero_phase

MIRROR_S = 0.5
# A matrix costs more for each sample as a window grows, and beyond this more than the filters.
LONGEST_FOR_MATRIX = 256
# What is left out has this share, squared, of the power of the steps between samples at most.
LEAST_GAIN = 1e-4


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
    matrix, spans = _as_matrix(rate_hz, bands, past, samples)
    parts = (np.diff(rows_uv).reshape(rows * channels, -1) @ matrix).reshape(rows, channels, -1)
    power = np.empty((rows, len(bands), channels), np.float32)
    products = np.empty((rows * covariance, len(bands), channels, channels), np.float32)
    for band, own_parts in enumerate(parts[..., span] for span in spans):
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


@lru_cache(maxsize=16)
def _as_matrix(
    rate_hz: float, bands: tuple[Band, ...], past: int, samples: int
) -> tuple[np.ndarray, list[slice]]:
    """Map a window's steps between samples to parts whose products sum to a band's covariance.

    Filtering is linear, so the responses to a unit step at each sample say all about it. A band
    leaves few ways for a window to vary, and its span of columns holds only those.
    """
    unit_steps, own = _mirrored(1 - np.tri(samples, dtype=np.float32)[None, :-1], rate_hz, past)
    columns = []
    for band in bands:
        responses = zero_phase(unit_steps[0], butterworth(*band[1:], rate_hz))[:, own].astype(float)
        responses -= responses.mean(axis=1, keepdims=True)
        squared_gains, shapes = np.linalg.eigh(responses.T @ responses)
        columns.append(responses @ shapes[:, squared_gains > LEAST_GAIN**2])
    edges = np.cumsum([0, *(one.shape[1] for one in columns)])
    matrix = np.hstack(columns) / np.sqrt(samples - past)
    return matrix.astype(np.float32), [slice(*span) for span in pairwise(edges)]
