"""The squared Fourier transform of tapered frames, from which every spectrum here is made."""

import numpy as np


def periodograms(
    signals: np.ndarray, taper: np.ndarray, padded: int, bins: int | None = None
) -> np.ndarray:
    """The first `bins` of the `tapered_frames`, unscaled; shape (..., frames, bins)."""
    from scipy.fft import rfft

    from affectkit.signals.eeg.kernels import squared_magnitudes

    parts = rfft(tapered_frames(signals, taper, padded))
    power = np.empty((*parts.shape[:-1], min(bins or padded, parts.shape[-1])), np.float32)
    squared_magnitudes(parts.reshape(-1, parts.shape[-1]), power.reshape(-1, power.shape[-1]))
    return power


def tapered_frames(signals: np.ndarray, taper: np.ndarray, padded: int) -> np.ndarray:
    """Cut (..., samples) into (..., frames, padded).

    Frames are as long as the taper and overlap by half. Each loses its mean, is tapered, and is
    filled up with zeros.

    >>> tapered_frames(np.array([1, 3, 7]), np.ones(2, np.float32), 3).tolist()
    [[-1.0, 1.0, 0.0], [-2.0, 2.0, 0.0]]
    """
    from affectkit.signals.eeg.kernels import fill_frames

    rows = np.ascontiguousarray(signals, np.float32).reshape(-1, signals.shape[-1])
    hop = len(taper) - len(taper) // 2
    frames = np.empty((len(rows), (rows.shape[1] - len(taper)) // hop + 1, padded), np.float32)
    fill_frames(rows, taper, hop, frames)
    return frames.reshape(*signals.shape[:-1], -1, padded)
