"""How much muscle, eye and sensor noise is left in rows of EEG, shape (rows, channels, samples).

Each measure keeps to frequencies and places where the artefact outweighs the brain, so that a
change in a brain rhythm does not show in it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.arrays import median, per_signal
from affectkit.signals.eeg.montage import positions
from affectkit.signals.eeg.periodograms import periodograms, tapered_frames

MUSCLE_HZ = (25, 95)
FLOOR_HZ = (35, 95)
MAINS_HZ = (50, 60)
MAINS_WIDTH_HZ = 2
EYES_HZ = (0.3, 4)
EYE_MEASURES = ("blink_power", "blink_peak", "left_power", "right_power", "sideways_power")
# Electrodes over the forehead, the jaw and the neck lie this low on the unit sphere, or lower.
RIM_HEIGHT = 0.45
TAPERED_SHARE = 0.1
TINY = 1e-12


class FastPower(NamedTuple):
    """Log power at high frequencies, each (rows, channels); NaN where the rate is too low."""

    muscle: np.ndarray
    floor: np.ndarray
    hum: np.ndarray


def fast_power(samples_uv: np.ndarray, rate_hz: float) -> FastPower:
    """From the periodogram of the first difference, into which slow waves cannot leak."""
    count = samples_uv.shape[-1] - 1
    padded, weights = _fast_weights(count, rate_hz)

    def measure(signals: np.ndarray) -> np.ndarray:
        power = periodograms(np.diff(signals), _fade(count), padded, len(weights))
        return np.log(power[:, 0] @ weights + TINY).T

    return FastPower(*per_signal(measure, samples_uv).swapaxes(0, 1))


def muscle(fast: FastPower, channels: tuple[str, ...]) -> np.ndarray:
    """Log power at high frequencies: over all channels, over the rim, and in each channel."""
    return np.concatenate([fast.muscle @ _all_and_rim(channels), fast.muscle], axis=1)


def noise(fast: FastPower) -> np.ndarray:
    """The noise floor and the mains hum: in the median channel, then each channel's excess."""
    levels = np.stack([fast.floor, fast.hum], axis=1)
    medians = median(levels)[..., None]
    return np.concatenate([medians, levels - medians], axis=2)


def eyes(samples_uv: np.ndarray, rate_hz: float, channels: tuple[str, ...]) -> np.ndarray:
    """`EYE_MEASURES`, from slow waves at the electrodes nearest to the eyes; NaN without such."""
    from scipy import fft

    if (leads := _eye_leads(channels)) is None:
        return np.full((len(samples_uv), len(EYE_MEASURES)), np.nan, np.float32)
    count = samples_uv.shape[2]
    signals = tapered_frames(leads @ samples_uv, _fade(count), count)[:, :, 0]
    waves = fft.irfft(fft.rfft(signals) * _is_slow(count, rate_hz), count)
    powers = np.vecdot(waves, waves) / count
    peak = np.ptp(waves[:, :1], axis=2) ** 2
    return np.log(np.concatenate([powers[:, :1], peak, powers[:, 1:]], axis=1) + TINY)


@lru_cache(maxsize=16)
def _eye_leads(channels: tuple[str, ...]) -> np.ndarray | None:
    """Weights of the channels for the forehead, the left eye, the right, and their difference."""
    right, front, up = positions(channels).T
    near = (front > 0.5) & (up < 0.7)
    if not near.any():
        return None
    foremost = near & (front >= front[near].max() - 0.15)
    nearest = [np.where(near, side, -np.inf).argmax() for side in (-right, right)]
    left_eye, right_eye = np.eye(len(channels))[nearest]
    return np.array(
        [foremost / foremost.sum(), left_eye, right_eye, left_eye - right_eye], np.float32
    )


@lru_cache(maxsize=4)
def _is_slow(count: int, rate_hz: float) -> np.ndarray:
    hz = np.fft.rfftfreq(count, 1 / rate_hz)
    return ((hz >= EYES_HZ[0]) & (hz <= EYES_HZ[1])).astype(np.complex64)


@lru_cache(maxsize=16)
def _all_and_rim(channels: tuple[str, ...]) -> np.ndarray:
    rim = ~(positions(channels)[:, 2] > RIM_HEIGHT)
    return _averages([np.ones_like(rim), rim if rim.any() else ~rim])


@lru_cache(maxsize=4)
def _fast_weights(count: int, rate_hz: float) -> tuple[int, np.ndarray]:
    """The length of the transform, and the weights of its bins for each part of `FastPower`."""
    from scipy.fft import next_fast_len

    padded = next_fast_len(count, real=True)
    hz = np.fft.rfftfreq(padded, 1 / rate_hz)
    hz = hz[hz <= max(*MUSCLE_HZ, *FLOOR_HZ)]
    is_mains = np.abs(hz[:, None] - MAINS_HZ).min(axis=1) <= MAINS_WIDTH_HZ
    bands = [(hz >= low) & (hz <= high) & ~is_mains for low, high in (MUSCLE_HZ, FLOOR_HZ)]
    return padded, _averages([*bands, is_mains]) / count


def _averages(masks: list[np.ndarray]) -> np.ndarray:
    """A column of weights for the mean over each mask; NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return (np.transpose(masks) / np.sum(masks, axis=1)).astype(np.float32)


@lru_cache(maxsize=4)
def _fade(count: int) -> np.ndarray:
    place = np.linspace(0, 1, count, dtype=np.float32)
    return np.sin(np.pi / 2 * np.minimum(np.minimum(place, 1 - place) / TAPERED_SHARE * 2, 1)) ** 2
