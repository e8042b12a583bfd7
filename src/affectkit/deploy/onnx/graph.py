"""What `export` asks of each kind of model."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from affectkit.features.blocks import Features

OPSET = 18


class Graph(Protocol):
    """It takes an input for each of `shapes`, with NaN for missing values."""

    shapes: Mapping[str, Sequence[int]]

    def arrange(self, rows: Features) -> dict[str, np.ndarray]:
        """The inputs for rows that are encoded and normalised."""

    def convert(self, output: str, log_prior: np.ndarray) -> bytes: ...
