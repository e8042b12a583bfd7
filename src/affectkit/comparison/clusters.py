"""MNE's cluster permutation tests, over electrodes and time or frequency."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from affectkit.comparison.contrasts import Sample
from affectkit.signals.eeg.montage import positions

# Neighbours lie within this multiple of the cap's usual step, and never further than the other.
NEIGHBOUR_STEPS, FURTHEST_NEIGHBOUR = 1.6, 0.9


class ClusterTest(NamedTuple):
    """`t` and each of `masks` have shape (steps, channels). `p_values` allow for this map only."""

    t: np.ndarray
    masks: Sequence[np.ndarray]
    p_values: np.ndarray


def neighbours(channels: Sequence[str]) -> sparse.coo_array:
    """Which electrodes lie next to each other. One of unknown place has no neighbour."""
    places = positions(channels)
    distances = np.nan_to_num(np.linalg.norm(places[:, None] - places, axis=2), nan=np.inf)
    np.fill_diagonal(distances, np.inf)
    nearest = np.minimum(distances.min(axis=1), FURTHEST_NEIGHBOUR)
    reach = min(NEIGHBOUR_STEPS * np.median(nearest), FURTHEST_NEIGHBOUR)
    return sparse.coo_array((distances < reach) | np.eye(len(channels), dtype=bool), dtype=float)


def cluster_test(sample: Sample, channels: Sequence[str], shuffles: int, seed: int) -> ClusterTest:
    """Test complete values of shape (people, steps, channels), two-sided, by cluster mass."""
    from mne import stats, use_log_level

    kind, values, label = sample.kind, sample.to_test(), sample.label
    df = len(values) - (2 if kind in ("groups", "across") else 1)
    settings = {
        "threshold": special.stdtrit(df, 0.975),
        "n_permutations": shuffles,
        "tail": 0,
        "adjacency": neighbours(channels),  # MNE adds the neighbouring steps itself.
        "out_type": "indices",
        "buffer_size": None,
        "seed": seed,
    }
    with (
        use_log_level("error"),
        warnings.catch_warnings(),
        np.errstate(invalid="ignore", divide="ignore"),
    ):
        warnings.filterwarnings("ignore", "No clusters found")
        if kind == "groups":
            groups = [values[label == 1], values[label == 0]]
            found = stats.permutation_cluster_test(groups, stat_fun=_welch_t, **settings)
        elif kind == "across":
            # MNE deals the people out anew over any two parts, and so against their ratings.
            parts, statistic = [values[:1], values[1:]], partial(_correlation_t, label)
            found = stats.permutation_cluster_test(parts, stat_fun=statistic, **settings)
        else:
            # MNE's own statistic is much the quickest, but knows nothing of constant points.
            values = values * (np.ptp(values, axis=0) > 0)
            found = stats.permutation_cluster_1samp_test(values, **settings)
    t, clusters, p_values, _ = found
    masks = np.zeros((len(clusters), *values.shape[1:]), bool)
    for mask, places in zip(masks, clusters, strict=True):
        mask[places] = True
    return ClusterTest(_finite(t).reshape(values.shape[1:]), list(masks), p_values)


def _finite(t: np.ndarray) -> np.ndarray:
    """A point that never varies, such as the reference electrode, shows nothing."""
    return np.where(np.isfinite(t), t, 0)


def _welch_t(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    from mne.stats import ttest_ind_no_p

    return _finite(ttest_ind_no_p(high, low, equal_var=False))


def _correlation_t(ratings: np.ndarray, *parts: np.ndarray) -> np.ndarray:
    values = np.concatenate(parts)
    x, y = ratings - ratings.mean(), values - values.mean(axis=0)
    r = x @ y / np.linalg.norm(x) / np.linalg.norm(y, axis=0)
    return _finite(r * np.sqrt((len(x) - 2) / (1 - r**2)))
