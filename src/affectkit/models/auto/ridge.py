"""Linear models with their leave-one-group-out predictions, each from a single fit."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from affectkit.features.storage import slices

# Rows have a length of about 1, so a constant column this large is a nearly unpenalised intercept.
INTERCEPT = 3.0
MOST_EXPLAINED = 0.95
SMALL_MATRIX = 24


def with_intercept(design: np.ndarray) -> np.ndarray:
    return np.hstack([design, np.full((len(design), 1), INTERCEPT, design.dtype)])


def apply(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """`design @ coefficients` of shape (..., columns, outputs), in one pass over the design."""
    *leading, columns = coefficients.mT.shape
    flat = coefficients.mT.reshape(math.prod(leading), columns) @ design.T
    return flat.reshape(*leading, len(design)).mT


def is_wide(rows: int, columns: int) -> bool:
    """Whether the rows' Gram matrix is the quicker one to factorise."""
    return 3 * columns > 2 * rows


class Design(NamedTuple):
    """Rows whose last column is the intercept, and their Gram matrix where they are wide."""

    values: np.ndarray
    gram: np.ndarray | None

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(values, cls(values, None).kernel if is_wide(*values.shape) else None)

    @property
    def kernel(self) -> np.ndarray:
        """Without the intercept, which is so large that it would cost a digit."""
        return self.values[:, :-1] @ self.values[:, :-1].T if self.gram is None else self.gram


