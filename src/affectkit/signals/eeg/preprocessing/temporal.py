"""Preprocessing along time, for (rows, channels, samples): gaps, resampling and filters."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.signals.eeg.arrays import lower_median
from affectkit.signals.eeg.filters import Filter, butterworth, zero_phase
from affectkit.signals.eeg.preprocessing.settings import Cleaning

LARGE_OFFSET_UV = 100
HUGE_OFFSET_UV = 1000
RARE_SHARE = 0.05
DRIFT_HZ = 0.5
MAINS_HZ = (50, 60)
MAINS_HARMONICS = 5


class TemporalFilters(NamedTuple):
    """The filters for one stretch of signal; 0 is off."""

    high_pass_hz: float
    low_pass_hz: float
    mains_hz: float

    def design(self, rate_hz: float) -> Filter:
        return butterworth(self.high_pass_hz, self.low_pass_hz or rate_hz / 2, rate_hz)

    def apply(self, rows_uv: np.ndarray, rate_hz: float) -> np.ndarray:
        if self.mains_hz:
            rows_uv = remove_mains(rows_uv, rate_hz, self.mains_hz)
        if not (self.high_pass_hz or self.low_pass_hz):
            return rows_uv
        if self.high_pass_hz:
            rows_uv = _detrended(rows_uv)
        # Pad by reflection, so that a slow filter's transient has decayed by the first sample.
        design, samples = self.design(rate_hz), rows_uv.shape[-1]
        margin = min(design.reach // 4, samples - 1)
        padded = np.pad(rows_uv, ((0, 0), (0, 0), (margin, margin)), "reflect")
        return zero_phase(padded, design)[..., margin : margin + samples]

    @property
    def notes(self) -> tuple[str, ...]:
        texts = (
            "Offsets and drift were removed by a high-pass filter at {:g} Hz.",
            "A low-pass filter at {:g} Hz was applied.",
            "Mains hum at {:g} Hz and its harmonics were removed.",
        )
        return tuple(text.format(hz) for text, hz in zip(texts, self, strict=True) if hz)


def choose_filters(
    rows_uv: np.ndarray, rate_hz: float, cleaning: Cleaning, usual_mains_hz: float = 0.0
) -> list[TemporalFilters]:
    """Resolve the "auto" settings for each row, from that row alone."""
    high_pass_hz, mains_hz = np.zeros((2, len(rows_uv)))
    if cleaning.high_pass_hz == "auto":
        high_pass_hz[largest_offset(rows_uv, rate_hz) > LARGE_OFFSET_UV] = DRIFT_HZ
    else:
        high_pass_hz[:] = cleaning.high_pass_hz
    if cleaning.mains_hz == "auto":
        found_hz, _ = find_mains(rows_uv, rate_hz)
        mains_hz[:] = np.where(found_hz, found_hz, usual_mains_hz)
    else:
        mains_hz[:] = cleaning.mains_hz
    if (edge_hz := max(cleaning.low_pass_hz, high_pass_hz.max())) >= rate_hz / 2:
        raise InputError(
            f"A filter is set at {edge_hz:g} Hz, but {rate_hz:g} Hz data stops at "
            f"{rate_hz / 2:g} Hz. Lower it under [cleaning] in study.toml."
        )
    return [
        TemporalFilters(high_pass, cleaning.low_pass_hz, mains)
        for high_pass, mains in zip(high_pass_hz.tolist(), mains_hz.tolist(), strict=True)
    ]


def largest_offset(rows_uv: np.ndarray, rate_hz: float) -> np.ndarray:
    """For each row, how far its farthest channel sits from zero in the median second, in µV."""
    seconds = _seconds(rows_uv, rate_hz)
    return lower_median(abs(np.einsum("rcst->rcs", seconds))).max(axis=1) / seconds.shape[3]


def needs_high_pass(offsets_uv: Sequence[float]) -> bool:
    """Whether a study's files, with these `largest_offset`s, are all filtered; else none is.

    A rare and mild offset changes no band's power, and is not worth every file's slow waves.
    """
    is_common = np.mean(np.greater(offsets_uv, LARGE_OFFSET_UV)) > RARE_SHARE
    return bool(is_common or max(offsets_uv) > HUGE_OFFSET_UV)


def find_mains(rows_uv: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mains frequency and its amplitude in µV, or zeros.

    Hum counts if the median channel has over 1 µV, and ten times the power found beside it.
    """
    seconds = _seconds(rows_uv, rate_hz)
    length = seconds.shape[-1]
    parts = seconds.reshape(-1, length) @ _probes(length, rate_hz)
    parts = parts.reshape(*seconds.shape[:2], 2 * seconds.shape[2], -1).transpose(0, 3, 1, 2)
    power = lower_median(np.einsum("rfcs,rfcs->rfc", parts, parts)) / seconds.shape[2]
    power = power.reshape(len(power), len(MAINS_HZ), -1)
    hum, beside = power[..., 0], power[..., 1:].sum(axis=-1) / (power.shape[-1] - 1)
    hum *= hum > np.maximum(10 * beside, 1)
    loudest = hum.max(axis=1)
    return np.array(MAINS_HZ)[hum.argmax(axis=1)] * (loudest > 0), np.sqrt(loudest)


