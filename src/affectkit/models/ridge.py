"""Ridge regression for every penalty and every inner fold, from one factorisation."""

from collections.abc import Sequence

import numpy as np

# A constant column this large, beside rows of length about 1, is a nearly unpenalised intercept.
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
        coefficients = design.T @ duals.astype(design.dtype)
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
    turn = (contrasts / (1 - shares)) @ contrasts.mT
    bias = -np.sum(contrasts**2 * shares / (1 - shares), axis=2) / 2
    # Among many columns ridge fits every row whatever its weight, and so favours common classes.
    leaning = np.average(scores @ turn, axis=1, weights=weights)
    return turn, (bias - leaning)[:, None]
