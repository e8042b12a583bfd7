"""Between saccades: smooth pursuit, and fixations no wider than a fixation can be.

Positions are x + iy in degrees. `jitter_deg` is the noise of position over some 20 ms.
"""

import numpy as np

from affectkit.signals.runs import (
    Runs,
    cover,
    find_runs,
    lasting,
    reduce_runs,
    run_indices,
    running_totals,
)
from affectkit.signals.timeline import Timeline

MIN_TRAVEL_DEG = 0.7
# Noise hides small saccades, which then look like pursuit; above this jitter the threshold rises.
DOUBTFUL_JITTER_DEG = 0.19
MIN_SPEED_DEG_S = 0.35
SETTLING_S = 0.04  # gaze drifts for this long after a saccade
NEIGHBOURS_S, NEIGHBOURS_WEIGHT, NEIGHBOURS_MOST_DEG = 2.0, 0.4, 1.5
PAUSE_REACH_S, PAUSE_SHARE, PAUSE_MOST_DEG_S = 0.15, 0.35, 3.0
MIN_PURSUIT_S = 0.1
# Clear pursuit goes far, lasts and keeps its course; the noisier the data, the more so.
NOISY_JITTER_DEG, CLARITY = (0.12, 0.16), 13.0
STRAIGHTNESS = 6.0  # travel over wander; a hidden saccade between two fixations gives about 4
CLEAR_REACH_S, PARTS = 5.0, 6
MOST_DRIFT_DEG_S, MOST_DRIFT_DEG = 5.0, 1.5

WIDEST_FIXATION = (2.0, 2.5)  # degrees, and multiple of the jitter
CENTRE_REACH_S = 0.05


