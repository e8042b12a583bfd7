"""One block as the design matrix of a linear model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from affectkit.features.storage import pieces, slices
from affectkit.models.auto.ridge import apply, is_wide, linear_kernel, with_intercept
from affectkit.models.scaling import Scaler

MOST_COMPONENTS = 500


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
        components = self.scaled(
            values[np.random.default_rng(seed).permutation(len(values))[:MOST_COMPONENTS]]
        )
        variances, vectors = np.linalg.eigh(rbf_kernel(components, components).astype("f8"))
        kept = variances > 1e-3
        whitening = (vectors[:, kept] / np.sqrt(variances[kept])).astype(np.float32)
        return replace(self, components=components, whitening=whitening)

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
        if runs[-1] + 1 == len(runs):
            return _joined([self.design(values[piece]) for piece in self._pieces(values)])
        sums = np.zeros((runs[-1] + 1, self.design(values[:1]).shape[1]), np.float32)
        for piece in self._pieces(values):
            own, first = np.unique(runs[piece], return_index=True)
            sums[own[0] : own[-1] + 1] += np.add.reduceat(self.design(values[piece]), first)
        sums /= np.bincount(runs)[:, None]
        return sums

    def scores(self, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return _joined(
            [apply(self.design(values[one]), coefficients) for one in self._pieces(values)]
        )

    def _pieces(self, values: np.ndarray) -> Iterator[slice]:
        return slices(len(values), len(self.mean if self.whitening is None else self.whitening))


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)


class Design(NamedTuple):
    """Rows whose last column is the intercept, and their `kernel` where they are wide."""

    values: np.ndarray
    kernel: np.ndarray | None


def side_by_side(designs: Sequence[Design]) -> Design:
    """One design whose kernel is the mean of these designs' kernels, with one intercept."""
    if len(designs) == 1:
        return designs[0]
    joint = np.hstack([*(one.values[:, :-1] for one in designs[:-1]), designs[-1].values])
    joint[:, :-1] *= len(designs) ** -0.5
    if not is_wide(joint):
        return Design(joint, None)
    total = sum(linear_kernel(values) if kernel is None else kernel for values, kernel in designs)
    return Design(joint, np.divide(total, len(designs)))


def apart(coefficients: np.ndarray, widths: Sequence[int]) -> list[np.ndarray]:
    """Split (..., columns, outputs) for `side_by_side` by design. The last has the intercept."""
    slopes, intercept = coefficients[..., :-1, :] * len(widths) ** -0.5, coefficients[..., -1:, :]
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
