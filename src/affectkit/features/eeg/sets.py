"""Every EEG feature set: a function from clean rows to a block, and one line in `SETS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from affectkit.features.blocks import Block
from affectkit.features.eeg.subcaps import tangent_by_subcap
from affectkit.signals.eeg import artifact_measures, connectivity, time_domain
from affectkit.signals.eeg.arrays import ratio
from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filter_bank import BandStatistics, band_statistics, gaussian_entropy
from affectkit.signals.eeg.log_spectra import LogSpectra, log_spectra, whole_frequencies
from affectkit.signals.eeg.montage import GRID_SIZE, front_back_pairs, left_right_pairs, on_grid
from affectkit.signals.eeg.spectra import APERIODIC, WAVELET, Spectrum, wavelet_bands, welch
from affectkit.signals.eeg.windows import window_statistics
from affectkit.signals.lazy import cached_property

STEP_S = 0.5
STEPS_PER_TRIAL = 12
BROADBAND_HZ = (1, 45)
EVOKED_STEPS = 16
# Against their mean, two channels only mirror each other.
FEWEST_FOR_AVERAGE = 3


@dataclass(frozen=True, eq=False)
class Rows:
    """Trials or windows of one length, shape (rows, channels, samples).

    The first `past` samples precede a window and only warm its filters up. `usable` masks the
    samples of a whole trial. `sets` says what will be asked, so that one filter pass serves all.
    `lost` masks the (rows, channels) that cleaning gave up.
    """

    samples_uv: np.ndarray
    rate_hz: float
    channels: tuple[str, ...]
    bands: tuple[Band, ...]
    sets: tuple[str, ...]
    are_windows: bool = False
    past: int = 0
    usable: np.ndarray | None = None
    lost: np.ndarray | None = None
    has_baseline: bool = False

    @cached_property
    def own_uv(self) -> np.ndarray:
        return self.samples_uv[..., self.past :]

    @cached_property
    def usable_uv(self) -> np.ndarray:
        """The usable samples, joined end to end."""
        return self.own_uv if self.usable is None else self.own_uv[..., self.usable]

    @property
    def broadband(self) -> Band:
        """1 to 45 Hz, widened to hold every band and cut to what the rate allows."""
        edges_hz = [*BROADBAND_HZ, *(edge for band in self.bands for edge in band[1:])]
        return Band("all", min(edges_hz), min(max(edges_hz), self.rate_hz / 2))

    @cached_property
    def band_names(self) -> tuple[str, ...]:
        return tuple(band.name for band in self.bands)

    @cached_property
    def step(self) -> int:
        """Samples in a step. Trials differ in length, so they get a fixed number of steps."""
        length = self.own_uv.shape[-1]
        if self.are_windows:
            return min(int(STEP_S * self.rate_hz), length)
        return length // STEPS_PER_TRIAL

    @cached_property
    def filter_bank(self) -> BandStatistics:
        step = self.step if {"de_steps", "grid_steps"} & set(self.sets) else 0
        covariance = bool({"covariance", "correlation", "log_covariance"} & set(self.sets))
        given = self.samples_uv, self.rate_hz, self.bands
        if self.are_windows:
            return window_statistics(*given, self.past, step=step, covariance=covariance)
        return band_statistics(*given, usable=self.usable, step=step, covariance=covariance)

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

    @cached_property
    def log_spectra(self) -> LogSpectra:
        """Against the mean of the channels, since the reference's own signal blurs them all."""
        samples_uv = self.own_uv
        if len(self.channels) >= FEWEST_FOR_AVERAGE:
            # A channel that alone counts would leave nothing of itself.
            samples_uv = samples_uv - (self.mean_weights * (self.mean_weights < 1)) @ samples_uv
        return log_spectra(samples_uv, self.rate_hz, self.bands, self.usable)

    @cached_property
    def fast_power(self) -> artifact_measures.FastPower:
        return artifact_measures.fast_power(self.usable_uv, self.rate_hz)

    @cached_property
    def kept(self) -> np.ndarray:
        """Mask the channels that count, shape (rows, 1, channels)."""
        lost = np.zeros(self.samples_uv.shape[:2], bool) if self.lost is None else self.lost
        return ~lost[:, None]

    @cached_property
    def mean_weights(self) -> np.ndarray:
        return ratio(self.kept, self.kept.sum(axis=-1, keepdims=True, dtype=np.float32))

    def scalp_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of (rows, any, channels) over the channels that count."""
        return values @ self.mean_weights.mT


def _block(values: np.ndarray, **axes: Iterable[object]) -> Block:
    """Labels in a tuple are text already."""
    named = {
        axis: labels if isinstance(labels, tuple) else tuple(map(str, labels))
        for axis, labels in axes.items()
    }
    return Block(values, named)


def _by_band(rows: Rows, values: np.ndarray, **before: Iterable[object]) -> Block:
    return _block(values, **before, band=rows.band_names, channel=rows.channels)


def _by_two_channels(rows: Rows, values: np.ndarray) -> Block:
    return _block(values, **_by_band(rows, values).axes, channel2=rows.channels)


def power(rows: Rows) -> Block:
    return _by_band(rows, rows.filter_bank.power)


def de(rows: Rows) -> Block:
    return _by_band(rows, gaussian_entropy(rows.filter_bank.power))


def de_steps(rows: Rows) -> Block:
    return _by_band(rows, gaussian_entropy(rows.step_power), step=range(rows.step_power.shape[1]))


def covariance(rows: Rows) -> Block:
    return _by_two_channels(rows, rows.filter_bank.covariance)


def log_covariance(rows: Rows) -> Block:
    block = covariance(rows)
    if not rows.kept.all():
        kept = rows.kept[..., None] & rows.kept[..., None, :]
        block = replace(block, values=np.where(kept, block.values, np.nan))
    return tangent_by_subcap(block)


def correlation(rows: Rows) -> Block:
    return _by_two_channels(rows, connectivity.correlation(rows.filter_bank.covariance))


def coherence(rows: Rows, phase_only: bool = False) -> Block:
    values = connectivity.coherence(
        rows.own_uv, rows.rate_hz, rows.bands, rows.usable, phase_only=phase_only
    )
    return _by_two_channels(rows, values)


def psd(rows: Rows) -> Block:
    return _by_band(rows, rows.spectrum.power(rows.bands))


def psd_relative(rows: Rows) -> Block:
    return _by_band(rows, ratio(psd(rows).values, rows.spectrum.power([rows.broadband])))


def spectrum(rows: Rows) -> Block:
    frequencies_hz = np.arange(1, int(rows.broadband.high_hz) + 1)
    return _block(rows.spectrum.at(frequencies_hz), frequency=frequencies_hz, channel=rows.channels)


def aperiodic(rows: Rows) -> Block:
    return _block(rows.aperiodic, measure=APERIODIC, channel=rows.channels)


def periodic(rows: Rows) -> Block:
    return _by_band(rows, rows.spectrum.periodic(rows.bands, rows.aperiodic))


def log_power(rows: Rows) -> Block:
    return _by_band(rows, rows.log_spectra.power)


def _less_mean(logs: np.ndarray) -> np.ndarray:
    """Relative to each channel's mean over its bands or frequencies, which takes out its gain."""
    return logs - logs.sum(axis=1, keepdims=True) / logs.shape[1]


