"""Fit a model on each fold, and predict what the fold held out."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.evaluation.metrics import logits
from affectkit.evaluation.problem import Problem
from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.features.blocks import Features
from affectkit.features.cache import Cache, digest
from affectkit.models.base import Model, Task, Training
from affectkit.models.calibration import standardise
from affectkit.models.probabilities import at_prevalence, prior_of
from affectkit.models.registry import OWN_MODELS, kind_of
from affectkit.models.splits import Fold
from affectkit.options import CommonOptions
from affectkit.signals.lazy import cached_property

MOST_SCALE_ROWS = 200
SKEWED_MIX = "skewed_mix"

Variant = Callable[[Any, Features], np.ndarray]
"""Another way to predict held-out rows with a fold's model, such as from fewer inputs."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """One model's held-out predictions for every row, its `details` per fold, and its variants."""

    windows: Predictions
    details: Sequence[Mapping[str, Any]] = ()
    seconds: float = 0.0
    variants: Mapping[str, Predictions] = field(default_factory=dict)

    @cached_property
    def trials(self) -> Predictions:
        return self.windows.by_trial()


class FoldResult(NamedTuple):
    """`outputs` has shape (1 + variants, rows, outputs), for the `rows` of the problem.

    `scale` has the values of the columns that `Predictions.rows` holds for each fold.
    """

    fold: str
    rows: np.ndarray
    outputs: np.ndarray
    prior: np.ndarray | None
    scale: Mapping[str, float]
    details: Mapping[str, Any]
    seconds: float = 0.0


def cross_validate(
    problem: Problem,
    folds: Sequence[Fold],
    options: CommonOptions,
    label: str,
    variants: Mapping[str, Variant] | None = None,
) -> CrossValidation:
    """Score each fold's trials, given as the study's trial ids, with a model of its own.

    Finished folds are kept in the cache, so a run that was killed goes on from them.
    """
    variants = variants or {}
    scored = problem.trials_of(problem.scored)
    folds = [fold for fold in folds if np.isin(fold.test, scored).any()]
    if not folds:
        raise InputError("No trial is left to score. Calibrate on fewer trials.")
    workers, cache = options.workers, options.store
    key = _key(problem, variants) if cache.folder else None
    work = partial(_cached_folds, problem, cache, key, tuple(variants.values()))
    size = problem.model.folds_at_once()
    batches = [folds[first : first + size] for first in range(0, len(folds), size)]
    pool = workers if size == 1 else replace(workers, jobs=1)
    results = list(chain(*pool.map(work, batches, label, problem.model.IN_PROCESSES)))

    if not all(np.isfinite(result.outputs).all() for result in results):
        raise InputError(f"{label} gave predictions that are not numbers. Check its settings.")
    own, *others = _pooled(problem, results)
    by_name = {name: one.by_trial() for name, one in zip(variants, others, strict=False)}
    if problem.skewed is not None:
        sample = others[-1].by_trial()
        by_name[SKEWED_MIX] = sample.take(
            np.isin(sample.rows["trial_id"], problem.trials_of(problem.skewed))
        )
    return CrossValidation(
        own, [result.details for result in results], sum(one.seconds for one in results), by_name
    )


def _pooled(problem: Problem, results: Sequence[FoldResult]) -> list[Predictions]:
    """All folds' rows in the problem's order: the model's predictions, then each variant's."""
    task, positions = problem.model.task, np.concatenate([result.rows for result in results])
    order = positions.argsort()
    of_fold = np.repeat(np.arange(len(results)), [len(one.rows) for one in results])[order]
    by_fold = pd.DataFrame([{"fold": one.fold, **one.scale} for one in results]).iloc[of_fold]
    rows = problem.features.rows.iloc[positions[order]].reset_index(drop=True)
    rows = rows.join(by_fold.reset_index(drop=True))
    true = _label_values(problem.labels[positions[order]], task)
    for delay_s, labels in problem.delayed.items():
        true = np.where(rows["delay_s"] == delay_s, labels[positions[order]], true)
    outputs = np.concatenate([one.outputs for one in results], axis=1)[:, order]
    chances = np.concatenate([at_prevalence(one.outputs, one.prior) for one in results], axis=1)
    if task.ordered:
        return [
            Predictions(rows, true, _as_ratings(one, task), (), one, task.classes)
            for one in chances[:, order]
        ]
    pairs = zip(outputs, chances[:, order], strict=True)
    kind = TracePredictions if problem.delayed else Predictions
    return [kind(rows, true, own, task.classes, corrected) for own, corrected in pairs]


def _key(problem: Problem, variants: Iterable[str]) -> str | None:
    """Everything that decides a fold's result; None for a user's own code, which we cannot see."""
    model, features = problem.model, problem.features
    if kind_of(model) in OWN_MODELS:
        return None
    data = [
        features.rows,
        dict(features.blocks),
        problem.labels,
        problem.calibrating,
        problem.skewed,
        list(problem.delayed.items()),
    ]
    return digest([kind_of(model), model.settings, model.task, data, list(variants)])


def _cached_folds(
    problem: Problem,
    cache: Cache,
    key: str | None,
    variants: Iterable[Variant],
    folds: Sequence[Fold],
) -> list[FoldResult]:
    def compute() -> dict[str, Any]:
        start = time.perf_counter()
        aligned = [problem.aligned_on(fold.train) for fold in folds]
        trainings = [one.training(fold.train) for one, fold in zip(aligned, folds, strict=True)]
        fitted = zip(aligned, problem.model.fit_together(trainings), trainings, folds, strict=True)
        results = [_predict_fold(*one, variants) for one in fitted]
        seconds = (time.perf_counter() - start) / len(folds)
        return {"folds": [result._replace(seconds=seconds) for result in results]}

    found = cache.remember([key, folds], compute) if key else compute()
    return [FoldResult(*result) for result in found["folds"]]


def _calibrating_rows(problem: Problem, fold: Fold) -> np.ndarray:
    """Mask the calibration rows of the fold's people that are new to its model."""
    if not problem.calibrating.any():
        return problem.calibrating
    rows, trained = problem.features.rows, problem.rows_of(fold.train)
    tested = rows[problem.rows_of(fold.test)]
    new = ~trained & rows["subject"].isin(tested["subject"]).to_numpy()
    if not problem.model.task.calibration.uses_labels:
        new &= ~rows["subject"].isin(rows["subject"][trained]).to_numpy()
    else:
        # A held-out stimulus must stay unseen, so its labels may not tune the model either.
        unseen = set(tested["stimulus"]) - set(rows["stimulus"][trained])
        new &= ~rows["stimulus"].isin(unseen).to_numpy()
    return new & problem.calibrating


