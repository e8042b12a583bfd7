"""Scaling that is learnt on a training fold and passes over missing values."""

from typing import NamedTuple, Self

import numpy as np

# Values are clipped at this many standard deviations, so that one fault cannot swamp the rest.
LIMIT = 8.0


def column_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation over the rows. Both are NaN for a column with no value.

    A spread that is only rounding error counts as 0.
    """
    count, total, lost = len(values), values.sum(axis=0, dtype=np.float64), None
    if np.isnan(total).any():
        lost = np.isnan(values)
        count, total = count - lost.sum(axis=0), np.where(lost, 0, values).sum(0, np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = (total / count).astype(values.dtype)
        centred = values - mean if lost is None else np.where(lost, 0, values - mean)
        spread = np.sqrt(np.einsum("i...,i...->...", centred, centred) / count).astype(values.dtype)
    return mean, np.where(spread <= 1e-6 * np.abs(mean), 0, spread)


class Scaler(NamedTuple):
    """Standardises columns. A missing value becomes the training mean, which is 0."""

    mean: np.ndarray
    inverse_std: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        mean, spread = column_moments(values)
        inverse_std = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        return cls(np.nan_to_num(mean), inverse_std)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.mean
        scaled *= self.inverse_std
        scaled[np.isnan(scaled)] = 0
        return scaled.clip(-LIMIT, LIMIT, out=scaled)


def class_weights(labels: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
    """A weight per row that makes all classes count the same.

    Within a class, rows count by their `shares`, whose total is kept.

    >>> class_weights(np.array([0, 1, 1, 1, 1])).tolist()
    [2.5, 0.625, 0.625, 0.625, 0.625]
    """
    shares = np.ones(len(labels)) if shares is None else shares
    codes = np.unique(labels, return_inverse=True)[1]
    totals = np.bincount(codes, shares)
    return shares * (shares.sum() / len(totals) / totals)[codes]
