"""Band covariances as vectors, in a space where a linear model suits them."""

from functools import lru_cache

import numpy as np

from affectkit.features.blocks import Block
from affectkit.features.eeg.logarithm import shrunk_logarithm
from affectkit.signals.eeg.connectivity import standardised

VALUES_AT_ONCE = 2**20


def tangent_block(covariance: Block) -> Block:
    """Map (band, channel, channel) to the log-Euclidean tangent space, as both kinds of matrix.

    Unlike the tangent space at a training mean, this one is the same for every fold. Only the
    pairs of a missing channel are missing.
    """
    places, pairs = _pairs(covariance.axes["channel"])
    shape = (len(covariance.values), 2, len(covariance.axes["band"]), len(pairs))
    vectors = np.full(shape, np.nan, np.float32)
    present = np.flatnonzero(covariance.present)
    size = max(VALUES_AT_ONCE // covariance.flat.shape[1], 1)
    for start in range(0, len(present), size):
        rows = present[start : start + size]
        given = covariance.values[rows]
        matrices = _with_stand_ins(given)
        logs = shrunk_logarithm(np.stack([matrices, standardised(matrices)], axis=1))
        if matrices is not given:
            logs = np.where(np.isnan(given[:, None]), np.nan, logs)
        vectors[rows] = logs.reshape(*logs.shape[:3], -1).take(places, axis=-1)
    axes = {"matrix": ("covariance", "correlation"), "band": covariance.axes["band"], "pair": pairs}
    return Block(vectors, axes, covariance.input, covariance.level)


@lru_cache(maxsize=16)
def _pairs(channels: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """The upper triangle's places in a flattened matrix, and their names."""
    first, second = np.triu_indices(len(channels))
    names = tuple(f"{channels[a]}-{channels[b]}" for a, b in zip(first, second, strict=True))
    return first * len(channels) + second, names


def _with_stand_ins(matrices: np.ndarray) -> np.ndarray:
    """Give a missing channel the mean power and no links, which leaves the others' logarithm."""
    powers = np.diagonal(matrices, axis1=-2, axis2=-1)
    if not (lost := np.isnan(powers)).any():
        return matrices
    usual = np.nansum(powers, axis=-1) / np.maximum(np.sum(~lost, axis=-1), 1)
    stand_ins = (lost * usual[..., None])[..., None] * np.eye(lost.shape[-1])
    return np.nan_to_num(matrices) + stand_ins.astype(matrices.dtype)