@lru_cache(maxsize=32)
def _probes(length: int, rate_hz: float) -> np.ndarray:
    """Windowed sinusoids that measure the amplitude at 50 and 60 Hz, and 4 and 5 Hz from each."""
    frequencies_hz = np.add.outer(MAINS_HZ, [0, -5, -4, 4, 5]).ravel()
    taper = np.hanning(length + 1)[:-1, None]
    waves = _waves(length, frequencies_hz / rate_hz) * np.tile(frequencies_hz < rate_hz / 2, 2)
    probes = 2 * waves * taper / taper.sum()
    probes[0] -= probes.sum(axis=0)  # So that no offset shows in them.
    return probes.astype(np.float32)


def remove_mains(rows_uv: np.ndarray, rate_hz: float, mains_hz: float) -> np.ndarray:
    """A notch about 2 Hz wide: fit the hum in each second, and subtract it.

    Unlike a recursive notch, it does not ring at the ends of a short window.
    """
    seconds = _seconds(rows_uv, rate_hz)
    length = seconds.shape[-1]
    fit, waves = _hum_model(length, mains_hz / rate_hz)

    def hum(blocks: np.ndarray) -> np.ndarray:
        flat = (blocks - blocks[..., :1]).reshape(-1, length)
        return (flat @ fit @ waves).reshape(*rows_uv.shape[:2], -1)

    parts = [hum(seconds)]
    if rest := rows_uv.shape[-1] % length:
        parts.append(hum(rows_uv[..., -length:])[..., -rest:])
    return rows_uv - np.concatenate(parts, axis=-1)


@lru_cache(maxsize=32)
def _hum_model(length: int, cycles_per_sample: float) -> tuple[np.ndarray, np.ndarray]:
    """A least-squares fit of harmonics with drifting amplitude and phase, plus a cubic trend.

    The trend only keeps slow signal out of the fit, and is not subtracted.
    """
    harmonics = cycles_per_sample * np.arange(1, MAINS_HARMONICS + 1)
    steady = _waves(length, harmonics[harmonics < 0.5])
    ramp = np.linspace(-1, 1, length)[:, None]
    waves = np.hstack([steady, steady * ramp])
    fit = np.linalg.pinv(np.hstack([waves, ramp ** np.arange(4)]))[: waves.shape[1]]
    return fit.T.astype(np.float32), waves.T.astype(np.float32)


def _waves(length: int, cycles_per_sample: np.ndarray) -> np.ndarray:
    phases = 2 * np.pi * np.outer(np.arange(length), cycles_per_sample)
    return np.hstack([np.cos(phases), np.sin(phases)])


def _seconds(rows_uv: np.ndarray, rate_hz: float) -> np.ndarray:
    """View the whole seconds as (rows, channels, seconds, samples); a shorter row is one."""
    length = min(round(rate_hz), rows_uv.shape[-1])
    whole = rows_uv.shape[-1] // length * length
    return rows_uv[..., :whole].reshape(*rows_uv.shape[:2], -1, length)


def _detrended(rows_uv: np.ndarray) -> np.ndarray:
    ramp = np.linspace(-1, 1, rows_uv.shape[-1], dtype=np.float32)
    centred = rows_uv - rows_uv[..., :1]
    centred -= (centred @ ramp / (ramp @ ramp))[..., None] * ramp
    return centred


def bridge_gaps(signals: np.ndarray) -> np.ndarray:
    """Replace what is not finite by straight lines, so that no filter can spread it.

    >>> bridge_gaps(np.array([[np.nan, 1, np.nan, 3]])).tolist()
    [[1.0, 1.0, 2.0, 3.0]]
    """
    known = np.isfinite(signals)
    if known.all():
        return signals
    bridged = np.where(known, signals, 0)
    for index in map(tuple, np.argwhere(known.any(axis=-1) & ~known.all(axis=-1))):
        there, gaps = np.flatnonzero(known[index]), np.flatnonzero(~known[index])
        bridged[index][gaps] = np.interp(gaps, there, signals[index][there])
    return bridged


def level(signals: np.ndarray, usable: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Shift the parts between `cuts` to one mean, and bridge what is not `usable`.

    Each part of a recording has its own offset, and a filter would take the step for a wave.
    """
    levelled = np.where(usable, signals, np.float32(np.nan))
    mean = np.nanmean(levelled, axis=-1, keepdims=True)
    for part, kept in zip(np.split(levelled, cuts, axis=-1), np.split(usable, cuts), strict=True):
        if kept.any():
            part += mean - np.nanmean(part, axis=-1, keepdims=True)
    return bridge_gaps(levelled)


def resampling_ratio(from_hz: float, to_hz: float) -> Fraction:
    return Fraction(to_hz / from_hz).limit_denominator(1000)


def resample(signals: np.ndarray, from_hz: float, to_hz: float) -> np.ndarray:
    """Polyphase resampling along the last axis, of signals without gaps."""
    from scipy.signal import resample_poly

    up, down = resampling_ratio(from_hz, to_hz).as_integer_ratio()
    # The polyphase branches differ slightly in gain, which would turn a DC offset into a tone.
    level = signals[..., :1]
    lowered = resample_poly(
        signals - level, up, down, axis=-1, window=_anti_alias(up, down), padtype="antireflect"
    )
    return (lowered + level).astype(np.float32, copy=False)


@lru_cache(maxsize=16)
def _anti_alias(up: int, down: int) -> np.ndarray:
    from scipy.signal import firwin

    longer = max(up, down)
    return firwin(32 * longer + 1, 1 / longer, window=("kaiser", 9)).astype(np.float32)
