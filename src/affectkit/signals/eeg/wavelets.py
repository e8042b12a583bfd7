"""Energy and entropy of the discrete wavelet transform (Daubechies 4), by level and by band."""

from collections.abc import Iterator, Sequence

import numpy as np

from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.batches import per_signal, ratio, shannon_entropy

WAVELET = ("energy", "entropy")
_SLOWEST_HZ = 0.5


def details(signals: np.ndarray, levels: int) -> Iterator[np.ndarray]:
    """Yield the detail coefficients of (signals, samples), from the fastest level down."""
    from pywt import Wavelet

    from affectkit.signals.eeg.kernels import wavelet_level

    low, high = map(tuple, np.array(Wavelet("db4").filter_bank[:2], np.float32))
    for _ in range(levels):
        length = (signals.shape[1] + len(low) - 1) // 2
        smooth, detail = np.empty((2, len(signals), length), np.float32)
        wavelet_level(signals, low, high, smooth, detail)
        yield detail
        signals = smooth


def band_levels(band: Band, rate_hz: float) -> list[int]:
    """The levels whose octave is centred in the band, or else the nearest one.

    >>> band_levels(Band("delta", 1, 4), 128), band_levels(Band("gamma", 31, 45), 128)
    ([5, 6], [1])
    """
    levels = np.arange(1, max(int(np.log2(rate_hz / _SLOWEST_HZ)), 2))
    centres_hz = rate_hz / 2 ** (levels + 0.5)
    inside = levels[(centres_hz >= band.low_hz) & (centres_hz < band.high_hz)].tolist()
    nearest = np.argmin(abs(np.log(centres_hz / ((band.low_hz + band.high_hz) / 2))))
    return inside or [int(levels[nearest])]


def wavelet_bands(
    samples_uv: np.ndarray, rate_hz: float, bands: Sequence[Band], usable: np.ndarray | None = None
) -> np.ndarray:
    """Energy per sample (µV²) and entropy (nats), shape (..., 2, bands, channels).

    The entropy is counted from that of evenly spread energy, so that neither value grows with
    the length of the signal.
    """
    by_band = [band_levels(band, rate_hz) for band in bands]
    used = sorted({level for levels in by_band for level in levels})
    members = np.array([[level in levels for level in used] for levels in by_band], np.float32)

    def measure(signals: np.ndarray) -> np.ndarray:
        energies, entropies = [], []
        for level, detail in enumerate(details(signals, used[-1]), start=1):
            if level in used:
                squares, count = np.square(detail, out=detail), detail.shape[1]
                total = squares.sum(axis=1, keepdims=True)
                entropy = shannon_entropy(ratio(squares, total)) - np.log(count)
                energies.append(total[:, 0] / count / 2**level)
                entropies.append(np.where(total[:, 0] > 0, entropy, 0))
        mean_entropy = members @ entropies / members.sum(axis=1, keepdims=True)
        return np.vstack([members @ energies, mean_entropy])

    values = per_signal(measure, samples_uv, usable)
    return values.reshape(*values.shape[:-2], len(WAVELET), len(bands), -1)
