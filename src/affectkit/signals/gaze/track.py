"""Gaze prepared for event detection: on an even grid, with gaps interpolated and blinks marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectkit.signals.runs import bridge, cover, find_runs, lasting
from affectkit.signals.timeline import Timeline, follow_stamps

BLINK_MARGIN_S = 0.05
# A shorter gap is a dropout of the tracker; a longer one is lost tracking.
BLINK_RANGE_S = (0.05, 0.7)
# Most blinks hide the eye for longer than the first; too many are shorter than the second.
BRIEF_BLINK_S = (0.1, 0.14)
# More brief gaps than this are dropouts, since nobody blinks so often.
FLICKER_PER_S, FLICKER_GAPS = 1.0, 3
MOST_FALSE_BLINKS_PER_S = 0.02
MOST_BRIDGED = 4  # samples, at rates where they last longer than the shortest blink
# Faster trackers round their stamps to a clock's ticks, which looks like skipped samples.
SHORTEST_CLEAR_STEP_S = 0.006


def gaze_timeline(time_s: np.ndarray, resumes_s: Sequence[float] = ()) -> Timeline:
    """The even grid of a gaze recording. A gap needs only enough slots to tell it from a blink.

    A pause, which ends at one of `resumes_s`, gets that many however brief it was. So it is
    never bridged, and no filter reaches across it.
    """
    longest_s = 2 * BLINK_RANGE_S[1]
    timeline = _skipping_timeline(time_s, longest_s) or follow_stamps(time_s, longest_s)
    if not len(resumes_s):
        return timeline
    advance = np.diff(timeline.slots)
    advance[ends_pause(time_s, resumes_s)] = timeline.samples(longest_s)
    return replace(timeline, slots=np.append(0, advance.cumsum()))


def _skipping_timeline(time_s: np.ndarray, longest_gap_s: float) -> Timeline | None:
    """The grid of a steady tracker that leaves out so many rows that it would seem a slower one."""
    steps_s = np.diff(time_s)
    usual_s = np.quantile(steps_s[:: len(steps_s) // 5000 * 2 + 1], 0.4, method="lower")
    skips = steps_s > 1.5 * usual_s
    if usual_s < SHORTEST_CLEAR_STEP_S or skips.sum() < max(0.1 * len(skips), FLICKER_GAPS):
        return None
    period_s = float(steps_s[~skips].mean())
    periods = np.minimum(steps_s, longest_gap_s) / period_s
    is_on_grid = np.abs(periods - np.rint(periods)) < 0.25
    if min(is_on_grid[skips].mean(), is_on_grid.mean()) < 0.85:
        return None
    # Random losses often come two in a row; a camera timed by a faster clock skips single ticks.
    if (periods[skips] > 2.5).mean() < skips.mean() / 3:
        return None
    slots = np.append(0, np.rint(periods).clip(min=1).astype(int).cumsum())
    return Timeline(slots, time_s, 1 / period_s)


def ends_pause(time_s: np.ndarray, resumes_s: Sequence[float]) -> np.ndarray:
    """For each step between two samples, whether the recording resumes with it."""
    return np.diff(np.searchsorted(resumes_s, time_s + 1e-9)) > 0


def paused(timeline: Timeline) -> np.ndarray:
    """The slots in which nothing was recorded, for longer than a blink."""
    absent = np.isnan(timeline.place(timeline.stamps_s))
    return lasting(absent, timeline.samples(BLINK_RANGE_S[1]) + 1)


@dataclass(frozen=True)
class Gaps:
    """Masks of unusable samples. Both include the margin; `lost` includes the blinks.

    Unless it `tells_blinks`, dropouts last as long as many blinks, and `blinks` has only the rest.
    """

    blinks: np.ndarray
    lost: np.ndarray
    tells_blinks: bool


def find_gaps(missing: np.ndarray, timeline: Timeline, margin_s: float = BLINK_MARGIN_S) -> Gaps:
    """Sort runs of missing samples into dropouts (ignored), blinks and lost tracking."""
    starts, stops = find_runs(missing)
    size, margin = len(missing), int(np.ceil(margin_s * timeline.rate_hz - 1e-6))
    lengths = stops - starts
    shortest, longest = (
        max(timeline.samples(BLINK_RANGE_S[0]), 2),
        timeline.samples(BLINK_RANGE_S[1]),
    )
    unexplained = max(_beyond_dropouts(lengths, size, timeline), shortest)
    doubtful = max(int(BRIEF_BLINK_S[1] * timeline.rate_hz), shortest)
    # A gap that may hide a blink or a saccade is not bridged, even if dropouts explain it.
    unbridged = max(min(unexplained, doubtful, MOST_BRIDGED + 1), shortest)
    is_long = (lengths >= unbridged) | (lengths == size)
    is_blink = (lengths >= unexplained) & (lengths <= longest)
    is_blink &= (starts > 0) & (stops < size)
    return Gaps(
        blinks=cover(starts[is_blink] - margin, stops[is_blink] + margin, size),
        lost=cover(starts[is_long] - margin, stops[is_long] + margin, size),
        tells_blinks=unexplained <= doubtful,
    )


def _beyond_dropouts(lengths: np.ndarray, size: int, timeline: Timeline) -> int:
    """The least length of a gap that the tracker's dropouts hardly ever reach.

    A dropout is taken to go on from one sample to the next with a fixed chance.
    """
    brief = lengths[lengths < max(timeline.samples(BRIEF_BLINK_S[0]), 3)]
    seen = size - lengths.sum()
    if len(brief) < FLICKER_GAPS:
        return 0
    per_s = len(brief) * timeline.rate_hz / (seen + brief.sum())
    if per_s <= FLICKER_PER_S:
        return 0
    # A few gaps say little about their usual length, so they lean on that of independent losses.
    # Dropouts are seldom briefer than those, so it takes many more gaps to show that they are.
    independent = len(brief) / (seen + 2)
    goes_on = max(
        (brief.sum() - len(brief) + weight * independent) / (brief.sum() + weight)
        for weight in (10, 1000)
    )
    return 1 + int(np.ceil(np.log(MOST_FALSE_BLINKS_PER_S / per_s) / np.log(goes_on)))


@dataclass(frozen=True)
class Track:
    """Gaze on an even timeline. `position` is x + iy, so `abs` is a distance; it has no NaN.

    Without `blink_margin_s` the gaps have no margin, and a detector looks for the lid's movement.
    """

    timeline: Timeline
    position: np.ndarray
    missing: np.ndarray
    gaps: Gaps
    blink_margin_s: float | None

    @classmethod
    def of(
        cls,
        time_s: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
        blink_margin_s: float | None = None,
        resumes_s: Sequence[float] = (),
    ) -> Self:
        """Prepare samples, shape (n,) each, with NaN where the eye was lost."""
        timeline = gaze_timeline(time_s, resumes_s)
        position = timeline.place(x + 1j * y)
        missing = ~np.isfinite(position)
        position[missing] = 0
        gaps = find_gaps(missing, timeline, blink_margin_s or 0)
        return cls(timeline, bridge(position, missing), missing, gaps, blink_margin_s)

    @property
    def seen(self) -> np.ndarray:
        """The indices of the samples that were measured, and lie clear of any gap."""
        return np.flatnonzero(~(self.missing | self.gaps.lost))


def velocity(position: np.ndarray, rate_hz: float, reach: int) -> np.ndarray:
    """Smoothed velocity at each sample: the next `reach` samples against the previous `reach`."""
    ends = np.full(reach + 1, position[0]), np.full(reach - 1, position[-1])
    totals = np.concatenate([ends[0], position, ends[1]])
    totals -= position[0]
    np.cumsum(totals, out=totals)
    sums = totals[reach:] - totals[:-reach]
    return (sums[reach:] - sums[:-reach]) * (rate_hz / reach**2)
