"""One block as the design matrix of a linear model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectkit.features.storage import pieces, slices
from affectkit.models.auto.ridge import apply, with_intercept
from affectkit.models.scaling import Scaler

MOST_COMPONENTS, LEAST_VARIANCE = 500, 1e-3
# Scaling makes several passes, which are quick while the rows stay in the processor's cache.
CACHED_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class View:
    """The standardised columns of a `block`, shrunk so that a row has a length of about 1.

    With `components`, the columns are instead a Nyström approximation of an RBF kernel.
    """

    block: str
    input: str
    mean: np.ndarray
    inverse_std: np.ndarray
    components: np.ndarray | None = None
    whitening: np.ndarray | None = None

    @classmethod
    def fit(cls, block: str, input: str, values: np.ndarray) -> Self:
        """A large block is scaled by evenly spaced rows, which saves memory."""
        return cls(block, input, *Scaler.fit(values[:: len(list(pieces(values)))]))

    def with_rbf(self, values: np.ndarray, seed: int) -> Self:
        """A pivoted Cholesky factor passes over the landmarks that the others already explain."""
        from scipy.linalg.lapack import dpstrf, dtrtri

        some = np.random.default_rng(seed).permutation(len(values))[:MOST_COMPONENTS]
        landmarks = self.scaled(values[some])
        factor, order, rank, _ = dpstrf(rbf_kernel(landmarks, landmarks), tol=LEAST_VARIANCE)
        whitening = np.triu(dtrtri(factor[:rank, :rank])[0]).astype(np.float32)
        return replace(self, components=landmarks[order[:rank] - 1], whitening=whitening)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        scaled = Scaler(self.mean, self.inverse_std)(values)
        scaled *= max(1, int(np.count_nonzero(self.inverse_std))) ** -0.5
        return scaled

    def design(self, values: np.ndarray) -> np.ndarray:
        scaled = self.scaled(values)
        if self.components is None or self.whitening is None:
            return with_intercept(scaled)
        return with_intercept(rbf_kernel(scaled, self.components) @ self.whitening)

    def pooled(self, values: np.ndarray, runs: np.ndarray) -> np.ndarray:
        """The mean design row of each run; `runs` numbers the rows in rising order."""
        from scipy.sparse import csc_array

        counts = np.bincount(runs)
        means = np.zeros((len(counts), self.design(values[:1]).shape[1]), np.float32)
        for piece in self._pieces(values):
            if len(counts) == len(runs):
                means[piece] = self.design(values[piece])
            else:
                own = runs[piece]
                shares = csc_array(
                    (1 / counts[own], own - own[0], np.arange(len(own) + 1)), dtype="f4"
                )
                means[own[0] : own[-1] + 1] += shares @ self.design(values[piece])
        return means

    def scores(self, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        parts = [apply(self.design(values[piece]), coefficients) for piece in self._pieces(values)]
        return np.concatenate(parts, axis=-2)

    def _pieces(self, values: np.ndarray) -> Iterator[slice]:
        width = len(self.mean if self.whitening is None else self.whitening)
        return slices(len(values), width, CACHED_VALUES)


def apart(coefficients: np.ndarray, widths: Sequence[int]) -> list[np.ndarray]:
    """Split those of `joint_ridge_path` by design. The last has the intercept."""
    slopes, intercept = coefficients[..., :-1, :], coefficients[..., -1:, :]
    return [
        np.concatenate([part, intercept * (place == len(widths))], axis=-2)
        for place, part in enumerate(np.split(slopes, np.cumsum(widths)[:-1], axis=-2), 1)
    ]


def rbf_kernel(rows: np.ndarray, components: np.ndarray) -> np.ndarray:
    """exp(−|a − b|² / 2): its width is the usual distance between scaled rows."""
    exponent = rows @ components.T
    exponent -= (rows**2).sum(axis=1, keepdims=True) / 2
    exponent -= (components**2).sum(axis=1) / 2
    return np.exp(exponent, out=exponent)
