"""Spectral measures: Welch's spectrum and what follows from it, and wavelet energy by band."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.arrays import per_signal, ratio, shannon_entropy
from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import POWER_FLOOR_UV2
from affectkit.signals.eeg.periodograms import periodograms

SEGMENT_S = 2
APERIODIC = ("offset", "exponent")
APERIODIC_RANGE_HZ = (2, 40)

WAVELET = ("energy", "entropy")
_SLOWEST_HZ = 0.5


class Spectrum(NamedTuple):
    """Density in µV²/Hz, shape (..., frequencies, channels), from 0 Hz in steps of `step_hz`."""

    density: np.ndarray
    step_hz: float

    @property
    def frequencies_hz(self) -> np.ndarray:
        return self.step_hz * np.arange(self.density.shape[-2], dtype=np.float32)

    def power(self, bands: Sequence[Band]) -> np.ndarray:
        """Power in µV², (..., bands, channels). A bin covers f to f + `step_hz`."""
        low_hz, high_hz = np.array([band[1:] for band in bands], np.float32).T[..., None]
        bins_hz = self.frequencies_hz
        overlap_hz = np.minimum(high_hz, bins_hz + self.step_hz) - np.maximum(low_hz, bins_hz)
        return np.maximum(overlap_hz, 0) @ self.density

    def at(self, frequencies_hz: np.ndarray) -> np.ndarray:
        """Density at these frequencies, averaged over the bins less than 1 Hz away."""
        weights = np.maximum(1 - abs(frequencies_hz[:, None] - self.frequencies_hz), 0)
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32) @ self.density

    def entropy(self, low_hz: float, high_hz: float) -> np.ndarray:
        """Entropy of the spectrum's shape, from 0 (one frequency) to 1 (white), (..., channels)."""
        density = self.density[..., self._within(low_hz, high_hz), :]
        shares = ratio(density, density.sum(axis=-2, keepdims=True))
        return shannon_entropy(shares.mT) / np.log(np.float32(density.shape[-2]))

    def aperiodic(self) -> np.ndarray:
        """Offset and exponent of log10 density = offset − exponent · log10 f, (..., 2, channels).

        The line is refitted without the bins that stand out above it, so peaks do not tilt it.
        """
        within = self._within(*APERIODIC_RANGE_HZ)
        x = -np.log10(self.frequencies_hz[within])
        y = np.log10(np.maximum(self.density[..., within, :], POWER_FLOOR_UV2))
        design, kept = np.column_stack([np.ones_like(x), x]), np.ones_like(y)
        for _ in range(4):
            line = _weighted_line(x, y, kept)
            residuals = y - design @ line
            below = np.minimum(residuals, 0)
            scatter = np.sqrt(ratio(np.square(below).sum(axis=-2), (below < 0).sum(axis=-2)))
            kept = (residuals <= 2 * scatter[..., None, :] + 1e-3).astype(np.float32)
        return line

    def periodic(self, bands: Sequence[Band], line: np.ndarray) -> np.ndarray:
        """Each band's power above that of the `aperiodic` line, in dB, (..., bands, channels)."""
        x = -np.log10(np.maximum(self.frequencies_hz, self.step_hz))[:, None]
        background = Spectrum(10 ** (line[..., :1, :] + line[..., 1:, :] * x), self.step_hz)
        floored = Spectrum(np.maximum(self.density, POWER_FLOOR_UV2), self.step_hz)
        return 10 * np.log10(floored.power(bands) / background.power(bands))

    def _within(self, low_hz: float, high_hz: float) -> np.ndarray:
        return (self.frequencies_hz >= low_hz) & (self.frequencies_hz <= high_hz)


def _weighted_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least-squares intercept and slope of `y` (..., points, channels), as (..., 2, channels)."""
    centred = x - x.mean()
    powers = np.array([np.ones_like(x), centred, centred**2])
    count, sum_x, sum_xx = np.moveaxis(powers @ weights, -2, 0)
    sum_y, sum_xy = np.moveaxis(powers[:2] @ (weights * y), -2, 0)
    slope = ratio(count * sum_xy - sum_x * sum_y, count * sum_xx - sum_x**2)
    return np.stack([(sum_y - slope * sum_x) / count - slope * x.mean(), slope], axis=-2)


def welch(
    samples_uv: np.ndarray, rate_hz: float, top_hz: float = np.inf, usable: np.ndarray | None = None
) -> Spectrum:
    """Welch's estimate for (..., channels, samples), up to `top_hz`.

    Hamming segments of two seconds overlap by half, and each loses its mean. A shorter signal is
    one segment, padded with zeros to whole seconds.
    """
    count = samples_uv.shape[-1] if usable is None else int(usable.sum())
    length = min(round(SEGMENT_S * rate_hz), count)
    padded = round(rate_hz) if length <= round(rate_hz) else round(SEGMENT_S * rate_hz)
    step_hz = rate_hz / padded
    bins = int(min(top_hz / step_hz, padded // 2)) + 1
    taper = np.hamming(length + 1)[:-1].astype(np.float32)
    # Every bin but those at 0 Hz and at half the rate also stands for its negative frequency.
    sides = np.where(2 * np.arange(bins) % padded, 2, 1)[:, None]
    scale = (sides / (rate_hz * (taper @ taper))).astype(np.float32)

    def measure(signals: np.ndarray) -> np.ndarray:
        return periodograms(signals, taper, padded, bins).mean(axis=1).T * scale

    return Spectrum(per_signal(measure, samples_uv, usable), step_hz)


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


def wavelet_details(signals: np.ndarray, levels: int) -> Iterator[np.ndarray]:
    """Yield the db4 details of float32 (signals, samples), from the fastest level down."""
    from pywt import Wavelet

    from affectkit.signals.eeg.wavelet_kernels import wavelet_level

    low, high = map(tuple, np.array(Wavelet("db4").filter_bank[:2], np.float32))
    for _ in range(levels):
        signals, detail = wavelet_level(signals, low, high)
        yield detail


def wavelet_bands(
    samples_uv: np.ndarray, rate_hz: float, bands: Sequence[Band], usable: np.ndarray | None = None
) -> np.ndarray:
    """Energy per sample (µV²) and entropy (nats) of db4 details, (..., 2, bands, channels).

    The entropy is relative to that of evenly spread energy, so that neither value grows with
    the length of the signal.
    """
    by_band = [band_levels(band, rate_hz) for band in bands]
    used = sorted({level for levels in by_band for level in levels})
    members = np.array([[level in levels for level in used] for levels in by_band], np.float32)

    def measure(signals: np.ndarray) -> np.ndarray:
        energies, entropies = [], []
        for level, detail in enumerate(wavelet_details(signals, used[-1]), start=1):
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
