"""One block as the design matrix of a linear model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectkit.features.blocks import Block
from affectkit.models.ridge import with_intercept
from affectkit.models.scaling import Scaler

LANDMARKS = 500


@dataclass(frozen=True, eq=False)
class View:
    """The standardised columns of a `block`, shrunk so that a row has a length of about 1.

    With `landmarks`, the columns are instead a Nyström expansion of the Gaussian kernel, on which
    a linear model can draw curved boundaries.
    """

    block: str
    input: str
    mean: np.ndarray
    gain: np.ndarray
    landmarks: np.ndarray | None = None
    whitening: np.ndarray | None = None

    @classmethod
    def fit(cls, name: str, block: Block) -> Self:
        return cls(name, block.input, *Scaler.fit(block.flat))

    def curved(self, values: np.ndarray, seed: int) -> Self:
        landmarks = self.scaled(
            values[np.random.default_rng(seed).permutation(len(values))[:LANDMARKS]]
        )
        variances, vectors = np.linalg.eigh(gaussian_kernel(landmarks, landmarks).astype("f8"))
        kept = variances > 1e-3
        whitening = (vectors[:, kept] / np.sqrt(variances[kept])).astype(np.float32)
        return replace(self, landmarks=landmarks, whitening=whitening)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        scaled = Scaler(self.mean, self.gain)(values)
        scaled *= max(1, np.count_nonzero(self.gain)) ** -0.5
        return scaled

    def design(self, values: np.ndarray) -> np.ndarray:
        scaled = self.scaled(values)
        if self.landmarks is None or self.whitening is None:
            return with_intercept(scaled)
        return with_intercept(gaussian_kernel(scaled, self.landmarks) @ self.whitening)


def gaussian_kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """exp(−|a − b|² / 2): its width is the usual distance between scaled rows."""
    exponent = rows @ landmarks.T
    exponent -= (rows**2).sum(axis=1, keepdims=True) / 2
    exponent -= (landmarks**2).sum(axis=1) / 2
    return np.exp(exponent, out=exponent)
