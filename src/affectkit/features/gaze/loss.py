"""How much of a row the tracker lost."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.spans import Spans
from affectkit.signals.gaze.track import BLINK_RANGE_S, Clock

MOST_LOST = 0.5
# Pauses are not held against a row, provided that this much of it was recorded.
ENOUGH_S = 2.0


class Loss(NamedTuple):
    """The shares of `recorded_s` without a sample from either eye; NaN for an absent signal."""

    gaze: float
    pupil: float
    recorded_s: float
    has_pauses: bool

    @classmethod
    def of(cls, gaze: Gaze, clock: Clock | None, start_s: float, end_s: float) -> Self:
        row_s, length_s = np.array([start_s, end_s]), end_s - start_s
        is_pause = np.diff(gaze.time_s) > BLINK_RANGE_S[1]
        paused_s = Spans(gaze.time_s[:-1], gaze.time_s[1:], is_pause).seconds(row_s)[0]
        recorded_s = max(length_s - paused_s, min(length_s, ENOUGH_S))

        def share(eyes: Iterable[np.ndarray]) -> float:
            if not (known := [~np.isnan(eye) for eye in eyes]):
                return np.nan
            if clock is None:
                return 1.0
            seen = clock.place(np.any(known, axis=0)) == 1
            seen_s = Spans.of_samples(clock, seen).seconds(row_s)[0]
            # A row that starts between two samples has lost nothing by that.
            seen_s += np.clip(clock.time_s[0] - start_s, 0, 1 / clock.rate_hz)
            return max(round(1 - seen_s / recorded_s, 6), 0.0)

        of_gaze = share(position[:, 0] for position in gaze.positions.values())
        return cls(of_gaze, share(gaze.pupils.values()), recorded_s, paused_s > 0)

    @property
    def share(self) -> float:
        """The loss of the signal that events rest on."""
        return self.pupil if np.isnan(self.gaze) else self.gaze

    @property
    def allows_events(self) -> bool:
        return not self.share > MOST_LOST

    @property
    def notes(self) -> list[str]:
        notes = [
            f"Over half of the {name} signal is lost, so its features are missing."
            for name, share in (("gaze", self.gaze), ("pupil", self.pupil))
            if share > MOST_LOST
        ]
        if self.has_pauses:
            notes.append("The time stamps jump; rates and shares are of the recorded time.")
        return notes
