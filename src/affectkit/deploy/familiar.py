"""How far rows lie from those that a model was trained on."""

from typing import NamedTuple, Self

import numpy as np

from affectkit.features.blocks import Features
from affectkit.models.scaling import Scaler

MOST_ROWS = 2000
# A new person lies further out than the people whom the spreads were measured on.
MARGIN = 1.5


class Familiar(NamedTuple):
    """One block's training moments, and the distance that hardly any training row came near."""

    mean: np.ndarray
    gain: np.ndarray
    limit: float

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        unbounded = cls(*Scaler.fit(values), np.inf)
        return unbounded._replace(limit=MARGIN * np.quantile(unbounded.distances(values), 0.99))

    def distances(self, values: np.ndarray) -> np.ndarray:
        """Each row's root mean square, in training spreads, over the values that it has."""
        scaled = Scaler(self.mean, self.gain)(values)
        return np.sqrt(np.vecdot(scaled, scaled) / np.count_nonzero(scaled, axis=1).clip(min=1))


def learn_familiar(training: Features) -> dict[str, Familiar]:
    every = -(-len(training) // MOST_ROWS)
    return {name: Familiar.fit(block.flat[::every]) for name, block in training.blocks.items()}


def unfamiliar_inputs(familiar: dict[str, Familiar], rows: Features) -> dict[str, np.ndarray]:
    """For each input, a mask of the rows that are far from training."""
    far: dict[str, np.ndarray] = {}
    for name, block in rows.blocks.items():
        beyond = familiar[name].distances(block.flat) > familiar[name].limit
        far[block.input] = beyond | far.get(block.input, False)
    return far


def warning(source: str) -> str:
    return (
        f"The {source} is far from anything seen in training, so do not rely on the estimate. "
        "Check the sensors, units and reference."
    )
