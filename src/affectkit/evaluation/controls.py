"""What could be scored without the signals, and what each input adds."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from affectkit.evaluation.heldout import Variant
from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Features
from affectkit.models.scaling import class_weights

WITHOUT_STIMULUS = "without the stimulus's own inputs"


def stimulus_alone(scored: Predictions) -> Predictions:
    """Predict each trial from how the other people labelled the same stimulus."""
    stimuli = pd.factorize(scored.rows["stimulus"])[0]
    outputs = np.empty(scored.outputs.shape)
    for own in scored.rows.groupby("subject").indices.values():
        others = np.delete(np.arange(len(scored)), own)
        labels = scored.true[others]
        weights = class_weights(labels) if scored.classes else np.ones(len(labels))
        votes = weights[:, None] * _as_outputs(labels, scored.classes)
        # A whisper of the overall mean answers for a stimulus that nobody else saw.
        sums = np.tile(1e-6 * votes.mean(axis=0), (stimuli.max() + 1, 1))
        np.add.at(sums, stimuli[others], votes)
        totals = np.bincount(stimuli[others], weights, minlength=len(sums)) + 1e-6
        outputs[own] = (sums / totals[:, None])[stimuli[own]]
    return Predictions(scored.rows, scored.true, outputs, scored.classes)


def base_rate(scored: Predictions) -> Predictions:
    """Predict each trial from that person's labels in their other folds."""
    votes = pd.DataFrame(_as_outputs(scored.true, scored.classes)).assign(count=1.0)
    person, fold = scored.rows["subject"], scored.rows["fold"]
    others = votes.groupby(person).transform("sum") - votes.groupby([person, fold]).transform("sum")
    others += 1e-6 * votes.mean()
    outputs = others.drop(columns="count").to_numpy() / others[["count"]].to_numpy()
    return Predictions(scored.rows, scored.true, outputs, scored.classes)


def _as_outputs(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    return np.eye(len(classes))[labels.astype(int)] if classes else labels[:, None]


def input_variants(features: Features) -> Mapping[str, Variant]:
    """`auto` from each input alone, from all but each, and from the person's own signals."""
    inputs = features.inputs
    subsets = {f"{name} alone": [name] for name in inputs if len(inputs) > 1}
    if len(inputs) > 2:
        subsets |= {f"all but {name}": [one for one in inputs if one != name] for name in inputs}
    own = {block.input for block in features.blocks.values() if block.level != "stimulus"}
    if 0 < len(own) < len(inputs):
        subsets[WITHOUT_STIMULUS] = sorted(own)
    return {name: partial(_predict_using, subset) for name, subset in subsets.items()}


def _predict_using(inputs: Sequence[str], model: Any, features: Features) -> np.ndarray:
    return model.using(inputs).predict(features)
