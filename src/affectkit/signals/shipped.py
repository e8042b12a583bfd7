"""Features that a benchmark supplies in place of signals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affectkit.signals.recording import Recording


@dataclass(frozen=True, eq=False)
class Shipped(Recording):
    """One trial's feature sets, each (windows, *axes), over windows that do not overlap."""

    values: Mapping[str, np.ndarray]
    axes: Mapping[str, Mapping[str, tuple[str, ...]]]
    window_s: float

    @property
    def duration_s(self) -> float:
        return self.window_s * min(map(len, self.values.values()))
