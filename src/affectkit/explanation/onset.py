"""The score against the time since the onset, where trials are time-locked."""

import numpy as np
import pandas as pd

from affectkit.comparison.courses import EVOKED, Course, event_courses
from affectkit.evaluation.design import Design
from affectkit.evaluation.evaluate import Evaluation
from affectkit.evaluation.results import Finding
from affectkit.evaluation.rivals import PENALTY, left_out_together, predict_from
from affectkit.evaluation.scores import Predictions, interval_table
from affectkit.features.blocks import mean_of_runs
from affectkit.models.auto.ridge import ridge_path
from affectkit.models.regression import centred, group_means
from affectkit.models.scaling import Scaler

MOMENTS = 25
VALUES_AT_ONCE = 5_000_000


def score_over_time(evaluation: Evaluation, finding: Finding) -> dict[str, pd.DataFrame]:
    """A table for each signal with a course, by the middle of each moment.

    `p_adjusted` allows for all moments, signals and targets.
    """
    options, scored = evaluation.options, finding.first
    if options.window or not len(evaluation.features.spans):
        return {}
    courses, notes = event_courses(
        evaluation.request, evaluation.features.spans, evaluation.target.labels, options
    )
    evaluation.notes += notes
    scored = scored.take(np.isin(scored.rows["trial_id"], evaluation.trial_ids))
    tables, family = {}, len(courses) * len(evaluation.request.targets)
    for kind, course in courses.items():
        moments = _moments(course, scored.rows["trial_id"].to_numpy())
        scores = {at: predict_from(one, scored, finding.design) for at, one in moments.items()}
        table = interval_table(scores, "time_s")
        if options.permutations:
            shuffles, seed = options.permutations, options.seed
            p_values = _p_values(list(moments.values()), scored, finding.design, shuffles, seed)
            table["p_adjusted"] = np.minimum(family * p_values, 1)
        tables[f"{'eeg' if kind == EVOKED else kind}_over_time"] = table
    return tables


def _moments(course: Course, trial_ids: np.ndarray) -> dict[float, np.ndarray]:
    """Each moment's mean at each electrode, scaled to rows of about length 1. No label is used."""
    first = np.arange(0, len(course.steps), max(round(len(course.steps) / MOMENTS), 1))
    means = mean_of_runs(course.values[trial_ids].swapaxes(0, 1), first)
    times_s = mean_of_runs(course.steps, first).round(3)
    return {
        time_s: Scaler.fit(values)(values) / np.float32(values.shape[1] ** 0.5)
        for time_s, values in zip(times_s, means, strict=True)
    }


def _p_values(
    moments: list[np.ndarray], scored: Predictions, design: Design, shuffles: int, seed: int
) -> np.ndarray:
    """Each moment against the best moment of each shuffle, with the model fitted anew.

    Labels move as the design allows. Where each stimulus has one label, a moment must also beat
    the shuffles of whole stimuli.
    """
    groups = left_out_together(scored, design)
    moments = [centred(one, design.groups) for one in moments]
    stimulus = design.stimulus
    tests = [design.shuffle, *([stimulus.wholes] if stimulus and stimulus.defines else [])]
    random, p_values = np.random.default_rng(seed), []
    for shuffle in filter(None, tests):
        values = group_means(centred(design.codes, design.groups), shuffle.units)
        observed = _agreement(moments, values[shuffle.units, None], groups, design)[:, 0]
        best, at_once = [], max(VALUES_AT_ONCE // design.codes.size, 1)
        for start in range(0, shuffles, at_once):
            drawn = shuffle.draw(values, min(at_once, shuffles - start), random)[shuffle.units]
            best.append(_agreement(moments, drawn, groups, design).max(axis=0))
        beaten = (np.concatenate(best) >= observed[:, None] - 1e-6).sum(axis=1)
        p_values.append((beaten + 1) / (shuffles + 1))
    return np.max(p_values, axis=0)


def _agreement(
    moments: list[np.ndarray], codes: np.ndarray, groups: np.ndarray, design: Design
) -> np.ndarray:
    """How labels of shape (trials, draws, classes) correlate with their held-out predictions."""
    flat, found = centred(codes.reshape(len(codes), -1), design.groups), []

    def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", first, second).reshape(codes.shape[1:]).sum(axis=1)

    sizes = products(flat, flat)
    for values in moments:
        held_out = ridge_path(values, flat, groups, [PENALTY])[1][0]
        found.append(
            products(flat, held_out) / np.sqrt(sizes * products(held_out, held_out) + 1e-12)
        )
    return np.array(found)
