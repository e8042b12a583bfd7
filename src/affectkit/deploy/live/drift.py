"""Follow slow drift in a session's features, such as that of drying electrodes."""

from dataclasses import replace

import numpy as np

from affectkit.features.blocks import Features


class Drift:
    """Subtracts how far a running mean has moved from the mean of the first `memory` rows.

    So the session's level at its start, on which calibration rests, is left as it is.
    """

    def __init__(self, memory: float) -> None:
        self._memory = max(memory, 1.0)
        self._moments: dict[str, np.ndarray] = {}

    def remove(self, row: Features) -> Features:
        blocks = {
            name: replace(block, values=block.values - self._update(name, block.values))
            for name, block in row.blocks.items()
        }
        return replace(row, blocks=blocks)

    def _update(self, name: str, values: np.ndarray) -> np.ndarray:
        count, first, running = self._moments.setdefault(name, np.zeros((3, *values.shape)))
        known = ~np.isnan(values)
        count += known
        running += np.where(known, values - running, 0) / count.clip(1, self._memory)
        np.copyto(first, running, where=count <= self._memory)
        return (running - first).astype(values.dtype)
