"""Cheap checks for what a reviewer would object to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Features
from affectkit.models.scaling import Scaler

MOST_ROWS = 4500
ROWS_AT_ONCE = 128
PROBABILITY_BINS = 5
MOST_PROBABILITY_ERROR = 0.05
# A check fires when it passes its reference by this much, and by three standard errors.
MARGIN = 0.08


class Check(NamedTuple):
    """A `value` beside the `reference` that it would equal if all were well."""

    name: str
    value: float
    reference: float
    fired: bool


def audit(features: Features, shown: Features, scored: Predictions) -> list[Check]:
    """`features` are uncalibrated, and have rows for all of the study's trials."""
    checks = [*_neighbours(_short_stretches(features, shown), scored)]
    return [*checks, _calibration(scored)] if scored.classes else checks


def _check(name: str, value: float, reference: float, count: int, share: bool = True) -> Check:
    error = (0.5 if share else 1.0) / np.sqrt(count)
    return Check(name, value, reference, bool(value - reference > max(MARGIN, 3 * error)))


def _neighbours(features: Features, scored: Predictions) -> Iterator[Check]:
    """Give each window the label, and the person, of the window most like it."""
    values, trials = _windows(features, scored)
    if not values.size or len(np.unique(trials)) < 2:
        return
    folds, people = (pd.factorize(scored.rows[key])[0][trials] for key in ("fold", "subject"))
    shuffled_folds = np.random.default_rng(0).permutation(len(trials)) % 5
    in_shuffled, in_folds, in_trials = nearest_outside(
        Scaler.fit(values)(values), np.array([shuffled_folds, folds, trials], np.int32)
    )

    def score(neighbours: np.ndarray) -> float:
        guesses = scored.true[trials[neighbours]]
        outputs = (
            np.eye(len(scored.classes))[guesses.astype(int)] if scored.classes else guesses[:, None]
        )
        return Predictions(
            scored.rows[["subject"]].iloc[trials], scored.true[trials], outputs, scored.classes
        ).headline

    count = len(np.unique(trials))
    yield _check("shuffled", score(in_shuffled), score(in_folds), count, bool(scored.classes))
    if len(shares := np.bincount(people) / len(people)) > 1:
        recognised = float(np.mean(people[in_trials] == people))
        yield _check("identity", recognised, float(shares @ shares), count)


def nearest_outside(values: np.ndarray, groupings: np.ndarray) -> np.ndarray:
    """Each row's nearest row in another group, for each of `groupings` (any, rows).

    >>> nearest_outside(np.c_[[0.0, 1, 3]], np.array([[0, 1, 2], [0, 0, 1]])).tolist()
    [[1, 0, 1], [2, 2, 1]]
    """
    halves, found = np.sum(values**2, axis=1) / 2, np.empty(groupings.shape, int)
    for start in range(0, len(values), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        nearness = values[some] @ values.T - halves
        for groups, nearest in zip(groupings, found, strict=True):
            nearest[some] = np.where(groups[some, None] == groups, -np.inf, nearness).argmax(axis=1)
    return found


def _short_stretches(features: Features, shown: Features) -> Features:
    """The steps within each trial where the EEG gives them, or else the model's flat blocks."""
    for name, block in shown.blocks.items():
        if {"step", "band"} <= block.axes.keys():
            return shown.only([name])
    return features.only(
        name
        for name, block in features.blocks.items()
        if block.level == "row" and len(block.axes) < 3
    )


def _windows(features: Features, scored: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Plain features of short stretches of some scored trials, and each one's place in `scored`."""
    places = pd.Index(scored.rows["trial_id"]).get_indexer(features.trial_ids)
    counts = {len(one.axes.get("step", "1")) for one in features.blocks.values()}
    steps = counts.pop() if len(counts) == 1 else 1  # Only steps that all blocks share are split.
    rows = np.flatnonzero(places >= 0)
    kept = max(2, MOST_ROWS * len(scored) // (len(rows) * steps))
    rows = rows[np.isin(places[rows], np.random.default_rng(0).permutation(len(scored))[:kept])]
    rows = rows[:: -(-len(rows) * steps // MOST_ROWS)]
    parts = [block.flat[rows] for block in features.blocks.values()]
    values = np.hstack(parts or [np.empty((len(rows), 0))])
    values = values.reshape(len(rows) * steps, values.shape[1] // steps)
    known = ~np.isnan(values).all(axis=1)
    return values[known], np.repeat(places[rows], steps)[known]


def reliability(scored: Predictions) -> pd.DataFrame:
    """For each class, how often it was true among the trials given about one probability."""
    shown = range(len(scored.classes))[1 if len(scored.classes) == 2 else 0 :]
    trials = pd.concat(
        pd.DataFrame(
            {
                "class": scored.classes[code],
                "given": scored.chances[:, code],
                "true": scored.true == code,
            }
        )
        for code in shown
    )
    bins = np.minimum(trials["given"] * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    table = trials.groupby(["class", bins.to_numpy()], sort=True)
    return table.mean().assign(trials=table.size()).reset_index("class").reset_index(drop=True)


def _calibration(scored: Predictions) -> Check:
    """The expected calibration error, beside what true probabilities would show by luck."""
    bins = reliability(scored)
    given, counts = bins["given"], bins["trials"]
    error = float(np.average((given - bins["true"]).abs(), weights=counts))
    by_luck = float(np.average(np.sqrt(2 / np.pi * given * (1 - given) / counts), weights=counts))
    return Check("calibration", error, by_luck, error > max(MOST_PROBABILITY_ERROR, 2 * by_luck))