def ridge_path(
    design: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalties: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `targets` (rows, outputs) on `design` (rows, columns).

    Returns the coefficients, shape (penalties, columns, outputs), and what each row would be
    predicted as with its whole group left out, shape (penalties, rows, outputs). The cost grows
    linearly in the larger dimension.
    """
    return joint_ridge_path([Design.of(design)], targets, groups, penalties)


def joint_ridge_path(
    designs: Sequence[Design], targets: np.ndarray, groups: np.ndarray, penalties: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """`ridge_path` on the mean of these designs' kernels.

    The coefficients are those of each design's columns in turn, and then of one intercept.
    """
    parts, intercept = [one.values[:, :-1] for one in designs], designs[0].values[:, -1:]
    share, penalty = 1 / len(designs), np.array(penalties)
    if not is_wide(len(targets), sum(part.shape[1] for part in parts) + 1):
        joint = np.hstack([*parts, intercept])
        joint[:, :-1] *= share**0.5
        coefficients, held_out = _by_columns(joint, targets, groups, penalty)
        coefficients[:, :-1] *= share**0.5
        return coefficients, held_out
    kernel = share * reduce(np.add, (one.kernel for one in designs))
    fits = [
        _by_rows(kernel, intercept, targets, groups, penalty[some])
        for some in slices(len(penalty), kernel.size)
    ]
    duals, held_out = map(np.concatenate, zip(*fits, strict=True))
    slopes = [share * apply(part.T, duals) for part in parts]
    return np.concatenate([*slopes, intercept.T @ duals], axis=1), held_out


def _by_rows(
    kernel: np.ndarray,
    last: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A group's errors are its dual coefficients over its block of the inverse kernel."""
    damped, diagonal = np.repeat(kernel[None], len(penalties), axis=0), np.arange(len(kernel))
    damped[:, diagonal, diagonal] += penalties[:, None]
    root = inverse_root(damped)
    solved = (root @ (root.mT @ np.hstack([targets, last], dtype=root.dtype))).astype("f8")
    # The design's `last` column joins the inverse by the Sherman-Morrison formula.
    along = last.T @ solved
    update = solved[..., -1:] / np.sqrt(1 + along[..., -1:])
    duals = solved[..., :-1] - solved[..., -1:] * along[..., :-1] / (1 + along[..., -1:])
    held_out = np.empty(duals.shape)
    for rows in _alike(groups, len(penalties) * len(kernel)):
        own, own_update = root[:, rows], update[:, rows]
        inverse = own @ own.mT - own_update * own_update.mT
        held_out[:, rows] = targets[rows] - np.linalg.solve(inverse, duals[:, rows])
    return duals.astype(root.dtype), held_out


def _by_columns(
    design: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A group's errors solve (I − H)·errors = residuals, where H is its block of the hat matrix."""
    variances, vectors = np.linalg.eigh((design.T @ design).astype("f8"))
    components = design @ vectors.astype(design.dtype)
    damped = np.maximum(variances, 0) + penalties[:, None]
    loadings = (components.T @ targets.astype(design.dtype)) / damped[..., None]
    residuals = targets - components @ loadings.astype(design.dtype)
    held_out, damped = np.empty(residuals.shape), damped[:, None, None]
    for rows in _alike(groups, 2 * len(penalties) * design.shape[1]):
        own, left = components[rows].astype("f8"), residuals[:, rows]
        size, columns = own.shape[1:]
        if size <= columns:
            errors = np.linalg.solve(np.eye(size) - (own / damped) @ own.mT, left)
        else:
            others = damped * np.eye(columns) - own.mT @ own
            errors = left + own @ np.linalg.solve(others, own.mT @ left)
        held_out[:, rows] = targets[rows] - errors
    return vectors @ loadings, held_out


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """The upper triangle R with R·Rᵀ = A⁻¹, for positive definite A of shape (..., n, n).

    By halves it is nearly all matrix products. LAPACK is as quick, but SciPy's binding holds the
    interpreter's lock, and folds run in threads.
    """
    if (size := matrices.shape[-1]) <= SMALL_MATRIX:
        return np.linalg.inv(np.linalg.cholesky(matrices, upper=True))
    root, half = np.zeros_like(matrices), size // 2
    first = root[..., :half, :half] = inverse_root(matrices[..., :half, :half])
    link = first.mT @ matrices[..., :half, half:]
    second = root[..., half:, half:] = inverse_root(matrices[..., half:, half:] - link.mT @ link)
    root[..., :half, half:] = -first @ link @ second
    return root


def _alike(groups: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """The rows of groups of one size, shape (groups, size), as many as fit at `width` a row."""
    order, sizes = groups.argsort(kind="stable"), np.unique(groups, return_counts=True)[1]
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        yield from (rows[some] for some in slices(len(rows), size * width))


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
    # Their sums, in double precision, take several times the room of the rows.
    alike = _alike(groups, 8 * design.shape[1])
    lots = [(rows, _sums(design[rows], targets[rows])) for rows in alike]
    by_kind = zip(*(own for _, own in lots), strict=True)
    totals = [np.sum([part.sum(axis=0) for part in parts], axis=0) for parts in by_kind]
    held_out = np.zeros(targets.shape)
    for rows, own in lots if np.ptp(groups) else ():
        others = (
            np.subtract(total, part, out=part) for total, part in zip(totals, own, strict=True)
        )
        held_out[rows] = design[rows] @ _coefficients(*others).astype(design.dtype).mT
    return _coefficients(*totals).T[None], held_out[None]


def _sums(design: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each group of (groups, rows, columns)."""
    design = design.astype("f8")
    ones = design[..., -1:] / INTERCEPT
    squares = np.einsum("grc,grc->gc", design, design)[:, None]
    return ones.mT @ design, squares, targets.mT @ design, np.sum(targets**2, axis=1)[..., None]


def _coefficients(
    sums: np.ndarray, squares: np.ndarray, products: np.ndarray, target_squares: np.ndarray
) -> np.ndarray:
    """From sums of shape (..., 1 or outputs, columns) to (..., outputs, columns), in `products`."""
    count, totals = sums[..., -1:] / INTERCEPT, products[..., -1:] / INTERCEPT
    means, slopes = sums[..., :-1] / count, products[..., :-1]
    slopes -= totals * means
    spreads = squares[..., :-1] - count * means**2 + 1e-6
    contrasts = max(1, totals.shape[-2] - 1)
    variance = np.sum(target_squares - totals**2 / count, axis=-2, keepdims=True) / contrasts + 1e-9
    explained = np.einsum("...oc,...oc->...c", slopes, slopes)[..., None, :] / spreads / variance
    unexplained = 1 - np.clip(explained, 0, MOST_EXPLAINED)
    # The log Bayes factor by BIC, against prior odds that one of the columns matters.
    evidence = -(count * np.log(unexplained) + contrasts * np.log(count.clip(1))) / 2
    chances = 1 / (1 + means.shape[-1] * np.exp(-evidence))
    slopes *= chances / (spreads * unexplained * chances.sum(axis=-1, keepdims=True).clip(1))
    products[..., -1:] = -slopes @ means.mT / INTERCEPT
    return products
