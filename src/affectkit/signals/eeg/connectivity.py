"""How alike two channels are in a band: correlation, coherence and phase locking."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import prod

import numpy as np

from affectkit.signals.eeg.arrays import aligned
from affectkit.signals.eeg.bands import Band

# Wavelet coefficients change over about 80 ms, so they are computed at about this rate.
READ_RATE_HZ = 128
READS_PER_BLOCK = 128
FLAT_UV2 = 1e-12


def standardised(covariance: np.ndarray) -> np.ndarray:
    """Divide (..., channels, channels) by the channels' spreads. A flat one has 0 throughout."""
    spread = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), FLAT_UV2))
    return covariance / spread[..., None] / spread[..., None, :]


def correlation(covariance: np.ndarray) -> np.ndarray:
    """`standardised`, with a diagonal of exactly 1 and no value beyond it."""
    is_diagonal = np.eye(covariance.shape[-1], dtype=bool)
    return np.where(is_diagonal, 1, np.clip(standardised(covariance), -1, 1))


def band_frequencies(band: Band) -> np.ndarray:
    """The centres of equal parts of a band, about 2 Hz wide.

    >>> band_frequencies(Band("alpha", 8, 14)).tolist()
    [9.0, 11.0, 13.0]
    """
    parts = max(round((band.high_hz - band.low_hz) / 2), 1)
    return band.low_hz + (np.arange(parts) + 0.5) * (band.high_hz - band.low_hz) / parts


def wavelet_cycles(frequencies_hz: np.ndarray) -> np.ndarray:
    """The cycles in half a second, and at least 2.5 so that the phase is well defined."""
    return np.maximum(frequencies_hz / 2, 2.5)


def coherence(
    rows_uv: np.ndarray,
    rate_hz: float,
    bands: Sequence[Band],
    usable: np.ndarray | None = None,
    *,
    phase_only: bool = False,
) -> np.ndarray:
    """Morlet coherence of (rows, channels, samples), shape (rows, bands, channels, channels).

    With `phase_only` every coefficient counts alike, which gives the phase-locking value.
    """
    from affectkit.signals.eeg.wavelet_kernels import add_cross_spectra, fill_block, mean_coherence

    by_band = [band_frequencies(band) for band in bands]
    taps, lengths = _morlets(tuple(np.concatenate(by_band)), rate_hz)
    edges = np.cumsum([0, *map(len, by_band)]).tolist()
    count, channels, samples = rows_uv.shape
    hop, reach = max(round(rate_hz / READ_RATE_HZ), 1), taps.shape[2]
    # In this layout, the samples at any one lag from a block's reads lie side by side.
    shape = (hop, READS_PER_BLOCK + 2 * reach // hop + 1, channels)
    block = aligned(prod(shape), np.float32)
    step, phase = np.divmod(np.arange(2 * reach + 1), hop)
    starts = np.ravel_multi_index((phase, step, 0), shape)
    work = aligned(4 * READS_PER_BLOCK * channels, np.float32)
    counted = np.ones(samples, bool) if usable is None else usable
    weights = counted[::hop].astype(np.float32)
    means = rows_uv.mean(axis=2, dtype=np.float64).astype(np.float32)
    result = np.empty((count, len(bands), channels, channels), np.float32)
    for row, mean, own in zip(rows_uv, means, result, strict=True):
        cross = np.zeros((len(taps), 2, channels, channels), np.float32)
        for first in range(0, len(weights), READS_PER_BLOCK):
            fill_block(row, mean, first * hop - reach, block.reshape(shape))
            reads = weights[first : first + READS_PER_BLOCK]
            add_cross_spectra(block, starts, taps, lengths, reads, phase_only, work, cross)
        for band, (first, stop) in enumerate(pairwise(edges)):
            mean_coherence(cross[first:stop], own[band])
    return result


@lru_cache(maxsize=16)
def _morlets(frequencies_hz: tuple[float, ...], rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """The later half of each wavelet as (frequencies, cosine and sine, taps), and its length."""
    from affectkit.signals.eeg.wavelet_kernels import TAPS_AT_ONCE

    centres_hz = np.array(frequencies_hz)[:, None]
    widths_s = (wavelet_cycles(centres_hz) / centres_hz).round(9) / (2 * np.pi)
    lengths = (4 * widths_s * rate_hz).astype(int) + 1
    lags = np.arange(lengths.max() + TAPS_AT_ONCE)
    bell = np.exp(-0.5 * (lags / rate_hz / widths_s) ** 2) * (lags < lengths)
    bell[:, 0] /= 2  # The middle belongs to both halves.
    bell /= 2 * bell.sum(axis=1, keepdims=True)
    phases = 2 * np.pi * centres_hz * lags / rate_hz
    taps = np.stack([np.cos(phases) * bell, np.sin(phases) * bell], axis=1)
    return taps.astype(np.float32), lengths[:, 0]