def find_pursuit(
    position: np.ndarray, slow: np.ndarray, timeline: Timeline, jitter_deg: float
) -> np.ndarray:
    """Mark pursuit within `slow`, the samples between saccades.

    A stretch is judged by its own travel and by that of its neighbours: slow movement counts as
    pursuit next to similar stretches, and as drift next to still fixations. A remote tracker's
    signal wanders as far as slow pursuit goes, so some stretch nearby must be clear pursuit.
    """
    totals = running_totals(position)
    starts, stops = find_runs(slow)
    settled = starts + np.minimum(timeline.samples(SETTLING_S), (stops - starts) // 4)
    speeds = _speed(totals, settled, stops) * timeline.rate_hz
    durations_s = (stops - settled) / timeline.rate_hz
    # Subtract the travel that noise alone would give, which is larger in short stretches.
    by_chance = jitter_deg**2 * 0.25 / durations_s
    travel = np.sqrt(np.maximum((speeds * durations_s) ** 2 - by_chance, 0))

    capped = np.minimum(travel, NEIGHBOURS_MOST_DEG)
    nearby = _mean_nearby(capped, starts, stops, timeline.samples(NEIGHBOURS_S))
    evidence = travel ** (1 - NEIGHBOURS_WEIGHT) * nearby**NEIGHBOURS_WEIGHT
    follows = evidence > MIN_TRAVEL_DEG * np.hypot(1, (jitter_deg / DOUBTFUL_JITTER_DEG) ** 2)
    straightness = travel / np.maximum(_wander(totals, settled, stops), 1e-6)
    doubt = np.interp(jitter_deg, NOISY_JITTER_DEG, (0, 1))
    is_straight = straightness > doubt * STRAIGHTNESS
    is_clear = is_straight & (travel * straightness * np.sqrt(durations_s) > doubt * CLARITY)
    is_backed = _mean_nearby(is_clear, starts, stops, timeline.samples(CLEAR_REACH_S)) > 0
    follows &= is_backed | (is_straight & (speeds > MOST_DRIFT_DEG_S) & (travel > MOST_DRIFT_DEG))
    follows |= is_clear & (travel > np.hypot(WIDEST_FIXATION[0], WIDEST_FIXATION[1] * jitter_deg))
    follows &= speeds > MIN_SPEED_DEG_S

    # Leave out pauses: pursuit can start or stop without a saccade.
    starts, stops, speeds = starts[follows], stops[follows], speeds[follows]
    samples, first, last = _around(starts, stops, max(timeline.samples(PAUSE_REACH_S), 2))
    local_speeds = timeline.rate_hz * _speed(totals, first, last)
    pause_speeds = np.minimum(PAUSE_SHARE * speeds, PAUSE_MOST_DEG_S)
    moving = samples[local_speeds > np.repeat(pause_speeds, stops - starts)]
    return lasting(cover(moving, moving + 1, len(slow)), timeline.samples(MIN_PURSUIT_S))


def split_wide(
    position: np.ndarray, still: np.ndarray, timeline: Timeline, jitter_deg: float
) -> np.ndarray:
    """The samples at which runs of `still` must be cut so that none is too wide for a fixation."""
    widest_deg = np.hypot(WIDEST_FIXATION[0], WIDEST_FIXATION[1] * jitter_deg)
    reach = max(timeline.samples(CENTRE_REACH_S), 1)
    cuts = np.zeros(len(still), bool)
    # Smoothing only narrows a run, so one that is narrow without it needs none.
    starts, stops = _wider(position, *find_runs(still), widest_deg)
    if not len(starts):
        return cuts
    totals, centres = running_totals(position), position.copy()
    while len(starts):
        samples, first, last = _around(starts, stops, reach)
        centres[samples] = (totals[last] - totals[first]) / (last - first)
        starts, stops = _wider(centres, starts, stops, widest_deg)
        for start, stop in zip(starts, stops, strict=True):
            cuts[start + _clearest_step(position[start:stop])] = True
        starts, stops = find_runs(cover(starts, stops, len(still)) & ~cuts)
    return cuts


def _wider(position: np.ndarray, starts: np.ndarray, stops: np.ndarray, widest_deg: float) -> Runs:
    """The runs whose width or height exceeds `widest_deg`."""
    width, height = (
        reduce_runs(np.maximum, axis, starts, stops) - reduce_runs(np.minimum, axis, starts, stops)
        for axis in (position.real, position.imag)
    )
    is_wide = np.maximum(width, height) > widest_deg
    return starts[is_wide], stops[is_wide]


def _clearest_step(position: np.ndarray) -> int:
    """Where two resting places, one after the other, fit best."""
    before = np.arange(1, len(position))
    apart = np.abs(np.cumsum(position - position.mean())[:-1]) ** 2
    return int(np.argmax(apart / (before * before[::-1]))) + 1


def _around(starts: np.ndarray, stops: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
    """Every sample of the runs, with the start and stop of its surroundings within its run."""
    samples, lengths = run_indices(starts, stops), stops - starts
    first = np.maximum(samples - reach, np.repeat(starts, lengths))
    return samples, first, np.minimum(samples + reach, np.repeat(stops, lengths))


def _wander(totals: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """How far the means of each run's equal parts lie from an even, straight course."""
    size = np.maximum((stops - starts) // PARTS, 1)[:, None]
    slack = np.maximum((stops - starts)[:, None] - size, 0)
    firsts = starts[:, None] + np.rint(slack * np.linspace(0, 1, PARTS)).astype(int)
    means = (totals[firsts + size] - totals[firsts]) / size
    means -= means.mean(axis=1, keepdims=True)
    order = np.linspace(-1, 1, PARTS)
    off_course = means - np.outer(means @ order / (order @ order), order)
    return np.linalg.norm(off_course, axis=1) / np.sqrt(PARTS - 2)


def _speed(totals: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Distance per sample, from the mean of each run's first third to that of its last."""
    third = np.maximum((stops - starts) // 3, 1)
    change = totals[stops] - totals[stops - third] - totals[starts + third] + totals[starts]
    return np.abs(change) / third / np.maximum(stops - starts - third, 1)


def _mean_nearby(
    values: np.ndarray, starts: np.ndarray, stops: np.ndarray, reach: int
) -> np.ndarray:
    """For each run, the mean of a value over the runs around it, weighted by their lengths."""
    middles = (starts + stops) / 2
    first, last = np.searchsorted(middles, [middles - reach, middles + reach])
    sums, lengths = running_totals(values * (stops - starts)), running_totals(stops - starts)
    return np.maximum(sums[last] - sums[first], 0) / (lengths[last] - lengths[first])
