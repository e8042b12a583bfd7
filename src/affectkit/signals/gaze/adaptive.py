"""The default detector: thresholds and smoothing follow the recording's own noise.

Each speed threshold is a floor, for clean data, and a multiple of the local noise, added in
quadrature. Every constant is a duration, an angle or such a multiple, so none depends on the rate.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from affectkit.signals.gaze.events import Kind, label_gaps
from affectkit.signals.gaze.pursuit import find_pursuit
from affectkit.signals.gaze.runs import (
    Runs,
    cover,
    find_runs,
    grow,
    lasting,
    reduce_runs,
    run_indices,
)
from affectkit.signals.gaze.track import Clock, Track, velocity

# Thresholds: (floor in degrees a second, multiple of the noise).
SACCADE_SPEED = (22.0, 3.0)
REST_SPEED = (15.0, 1.5)
WOBBLE_SPEED = (12.0, 1.7)
LID_SPEED = (8.0, 2.2)

REACHES_S = (0.005, 0.008, 0.012, 0.018)  # smoothing, tried from the lightest on
QUIET_DEG_S = 10.0  # smoothing stops once the noise is this low
NOISE_BLOCK_S = 0.4
HALF_SACCADE_S = 0.08
FLANK_S = 0.03  # how long gaze is watched before and after a candidate saccade
MIN_STEP = (0.3, 4.0)  # degrees, and multiple of the scatter in those flanks
WOBBLE_S = (0.01, 0.04)
SLOW_REACH_S = 0.02


@dataclass(frozen=True)
class Motion:
    """Velocity, smoothed over `reach` samples no more than the noise demands."""

    velocity: np.ndarray
    speed: np.ndarray
    noise: np.ndarray
    reach: int
    rate_hz: float

    @classmethod
    def of(cls, position: np.ndarray, track: Track, seen: np.ndarray) -> Self:
        clock = track.clock
        for reach in sorted({max(clock.samples(reach_s), 1) for reach_s in REACHES_S}):
            smoothed = velocity(position, clock.rate_hz, reach)
            speed = np.abs(smoothed)
            if np.median(speed[_thinned(seen)]) <= QUIET_DEG_S:
                break
        noise = _local_median(speed, seen, max(clock.samples(NOISE_BLOCK_S), 8))
        return cls(smoothed, speed, noise, reach, clock.rate_hz)

    def scatter(self, samples: np.ndarray) -> np.ndarray:
        """About the standard deviation of one position, worked back from the noise in speed."""
        return self.noise[samples] * self.reach**1.5 / self.rate_hz / 2

    def exceeds(self, floor_deg_s: float, times_noise: float) -> np.ndarray:
        return self.speed**2 > floor_deg_s**2 + (times_noise * self.noise) ** 2


def label_adaptive(track: Track, min_fixation_s: float = 0.04, pursuit: bool = True) -> np.ndarray:
    """Give each tick of a track in degrees its `Kind`."""
    clock = track.clock
    labels = np.full(len(track.position), Kind.FIXATION, np.int8)
    seen = track.seen
    if not len(seen):
        return np.where(track.gaps.blinks, Kind.BLINK, Kind.NONE).astype(np.int8)
    # At low rates a lone sample may be a whole fixation.
    position = _without_spikes(track.position) if clock.rate_hz > 100 else track.position
    motion = Motion.of(position, track, seen)
    fast = motion.exceeds(*SACCADE_SPEED)

    drift, drift_noise = slow_speed(position, clock, seen)
    lid_moves = fast | (drift > np.hypot(LID_SPEED[0], LID_SPEED[1] * drift_noise))
    unusable, gap_labels = label_gaps(track, lid_moves)

    starts, stops = _find_saccades(position, motion, fast & ~unusable, track)
    labels[cover(stops, _wobble_ends(stops, motion, track), len(labels))] = Kind.NONE
    labels[cover(starts, stops, len(labels))] = Kind.SACCADE
    labels[unusable] = gap_labels
    if pursuit:
        jitter_deg = drift_noise * max(SLOW_REACH_S, 1 / clock.rate_hz)
        slow = lasting(labels == Kind.FIXATION, max(clock.samples(min_fixation_s), 2))
        labels[find_pursuit(position, slow, clock, jitter_deg)] = Kind.PURSUIT
    still = labels == Kind.FIXATION
    too_brief = still & ~lasting(still, clock.samples(min_fixation_s))
    labels[too_brief] = Kind.NONE
    labels[grow(labels == Kind.PURSUIT, too_brief)] = Kind.PURSUIT
    return labels


def slow_speed(position: np.ndarray, clock: Clock, seen: np.ndarray) -> tuple[np.ndarray, float]:
    """Heavily smoothed speed, and how much of it is usually noise rather than steady pursuit."""
    reach = max(clock.samples(SLOW_REACH_S), 1)
    smoothed, some = velocity(position, clock.rate_hz, reach), _thinned(seen)
    speed = np.abs(smoothed)
    change = np.abs(smoothed[some] - smoothed.take(some + 2 * reach, mode="clip"))
    return speed, float(min(np.median(speed[some]), np.median(change) / np.sqrt(2)))


def _thinned(indices: np.ndarray) -> np.ndarray:
    """A few thousand samples give a median as well as all do."""
    return indices[:: len(indices) // 5000 + 1]


def _local_median(values: np.ndarray, seen: np.ndarray, block: int) -> np.ndarray:
    count = max(len(seen) // block, 1)
    blocks = seen[: len(seen) // count * count].reshape(count, -1)
    middle = blocks.shape[1] // 2
    medians = np.partition(values[blocks], middle, axis=1)[:, middle]
    return np.interp(np.arange(len(values)), blocks[:, middle], _median_of_three(medians))


def _median_of_three(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[:1], values, values[-1:]])
    before, after = padded[:-2], padded[2:]
    return np.clip(values, np.minimum(before, after), np.maximum(before, after))


def _without_spikes(position: np.ndarray) -> np.ndarray:
    return _median_of_three(position.view(float).reshape(-1, 2)).view(complex).ravel()


def _find_saccades(position: np.ndarray, motion: Motion, fast: np.ndarray, track: Track) -> Runs:
    """One candidate per fast run; those stay after which gaze is somewhere else."""
    clock = track.clock
    peaks = _peaks(motion.speed, *find_runs(fast))
    headings = motion.velocity[peaks] / motion.speed[peaks]
    starts, stops = _limits(position, motion, peaks, headings, track)

    flank = np.arange(max(clock.samples(FLANK_S), 2))
    before = _along(position, starts[:, None] - 1 - flank, headings)
    after = _along(position, stops[:, None] - 1 + flank, headings)
    steps = after.mean(axis=1) - before.mean(axis=1)
    # A burst of noise shows in both flanks; a wobble only in the second.
    scatter = np.maximum(np.minimum(before.std(axis=1), after.std(axis=1)), motion.scatter(peaks))
    is_real = steps > np.hypot(MIN_STEP[0], MIN_STEP[1] * scatter)
    starts, stops, steps = starts[is_real], stops[is_real], steps[is_real]

    is_wobble = np.zeros(len(starts), bool)
    is_wobble[1:] = (starts[1:] - stops[:-1] < clock.samples(WOBBLE_S[1])) & (np.diff(steps) < 0)
    # The eye is already under way, and still braking, for a moment that no threshold sees.
    lead, lag = int(0.003 * clock.rate_hz + 0.25), clock.samples(0.002)
    return starts[~is_wobble] - lead, np.minimum(stops[~is_wobble] + lag, len(position))


def _peaks(speed: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    samples = run_indices(starts, stops)
    tops = np.repeat(reduce_runs(np.maximum, speed, starts, stops), stops - starts)
    at_top = samples[speed[samples] == tops]
    return at_top[np.searchsorted(at_top, starts)]


def _limits(
    position: np.ndarray, motion: Motion, peaks: np.ndarray, headings: np.ndarray, track: Track
) -> Runs:
    """Walk from each peak to where the eye rests, then undo the blur that smoothing caused."""
    reach, noise = motion.reach, motion.noise[peaks, None]
    away = np.arange(1, max(track.clock.samples(HALF_SACCADE_S), 1) + 1)
    rest_speed = np.hypot(REST_SPEED[0], REST_SPEED[1] * noise)
    tolerance = motion.scatter(peaks[:, None])
    around = np.arange(reach) - reach // 2
    limits = []
    for sign, centre in ((-1, peaks - 1), (1, peaks)):
        moving = _along(motion.velocity, peaks[:, None] + sign * away, headings) >= rest_speed
        furthest = _leading(moving)
        resting = (centre + sign * furthest)[:, None] + sign * around
        level = _along(position, resting, headings).mean(axis=1, keepdims=True)
        path = _along(position, centre[:, None] + sign * (away - 1), headings)
        under_way = _leading(sign * (level - path) > tolerance)
        limits.append(peaks + sign * np.minimum(under_way, furthest))
    return np.maximum(limits[0], 0), np.minimum(limits[1] + 1, len(position))


def _along(vectors: np.ndarray, indices: np.ndarray, headings: np.ndarray) -> np.ndarray:
    return (vectors.take(indices, mode="clip") * headings.conj()[:, None]).real


def _leading(mask: np.ndarray) -> np.ndarray:
    return np.logical_and.accumulate(mask, axis=1).sum(axis=1)


def _wobble_ends(stops: np.ndarray, motion: Motion, track: Track) -> np.ndarray:
    shortest, longest = (int(one * track.clock.rate_hz + 0.01) for one in WOBBLE_S)
    after = np.arange(longest + 1)
    wobbling = motion.exceeds(*WOBBLE_SPEED).take(stops[:, None] + after, mode="clip")
    return stops + np.maximum((wobbling * (after + 1)).max(axis=1), shortest)
