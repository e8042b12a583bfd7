"""Fit `auto` again on part of the features, quickly enough to do it dozens of times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from affectkit.evaluation.heldout import predict_held_out
from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Block, Features
from affectkit.features.cache import Cache
from affectkit.models.people import represent_people
from affectkit.models.splits import Fold
from affectkit.models.workbench import Problem
from affectkit.workers import Workers


class Subset(NamedTuple):
    """The labels to keep along the axes of `features`, and the folds to score them on."""

    features: Features
    folds: Sequence[Fold]
    channels: Sequence[str] = ()
    bands: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Refitter:
    problem: Problem
    folds: Sequence[Fold]
    workers: Workers

    def score(self, subsets: Mapping[Any, Subset], label: str) -> dict[Any, Predictions]:
        scores = self.workers.map(partial(_score, self.problem), list(subsets.values()), label)
        return dict(zip(subsets, scores, strict=True))


def _score(problem: Problem, subset: Subset) -> Predictions:
    features, alone = subset.features, Workers(1)
    in_folds = np.concatenate([np.r_[fold.train, fold.test] for fold in subset.folds])
    people = features.rows["subject"]
    features = features.take(people.isin(people[np.isin(features.trial_ids, in_folds)]).to_numpy())
    blocks = {name: _select(block, subset) for name, block in features.blocks.items()}
    features = represent_people(
        problem.model, replace(features, blocks=blocks), problem.calibrating, alone
    )
    features = features.take(features.present)
    usable = problem.usable & np.isin(np.arange(len(problem.usable)), features.trial_ids)
    problem = replace(problem, features=features, usable=usable, cache=Cache())
    return predict_held_out(problem, subset.folds, alone, "auto").trials


def _select(block: Block, subset: Subset) -> Block:
    kept = {"channel": subset.channels, "channel2": subset.channels, "band": subset.bands}
    for axis, labels in kept.items():
        if labels and axis in block.axes:
            block = block.select(axis, labels)
    return block
