"""Spectra as means over seconds of the logarithm, so that one artefact weighs little."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.arrays import per_signal
from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import POWER_FLOOR_UV2
from affectkit.signals.eeg.periodograms import periodograms
from affectkit.signals.eeg.spectra import Spectrum


class LogSpectra(NamedTuple):
    """Natural logarithms of power in µV².

    `change` is the mean absolute step from a frame to the next, and NaN with one frame. Unlike a
    spread or a trend, it does not grow with the length of a signal that drifts.
    """

    power: np.ndarray  # (..., bands, channels)
    change: np.ndarray  # (..., bands, channels)
    spectrum: np.ndarray  # (..., frequencies, channels)


def whole_frequencies(bands: Sequence[Band]) -> list[int]:
    """The whole Hz above 0 that the bands cover.

    >>> whole_frequencies([Band("theta", 4, 6), Band("mu", 9.5, 11)])
    [4, 5, 9, 10]
    """
    covered = {hz for _, low, high in bands for hz in range(int(low), int(np.ceil(high)))}
    return sorted(covered - {0}) or [1]


def log_spectra(
    samples_uv: np.ndarray, rate_hz: float, bands: Sequence[Band], usable: np.ndarray | None = None
) -> LogSpectra:
    """From Hamming frames of 1 s that overlap by half. A shorter signal is one padded frame."""
    padded, count = round(rate_hz), len(bands)
    length = min(padded, samples_uv.shape[-1] if usable is None else int(usable.sum()))
    taper, widths_hz, frequencies = _design(length, rate_hz, tuple(bands))

    def measure(signals: np.ndarray) -> np.ndarray:
        density = periodograms(signals, taper, padded, len(widths_hz))
        density += POWER_FLOOR_UV2
        logs = np.log(density.reshape(-1, len(widths_hz)) @ widths_hz)
        logs = logs.reshape(len(signals), -1, count)
        change = (
            _over_frames(abs(np.diff(logs, axis=1))) if logs.shape[1] > 1 else np.nan * logs[:, 0]
        )
        spectrum = _over_frames(np.log(density, out=density))[:, frequencies]
        return np.concatenate([_over_frames(logs), change, spectrum], axis=1).T

    values = per_signal(measure, samples_uv, usable)
    return LogSpectra(
        values[..., :count, :], values[..., count : 2 * count, :], values[..., 2 * count :, :]
    )


@lru_cache(maxsize=16)
def _design(
    length: int, rate_hz: float, bands: tuple[Band, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A taper that gives densities, each bin's width within each band, and the whole Hz."""
    taper = np.hamming(length + 1)[:-1].astype(np.float32)
    taper *= np.sqrt(2 / (rate_hz * (taper @ taper)))
    frequencies = np.array(whole_frequencies(bands))
    bins = Spectrum(np.eye(frequencies[-1] + 1, dtype=np.float32), rate_hz / round(rate_hz))
    return taper, bins.power(bands).T, frequencies


def _over_frames(values: np.ndarray) -> np.ndarray:
    """The mean of (signals, frames, any). `mean` is slow over so short a last axis."""
    return np.einsum("sfv->sv", values) / values.shape[1]
