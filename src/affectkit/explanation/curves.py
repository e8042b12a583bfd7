"""The score against the people recorded, the calibration trials and the window."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.evaluation.cross_validation import cross_validate
from affectkit.evaluation.evaluate import Evaluation
from affectkit.evaluation.problem import make_problem
from affectkit.evaluation.scores import interval_table
from affectkit.explanation.windows import against_window
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.models.calibration import Calibration
from affectkit.models.splits import Fold

TRIALS_A_CLASS = (1, 2, 4, 8)


def score_curves(
    evaluation: Evaluation, folds: Sequence[Fold], quarters: dict[Needs, Features]
) -> dict[str, pd.DataFrame]:
    """The curves that have more than one point."""
    tables = {}
    if evaluation.kind == "subject":
        tables["people_curve"] = against_people(evaluation, folds)
        tables["calibration_curve"] = against_calibration(evaluation, folds)
    tables["window_curve"] = against_window(evaluation, folds, quarters)
    return {name: table for name, table in tables.items() if len(table) > 1}


def against_people(evaluation: Evaluation, folds: Sequence[Fold]) -> pd.DataFrame:
    people = pd.factorize(evaluation.study.trials["subject"])[0]
    random = np.random.default_rng(evaluation.options.seed)
    orders = [random.permutation(np.unique(people[fold.train])) for fold in folds]
    most = min(map(len, orders))
    scores = {}
    for count in (*(2**power for power in range(1, 12) if 2**power < most), most):
        fewer = [
            fold._replace(train=fold.train[np.isin(people[fold.train], order[:count])])
            for fold, order in zip(folds, orders, strict=True)
        ]
        scores[count] = cross_validate(
            evaluation.problem(evaluation.refitted), fewer, evaluation.options, f"{count} people"
        ).trials
    return interval_table(scores, "people")


def against_calibration(evaluation: Evaluation, folds: Sequence[Fold]) -> pd.DataFrame:
    """Every point is scored on the same trials: those that the largest calibration leaves."""
    scores, target, name = {}, evaluation.target, evaluation.refitted
    for count in (0, *TRIALS_A_CLASS):
        calibration = Calibration("labelled", count) if count else Calibration()
        options = evaluation.options.but(calibration=calibration)
        model = copy(evaluation.models[name])
        model.task = replace(model.task, calibration=calibration)
        try:
            problem = make_problem(
                model,
                evaluation.extracted[name].features,
                evaluation.study,
                target,
                options.workers,
            )
            run = cross_validate(problem, folds, options, str(calibration))
        except InputError:
            break  # Somebody has no more trials of a class, so the curve ends here.
        if len(np.unique(run.trials.true)) < max(2, len(model.task.categories)):
            break
        scores[count] = run.trials
    left = scores[max(scores)].rows["trial_id"]
    same = {count: one.take(np.isin(one.rows["trial_id"], left)) for count, one in scores.items()}
    return interval_table(same, "trials_a_class")
