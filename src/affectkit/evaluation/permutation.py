"""The one exact test: do the features carry the label at all?"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.evaluation.shuffles import choose_shuffle
from affectkit.features.blocks import Features
from affectkit.models.ridge import with_intercept
from affectkit.models.splits import Fold
from affectkit.models.views import View

PENALTY = 0.3
VALUES_AT_ONCE = 10_000_000


class PermutationTest(NamedTuple):
    """`statistic` correlates the fixed model's held-out scores with the labels."""

    p_value: float
    statistic: float
    shuffles: int
    shuffled: str


def permutation_test(
    features: Features,
    labels: np.ndarray,
    classes: int,
    folds: Sequence[Fold],
    shuffles: int = 1000,
    seed: int = 0,
) -> PermutationTest:
    """Refit a fixed ridge model under shuffled labels; `features` has a row per label.

    The statistic is continuous, because the ties of an accuracy would make the test timid.
    """
    shuffle, random = choose_shuffle(features.rows, labels), np.random.default_rng(seed)
    people = pd.factorize(features.rows["subject"])[0]
    # Shuffles within people keep each person's mean label, so their level is only noise.
    whole_people = all(len(fold.train) + len(fold.test) == len(labels) for fold in folds)
    whole_people &= not any(np.isin(people[fold.test], people[fold.train]).any() for fold in folds)
    centred = whole_people and pd.Series(labels).groupby(people).nunique().max() > 1
    groups = people if centred else np.zeros_like(people)
    refit = fixed_ridge(with_intercept(_centre(plain_design(features), groups)), folds)
    codes = label_codes(labels, classes)

    statistics = []
    at_once = max(1, VALUES_AT_ONCE // codes.size)
    for start in range(0, shuffles + 1, at_once):
        numbers = range(start, min(start + at_once, shuffles + 1))
        orders = [shuffle.draw(random) if number else np.arange(len(labels)) for number in numbers]
        targets = codes[np.transpose(orders)]
        targets = _centre(targets.reshape(len(labels), -1), groups).reshape(targets.shape)
        scores = refit(targets.reshape(len(labels), -1)).reshape(targets.shape)
        sizes = np.sqrt(_products(scores, scores) * _products(targets, targets))
        statistics.append(_products(scores, targets) / np.maximum(sizes, 1e-12))
    values = np.concatenate(statistics)
    # A shuffle that gives the true labels back must count as a tie, despite rounding.
    p_value = float(np.mean(values >= values[0] - 1e-5))
    return PermutationTest(p_value, float(values[0]), shuffles, shuffle.description)


def plain_design(features: Features) -> np.ndarray:
    """Every block standardised and given the same weight. No label is used."""
    parts = [
        View.fit(name, block.input, block.flat).scaled(block.flat)
        for name, block in features.blocks.items()
    ]
    return np.hstack(parts) / np.float32(len(parts) ** 0.5)


def label_codes(labels: np.ndarray, classes: int) -> np.ndarray:
    """Ratings as a column, or classes as indicators that are larger for rare ones."""
    if not classes:
        return labels[:, None].astype(np.float32)
    indicators = np.eye(classes)[labels.astype(int)]
    return (indicators / np.sqrt(np.maximum(indicators.mean(axis=0), 1e-9))).astype(np.float32)


def fixed_ridge(design: np.ndarray, folds: Sequence[Fold]) -> Callable[[np.ndarray], np.ndarray]:
    """Return the linear map from targets, a column each, to their held-out predictions."""
    rows, columns = design.shape
    gram = design @ design.T if rows <= columns else None
    steps = []
    for _, train, test in folds:
        if len(train) <= columns:
            both = np.r_[train, test]
            kernel = design[train] @ design[both].T if gram is None else gram[np.ix_(train, both)]
            hat = _solve(kernel[:, : len(train)], kernel[:, len(train) :]).T
            steps.append((train, test, hat, True))
        else:
            reach = _solve(design[train].T @ design[train], design[test].T).T
            steps.append((train, test, reach, False))

    def predict(targets: np.ndarray) -> np.ndarray:
        predictions = np.zeros_like(targets)
        total = None if all(dual for *_, dual in steps) else design.T @ targets
        for train, test, matrix, dual in steps:
            if dual:
                moments = targets[train]
            elif 2 * len(train) > rows:
                rest = np.delete(np.arange(rows), train)
                moments = total - design[rest].T @ targets[rest]
            else:
                moments = design[train].T @ targets[train]
            predictions[test] = matrix @ moments
        return predictions

    return predict


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.linalg.solve(gram + PENALTY * np.eye(len(gram)), right).astype(np.float32)


def _centre(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group)
        values[rows] -= values[rows].mean(axis=0)
    return values


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rsc,rsc->sc", first, second, dtype=np.float64).sum(axis=1)
