"""Score a model on parts of the EEG: fewer electrodes, one band, or other feature sets."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.evaluation.cross_validation import cross_validate
from affectkit.evaluation.evaluate import Evaluation
from affectkit.evaluation.problem import Problem, make_problem, normalised
from affectkit.evaluation.request import extract_needs
from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Block, Features
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.eeg.subcaps import tangent_by_subcap
from affectkit.features.memory import with_memory
from affectkit.models.splits import Fold
from affectkit.options import CommonOptions
from affectkit.study.notes import Note

RIDGE = "a ridge model"
USUAL_SETS, TANGENT = ("de", "covariance"), "tangent"
BAND_AXES = {"band", "frequency"}


class Subset(NamedTuple):
    """What to keep of the EEG, and the folds to score it on."""

    folds: Sequence[Fold]
    channels: Sequence[str] = ()
    bands: Sequence[str] = ()
    sets: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Refitter:
    """`raw` holds a `JointRidge` with a row of every set for each trial, not normalised yet."""

    evaluation: Evaluation
    raw: Problem
    folds: Sequence[Fold]

    def score(self, subsets: Mapping[Any, Subset], label: str) -> dict[Any, Predictions]:
        """A subset that the model cannot take is left out, with a note."""
        evaluation = self.evaluation
        if evaluation.options.refit == "auto":
            work = partial(_by_selecting, self.raw)
            scores = evaluation.options.workers.map(work, list(subsets.values()), label)
            return dict(zip(subsets, scores, strict=True))
        scored = {}
        for key, subset in subsets.items():
            try:
                scored[key] = _by_extracting(evaluation, subset, label)
            except InputError as error:
                why = f"{label}: {evaluation.refitted} could not be scored on some. {error}"
                evaluation.notes.append(Note(why))
        return scored


def with_tangent(trials: Features) -> Features:
    """Add the whole cap's covariances as the model takes them, for all subsets that keep it."""
    if "covariance" not in trials.blocks:
        return trials
    tangent = tangent_by_subcap(trials["covariance"])
    return replace(trials, blocks={**trials.blocks, TANGENT: tangent})


def _by_selecting(raw: Problem, subset: Subset) -> Predictions:
    sets = subset.sets or [name for name in USUAL_SETS if name in raw.features.blocks]
    if len(subset.channels) in (0, len(raw.features["de"].axes["channel"])):
        sets = [TANGENT if name == "covariance" else name for name in sets]
    blocks = {name: _select(raw.features[name], subset) for name in sets}
    problem = replace(raw, features=replace(raw.features, blocks=blocks))
    people = raw.features.rows["subject"]
    in_folds = raw.rows_of(np.concatenate([np.r_[fold.train, fold.test] for fold in subset.folds]))
    problem = problem.take(people.isin(people[in_folds]).to_numpy() & problem.features.present)
    features = with_tangent(problem.features)
    problem = replace(
        problem, features=features.only(sorted(features.blocks.keys() - {"covariance"}))
    )
    alone = CommonOptions(jobs=1, cache=False)
    if problem.model.task.calibration:
        problem = normalised(problem, alone.workers)
    return cross_validate(problem, subset.folds, alone, RIDGE).trials


def _select(block: Block, subset: Subset) -> Block:
    kept = {"channel": subset.channels, "channel2": subset.channels, "band": subset.bands}
    for axis, labels in kept.items():
        if labels and axis in block.axes:
            block = block.select(axis, labels)
    return block


def _by_extracting(evaluation: Evaluation, subset: Subset, label: str) -> Predictions:
    """As `--channels`, `--bands` and `--set` would: a model's own features may mix electrodes."""
    name, request, options = evaluation.refitted, evaluation.request, evaluation.options
    inputs = replace(request.inputs, available={"eeg": request.inputs.available["eeg"]}, columns=())
    inputs = replace(inputs, chosen=tuple(subset.sets) or inputs.chosen)
    model = copy(evaluation.models[name])
    needs = model.needs(inputs)
    if subset.sets and set(needs.sets) != set(subset.sets):
        raise InputError("It takes features of its own.")
    eeg = evaluation.extracted["auto"].recipe.extractors["eeg"]
    # A benchmark's own bands have only names.
    bands = eeg.bands if isinstance(eeg, EEGExtractor) else ()
    edges = {band: f"{band}={low_hz:g}-{high_hz:g}" for band, low_hz, high_hz in bands}
    options = options.but(
        channels=tuple(subset.channels) or options.channels,
        bands=tuple(edges.get(band, band) for band in subset.bands) or options.bands,
    )
    extracted = extract_needs(request, [needs], options, options.calibration.uses_rest)[needs]
    features = with_memory(extracted, options.memory_s).features
    of_all_bands = (BAND_AXES.isdisjoint(block.axes) for block in features.blocks.values())
    if subset.bands and any(of_all_bands):
        raise InputError("Some of its features hold every band.")
    problem = make_problem(model, features, request.study, evaluation.target, options.workers)
    return cross_validate(problem, subset.folds, options, label).trials
