"""A network's training data: its inputs, their scaling and selection, and the validation rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from affectkit.features.blocks import first_rows, mean_of_runs
from affectkit.models.scaling import Scaler

FEWEST_UNITS = 3


@dataclass(frozen=True, eq=False)
class Input:
    """One argument of a module's `forward`: float32 of shape (rows, ...), with NaN for missing.

    The module gets it standardised on the training fold, with 0 in place of NaN.
    """

    values: np.ndarray
    shared_axes: tuple[int, ...] = ()
    """Axes of `values`, such as time, that share one mean and standard deviation."""
    masked: bool = False
    """Also pass `<name>_mask`, of the same shape: 1 where there is a value, else 0."""
    scaled: bool = True
    noisy: bool = True
    """Whether the `noise` setting applies."""
    selectable: bool = True
    """Whether the `select_p` setting applies."""


def fit_scaler(one: Input, rows: np.ndarray) -> Scaler:
    """Fit a scaler to these distinct rows. Its arrays broadcast against `one.values`."""
    shape = [1 if axis in one.shared_axes else size for axis, size in enumerate(one.values.shape)]
    if not one.scaled:
        return Scaler(np.zeros(shape[1:], np.float32), np.ones(shape[1:], np.float32))
    values = one.values if len(rows) == len(one.values) else one.values[rows]
    pooled = np.moveaxis(values, one.shared_axes, range(1, 1 + len(one.shared_axes)))
    return Scaler.fit(pooled.reshape(-1, *shape[1:]))


def scale(inputs: Mapping[str, Input], scalers: Mapping[str, Scaler]) -> dict[str, np.ndarray]:
    """The arguments of `forward`, masks included."""
    arguments = {}
    for name, one in inputs.items():
        # A product's rounding follows its layout in memory, which a saved scaler does not keep.
        values = np.ascontiguousarray(one.values, np.float32)
        arguments[name] = scalers[name](values) if one.scaled else np.nan_to_num(values)
        if one.masked:
            arguments[f"{name}_mask"] = (~np.isnan(values)).astype(np.float32)
    return arguments


def anova_p(
    one: Input, rows: np.ndarray, trial_ids: np.ndarray, labels: np.ndarray, continuous: bool
) -> np.ndarray:
    """Each feature's p-value over the trials of `rows`, in the shape of its scaler.

    A trial's windows are averaged first. They are not independent, and counting each would make
    nearly every feature significant.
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


@dataclass(frozen=True, eq=False)
class Examples:
    """Scaled inputs with a target, a weight and a domain for each row.

    An epoch passes over the positions in `train`. Those in `validation` only pick the epoch.
    """

    inputs: dict[str, np.ndarray]
    targets: np.ndarray
    weights: np.ndarray
    domains: np.ndarray
    train: np.ndarray
    validation: np.ndarray = field(default_factory=lambda: np.arange(0))


def validation_rows(
    rows: pd.DataFrame, classes: np.ndarray, share: float, seed: int, turn: int = 0
) -> np.ndarray:
    """Mask whole people, or each class's last trials where there are fewer than three people.

    Every class stays in training, so a very small fold may have no validation at all. Each further
    `turn` takes the people or trials before those of the last.
    """
    units = pd.factorize(rows["subject"], sort=True)[0]
    if units.max() + 1 >= FEWEST_UNITS:
        units = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    else:
        units = pd.factorize(rows["trial_id"])[0]
    span = pd.Series(classes).groupby(units).agg(["min", "max"])
    only_class = span["min"].where(span["min"] == span["max"], -1)
    chosen: list[int] = []
    for _, alike in only_class.groupby(only_class):
        if share and len(alike) >= FEWEST_UNITS:
            count = max(1, round(share * len(alike)))
            chosen += list(np.roll(alike.index, turn * count)[-count:])
    held = np.isin(units, chosen)
    needed = units[~np.isin(classes, classes[~held])]
    return held & ~np.isin(units, needed)


def training_domains(rows: pd.DataFrame) -> np.ndarray:
    """Number the people, or the trials of a single person."""
    return pd.factorize(rows["subject" if rows["subject"].nunique() > 1 else "trial_id"])[0]


def against_new_person(known: Examples, new: dict[str, np.ndarray]) -> Examples:
    """Set labelled rows (domain 0) against a new person's unlabelled ones (1), in equal shares."""
    known_count, new_count = len(known.targets), len(next(iter(new.values())))
    each = max(known_count, new_count)
    sides = np.arange(each) % known_count, known_count + np.arange(each) % new_count
    return Examples(
        inputs={name: np.concatenate([known.inputs[name], new[name]]) for name in new},
        targets=np.pad(known.targets, (0, new_count)),
        weights=np.pad(2 * known.weights, (0, new_count)),
        domains=np.repeat([0, 1], [known_count, new_count]),
        train=np.concatenate(sides),
    )
