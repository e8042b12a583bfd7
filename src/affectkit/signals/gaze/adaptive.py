"""The default detector: thresholds and smoothing follow the recording's own noise.

Each speed threshold is a floor, for clean data, and a multiple of the local noise, added in
quadrature. Every constant is a duration, an angle or such a multiple, so none depends on the rate.
A PSO is the post-saccadic oscillation of the eye.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from affectkit.signals.gaze.events import Kind, label_gaps
from affectkit.signals.gaze.pursuit import find_pursuit, split_wide
from affectkit.signals.gaze.track import Track, velocity
from affectkit.signals.runs import (
    Runs,
    cover,
    find_runs,
    grow,
    lasting,
    reduce_runs,
    run_indices,
)
from affectkit.signals.timeline import Timeline

# Thresholds: (floor in degrees a second, multiple of the noise).
SACCADE_SPEED = (22.0, 3.0)
REST_SPEED = (15.0, 1.5)
PSO_SPEED = (12.0, 1.7)
LID_SPEED = (8.0, 2.0)

REACHES_S = (0.005, 0.008, 0.012, 0.018)  # smoothing, tried from the lightest on
QUIET_DEG_S = 10.0  # smoothing stops once the noise is this low
NOISE_BLOCK_S = 0.4
HALF_SACCADE_S = 0.08
FLANK_S = 0.03  # how long gaze is watched before and after a candidate saccade
MIN_STEP = (0.3, 4.0)  # degrees, and multiple of the scatter in those flanks
PSO_S = (0.01, 0.04)
SLOW_REACH_S = 0.02


@dataclass(frozen=True)
class Motion:
    """Velocity with the lightest smoothing (`reach` samples) that makes the noise low enough."""

    velocity: np.ndarray
    speed: np.ndarray
    noise: np.ndarray
    reach: int
    rate_hz: float

    @classmethod
    def of(cls, position: np.ndarray, track: Track, seen: np.ndarray) -> Self:
        timeline = track.timeline
        for reach in sorted({max(timeline.samples(reach_s), 1) for reach_s in REACHES_S}):
            smoothed = velocity(position, timeline.rate_hz, reach)
            speed = np.abs(smoothed)
            if np.median(speed[_thinned(seen)]) <= QUIET_DEG_S:
                break
        noise = _local_median(speed, seen, max(timeline.samples(NOISE_BLOCK_S), 8))
        return cls(smoothed, speed, noise, reach, timeline.rate_hz)

    def scatter(self, samples: np.ndarray) -> np.ndarray:
        """The approximate standard deviation of position, derived from the noise in speed."""
        return self.noise[samples] * self.reach**1.5 / self.rate_hz / 2

    def exceeds(self, floor_deg_s: float, times_noise: float) -> np.ndarray:
        return self.speed**2 > floor_deg_s**2 + (times_noise * self.noise) ** 2


def label_adaptive(track: Track, min_fixation_s: float = 0.04, pursuit: bool = True) -> np.ndarray:
    """Give each sample of a track in degrees its `Kind`."""
    timeline = track.timeline
    labels = np.full(len(track.position), Kind.FIXATION, np.int8)
    seen = track.seen
    if not len(seen):
        is_blink = track.gaps.blinks & track.gaps.tells_blinks
        return np.where(is_blink, Kind.BLINK, Kind.NONE).astype(np.int8)
    # At low rates a lone sample may be a whole fixation.
    position = _without_spikes(track.position) if timeline.rate_hz > 100 else track.position
    motion = Motion.of(position, track, seen)
    fast = motion.exceeds(*SACCADE_SPEED)

    drift, drift_noise = _slow_speed(position, timeline, seen)
    lid_moves = fast | (drift > np.hypot(LID_SPEED[0], LID_SPEED[1] * drift_noise))
    unusable, gap_labels = label_gaps(track, lid_moves)

    starts, stops = _find_saccades(position, motion, fast & ~unusable, track)
    labels[cover(stops, _pso_ends(stops, motion, track), len(labels))] = Kind.NONE
    labels[cover(starts, stops, len(labels))] = Kind.SACCADE
    labels[unusable] = gap_labels
    if pursuit:
        jitter_deg = drift_noise * max(SLOW_REACH_S, 1 / timeline.rate_hz)
        slow = lasting(labels == Kind.FIXATION, max(timeline.samples(min_fixation_s), 2))
        labels[find_pursuit(position, slow, timeline, jitter_deg)] = Kind.PURSUIT
        labels[split_wide(position, labels == Kind.FIXATION, timeline, jitter_deg)] = Kind.NONE
    still = labels == Kind.FIXATION
    too_brief = still & ~lasting(still, timeline.samples(min_fixation_s))
    labels[too_brief] = Kind.NONE
    labels[grow(labels == Kind.PURSUIT, too_brief)] = Kind.PURSUIT
    return labels


def _slow_speed(
    position: np.ndarray, timeline: Timeline, seen: np.ndarray
) -> tuple[np.ndarray, float]:
    """Heavily smoothed speed, and an estimate of its noise that pursuit does not inflate."""
    reach = max(timeline.samples(SLOW_REACH_S), 1)
    smoothed, some = velocity(position, timeline.rate_hz, reach), _thinned(seen)
    speed = np.abs(smoothed)
    change = np.abs(smoothed[some] - smoothed.take(some + 2 * reach, mode="clip"))
    return speed, float(min(np.median(speed[some]), np.median(change) / np.sqrt(2)))


def _thinned(indices: np.ndarray) -> np.ndarray:
    """Subsample to a few thousand indices, which is enough for a median."""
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
    """Each fast run is a candidate, and is kept if it moves the gaze by more than the noise."""
    timeline = track.timeline
    peaks = _peaks(motion.speed, *find_runs(fast))
    headings = motion.velocity[peaks] / motion.speed[peaks]
    starts, stops = _limits(position, motion, peaks, headings, track)

    flank = np.arange(max(timeline.samples(FLANK_S), 2))
    before = _along(position, starts[:, None] - 1 - flank, headings)
    after = _along(position, stops[:, None] - 1 + flank, headings)
    steps = after.mean(axis=1) - before.mean(axis=1)
    # A burst of noise shows in both flanks; a PSO only in the second.
    scatter = np.maximum(np.minimum(before.std(axis=1), after.std(axis=1)), motion.scatter(peaks))
    is_real = steps > np.hypot(MIN_STEP[0], MIN_STEP[1] * scatter)
    starts, stops, steps = starts[is_real], stops[is_real], steps[is_real]

    is_pso = np.zeros(len(starts), bool)
    is_pso[1:] = (starts[1:] - stops[:-1] < timeline.samples(PSO_S[1])) & (np.diff(steps) < 0)
    # A saccade starts and ends below the speed threshold, so it is extended slightly.
    lead, lag = int(0.003 * timeline.rate_hz + 0.25), timeline.samples(0.002)
    return starts[~is_pso] - lead, np.minimum(stops[~is_pso] + lag, len(position))


def _peaks(speed: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    samples = run_indices(starts, stops)
    tops = np.repeat(reduce_runs(np.maximum, speed, starts, stops), stops - starts)
    at_top = samples[speed[samples] == tops]
    return at_top[np.searchsorted(at_top, starts)]


def _limits(
    position: np.ndarray, motion: Motion, peaks: np.ndarray, headings: np.ndarray, track: Track
) -> Runs:
    """Search from each peak for where the eye rests, and correct for the smoothing's blur."""
    reach, noise = motion.reach, motion.noise[peaks, None]
    away = np.arange(1, max(track.timeline.samples(HALF_SACCADE_S), 1) + 1)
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


def _pso_ends(stops: np.ndarray, motion: Motion, track: Track) -> np.ndarray:
    shortest, longest = (int(one * track.timeline.rate_hz + 0.01) for one in PSO_S)
    after = np.arange(longest + 1)
    oscillating = motion.exceeds(*PSO_SPEED).take(stops[:, None] + after, mode="clip")
    return stops + np.maximum((oscillating * (after + 1)).max(axis=1), shortest)
