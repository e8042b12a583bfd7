"""A model of the few columns that stand out by themselves, which ridge would drown in the rest."""

import numpy as np
from scipy.special import expit

from affectkit.models.ridge import INTERCEPT, MOST_EXPLAINED


def screened(
    design: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average the regressions on one column each, by the chance that each column truly matters.

    Arguments and results are those of `ridge_path` with one penalty; the last column is the
    intercept. Sums over the rows are all that it needs, so leaving a group out is a subtraction.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    parts = [_sums(design[rows].astype(np.float64), targets[rows]) for rows in members]
    totals = [np.sum(sums, axis=0) for sums in zip(*parts, strict=True)]
    held_out = np.zeros(targets.shape)
    for rows, own in zip(members, parts, strict=True) if len(members) > 1 else ():
        others = (total - part for total, part in zip(totals, own, strict=True))
        held_out[rows] = design[rows] @ _coefficients(*others)
    return _coefficients(*totals)[None], held_out[None]


def _sums(design: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    ones = design[:, -1] / INTERCEPT
    squares = np.einsum("rc,rc->c", design, design)
    return ones @ design, squares, design.T @ targets, np.sum(targets**2, axis=0)


def _coefficients(
    sums: np.ndarray, squares: np.ndarray, products: np.ndarray, target_squares: np.ndarray
) -> np.ndarray:
    count, totals = sums[-1] / INTERCEPT, products[-1] / INTERCEPT
    means = sums[:-1] / count
    products = products[:-1] - np.outer(means, totals)
    slopes = products / (squares[:-1] - count * means**2 + 1e-6)[:, None]
    contrasts = max(1, len(totals) - 1)
    variance = np.sum(target_squares - totals**2 / count) / contrasts + 1e-9
    unexplained = 1 - np.clip(np.sum(slopes * products, axis=1) / variance, 0, MOST_EXPLAINED)
    # The log Bayes factor by BIC, against prior odds that one of the columns matters.
    evidence = -(count * np.log(unexplained) + contrasts * np.log(max(count, 1))) / 2
    chances = expit(evidence - np.log(len(means)))
    slopes *= (chances / unexplained / max(1, chances.sum()))[:, None]
    return np.vstack([slopes, -means @ slopes / INTERCEPT])
