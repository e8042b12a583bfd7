"""Covariance matrices as vectors that a linear model can use."""

import numpy as np

from affectkit.features.blocks import Block

# Averaged over, not chosen from. They share their eigenvectors, so all cost as much as one.
SHRINKAGES = (0.02, 0.05, 0.1, 0.3)
ROWS_AT_ONCE = 256


def shrunk_logarithm(matrices: np.ndarray) -> np.ndarray:
    """The mean matrix logarithm of (..., n, n), over shrinkages towards the mean eigenvalue."""
    values, vectors = np.linalg.eigh(matrices)
    values = np.maximum(values, 0)
    level = values.mean(axis=-1, keepdims=True) + np.finfo(values.dtype).tiny ** 0.5
    logs = np.mean([np.log((1 - share) * values + share * level) for share in SHRINKAGES], axis=0)
    return (vectors * logs[..., None, :]) @ vectors.mT


def correlation(covariances: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.maximum(np.diagonal(covariances, axis1=-2, axis2=-1), 1e-12))
    return covariances / spread[..., None] / spread[..., None, :]


def tangent_block(covariance: Block) -> Block:
    """Map (band, channel, channel) to the log-Euclidean tangent space, as both kinds of matrix.

    Unlike the tangent space at a training mean, this one is the same for every fold.
    """
    channels = covariance.axes["channel"]
    first, second = np.triu_indices(len(channels))
    shape = (len(covariance.values), 2, len(covariance.axes["band"]), len(first))
    vectors = np.full(shape, np.nan, np.float32)
    complete = np.flatnonzero(~np.isnan(covariance.flat).any(axis=1))
    for start in range(0, len(complete), ROWS_AT_ONCE):
        rows = complete[start : start + ROWS_AT_ONCE]
        matrices = covariance.values[rows]
        both = np.stack([matrices, correlation(matrices)], axis=1)
        vectors[rows] = shrunk_logarithm(both)[..., first, second]
    axes = {
        "matrix": ("covariance", "correlation"),
        "band": covariance.axes["band"],
        "pair": tuple(f"{channels[a]}-{channels[b]}" for a, b in zip(first, second, strict=True)),
    }
    return Block(vectors, axes, covariance.input, covariance.level)
