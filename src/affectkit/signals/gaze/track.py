"""Gaze made ready for a detector: an even clock, short gaps bridged, blinks found."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from affectkit.signals.gaze.runs import bridge, cover, find_runs

BLINK_MARGIN_S = 0.05
# A briefer gap is the tracker flickering; in a longer one the person has looked away.
BLINK_RANGE_S = (0.05, 0.7)


@dataclass(frozen=True)
class Clock:
    """An even clock for uneven time stamps, with empty ticks where the stamps jump."""

    time_s: np.ndarray
    rate_hz: float
    ticks: np.ndarray | slice

    @classmethod
    def of(cls, time_s: np.ndarray) -> Self:
        """Fit a clock to two or more rising time stamps."""
        steps_s = np.diff(time_s)
        # Stamps rounded to milliseconds alternate (3, 3, 4 at 300 Hz), so the median is not enough.
        some_s = np.sort(steps_s[:: len(steps_s) // 5000 * 2 + 1])
        usual_s = some_s[9 * (len(some_s) - 1) // 10]
        is_jump = steps_s > 1.75 * usual_s
        step_s = float(steps_s.mean(where=~is_jump))
        if not is_jump.any():
            return cls(time_s, 1 / step_s, slice(None))
        # Hours between two blocks need no more ticks than it takes to tell them from a blink.
        jumps_s = np.minimum(steps_s, 2 * BLINK_RANGE_S[1])
        advance = np.where(is_jump, np.maximum(np.rint(jumps_s / step_s), 2), 1).astype(int)
        ticks = np.concatenate([[0], np.cumsum(advance)])
        # The first empty tick ends the sample before it.
        before = np.flatnonzero(is_jump)
        even_s = np.full(ticks[-1] + 1, np.nan)
        even_s[ticks], even_s[ticks[before] + 1] = time_s, time_s[before] + step_s
        return cls(bridge(even_s, np.isnan(even_s)), 1 / step_s, ticks)

    def place(self, values: np.ndarray) -> np.ndarray:
        """Put one value per time stamp on the clock, with NaN at the empty ticks."""
        placed = np.full(len(self.time_s), np.nan, np.result_type(values, float))
        placed[self.ticks] = values
        return placed

    def ends_s(self, stops: np.ndarray) -> np.ndarray:
        """When runs with these (exclusive) stops end."""
        return np.append(self.time_s, self.time_s[-1] + 1 / self.rate_hz)[stops]

    def samples(self, duration_s: float) -> int:
        return round(duration_s * self.rate_hz)


@dataclass(frozen=True)
class Gaps:
    """Masks of what cannot be used. Both include the margin; `lost` includes the blinks."""

    blinks: np.ndarray
    lost: np.ndarray


def find_gaps(missing: np.ndarray, clock: Clock, margin_s: float = BLINK_MARGIN_S) -> Gaps:
    """Sort runs of missing samples into flicker (ignored), blinks and lost tracking."""
    starts, stops = find_runs(missing)
    size, margin = len(missing), int(np.ceil(margin_s * clock.rate_hz - 1e-6))
    lengths = stops - starts
    is_long = (lengths >= max(clock.samples(BLINK_RANGE_S[0]), 2)) | (lengths == size)
    is_blink = is_long & (lengths <= clock.samples(BLINK_RANGE_S[1]))
    is_blink &= (starts > 0) & (stops < size)
    return Gaps(
        blinks=cover(starts[is_blink] - margin, stops[is_blink] + margin, size),
        lost=cover(starts[is_long] - margin, stops[is_long] + margin, size),
    )


@dataclass(frozen=True)
class Track:
    """Gaze on an even clock. `position` is x + iy, so `abs` is a distance; it has no NaN."""

    clock: Clock
    position: np.ndarray
    missing: np.ndarray
    gaps: Gaps

    @classmethod
    def of(
        cls,
        time_s: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
        blink_margin_s: float = BLINK_MARGIN_S,
    ) -> Self:
        """Prepare samples, shape (n,) each, with NaN where the eye was lost."""
        clock = Clock.of(time_s)
        position = clock.place(x + 1j * y)
        missing = ~np.isfinite(position)
        position[missing] = 0
        gaps = find_gaps(missing, clock, blink_margin_s)
        return cls(clock, bridge(position, missing), missing, gaps)

    @property
    def seen(self) -> np.ndarray:
        """The indices of the samples that were measured, and lie clear of any gap."""
        return np.flatnonzero(~(self.missing | self.gaps.lost))


def velocity(position: np.ndarray, rate_hz: float, reach: int) -> np.ndarray:
    """Velocity on arriving at each sample: the next `reach` samples against the last `reach`."""
    ends = np.full(reach + 1, position[0]), np.full(reach - 1, position[-1])
    totals = np.cumsum(np.concatenate([ends[0], position, ends[1]]) - position[0])
    sums = totals[reach:] - totals[:-reach]
    return (sums[reach:] - sums[:-reach]) * (rate_hz / reach**2)