def _predict_fold(
    problem: Problem, model: Model, training: Training, fold: Fold, variants: Iterable[Variant]
) -> FoldResult:
    features = problem.features
    rows = np.flatnonzero(problem.rows_of(fold.test) & problem.scored)
    calibrating = _calibrating_rows(problem, fold)
    people = features.rows["subject"].to_numpy()
    # Without calibration there is nothing to adapt, and everyone can be predicted at once.
    groups = pd.factorize(people[rows])[0] if calibrating.any() else np.zeros(len(rows), int)
    ways = [lambda fitted, held_out: fitted.predict(held_out), *variants]
    outputs = np.empty((len(ways) + (problem.skewed is not None), len(rows), model.task.outputs))
    tested = features.take(rows)
    for group in np.unique(groups):
        own, personal = rows[groups == group], model
        if (recordings := calibrating & (people == people[own[0]])).any():
            personal = model.personalise(features.take(recordings), problem.labels[recordings])
        held_out = features.take(own) if groups.any() else tested
        outputs[: len(ways), groups == group] = [way(personal, held_out) for way in ways]
        if problem.skewed is not None:
            outputs[-1, groups == group] = _under_skewed_mix(problem, model, own, recordings)
    prior, details = prior_of(model, training), model.details(tested)
    scale = _output_scale(model, training, prior)
    scale |= {} if problem.delay_s is None else {"delay_s": problem.delay_s}
    return FoldResult(fold.name, rows, outputs, prior, scale, details)


def _under_skewed_mix(
    problem: Problem, model: Model, own: np.ndarray, recordings: np.ndarray
) -> np.ndarray:
    """Predict a person's rows after calibrating on their skewed sample alone.

    Standardising rows a second time gives the same as standardising them once, on that sample.
    """
    features, sample = problem.features, recordings & problem.skewed
    statistics = model.statistics(features.take(sample))
    personal = model.personalise(
        standardise(features.take(sample), statistics), problem.labels[sample]
    )
    return personal.predict(standardise(features.take(own), statistics))


def _output_scale(model: Model, training: Training, prior: np.ndarray | None) -> dict[str, float]:
    some = np.arange(0, len(training.labels), -(-len(training.labels) // MOST_SCALE_ROWS))
    outputs = model.predict(training.features.take(some))
    if model.task.categories:
        return {"sd_output": float(logits(outputs).std()) or 1.0}
    outputs = _as_ratings(at_prevalence(outputs, prior), model.task)
    ratings = _label_values(training.labels, model.task)
    return {
        "mean_rating": float(np.average(ratings, weights=training.shares)),
        "mean_output": float(outputs.mean()),
        "sd_output": float(outputs.std()) or 1.0,
    }


def _as_ratings(outputs: np.ndarray, task: Task) -> np.ndarray:
    """For the steps of a scale, the expected rating."""
    return outputs @ np.array(task.classes, float)[:, None] if task.ordered else outputs


def _label_values(labels: np.ndarray, task: Task) -> np.ndarray:
    return np.array(task.classes, float)[labels.astype(int)] if task.ordered else labels
