"""The one sampling rate of a study's gaze, and the measures that a slower recording cannot give."""

from collections.abc import Mapping, Sequence

import numpy as np

from affectkit.signals.gaze.rates import OTHER_RATE, at_one_rate
from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.track import gaze_timeline

# Measures, by the start of their names, and the rate below which they move by about a tenth.
NEEDED_HZ = {
    500: ("saccade_peak_acceleration", "fixation_dispersion"),
    250: ("saccade_peak_speed",),
    100: ("saccade_duration", "pupil_speed"),
    60: ("saccade_rate", "saccade_latency", "fixation_rate", "fixation_duration", "fixation_jump"),
}
SLOW_SHARE = 0.2
TOO_SLOW = (
    "The eyes were sampled more slowly than in the other recordings, or the model's, so the "
    "measures that depend on the rate are missing."
)


def nominal_rate_hz(gaze: Gaze) -> float | None:
    """The rate to two digits, so that a tracker's files agree; None if it mostly saw no eye."""
    eyes = [points[:, 0] for points in gaze.positions.values()] or list(gaze.pupils.values())
    if len(gaze.time_s) < 2 or not eyes or np.isnan(eyes).all(axis=0).mean() > 0.5:
        return None
    return float(f"{gaze_timeline(at_one_rate(gaze).time_s).rate_hz:.2g}")


def shared_rate_hz(rates_hz: Sequence[float]) -> float | None:
    """The highest rate that all files reach, but for one or a few slow ones.

    >>> shared_rate_hz([500, 30, 500, 60, 60, 500])
    60
    """
    if not rates_hz:
        return None
    spared = max(int(np.ceil(SLOW_SHARE * len(rates_hz))) - 1, 1)
    return sorted(rates_hz)[min(spared, len(rates_hz) - 1)]


def unsupported(axes: Mapping[str, Sequence[str]], own_hz: float, shared_hz: float) -> np.ndarray:
    """Mask the values on these axes that would differ at `own_hz` from those at `shared_hz`."""
    starts = tuple(
        start
        for needed_hz, names in NEEDED_HZ.items()
        for start in names
        if own_hz * OTHER_RATE < min(needed_hz, shared_hz)
    )
    mask = np.zeros([len(labels) for labels in axes.values()], bool)
    for place, (axis, labels) in enumerate(axes.items()):
        if starts and axis in ("feature", "measure"):
            np.moveaxis(mask, place, 0)[[label.startswith(starts) for label in labels]] = True
    return mask
