"""Measures of a waveform's shape. Each maps (..., channels, samples) to (..., values, channels).

With `usable`, a mask over the samples, the others are left out.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectkit.signals.eeg.arrays import per_signal, ratio, shannon_entropy

HJORTH = ("activity", "mobility", "complexity")
MOMENTS = ("mean", "sd", "min", "max", "skew", "kurtosis")
MOMENT_WINDOW, MOMENT_STEP = 100, 30


def hjorth(samples_uv: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """Activity (µV²), mobility (per sample) and complexity."""
    from affectkit.signals.eeg.kernels import derivative_variances

    def variances(signals: np.ndarray) -> np.ndarray:
        result = np.empty((3, len(signals)))
        derivative_variances(signals, result)
        return result

    found = np.maximum(per_signal(variances, samples_uv, usable), 0)
    activity, slope, bend = np.moveaxis(found, -2, 0)
    mobility = np.sqrt(ratio(slope, activity))
    return np.stack([activity, mobility, ratio(np.sqrt(ratio(bend, slope)), mobility)], axis=-2)


def moments(samples_uv: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """Mean, standard deviation, minimum and maximum (µV), skew and excess kurtosis."""
    from affectkit.signals.eeg.kernels import central_moments

    def measure(signals: np.ndarray) -> np.ndarray:
        central = np.empty((4, len(signals)))
        central_moments(signals, central)
        mean, variance, third, fourth = central
        sd, starts = np.sqrt(variance), np.arange(0, signals.size, signals.shape[1])
        extremes = [end.reduceat(signals.ravel(), starts) for end in (np.minimum, np.maximum)]
        shape = ratio(third, variance * sd), ratio(fourth - 3 * variance**2, variance**2)
        return np.array([mean, sd, *extremes, *shape])

    return per_signal(measure, samples_uv, usable)


def sliding_moments(samples_uv: np.ndarray) -> np.ndarray:
    """`moments` of every window of 100 samples, 30 apart: (..., windows, moments, channels)."""
    windows = sliding_window_view(samples_uv, min(MOMENT_WINDOW, samples_uv.shape[-1]), axis=-1)
    return moments(windows[..., ::MOMENT_STEP, :].swapaxes(-3, -2))


def permutation_entropy(samples_uv: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """Entropy of the orders in which three neighbouring samples lie, from 0 to 1; one value."""

    def measure(signals: np.ndarray) -> np.ndarray:
        rises = signals[:, 1:] >= signals[:, :-1]
        first, second, overall = rises[:, :-1], rises[:, 1:], signals[:, 2:] >= signals[:, :-2]
        peak, trough = first & ~second, ~first & second
        orders = [first & second, peak & overall, peak & ~overall, trough & overall]
        counts = np.sum([*orders, trough & ~overall], axis=2, dtype=np.int32)
        shares = np.vstack([counts, first.shape[1] - counts.sum(axis=0)]) / first.shape[1]
        return shannon_entropy(shares.T)[None] / np.log(6)

    return per_signal(measure, samples_uv, usable)
