"""The recording type for skin conductance, heart and breathing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectkit.signals.recording import Recording


class Trace(NamedTuple):
    """One evenly sampled signal, whose first sample lies at `start_s`; a gap is NaN."""

    samples: np.ndarray
    rate_hz: float
    start_s: float = 0.0

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    def between(self, start_s: float, stop_s: float) -> np.ndarray:
        """The samples from `start_s` up to `stop_s`, as far as the trace reaches."""
        edges = np.ceil((np.array([start_s, stop_s]) - self.start_s) * self.rate_hz - 1e-6)
        return self.samples[slice(*edges.clip(min=0).astype(int))]


@dataclass(frozen=True, eq=False)
class Body(Recording):
    """Any of `skin` (conductance in µS), `ecg`, `pulse` and `breath`, each at its own rate."""

    traces: Mapping[str, Trace]

    @property
    def duration_s(self) -> float:
        return max(trace.end_s for trace in self.traces.values())
