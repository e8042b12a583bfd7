"""Linear models with their leave-one-group-out predictions, each from a single fit."""

from collections.abc import Iterator, Sequence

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
    return np.tensordot(coefficients.mT, design, (-1, 1)).mT


def is_wide(design: np.ndarray) -> bool:
    """Whether the rows' Gram matrix is the quicker one to factorise."""
    return 3 * design.shape[1] > 2 * len(design)


def linear_kernel(design: np.ndarray) -> np.ndarray:
    """Without the last column: the intercept is so large that it would cost a digit."""
    return design[:, :-1] @ design[:, :-1].T


def ridge_path(
    design: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    penalties: Sequence[float],
    kernel: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `targets` (rows, outputs) on `design` (rows, columns).

    Returns the coefficients, shape (penalties, columns, outputs), and what each row would be
    predicted as with its whole group left out, shape (penalties, rows, outputs). The cost grows
    linearly in the larger dimension.
    Give the design's `linear_kernel` where that is at hand.
    """
    if not is_wide(design):
        return _by_columns(design, targets, groups, np.array(penalties))
    kernel = linear_kernel(design) if kernel is None else kernel
    fits = [
        _by_rows(kernel, design[:, -1:], targets, groups, np.array(penalties)[some])
        for some in slices(len(penalties), kernel.size)
    ]
    duals, held_out = map(np.concatenate, zip(*fits, strict=True))
    # One pass over the design serves all penalties.
    return np.tensordot(duals, design, (1, 0)).mT, held_out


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
    lots = [(rows, _sums(design[rows], targets[rows])) for rows in _alike(groups, design.shape[1])]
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
