"""Clean rows of EEG, and the results that several feature sets share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import BandStatistics, band_statistics
from affectkit.signals.eeg.spectra import Spectrum, welch

MIRROR_S = 0.5
STEP_S = 0.5
STEPS_PER_TRIAL = 12
BROADBAND_HZ = (1, 45)


@dataclass(frozen=True, eq=False)
class Rows:
    """Trials or windows of one length, shape (rows, channels, samples).

    The first `past` samples precede a window and only settle its filters. `usable` masks the
    samples of a whole trial. `sets` says what will be asked, so that one filter pass serves all.
    """

    samples_uv: np.ndarray
    rate_hz: float
    channels: tuple[str, ...]
    bands: tuple[Band, ...]
    sets: tuple[str, ...]
    are_windows: bool = False
    past: int = 0
    usable: np.ndarray | None = None

    @cached_property
    def own_uv(self) -> np.ndarray:
        return self.samples_uv[..., self.past :]

    @property
    def broadband(self) -> Band:
        """1 to 45 Hz, widened to hold every band and cut to what the rate allows."""
        edges_hz = [*BROADBAND_HZ, *(edge for band in self.bands for edge in band[1:])]
        return Band("all", min(edges_hz), min(max(edges_hz), self.rate_hz / 2))

    @cached_property
    def step(self) -> int:
        """Samples in a step. Trials differ in length, so they get a fixed number of steps."""
        length = self.own_uv.shape[-1]
        if self.are_windows:
            return min(int(STEP_S * self.rate_hz), length)
        return length // STEPS_PER_TRIAL

    @cached_property
    def filter_bank(self) -> BandStatistics:
        samples_uv, start = self.samples_uv, self.past
        if self.are_windows:
            # Cut off from its future, a window would lose up to 40% of its slow power.
            mirrored = round(MIRROR_S * self.rate_hz)
            start = max(self.past, mirrored)
            margins = ((0, 0), (0, 0), (start - self.past, mirrored))
            samples_uv = np.pad(samples_uv, margins, "reflect")
        return band_statistics(
            samples_uv,
            self.rate_hz,
            self.bands,
            own=slice(start, start + self.own_uv.shape[-1]),
            usable=self.usable,
            step=self.step if {"de_steps", "grid_steps"} & set(self.sets) else 0,
            covariance=bool({"covariance", "correlation"} & set(self.sets)),
        )

    @cached_property
    def step_power(self) -> np.ndarray:
        """Shape (rows, steps, bands, channels); NaN where a step holds unusable samples."""
        power = self.filter_bank.step_power[:, : None if self.are_windows else STEPS_PER_TRIAL]
        if self.usable is not None:
            by_step = self.usable[: power.shape[1] * self.step].reshape(-1, self.step)
            power[:, ~by_step.all(axis=1)] = np.nan
        return power

    @cached_property
    def spectrum(self) -> Spectrum:
        return welch(self.own_uv, self.rate_hz, self.broadband.high_hz + 1, self.usable)

    @cached_property
    def aperiodic(self) -> np.ndarray:
        return self.spectrum.aperiodic()
