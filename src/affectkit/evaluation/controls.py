"""What could be scored without the signals, and what each input adds."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from affectkit.evaluation.cross_validation import Variant
from affectkit.evaluation.problem import Problem
from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Features
from affectkit.models.base import Model

WITHOUT_STIMULUS = "without the stimulus's own inputs"
# Under a skewed mix a person keeps all trials of one class, and every so many of the others.
SKEW = 4


def base_rate(scored: Predictions) -> Predictions:
    """Give each trial its person's commonest label."""
    votes = pd.DataFrame(np.eye(len(scored.classes))[scored.true.astype(int)])
    outputs = votes.groupby(scored.rows["subject"]).transform("mean").to_numpy()
    return type(scored)(scored.rows, scored.true, outputs, scored.classes)


def input_subsets(features: Features) -> dict[str, list[str]]:
    """Each input alone, all but each, and the person's own signals."""
    inputs = features.inputs
    subsets = {f"{name} alone": [name] for name in inputs if len(inputs) > 1}
    if len(inputs) > 2:
        subsets |= {f"all but {name}": [one for one in inputs if one != name] for name in inputs}
    own = {block.input for block in features.blocks.values() if block.level != "stimulus"}
    if 0 < len(own) < len(inputs):
        subsets[WITHOUT_STIMULUS] = sorted(own)
    return subsets


def input_variants(model: Model, subsets: Mapping[str, Sequence[str]]) -> dict[str, Variant]:
    """`auto` can predict from fewer inputs without being fitted anew. Other models cannot."""
    if not hasattr(model, "using"):
        return {}
    return {name: partial(_predict_using, subset) for name, subset in subsets.items()}


def _predict_using(inputs: Sequence[str], model: Any, features: Features) -> np.ndarray:
    return model.using(inputs).predict(features)


def skewed_mix(problem: Problem) -> np.ndarray:
    """Mask rows so that one class makes up most of each person's. People take turns in which."""
    rows = problem.features.rows.assign(label=problem.labels)
    trials = rows[problem.labelled].drop_duplicates("trial_id")
    favoured = pd.factorize(trials["subject"])[0] % problem.model.task.outputs
    sampled = trials.groupby(["subject", "label"]).cumcount() % SKEW == 0
    return problem.rows_of(trials["trial_id"][sampled | (trials["label"] == favoured)])
