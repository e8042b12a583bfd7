"""Linear models with their leave-one-group-out predictions, each from a single fit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

# Rows have a length of about 1, so a constant column this large is a nearly unpenalised intercept.
INTERCEPT = 3.0
MOST_EXPLAINED = 0.95


def with_intercept(design: np.ndarray) -> np.ndarray:
    return np.hstack([design, np.full((len(design), 1), INTERCEPT, design.dtype)])


def ridge_path(
    design: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalties: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `targets` (rows, outputs) on `design` (rows, columns).

    Returns the coefficients, shape (penalties, columns, outputs), and what each row would be
    predicted as with its whole group left out, shape (penalties, rows, outputs). The smaller of
    the two Gram matrices is factorised, so the cost grows linearly in the larger dimension.
    """
    wide = design.shape[1] > len(design)
    variances, vectors = np.linalg.eigh(
        (design @ design.T if wide else design.T @ design).astype("f8")
    )
    variances = np.maximum(variances, 0)
    components = vectors * np.sqrt(variances) if wide else design @ vectors.astype(design.dtype)

    damped = variances + np.reshape(penalties, (-1, 1))
    loadings = (components.T @ targets.astype(components.dtype)) / damped[..., None]
    residuals = targets - components @ loadings.astype(components.dtype)
    if wide:
        duals = residuals / np.reshape(penalties, (-1, 1, 1))
        # One pass over the design serves all penalties.
        coefficients = np.tensordot(duals.astype(design.dtype), design, (1, 0)).mT
    else:
        coefficients = vectors @ loadings

    held_out = np.empty(residuals.shape)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        errors = _errors_without(components[rows].astype(np.float64), damped, residuals[:, rows])
        held_out[:, rows] = targets[rows] - errors
    return coefficients, held_out


def _errors_without(own: np.ndarray, damped: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Solve (I − H)·errors = residuals, where H is a group's block of the hat matrix."""
    rows, columns = own.shape
    if rows <= columns:
        return np.linalg.solve(np.eye(rows) - (own / damped[:, None]) @ own.T, residuals)
    others = damped[:, None] * np.eye(columns) - own.T @ own
    return residuals + own @ np.linalg.solve(others, own.T @ residuals)


def discriminant(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The matrices and biases that turn ridge scores for centred class indicators into logits.

    Regression on indicators hides a class that lies between others. Linear discriminant analysis
    does not, and is the same regression with each contrast of classes stretched by 1 / (1 − R²).
    R² is taken from the held-out `scores`, shape (penalties, rows, classes).
    """
    classes = targets.shape[1]
    explained = classes * (weights[:, None] * targets).T @ scores / weights.sum()
    shares, contrasts = np.linalg.eigh((explained + explained.mT) / 2)
    shares = shares.clip(0, MOST_EXPLAINED)[:, None]
    lda_transform = (contrasts / (1 - shares)) @ contrasts.mT
    bias = -np.sum(contrasts**2 * shares / (1 - shares), axis=2) / 2
    # Among many columns ridge fits every row whatever its weight, and so favours common classes.
    leaning = np.average(scores @ lda_transform, axis=1, weights=weights)
    return lda_transform, (bias - leaning)[:, None]


def univariate_average(
    design: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average the regressions on single columns, each weighted by its posterior probability.

    This finds the few columns that stand out by themselves, which ridge would lose in the rest.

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
    return ones @ design, squares, targets.T @ design, np.sum(targets**2, axis=0)


def _coefficients(
    sums: np.ndarray, squares: np.ndarray, products: np.ndarray, target_squares: np.ndarray
) -> np.ndarray:
    count, totals = sums[-1] / INTERCEPT, products[:, -1] / INTERCEPT
    means = sums[:-1] / count
    products = products[:, :-1] - np.outer(totals, means)
    slopes = products / (squares[:-1] - count * means**2 + 1e-6)
    contrasts = max(1, len(totals) - 1)
    variance = np.sum(target_squares - totals**2 / count) / contrasts + 1e-9
    unexplained = 1 - np.clip(np.sum(slopes * products, axis=0) / variance, 0, MOST_EXPLAINED)
    # The log Bayes factor by BIC, against prior odds that one of the columns matters.
    evidence = -(count * np.log(unexplained) + contrasts * np.log(max(count, 1))) / 2
    chances = expit(evidence - np.log(len(means)))
    slopes *= chances / unexplained / max(1, chances.sum())
    return np.column_stack([slopes, -slopes @ means / INTERCEPT]).T
