"""Folds, each kind named for what it keeps apart."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.public import speaking_python
from affectkit.study.order import PLACE

HOLD_OUTS = ("subject", "subject+stimulus", "stimulus", "session", "trial")
WITHIN_PERSON = ("session", "trial")
# Where one at a time would make hundreds of folds.
DEFAULT_FOLDS = {"stimulus": 10, "subject+stimulus": 5, "trial": 10}
MOST_COLUMN_FOLDS = 30
# Among more people, a model loses next to nothing with a tenth of them held out at once.
MOST_SINGLE_PEOPLE, FOLDS_OF_PEOPLE = 40, 10


class Fold(NamedTuple):
    """The positions of the trials on each side."""

    name: str
    train: np.ndarray
    test: np.ndarray


def hold_out(
    kind: str, trials: pd.DataFrame, folds: int | None = None, seed: int = 0
) -> list[Fold]:
    """Split trials by a column. Labels play no part, so they cannot move a fold.

    `session` and `trial` train a model for each person on that person alone. `trial` takes the
    order of the column `PLACE`, or else that of the table.
    """
    if kind not in HOLD_OUTS and kind not in trials:
        hint = suggest(kind, [*HOLD_OUTS, *trials.columns.difference(HOLD_OUTS)])
        raise InputError(f"--hold-out {kind} is unknown, and is no column. {hint}")
    if folds is not None and folds < 2:
        raise InputError(f"--folds {folds}: at least 2 are needed.")
    count = folds or DEFAULT_FOLDS.get(kind, None if kind in HOLD_OUTS else MOST_COLUMN_FOLDS)
    if kind == "subject" and not folds and trials[kind].nunique() > MOST_SINGLE_PEOPLE:
        count = FOLDS_OF_PEOPLE
    if kind in WITHIN_PERSON:
        return list(_within_people(kind, trials, count))
    keys = [
        _groups(trials[key], count, seed) for key in ([kind] if kind in trials else kind.split("+"))
    ]
    result: list[Fold] = []
    for held in product(*(np.unique(groups) for groups in keys)):
        inside = np.array([groups == one for groups, one in zip(keys, held, strict=True)])
        test, train = np.flatnonzero(inside.all(axis=0)), np.flatnonzero(~inside.any(axis=0))
        if len(test):
            result.append(Fold(str(len(result) + 1), train, test))
    return result


@dataclass(frozen=True)
class HoldOut:
    """Our splits, as a scikit-learn splitter. It gives the folds that `evaluate` uses.

    Its `groups` are a DataFrame with `subject` and the columns that `by` names, or else just each
    row's person. `Epochs` need none, since they have their metadata.

    Parameters
    ----------
    by
        subject, subject+stimulus, stimulus, session, trial or a column. Session and trial split
        within each person, and trials are held out in runs of neighbouring rows.
    folds
        Group what is held out into this many folds.
    seed
        The same seed gives the same folds.

    Examples
    --------
    >>> [test.tolist() for _, test in ak.HoldOut("subject").split(range(4), groups=list("abab"))]
    [[0, 2], [1, 3]]
    """

    by: str = "subject"
    folds: int | None = None
    seed: int = 0

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and test rows."""
        table = getattr(X, "metadata", None) if groups is None else groups
        if table is None:
            raise InputError("HoldOut needs `groups`: each row's person, or a DataFrame.")
        if not isinstance(table, pd.DataFrame):
            table = pd.DataFrame({"subject": np.asarray(table)})
        needed = {*self.by.split("+"), *["subject"] * (self.by in WITHIN_PERSON)} - {"trial"}
        if lacking := sorted(needed - set(table)):
            raise InputError(f"HoldOut needs `groups` as a DataFrame with {listed(lacking)}.")
        table = table.astype(str).where(table.notna(), "")
        with speaking_python({"hold_out": self.by}):
            folds = hold_out(self.by, table, self.folds, self.seed)
        return ((fold.train, fold.test) for fold in folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return len(list(self.split(X, y, groups)))

    def get_metadata_routing(self) -> Any:
        """Ask for `groups`, where scikit-learn routes metadata."""
        from sklearn.model_selection import LeaveOneGroupOut

        return LeaveOneGroupOut().get_metadata_routing()


def folds_of(splitter: Any, trials: pd.DataFrame, labels: np.ndarray) -> list[Fold]:
    """A user's own folds, which must hold out whole people and score no trial twice."""
    if isinstance(splitter, HoldOut):
        return hold_out(splitter.by, trials, splitter.folds, splitter.seed)
    name, people = type(splitter).__name__, trials["subject"].to_numpy(object)
    try:
        with warnings.catch_warnings(action="ignore"):  # Some say that they ignore the groups.
            pairs = list(splitter.split(trials, labels, people))
        sides = [[np.arange(len(trials))[side] for side in pair] for pair in pairs]
        tested = np.concatenate([test for _, test in sides])
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{name} cannot split {len(trials)} usable trials of {len(set(people))} people: {error}"
        ) from error
    for train, test in sides:
        if both := sorted(set(people[train]) & set(people[test])):
            raise InputError(
                f"{name} puts trials of {listed(both, 3)} on both sides of a fold, where a model "
                "can know the person, or the drift of their signals, again. Give a splitter of "
                "groups, such as GroupKFold, or --hold-out 'trial' for a score within people."
            )
    if len(np.unique(tested)) < len(tested):
        raise InputError(f"{name} would score some trials twice. Use GroupKFold or the like.")
    return [Fold(str(number), *pair) for number, pair in enumerate(sides, start=1)]


def _groups(cells: pd.Series, count: int | None, seed: int) -> np.ndarray:
    if (cells == "").any() or cells.nunique() < 2:
        raise InputError(
            f"Holding out by {cells.name} needs a '{cells.name}' for every trial, and at least "
            "two different ones. Fill in that column or choose another --hold-out."
        )
    codes, names = pd.factorize(cells, sort=True)
    if count is None or count >= len(names):
        return codes
    return (np.random.default_rng(seed).permutation(len(names)) % count)[codes]


def _within_people(kind: str, trials: pd.DataFrame, count: int | None) -> Iterator[Fold]:
    number = 0
    for person, own in trials.groupby("subject", sort=False).indices.items():
        if kind == "session":
            units = pd.factorize(trials["session"].iloc[own])[0]
        else:
            units = np.asarray(trials.get(PLACE, np.arange(len(trials))))[own].argsort().argsort()
        if units.max() == 0:
            raise InputError(
                f"--hold-out {kind} needs two {kind}s from each person, and {person} has one. "
                "Leave them out with --where, or choose another --hold-out."
            )
        runs = neighbouring_runs(units, count)
        for run in np.unique(runs):
            number += 1
            yield Fold(str(number), own[runs != run], own[runs == run])


def neighbouring_runs(units: np.ndarray, count: int | None) -> np.ndarray:
    """Group units numbered from 0 into `count` runs of neighbours, since signals drift.

    >>> neighbouring_runs(np.arange(6), 3).tolist()
    [0, 0, 1, 1, 2, 2]
    """
    total = units.max() + 1
    return units * min(count or total, total) // total


def inner_groups(rows: pd.DataFrame, most: int) -> np.ndarray:
    """Number at most `most` groups for validation inside a training fold.

    They are whole people, or runs of whole trials where the fold has fewer than three people.
    """
    people = pd.factorize(rows["subject"], sort=True)[0]
    if people.max() >= 2:
        return people % most
    return neighbouring_runs(pd.factorize(rows["trial_id"])[0], most)
