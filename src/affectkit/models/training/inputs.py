"""How a network's inputs are declared, scaled and selected."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affectkit.features.blocks import first_rows, mean_of_runs
from affectkit.models.scaling import Scaler


@dataclass(frozen=True, eq=False)
class Input:
    """One argument of a module's `forward`: float32 of shape (rows, ...), with NaN for missing.

    The module gets it standardised on the training fold, with 0 in place of NaN.
    """

    values: np.ndarray
    shared_axes: tuple[int, ...] = ()
    """Axes of `values`, such as time, along which one mean and spread serve."""
    masked: bool = False
    """Also pass `<name>_mask`, of the same shape: 1 where there is a value, else 0."""
    scaled: bool = True
    noisy: bool = True
    """Whether the `noise` setting applies."""
    selectable: bool = True
    """Whether the `select_p` setting applies."""


def fit_scaler(one: Input, rows: np.ndarray) -> Scaler:
    """Learn from these rows a mean and a gain that broadcast against `one.values`."""
    shape = [1 if axis in one.shared_axes else size for axis, size in enumerate(one.values.shape)]
    if not one.scaled:
        return Scaler(np.zeros(shape[1:], np.float32), np.ones(shape[1:], np.float32))
    pooled = np.moveaxis(one.values[rows], one.shared_axes, range(1, 1 + len(one.shared_axes)))
    return Scaler.fit(pooled.reshape(-1, *shape[1:]))


def scale(inputs: Mapping[str, Input], scalers: Mapping[str, Scaler]) -> dict[str, np.ndarray]:
    """The arguments of `forward`, masks included."""
    arguments = {}
    for name, one in inputs.items():
        values = one.values.astype(np.float32, copy=False)
        arguments[name] = scalers[name](values) if one.scaled else np.nan_to_num(values)
        if one.masked:
            arguments[f"{name}_mask"] = (~np.isnan(values)).astype(np.float32)
    return arguments


def anova_p(
    one: Input, rows: np.ndarray, trial_ids: np.ndarray, labels: np.ndarray, continuous: bool
) -> np.ndarray:
    """Each feature's p-value over the trials of `rows`, in the shape of its scaler.

    Windows are averaged first: counted one by one, they would pass nearly any feature.
    """
    from scipy.stats import f

    first = first_rows(trial_ids[rows])
    values = np.ma.masked_invalid(mean_of_runs(one.values[rows], first))
    values = values.mean(axis=one.shared_axes, keepdims=True).filled(np.nan)
    centred = Scaler.fit(values)(values).reshape(len(first), -1).astype(np.float64)
    target = labels[rows][first, None]
    design = np.c_[np.ones(len(first)), target] if continuous else target == np.unique(target)
    fitted = design @ np.linalg.lstsq(design.astype(float), centred)[0]
    between, within = design.shape[1] - 1, len(first) - design.shape[1]
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = (fitted**2).sum(axis=0) / ((centred - fitted) ** 2).sum(axis=0) * within / between
    return np.nan_to_num(f.sf(ratio, between, within), nan=1).reshape(values.shape[1:])
