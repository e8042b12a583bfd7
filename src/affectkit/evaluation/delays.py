"""How far ratings lag behind the signals, from a training fold alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from affectkit.features.blocks import Block, Features
from affectkit.features.memory import TIME_AXES, can_average
from affectkit.features.storage import take_rows
from affectkit.models.auto.ridge import ridge_path
from affectkit.models.auto.views import View
from affectkit.models.regression import centred
from affectkit.models.scaling import column_moments
from affectkit.models.splits import inner_groups

MOST_COLUMNS = 1000
PENALTY = 3.0
INNER_FOLDS = 10
# A delay that pushes much of a short trial's ratings past its end is not tried.
LEAST_LABELLED = 0.6


def choose_delay(
    features: Features, labels: Mapping[float, np.ndarray], training: np.ndarray, classes: int
) -> float:
    """The delay at which ridge regression best follows the traces of people that it left out.

    `labels` are those of every row at each delay, and only the rows that `training` masks are used.
    """
    known = {delay_s: training & ~np.isnan(own) for delay_s, own in labels.items()}
    most = max(one.sum() for one in known.values())
    delays_s = [delay_s for delay_s, one in known.items() if one.sum() >= LEAST_LABELLED * most]
    rows = np.all([known[delay_s] for delay_s in delays_s], axis=0)
    if len(delays_s) == 1 or not rows.any():
        return delays_s[0]
    trials = pd.factorize(features.trial_ids[rows])[0]
    values = np.column_stack([labels[delay_s][rows] for delay_s in delays_s])[..., None]
    targets = centred(1.0 * (values == np.arange(classes)) if classes else values, trials)
    held_out = ridge_path(
        centred(_design(features, rows), trials),
        targets.reshape(len(targets), -1),
        inner_groups(features.rows[rows], INNER_FOLDS),
        [PENALTY],
    )[1].reshape(targets.shape)
    errors, totals = (np.sum(one**2, axis=(0, 2)) for one in (targets - held_out, targets))
    return delays_s[np.argmin((errors + 1e-9) / (totals + 1e-9))]


def _design(features: Features, rows: np.ndarray) -> np.ndarray:
    """The blocks that are quick to fit, or else evenly spaced columns of the wide ones."""
    flats = [_flat(block, rows) for block in features.blocks.values()]
    narrow = [one for one in flats if one.shape[1] <= MOST_COLUMNS]
    flats = narrow or [one[:, :: -(-one.shape[1] // MOST_COLUMNS)] for one in flats]
    return np.hstack([View.fit("", "", one).scaled(one) for one in flats])


def _flat(block: Block, rows: np.ndarray) -> np.ndarray:
    """A waveform tells a linear model nothing, so its amplitude stands in for it."""
    values = take_rows(block.values, rows)
    axes = [at for at, name in enumerate(block.axes, 1) if name in TIME_AXES]
    if axes and not can_average(block):
        values = column_moments(np.moveaxis(values, axes[0], 0))[1]
    return values.reshape(len(values), -1)
