"""The trials cut into windows: the score against their length, and the EEG quarter by quarter.

Each length reads the whole study again, so there are few, and the quarters serve both.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy

import pandas as pd

from affectkit.errors import InputError
from affectkit.evaluation.cross_validation import cross_validate
from affectkit.evaluation.evaluate import Evaluation
from affectkit.evaluation.problem import Problem, make_problem
from affectkit.evaluation.request import Request, extract_needs
from affectkit.evaluation.scores import interval_table
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.models.splits import Fold
from affectkit.options import EvaluateOptions

WINDOWS_S = (1, 4, 16)
# Windows are spread over each trial so that a long study costs no more than a short one.
MOST_WINDOWS = 3000
MAPPED = Needs(("de", "periodic"))


def in_quarters(
    request: Request, options: EvaluateOptions, trial_s: float, also: Sequence[Needs] = ()
) -> dict[Needs, Features]:
    """The quarters of a usual trial, with the sets `MAPPED` and, if they can be had, `also`."""
    if (quarter_s := trial_s / 4) < min(WINDOWS_S):
        return {}
    mapped = [MAPPED] if all(map(request.inputs.offers, MAPPED.sets)) else []
    try:
        return _cut(request, options, [*also, *mapped], quarter_s, quarter_s)
    except InputError:  # Slow signals, such as the heart's, give nothing in a short window.
        return _cut(request, options, mapped, quarter_s, quarter_s)


def against_window(
    evaluation: Evaluation, folds: Sequence[Fold], quarters: dict[Needs, Features]
) -> pd.DataFrame:
    """The score of a single window, which is what a live estimate gets, up to the whole trial."""
    request, options, trial_s = evaluation.request, evaluation.options, evaluation.trial_s
    name, needs, scores = evaluation.refitted, refitted_needs(evaluation), {}

    def score(window_s: float, problem: Problem) -> None:
        run = cross_validate(problem, folds, options, f"{window_s:.3g} s windows")
        scores[float(f"{window_s:.3g}")] = run.windows

    def problem_of(features: Features) -> Problem:
        model = copy(evaluation.models[name])
        return make_problem(model, features, request.study, evaluation.target, options.workers)

    is_windowed = evaluation.extracted[name].recipe.window_s is not None
    lengths_s = {one for one in WINDOWS_S if one <= trial_s / (8 if needs in quarters else 2)}
    for window_s in lengths_s | ({trial_s / 2} if is_windowed and trial_s > 2 else set()):
        step_s = max(window_s, trial_s * len(request.study) / MOST_WINDOWS)
        with suppress(InputError):
            score(window_s, problem_of(_cut(request, options, [needs], window_s, step_s)[needs]))
    if needs in quarters:
        with suppress(InputError):
            score(trial_s / 4, problem_of(quarters[needs]))
    if scores and not is_windowed:
        score(trial_s, evaluation.problem(name))
    return interval_table(scores, "window_s").sort_index()


def refitted_needs(evaluation: Evaluation) -> Needs:
    return copy(evaluation.models[evaluation.refitted]).needs(evaluation.request.inputs)


def _cut(
    request: Request,
    options: EvaluateOptions,
    needs: Sequence[Needs],
    window_s: float,
    step_s: float,
) -> dict[Needs, Features]:
    options = options.but(window=window_s, step=step_s)
    found = extract_needs(request, needs, options, options.calibration.uses_rest)
    return {one: extracted.features for one, extracted in found.items()}
