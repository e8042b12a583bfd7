"""Refuse splits and inputs that could only give a wrong score."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.evaluation.metrics import correlation
from affectkit.features.blocks import Features
from affectkit.features.columns import LEVELS, Column
from affectkit.features.fingerprints import matching
from affectkit.io.tables import is_numeric
from affectkit.models.splits import Fold
from affectkit.study.study import Study
from affectkit.study.targets import Target

# Trials typed to a few decimals may seem to overlap by less than this.
TOUCHING_S = 0.011
# Two rows that agree in this many different non-integer values are copies.
FEWEST_FRACTIONS = 8
# With fewer trials than this, a column may match the labels by luck.
FEWEST_TRIALS = 20
SAME_RATING = 0.995


def shared_samples(features: Features) -> np.ndarray:
    """Pairs of trial ids, shape (pairs, 2), that were cut from the same samples."""
    pairs: list[tuple[int, int]] = []
    spans = features.spans[features.spans.duplicated(["modality", "samples"], keep=False)]
    for _, same in spans.sort_values("onset_s").groupby(["modality", "samples"]):
        ids, onsets = same["trial_id"].to_numpy(), same["onset_s"].to_numpy()
        reaches = np.searchsorted(onsets, same["end_s"] - TOUCHING_S)
        for first, reach in enumerate(reaches):
            pairs += [(ids[first], later) for later in ids[first + 1 : reach]]
    known = {frozenset(pair) for pair in pairs}
    pairs += [pair for pair in _exported_again(features.spans) if frozenset(pair) not in known]
    return np.array([*pairs, *_copied_columns(features)], dtype=int).reshape(-1, 2)


def _exported_again(spans: pd.DataFrame) -> list[tuple[int, int]]:
    """Trials of different files that hold one signal, in any format, unit or cut."""
    pairs = []
    for _, own in spans.groupby("modality"):
        ids, files = own["trial_id"].to_numpy(), own["samples"].to_numpy()
        found = matching(own["fingerprint"].tolist())
        pairs += [(ids[one], ids[other]) for one, other in found if files[one] != files[other]]
    return list(dict.fromkeys(pairs))


def _copied_columns(features: Features) -> list[tuple[int, int]]:
    trials = features.only(features.blocks.keys() & {"action_units", "trial_columns"}).by_trial()
    if not trials.blocks:
        return []
    table = np.hstack([block.flat for block in trials.blocks.values()])
    # Equal rows get equal bytes, whichever sign a zero or a missing value has.
    table = np.where(np.isnan(table), np.inf, table + 0)
    alike: dict[bytes, list[int]] = {}
    for place, row in enumerate(table):
        alike.setdefault(row.tobytes(), []).append(place)

    def is_copied(rows: list[int]) -> bool:
        row = table[rows[0]]
        return len(rows) > 1 and len(np.unique(row[row != row.round()])) >= FEWEST_FRACTIONS

    groups = filter(is_copied, alike.values())
    return [pair for rows in groups for pair in combinations(trials.trial_ids[rows], 2)]


def describe_pair(study: Study, pair: np.ndarray) -> str:
    def describe(trial_id: int) -> str:
        sources = (study.trials[modality][trial_id] for modality in study.modalities)
        names = [
            *study.trial_names(np.array([trial_id])),
            *(one.path.name for one in sources if one),
        ]
        return f"{study.place(trial_id)} ({listed(names)})"

    return (
        f"{describe(pair[0])} and {describe(pair[1])} hold the same samples. Remove the duplicate, "
        "or give onsets and durations that do not overlap."
    )


def without_overlaps(fold: Fold, pairs: np.ndarray) -> Fold:
    """Take out of training the trials that share samples with a held-out one."""
    touching = pairs[np.isin(pairs, fold.test)[:, ::-1]]
    return fold._replace(train=np.setdiff1d(fold.train, touching))


def refuse_shared_samples(study: Study, pairs: np.ndarray, folds: Sequence[Fold]) -> None:
    for fold in folds:
        trained, tested = np.isin(pairs, fold.train), np.isin(pairs, fold.test)
        if len(split := pairs[(trained & tested[:, ::-1]).any(axis=1)]):
            raise InputError(
                "A model would be scored on what it was trained on: "
                + describe_pair(study, split[0])
            )


def unlearnable_classes(target: Target, folds: Sequence[Fold]) -> list[str]:
    """The classes that are missing from the training side of every fold that scores them."""
    if target.ordered:  # A step of a scale lies between steps that were seen.
        return []
    holds = target.holds
    trained, scored = (
        np.array([holds[trials].any(axis=0) for trials in side])
        for side in ([one.train for one in folds], [one.test for one in folds])
    )
    lone = scored.any(axis=0) & ~(trained & scored).any(axis=0)
    return [name for name, is_lone in zip(target.classes, lone, strict=True) if is_lone]


def refuse_unlearnable(study: Study, target: Target, folds: Sequence[Fold], kind: str) -> None:
    if classes := unlearnable_classes(target, folds):
        rows = np.flatnonzero(target.holds[:, target.classes.index(classes[0])])
        groups = study.trials[kind.split("+")[-1]]
        holders = listed(groups[rows].unique(), 4)
        more_folds = " or more --folds" if len(folds) < groups.nunique() else ""
        raise InputError(
            f"{study.place(rows[0])}: class '{classes[0]}' of {target.name} occurs only with "
            f"{kind.split('+')[-1]} {holders}, so a model that holds it out has never seen the "
            "class. Correct the label, leave the class out with --where, or choose another "
            f"--hold-out{more_folds}."
        )


def refuse_target_leakage(study: Study, columns: Sequence[Column], target: Target) -> None:
    """Refuse an input column that is the target in another form."""
    sources = [name for name in target.columns if is_numeric(study.trials[name])]
    ratings = [study.numbers(name) for name in sources if columns]
    for column in columns:
        values = _values_of(study, column)
        if column.name in target.columns:
            cause = "the target is made from it"
        elif _codes_the_label(values, column, target):
            cause = "its value alone tells the label of every trial"
        elif not column.categories and any(_rescales(values, rating) for rating in ratings):
            cause = "it is the same rating on another scale"
        else:
            continue
        raise InputError(
            f"The input '{column.name}' gives away --target {target.name}: {cause}. "
            "Leave it out of --inputs."
        )


def _values_of(study: Study, column: Column) -> np.ndarray:
    """A column's numbers, or a number for each of its categories; NaN for an empty cell."""
    if not column.categories:
        return study.numbers(column.name)
    cells = study.trials[column.name].str.casefold()
    return np.where(cells == "", np.nan, pd.factorize(cells)[0])


def _codes_the_label(values: np.ndarray, column: Column, target: Target) -> bool:
    """Whether the column's values repeat, and each goes with one label."""
    pairs = np.column_stack([values, target.labels])[~np.isnan(values + target.labels)]
    distinct = len(np.unique(pairs[:, 0]))
    # A measure such as brightness identifies each stimulus, but is no recoding of the label.
    if LEVELS[column.block] != "row" and not column.categories and distinct > len(target.classes):
        return False
    repeats_enough = len(pairs) - distinct >= max(FEWEST_TRIALS, len(pairs) / 2)
    return repeats_enough and np.ptp(pairs[:, 1]) > 0 and len(np.unique(pairs, axis=0)) == distinct


def _rescales(values: np.ndarray, rating: np.ndarray) -> bool:
    known = ~np.isnan(values + rating)
    if known.sum() < FEWEST_TRIALS:
        return False
    return abs(correlation(values[known], rating[known])) > SAME_RATING
