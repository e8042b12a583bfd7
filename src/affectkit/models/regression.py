"""Least squares on what else the labels may follow, such as time, the stimulus or a site."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

MOST_SWEEPS = 20


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group, where groups are numbered from 0 without a gap."""
    order, sizes = groups.argsort(kind="stable"), np.bincount(groups)
    sums = np.add.reduceat(values[order], np.cumsum(sizes) - sizes)
    return sums / sizes.reshape(-1, *[1] * (values.ndim - 1)).astype(values.dtype)


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Subtract from each row its group's mean."""
    return values - group_means(values, groups)[groups]


def indicators(codes: np.ndarray) -> np.ndarray:
    """A column of 0 and 1 for each distinct code."""
    distinct, places = np.unique(codes, return_inverse=True)
    return (places[:, None] == np.arange(len(distinct))).astype(np.float32)


def spline(values: np.ndarray, knots: int) -> np.ndarray:
    """A linear spline basis with knots at quantiles; indicators, if there are that few values.

    A missing value gets a column of its own.

    >>> spline(np.arange(3.0), knots=2).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """
    known = ~np.isnan(values)
    places = np.unique(values[known])
    if len(places) > knots:
        places = np.unique(np.quantile(values[known], np.linspace(0, 1, knots)))
    columns = [np.interp(values, places, peak) * known for peak in np.eye(len(places))]
    return np.nan_to_num(np.column_stack(columns + [~known] * (not known.all()))).astype(np.float32)


def label_codes(labels: np.ndarray, classes: int) -> np.ndarray:
    """Standardised ratings as a column, or classes as indicators that are larger for rare ones."""
    if not classes:
        return ((labels - labels.mean()) / (labels.std() or 1))[:, None].astype(np.float32)
    codes = indicators(labels)
    return codes / np.sqrt(codes.mean(axis=0))


class Residuals:
    """Takes out of any values each group's mean, and all that the `bases` can fit.

    `levels` number further groups, which cross the first and may be too many for a basis.
    """

    def __init__(
        self, groups: np.ndarray, bases: Sequence[np.ndarray] = (), levels: np.ndarray | None = None
    ) -> None:
        self.groups, self.levels = groups, levels
        design = self._centred(np.hstack([np.zeros((len(groups), 1)), *bases]))
        variances, directions = np.linalg.eigh(design.T @ design)
        kept = variances > 1e-8 * max(variances.max(), 1)
        self.span = (design @ (directions[:, kept] / np.sqrt(variances[kept]))).astype(np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        flat = self._centred(values.reshape(len(values), -1))
        if self.span.size:
            flat -= self.span @ (self.span.T @ flat)
        return flat.reshape(values.shape)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Taking out two kinds of mean in turn converges on their joint fit."""
        values = centred(values, self.groups)
        if self.levels is not None:
            for _ in range(MOST_SWEEPS):
                means = group_means(values, self.levels)
                if np.sum(means**2) * len(values) <= 1e-5 * np.sum(values**2) * len(means):
                    break
                values = centred(values - means[self.levels], self.groups)
        return values


class Association(NamedTuple):
    """The share of the labels' variance that a basis leaves, and the p-value of its F-test."""

    unexplained: float
    p_value: float


def association(codes: np.ndarray, basis: np.ndarray, groups: np.ndarray) -> Association:
    residuals = Residuals(groups, [basis])
    total, left = np.sum(centred(codes, groups) ** 2), np.sum(residuals(codes) ** 2)
    used = residuals.span.shape[1]
    free = len(codes) - groups.max() - 1 - used
    if not used or free < 1 or total < 1e-9:
        return Association(1.0, 1.0)
    contrasts = max(1, codes.shape[1] - 1)
    ratio = max(total - left, 0) / used / max(left / free, 1e-12)
    return Association(float(left / total), float(fdtrc(used * contrasts, free * contrasts, ratio)))
