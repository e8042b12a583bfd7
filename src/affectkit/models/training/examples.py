"""What a run learns from: which rows validate, how each is weighted, and its domain."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

FEWEST_UNITS = 3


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


def validation_rows(rows: pd.DataFrame, classes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Mask whole people, or each class's last trials where there are fewer than three people.

    Every class stays in training, so a very small fold may have no validation at all.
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
            chosen += list(alike.index[-max(1, round(share * len(alike))) :])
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
