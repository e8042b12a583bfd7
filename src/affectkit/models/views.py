"""One input's blocks as the design matrix of a linear model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectkit.features.blocks import Block, Features
from affectkit.models.ridge import with_intercept
from affectkit.models.scaling import Scaler

LANDMARKS = 500


@dataclass(frozen=True, eq=False)
class View:
    """Standardised blocks side by side, each with the same total variance.

    With `landmarks`, the columns are instead a Nyström expansion of the Gaussian kernel, on which
    a linear model can draw curved boundaries.
    """

    input: str
    blocks: tuple[str, ...]
    mean: np.ndarray
    gain: np.ndarray
    share: np.ndarray
    landmarks: np.ndarray | None = None
    whitening: np.ndarray | None = None

    @classmethod
    def fit(cls, name: str, features: Features) -> Self:
        """Learn the scaling from training rows that all have this input."""
        scalers = [Scaler.fit(block.flat) for block in features.blocks.values()]
        shares = [
            np.full(len(one.gain), max(1, np.count_nonzero(one.gain) * len(scalers)) ** -0.5)
            for one in scalers
        ]
        mean, gain = (np.concatenate(parts) for parts in zip(*scalers, strict=True))
        return cls(name, tuple(features.blocks), mean, gain, np.concatenate(shares, dtype="f4"))

    def curved(self, features: Features, seed: int) -> Self:
        chosen = np.random.default_rng(seed).permutation(len(features))[:LANDMARKS]
        landmarks = self.scaled(features.take(chosen))
        variances, vectors = np.linalg.eigh(gaussian_kernel(landmarks, landmarks).astype("f8"))
        kept = variances > 1e-3
        whitening = (vectors[:, kept] / np.sqrt(variances[kept])).astype(np.float32)
        return replace(self, landmarks=landmarks, whitening=whitening)

    def present(self, features: Features) -> np.ndarray:
        blocks: list[Block] = [features[name] for name in self.blocks if name in features.blocks]
        if len(blocks) < len(self.blocks):
            return np.zeros(len(features), dtype=bool)
        return np.any([block.present for block in blocks], axis=0)

    def design(self, features: Features) -> np.ndarray:
        scaled = self.scaled(features)
        if self.landmarks is None or self.whitening is None:
            return with_intercept(scaled)
        return with_intercept(gaussian_kernel(scaled, self.landmarks) @ self.whitening)

    def scaled(self, features: Features) -> np.ndarray:
        values = np.hstack([features[name].flat for name in self.blocks])
        scaled = Scaler(self.mean, self.gain)(values)
        scaled *= self.share
        return scaled


def gaussian_kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """exp(−|a − b|²); scaled rows lie about √2 apart."""
    exponent = rows @ (2 * landmarks.T)
    exponent -= (rows**2).sum(axis=1, keepdims=True)
    exponent -= (landmarks**2).sum(axis=1)
    return np.exp(exponent, out=exponent)