def relative_power(rows: Rows) -> Block:
    shapes = _less_mean(rows.log_spectra.power)
    values = np.stack([shapes, shapes - rows.scalp_mean(shapes)], axis=1)
    return _by_band(rows, values, to=("bands", "both"))


def relative_spectrum(rows: Rows) -> Block:
    values = _less_mean(rows.log_spectra.spectrum)
    return _block(values, frequency=whole_frequencies(rows.bands), channel=rows.channels)


def scalp_power(rows: Rows) -> Block:
    level = rows.scalp_mean(rows.log_spectra.power)[..., 0]
    values = np.stack([level, _less_mean(level)], axis=1)
    return _block(values, kind=("absolute", "relative"), band=rows.band_names)


def power_change(rows: Rows) -> Block:
    return _by_band(rows, rows.log_spectra.change)


def evoked(rows: Rows) -> Block:
    """The first second in equal steps. Without a baseline, the first step stands in for one."""
    first_second = rows.own_uv[..., : round(rows.rate_hz)]
    weights = _step_means(first_second.shape[-1], rows.rate_hz)
    values = weights @ first_second.mT
    times_ms = [step * 1000 // EVOKED_STEPS for step in range(EVOKED_STEPS)]
    values = values if rows.has_baseline else values - values[:, :1]
    return _block(values, time_ms=times_ms, channel=rows.channels)


@lru_cache(maxsize=16)
def _step_means(length: int, rate_hz: float) -> np.ndarray:
    """Weights of (steps, samples); NaN for a step that is empty, or not all there."""
    edges = np.linspace(0, rate_hz, EVOKED_STEPS + 1).round()[:, None]
    is_inside = (edges[:-1] <= np.arange(length)) & (np.arange(length) < edges[1:])
    is_whole = (edges[:-1] < edges[1:]) & (edges[1:] <= length)
    return (is_inside / np.where(is_whole, edges[1:] - edges[:-1], np.nan)).astype(np.float32)


def hjorth(rows: Rows) -> Block:
    values = time_domain.hjorth(rows.own_uv, rows.usable)
    return _block(values, measure=time_domain.HJORTH, channel=rows.channels)


def moments(rows: Rows) -> Block:
    values = time_domain.moments(rows.own_uv, rows.usable)
    return _block(values, measure=time_domain.MOMENTS, channel=rows.channels)


def sliding_moments(rows: Rows) -> Block:
    values = time_domain.sliding_moments(rows.usable_uv).mean(axis=1)
    return _block(values, measure=time_domain.MOMENTS, channel=rows.channels)


def entropy(rows: Rows) -> Block:
    spectral = rows.spectrum.entropy(*rows.broadband[1:])[:, None]
    values = np.hstack([spectral, time_domain.permutation_entropy(rows.own_uv, rows.usable)])
    return _block(values, measure=("spectral", "permutation"), channel=rows.channels)


def wavelet(rows: Rows) -> Block:
    values = wavelet_bands(rows.own_uv, rows.rate_hz, rows.bands, rows.usable)
    return _by_band(rows, values, measure=WAVELET)


def muscle(rows: Rows) -> Block:
    values = artifact_measures.muscle(rows.fast_power, rows.channels)
    return _block(values, place=("all", "rim", *rows.channels))


def eye_artifacts(rows: Rows) -> Block:
    values = artifact_measures.eyes(rows.usable_uv, rows.rate_hz, rows.channels)
    return _block(values, measure=artifact_measures.EYE_MEASURES)


def channel_noise(rows: Rows) -> Block:
    values = artifact_measures.noise(rows.fast_power)
    return _block(values, measure=("floor", "mains"), place=("median", *rows.channels))


def raw(rows: Rows) -> Block:
    values = rows.own_uv if rows.usable is None else np.where(rows.usable, rows.own_uv, np.nan)
    return _block(values, channel=rows.channels, sample=range(values.shape[-1]))


def asymmetry(source: Callable, pairing: Callable, compare: Callable, rows: Rows) -> Block:
    """Compare a set's values at the two electrodes of each pair."""
    block, pairs = source(rows), pairing(rows.channels)
    first, second = (block.values[..., list(side)] for side in zip(*pairs, strict=True))
    names = [f"{rows.channels[one]}-{rows.channels[other]}" for one, other in pairs]
    return _block(compare(first, second), band=block.axes["band"], pair=names)


def grid(source: Callable, rows: Rows) -> Block:
    """Lay a set's channels out on the scalp grid."""
    block, cells = source(rows), range(GRID_SIZE)
    axes = {axis: labels for axis, labels in block.axes.items() if axis != "channel"}
    return _block(on_grid(block.values, rows.channels), **axes, row=cells, column=cells)


SETS: dict[str, Callable[[Rows], Block]] = {
    "de": de,
    "power": power,
    "covariance": covariance,
    "log_covariance": log_covariance,
    "log_power": log_power,
    "relative_power": relative_power,
    "relative_spectrum": relative_spectrum,
    "scalp_power": scalp_power,
    "power_change": power_change,
    "evoked": evoked,
    "psd": psd,
    "psd_relative": psd_relative,
    "dasm": partial(asymmetry, de, left_right_pairs, np.subtract),
    "rasm": partial(asymmetry, de, left_right_pairs, ratio),
    "dcau": partial(asymmetry, de, front_back_pairs, np.subtract),
    "dasm_power": partial(asymmetry, psd, left_right_pairs, np.subtract),
    "rasm_power": partial(asymmetry, psd, left_right_pairs, ratio),
    "hjorth": hjorth,
    "moments": moments,
    "sliding_moments": sliding_moments,
    "entropy": entropy,
    "wavelet": wavelet,
    "correlation": correlation,
    "coherence": coherence,
    "plv": partial(coherence, phase_only=True),
    "periodic": periodic,
    "aperiodic": aperiodic,
    "spectrum": spectrum,
    "grid": partial(grid, de),
    "de_steps": de_steps,
    "grid_steps": partial(grid, de_steps),
    "muscle": muscle,
    "eye_artifacts": eye_artifacts,
    "channel_noise": channel_noise,
    "raw": raw,
}
