"""The papers' own splits. Some leak, so they serve nothing but the column beside the strict one."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.models.splits import hold_out
from affectkit.papers.recipe import Protocol
from affectkit.study.order import PLACE

NOTHING = np.arange(0)


class Split(NamedTuple):
    """Index labels of the units on each side, and what had to differ from the paper."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    remark: str = ""


def splits(protocol: Protocol, units: pd.DataFrame, seed: int) -> list[Split]:
    """Split trials or windows, which have a `subject`, `session`, `PLACE` and class `label`."""
    if protocol.first_session:
        units = units[in_first_session(units)]
    groups = [units]
    if protocol.per_session:
        groups = [own for _, own in units.groupby(["subject", "session"], sort=False)]
    made = (one for own in groups for one in SPLITTERS[protocol.split](protocol, own, seed))
    if not (usable := [one for one in made if len(one.train) and len(one.test)]):
        raise InputError("There are too few people or trials of each class for this split.")
    return usable


def in_first_session(trials: pd.DataFrame) -> pd.Series:
    return trials["session"] == trials.groupby("subject")["session"].transform("first")


def leak(protocol: Protocol) -> str:
    """What the split lets a model see of its test data, if anything."""
    if protocol.split == "random_windows":
        return "a person, and windows of one trial, can be on both sides for a model to recognise"
    if protocol.split == "random_trials" and not protocol.per_session:
        return "each person is on both sides, so a model can recognise the person"
    return ""


def _people(protocol: Protocol, trials: pd.DataFrame, seed: int) -> Iterator[Split]:
    ids = trials.index.to_numpy()
    count = protocol.folds or max(2, trials["subject"].nunique())
    for _, train, test in hold_out("subject", trials, count, seed):
        yield Split(ids[train], NOTHING, ids[test])


def _first_trials(protocol: Protocol, trials: pd.DataFrame, seed: int) -> Iterator[Split]:
    trials = trials.sort_values(PLACE, kind="stable")
    first, last = min(protocol.counts, key=lambda counts: abs(sum(counts) - len(trials)))
    share, labels = first / (first + last), trials["label"]
    trained = np.arange(len(trials)) < round(share * len(trials))
    remark = ""
    if first + last != len(trials):
        remark = f"The {first}/{last} split was scaled to each session's trials."
    if labels[trained].nunique() < labels.nunique():
        quotas = np.round(share * labels.map(labels.value_counts()))
        trained = (labels.groupby(labels).cumcount() < quotas).to_numpy()
        remark = (
            f"The {first}/{last} split was scaled to the trials of each class, since a session's "
            "first trials lack a class."
        )
    if labels.nunique() > 1:
        ids = trials.index.to_numpy()
        yield Split(ids[trained], NOTHING, ids[~trained], remark)


def _random_people(protocol: Protocol, trials: pd.DataFrame, seed: int) -> Iterator[Split]:
    people = trials["subject"]
    sides = _dealt(np.sort(people.unique()), protocol, np.random.default_rng(seed))
    train, validation, test = (trials.index[people.isin(side)].to_numpy() for side in sides)
    yield Split(train, validation, test)


def _random_units(protocol: Protocol, units: pd.DataFrame, seed: int) -> Iterator[Split]:
    """Each class is dealt by itself, so that every side has the classes' shares."""
    random = np.random.default_rng(seed)
    dealt = [_dealt(own.index.to_numpy(), protocol, random) for _, own in units.groupby("label")]
    train, validation, test = (np.sort(np.concatenate(side)) for side in zip(*dealt, strict=True))
    if len(dealt) > 1:
        yield Split(train, validation, test)


def _dealt(
    units: np.ndarray, protocol: Protocol, random: np.random.Generator
) -> Sequence[np.ndarray]:
    """Training, validation and test units. Training gets at least one, then testing does."""
    test = min(max(1, round(protocol.test * len(units))), len(units) - 1)
    validation = min(round(protocol.validation * len(units)), len(units) - 1 - test)
    return np.split(random.permutation(units), [test, test + validation])[::-1]


SPLITTERS: dict[str, Callable[[Protocol, pd.DataFrame, int], Iterator[Split]]] = {
    "people": _people,
    "first_trials": _first_trials,
    "random_people": _random_people,
    "random_trials": _random_units,
    "random_windows": _random_units,
}
