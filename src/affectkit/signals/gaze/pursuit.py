"""Smooth pursuit: stretches between saccades in which gaze travels, rather than drifts."""

import numpy as np

from affectkit.signals.gaze.runs import cover, find_runs, lasting, run_indices, running_totals
from affectkit.signals.gaze.track import Clock

MIN_TRAVEL_DEG = 0.7
# Noise hides small saccades, which then look like travel: past this jitter, much more is asked.
DOUBTFUL_JITTER_DEG = 0.19
MIN_SPEED_DEG_S = 0.35
SETTLING_S = 0.04  # gaze creeps for a while after a saccade
NEIGHBOURS_S, NEIGHBOURS_WEIGHT, NEIGHBOURS_MOST_DEG = 2.0, 0.4, 1.5
PAUSE_REACH_S, PAUSE_SHARE, PAUSE_MOST_DEG_S = 0.15, 0.35, 3.0
MIN_DURATION_S = 0.1


def find_pursuit(
    position: np.ndarray, slow: np.ndarray, clock: Clock, jitter_deg: float
) -> np.ndarray:
    """Mark pursuit within `slow`, the samples between saccades; positions are x + iy in degrees.

    A stretch is judged by its own travel and by that of its neighbours: a slow creep is pursuit
    among others like it, and drift among still fixations.
    """
    totals = running_totals(position)
    starts, stops = find_runs(slow)
    settled = starts + np.minimum(clock.samples(SETTLING_S), (stops - starts) // 4)
    speeds = _speed(totals, settled, stops) * clock.rate_hz
    durations_s = (stops - settled) / clock.rate_hz
    # Noise alone seems to travel, and the more so the shorter the stretch.
    by_chance = jitter_deg**2 * 0.25 / durations_s
    travel = np.sqrt(np.maximum((speeds * durations_s) ** 2 - by_chance, 0))

    nearby = _mean_nearby(np.minimum(travel, NEIGHBOURS_MOST_DEG), starts, stops, clock)
    evidence = travel ** (1 - NEIGHBOURS_WEIGHT) * nearby**NEIGHBOURS_WEIGHT
    follows = evidence > MIN_TRAVEL_DEG * np.hypot(1, (jitter_deg / DOUBTFUL_JITTER_DEG) ** 2)
    follows &= speeds > MIN_SPEED_DEG_S

    # The eye may wait for the target, or stop with it, without a saccade.
    starts, stops, speeds = starts[follows], stops[follows], speeds[follows]
    samples, lengths = run_indices(starts, stops), stops - starts
    reach = max(clock.samples(PAUSE_REACH_S), 2)
    local_speeds = clock.rate_hz * _speed(
        totals,
        np.maximum(samples - reach, np.repeat(starts, lengths)),
        np.minimum(samples + reach, np.repeat(stops, lengths)),
    )
    pause_speeds = np.minimum(PAUSE_SHARE * speeds, PAUSE_MOST_DEG_S)
    moving = samples[local_speeds > np.repeat(pause_speeds, lengths)]
    return lasting(cover(moving, moving + 1, len(slow)), clock.samples(MIN_DURATION_S))


def _speed(totals: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Distance per sample, from the mean of each run's first third to that of its last."""
    third = np.maximum((stops - starts) // 3, 1)
    change = totals[stops] - totals[stops - third] - totals[starts + third] + totals[starts]
    return np.abs(change) / third / np.maximum(stops - starts - third, 1)


def _mean_nearby(
    values: np.ndarray, starts: np.ndarray, stops: np.ndarray, clock: Clock
) -> np.ndarray:
    """For each run, the mean of a value over the runs around it, weighted by their lengths."""
    middles, reach = (starts + stops) / 2, clock.samples(NEIGHBOURS_S)
    first, last = np.searchsorted(middles, [middles - reach, middles + reach])
    sums, lengths = running_totals(values * (stops - starts)), running_totals(stops - starts)
    return np.maximum(sums[last] - sums[first], 0) / (lengths[last] - lengths[first])
