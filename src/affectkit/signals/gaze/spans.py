"""Averages over stretches of time, for samples and for events alike."""

from typing import NamedTuple, Self

import numpy as np

from affectkit.signals.gaze.runs import running_totals
from affectkit.signals.gaze.track import Clock


class Spans(NamedTuple):
    """Values that each hold from an onset to an end: samples or events."""

    onsets_s: np.ndarray
    ends_s: np.ndarray
    values: np.ndarray

    @classmethod
    def of_samples(cls, clock: Clock, values: np.ndarray) -> Self:
        return cls(clock.time_s, clock.ends_s(np.arange(1, len(values) + 1)), values)

    @classmethod
    def of_events(cls, events: np.ndarray, values: np.ndarray) -> Self:
        return cls(events["onset_s"], events["onset_s"] + events["duration_s"], values)

    def seconds(self, edges_s: np.ndarray) -> np.ndarray:
        """The time spent between each pair of edges, weighted by the values.

        >>> Spans(np.array([0.5]), np.array([3.0]), np.ones(1)).seconds(np.arange(3)).tolist()
        [0.5, 1.0]
        """
        if not len(self.values):
            return np.zeros(len(edges_s) - 1)
        ends_s = np.minimum(self.ends_s, np.append(self.onsets_s[1:], np.inf))
        totals = running_totals((ends_s - self.onsets_s) * self.values)
        corners_s = np.column_stack([self.onsets_s, ends_s]).ravel()
        return np.diff(np.interp(edges_s, corners_s, np.repeat(totals, 2)[1:-1]))

    def mean(self, edges_s: np.ndarray) -> np.ndarray:
        """The mean over time between each pair of edges; NaN where no value is known."""
        known = ~np.isnan(self.values)
        seconds = self._replace(values=known).seconds(edges_s)
        totals = self._replace(values=np.where(known, self.values, 0)).seconds(edges_s)
        return totals * (1 / np.where(seconds > 1e-6, seconds, np.nan))


NOTHING = Spans(np.empty(0), np.empty(0), np.empty(0))
