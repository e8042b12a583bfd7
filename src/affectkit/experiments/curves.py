"""The score of `auto` against the people recorded, the calibration trials and the window."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.evaluation.heldout import Run, predict_held_out
from affectkit.evaluation.scores import interval_table
from affectkit.models.auto import Auto
from affectkit.models.calibration import Calibration
from affectkit.models.splits import Fold
from affectkit.models.workbench import Problem, Workbench

TRIALS_A_CLASS = (1, 2, 4, 8)
WINDOWS_S = (1, 2, 4, 8, 16)
# Windows are spread over each trial so that a long study costs no more than a short one.
MOST_WINDOWS = 3000


def _run(bench: Workbench, problem: Problem, folds: Sequence[Fold], label: str) -> Run:
    return predict_held_out(problem, folds, bench.options.workers, label)


def against_people(bench: Workbench, problem: Problem, folds: Sequence[Fold]) -> pd.DataFrame:
    people = pd.factorize(bench.study.trials["subject"])[0]
    random = np.random.default_rng(bench.options.seed)
    orders = [random.permutation(np.unique(people[fold.train])) for fold in folds]
    most = min(map(len, orders))
    scores = {}
    for count in (*(2**power for power in range(1, 12) if 2**power < most), most):
        fewer = [
            fold._replace(train=fold.train[np.isin(people[fold.train], order[:count])])
            for fold, order in zip(folds, orders, strict=True)
        ]
        scores[count] = _run(bench, problem, fewer, f"{count} people").trials
    return interval_table(scores, "people")


def against_calibration(bench: Workbench, problem: Problem, folds: Sequence[Fold]) -> pd.DataFrame:
    """Every point is scored on the same trials: those that the largest calibration leaves."""
    scores = {}
    for count in (0, *TRIALS_A_CLASS):
        calibration = Calibration("labelled", count) if count else Calibration()
        model = Auto(problem.model.settings, replace(problem.model.task, calibration=calibration))
        try:
            run = _run(bench, bench.problem(model, problem.target), folds, str(calibration))
        except InputError:
            break  # Somebody has no more trials of a class, so the curve ends here.
        if len(np.unique(run.trials.true)) < max(2, len(problem.target.classes)):
            break
        scores[count] = run.trials
    left = scores[max(scores)].rows["trial_id"]
    same = {count: one.take(np.isin(one.rows["trial_id"], left)) for count, one in scores.items()}
    return interval_table(same, "trials_a_class")


def against_window(
    bench: Workbench, problem: Problem, folds: Sequence[Fold], trial_s: float
) -> pd.DataFrame:
    """The score of a single window, which is what a live estimate gets."""
    scores = {}
    for window_s in (one for one in WINDOWS_S if one <= trial_s / 2):
        step_s = max(window_s, trial_s * len(bench.study) / MOST_WINDOWS)
        options = bench.options.model_copy(update={"window": window_s, "step": step_s, "where": ()})
        windowed = Workbench(bench.study, [target.name for target in bench.targets], options)
        try:
            own = windowed.problem(problem.model, problem.target)
            scores[window_s] = _run(bench, own, folds, f"{window_s} s windows").windows
        except InputError:
            continue  # Slow signals, such as the heart's, give nothing in a short window.
    return interval_table(scores, "window_s")
