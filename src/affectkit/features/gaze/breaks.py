"""Where no event could be seen: pauses, and tracking that was lost for longer than a blink."""

from typing import NamedTuple, Self

import numpy as np

from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.track import BLINK_RANGE_S, ends_pause
from affectkit.signals.spans import Spans
from affectkit.signals.timeline import Timeline


class Breaks(NamedTuple):
    """An event within `reach_s` of a break may have gone on into it."""

    onsets_s: np.ndarray
    ends_s: np.ndarray
    reach_s: float = 0.0

    @classmethod
    def of(cls, gaze: Gaze, timeline: Timeline | None, margin_s: float | None = None) -> Self:
        """The same whether a tracker writes empty rows for lost eyes, or none."""
        if timeline is None:
            return cls._between_events(gaze)
        eyes = [points[:, 0] for points in gaze.positions.values()]
        # A device may find events where it gives no pupil size.
        eyes = eyes or (list(gaze.pupils.values()) if gaze.events is None else [])
        seen_s = gaze.time_s[~np.isnan(eyes).all(axis=0)] if eyes else gaze.time_s
        period_s = 1 / timeline.rate_hz
        onsets_s, ends_s = np.append(0, seen_s + period_s), np.append(seen_s, gaze.duration_s)
        is_break = ends_s - onsets_s > BLINK_RANGE_S[1] + period_s / 2
        is_break[1:-1] |= ends_pause(seen_s, gaze.resumes_s) & (ends_s > onsets_s)[1:-1]
        return cls(onsets_s[is_break], ends_s[is_break], (margin_s or 0) + 1.5 * period_s)

    @classmethod
    def _between_events(cls, gaze: Gaze) -> Self:
        """Without samples, only a long time with no event shows a break."""
        if gaze.events is None:
            return cls(np.empty(0), np.empty(0))
        starts_s, durations_s = gaze.events[["onset_s", "duration_s"]].to_numpy(float).T
        seen = (gaze.events["kind"] != "blink").to_numpy() | (durations_s <= BLINK_RANGE_S[1])
        onsets_s = np.maximum.accumulate(np.append(0, (starts_s + durations_s)[seen]))
        ends_s = np.append(starts_s[seen], gaze.duration_s)
        is_break = ends_s - onsets_s > BLINK_RANGE_S[1]
        return cls(onsets_s[is_break], ends_s[is_break], 1e-6)

    def tracked_s(self, start_s: float, end_s: float) -> float:
        """The time outside the breaks, of which rates and shares are taken; NaN if it is none."""
        breaks = Spans(self.onsets_s, self.ends_s, np.ones(len(self.ends_s)))
        left_s = end_s - start_s - float(breaks.seconds(np.array([start_s, end_s]))[0])
        return left_s if left_s > 1e-6 else np.nan

    def spare(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """Which of these stretches no break touches.

        >>> Breaks(np.array([2]), np.array([4])).spare(np.array([0, 1]), np.array([1, 5])).tolist()
        [True, False]
        """
        begun = np.searchsorted(self.onsets_s, ends_s + self.reach_s)
        return begun == np.searchsorted(self.ends_s, starts_s - self.reach_s)
