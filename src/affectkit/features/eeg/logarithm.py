"""The logarithm of many small covariance matrices, from matrix products alone.

log t is an integral of exp(−tu) / u, and a few exponentials whose rates double give it closely.
For a matrix each is the square of the last, which is a third of the work of finding eigenvectors.
"""

from functools import lru_cache

import numpy as np

from affectkit.features.storage import slices

# The logarithm is averaged over these shrinkages towards the mean eigenvalue.
SHRINKAGES = (0.02, 0.05, 0.1, 0.3)
# The highest power has fallen by e to the minus this at the least shrinkage's eigenvalue.
DECAYS = 3
# Powers that fade into subnormal numbers would make some processors a hundred times slower.
FLOOR = 1e-12
CACHED_VALUES = 2**15


def shrunk_logarithm(matrices: np.ndarray) -> np.ndarray:
    """The mean logarithm of symmetric (..., n, n) over `SHRINKAGES`, to within 0.001.

    A negative eigenvalue counts as 0.
    """
    flat = matrices.reshape(-1, *matrices.shape[-2:])
    logs = np.empty_like(flat)
    for some in slices(len(flat), flat.shape[-1] ** 2, CACHED_VALUES):
        logs[some], diverges = _by_squaring(flat[some])
        # Means over windows that lack different channels need not be positive semidefinite.
        if diverges.any():
            values, vectors = np.linalg.eigh(flat[some][diverges])
            nearest = (vectors * np.maximum(values, 0)[:, None]) @ vectors.mT
            logs[some][diverges] = _by_squaring(nearest)[0]
    return logs.reshape(matrices.shape)


@np.errstate(over="ignore", invalid="ignore")
def _by_squaring(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms, and a mask of the matrices whose powers grow instead of fading."""
    size, dtype = matrices.shape[-1], matrices.dtype
    exponents, weights = _series(size)
    traces = np.trace(matrices, axis1=1, axis2=2)[:, None, None]
    totals = np.maximum(traces, 0) + size * np.finfo(dtype).tiny ** 0.5
    powers = np.empty((len(exponents), *matrices.shape), dtype)
    identity = powers[0] = np.eye(size, dtype=dtype)
    powers[1] = identity - matrices / totals
    of = dict(zip(exponents, powers, strict=True))
    for exponent in exponents[2:]:
        np.matmul(of[exponent // 2], of[exponent - exponent // 2], out=of[exponent])
        of[exponent] += FLOOR
    logs = np.tensordot(weights.astype(dtype), powers, 1) + np.log(totals / size) * identity
    before, last = np.trace(powers[-2:], axis1=2, axis2=3)
    return logs, ~(last < before + 0.01)


@lru_cache
def _series(size: int) -> tuple[list[int], np.ndarray]:
    """The powers of 1 − x and their weights, where x is an eigenvalue's share of the trace."""
    doublings = int(np.ceil(np.log2(DECAYS * size / min(SHRINKAGES))))
    exponents = sorted([0, 3, 6, *(2**step for step in range(doublings + 1))])
    shares = np.r_[np.geomspace(1e-4 / size, 1, 300), np.linspace(0, 1, 100)][:, None]
    shrinkages = np.array(SHRINKAGES)
    wanted = np.log((1 - shrinkages) * size * shares + shrinkages).mean(axis=1)
    return exponents, np.linalg.lstsq((1 - shares) ** exponents, wanted)[0]
