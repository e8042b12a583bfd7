"""What a bank of zero-phase band filters yields: power, differential entropy, covariance."""

from collections.abc import Sequence

import numpy as np

from affectkit.signals.eeg.bands import DEFAULT_BANDS, Band
from affectkit.signals.eeg.biquads import add_sums
from affectkit.signals.eeg.filters import butterworth, tiles

# Far below any amplifier's noise; it keeps the logarithm of a flat stretch finite.
POWER_FLOOR_UV2 = 1e-12


def band_power(
    samples_uv: np.ndarray,
    rate_hz: float,
    bands: Sequence[Band] = DEFAULT_BANDS,
    window_s: float | None = None,
) -> np.ndarray:
    """Variance in µV² of each band of (..., channels, samples), shape (..., bands, channels).

    With `window_s`, the whole signal is filtered and then cut: (..., windows, bands, channels).
    """
    *leading, channels, samples = samples_uv.shape
    rows = samples_uv.reshape(-1, channels, samples)
    length = round(window_s * rate_hz) if window_s else samples
    power = np.empty((len(rows), samples // length, len(bands), channels), np.float32)
    for run, tile in tiles(rows):
        for index, band in enumerate(bands):
            filtered = tile.filtered(butterworth(band.low_hz, band.high_hz, rate_hz))
            power[run, :, index] = tile.unpack(window_variances(filtered, length)).swapaxes(1, 2)
    return power.reshape(*leading, *power.shape[1 if window_s else 2 :])


def window_variances(by_lane: np.ndarray, length: int) -> np.ndarray:
    """Variance of (samples, lanes) in each whole window of `length`, shape (windows, lanes)."""
    count, lanes = len(by_lane) // length, by_lane.shape[1]
    sums, squares = np.zeros((2, count, lanes))
    add_sums(by_lane[: count * length].reshape(count, length, lanes), sums, squares)
    return np.maximum(squares / length - (sums / length) ** 2, 0)


def gaussian_entropy(power_uv2: np.ndarray) -> np.ndarray:
    """½·ln(2πe·σ²) in nats.

    >>> gaussian_entropy(np.array([50.0])).round(3).tolist()
    [3.375]
    """
    return 0.5 * np.log(2 * np.pi * np.e * np.maximum(power_uv2, POWER_FLOOR_UV2))


def differential_entropy(
    samples_uv: np.ndarray,
    rate_hz: float,
    bands: Sequence[Band] = DEFAULT_BANDS,
    window_s: float | None = None,
) -> np.ndarray:
    """Differential entropy in nats, shaped like `band_power`."""
    return gaussian_entropy(band_power(samples_uv, rate_hz, bands, window_s))


def band_covariance(
    samples_uv: np.ndarray, rate_hz: float, bands: Sequence[Band] = DEFAULT_BANDS
) -> np.ndarray:
    """Covariance in µV² of (..., channels, samples), shape (..., bands, channels, channels)."""
    *leading, channels, samples = samples_uv.shape
    rows = samples_uv.reshape(-1, channels, samples)
    result = np.empty((len(rows), len(bands), channels, channels), np.float32)
    for run, tile in tiles(rows):
        for index, band in enumerate(bands):
            filtered = tile.filtered(butterworth(band.low_hz, band.high_hz, rate_hz))
            result[run, index] = covariance(tile.unpack(filtered))
    return result.reshape(*leading, *result.shape[1:])


def covariance(signals: np.ndarray) -> np.ndarray:
    """Covariance of (..., channels, samples) whose means are small, as after a band-pass."""
    samples = signals.shape[-1]
    means = signals @ np.full((samples, 1), 1 / samples, signals.dtype)
    return signals @ signals.mT / samples - means * means.mT
