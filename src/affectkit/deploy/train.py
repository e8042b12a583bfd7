"""Fit a model on a whole study."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from affectkit.deploy.assets import portable_reading
from affectkit.deploy.card import find_score, write_card
from affectkit.deploy.electrodes import MOST_ROWS, ElectrodeNorms, reference_of
from affectkit.deploy.pipeline import WITNESSES, Pipeline
from affectkit.deploy.ranges import TrainingRange
from affectkit.deploy.screen import GazeCentre
from affectkit.evaluation.problem import make_problem, model_for
from affectkit.evaluation.request import Request, extract_needs
from affectkit.evaluation.results import Results
from affectkit.features.blocks import Features
from affectkit.features.extraction import Extracted, extract
from affectkit.features.memory import with_memory
from affectkit.keywords import Location
from affectkit.models.probabilities import prior_of
from affectkit.models.registry import name_of
from affectkit.options import TrainOptions, as_tuple
from affectkit.signals.eeg.preprocessing.settings import Cleaning
from affectkit.study.notes import Note
from affectkit.study.study import Study


def train(
    request: Request, choice: Any, options: TrainOptions, results: Results | Location | None = None
) -> tuple[Pipeline, tuple[Note, ...]]:
    """Return the model for the request's one target, and what was left out on the way.

    `results` are those of an earlier `evaluate`, whose score goes on the model card.
    """
    study, (target,) = request.study, request.targets
    options = request.with_defaults(options)
    unfitted = model_for(choice, target, options)
    needs = unfitted.needs(request.inputs)
    extracted = extract_needs(request, [needs], options, options.calibration.uses_rest)[needs]
    features, recipe = averaged = with_memory(extracted, options.memory_s)
    problem = make_problem(unfitted, features, study, target, options.workers)
    problem, score = problem.aligned_on(np.arange(len(study))), None
    if results:
        score = find_score(results, name_of(choice), request, unfitted, recipe, options.delay)
    training = problem.training(np.arange(len(study)))
    (model,) = unfitted.fit_together([training])
    name = re.sub(r"^.*[/\\](?=.*\.py:)", "", name_of(choice))  # The folder of `file.py:Net` goes.
    pipeline = Pipeline(
        name=name,
        model=model,
        recipe=recipe,
        target=target.name,
        reading=portable_reading(study.config.tables, recipe),
        card=write_card(request, problem, recipe, name, score) | {"chosen": _chosen(options)},
        layout={
            set_name: {"input": block.input, "axes": dict(block.axes)}
            for set_name, block in training.features.blocks.items()
        },
        prior=prior_of(model, training),
        ranges={
            set_name: TrainingRange.fit(block, training.features.rows)
            for set_name, block in training.features.blocks.items()
        },
    )
    if gaze := _witness("gaze", extracted, study, options):
        pipeline = replace(pipeline, centre=GazeCentre.fit(gaze))
    if eeg := _witness("eeg", extracted, study, options):
        pipeline = _with_electrodes(pipeline, eeg, study.config.table("cleaning", Cleaning))
    return pipeline, (*request.notes([averaged], options), *problem.features.notes)


def _chosen(options: TrainOptions) -> dict[str, str]:
    """The user's choice of features by flag, so that advice to train again can repeat it."""
    typed = {"set": options.sets, "channels": options.channels, "bands": options.bands}
    typed["reference"] = as_tuple(options.reference)
    return {flag: ",".join(names) for flag, names in typed.items() if names}


def _witness(
    modality: str, extracted: Extracted, study: Study, options: TrainOptions
) -> Features | None:
    """The set that shows a modality's set-up; of some trials only, if the model takes others."""
    (features, recipe), name = extracted, WITNESSES[modality]
    if modality not in recipe.extractors or modality in study.shipped:
        return None
    if name not in features.blocks:
        chosen = np.zeros(len(study), dtype=bool)
        chosen[:: -(-len(study) // MOST_ROWS)] = True
        windows = len(features) / len(study) * chosen.sum()
        step_s = recipe.window_s and (recipe.step_s or recipe.window_s) * -(-windows // MOST_ROWS)
        extractors = {modality: recipe.extractors[modality].model_copy(update={"sets": (name,)})}
        sample = replace(recipe, extractors=extractors, columns=(), step_s=step_s)
        features = extract(study.take(chosen), sample, options.workers, options.store).features
    return features if name in features.blocks and features[name].present.any() else None


def _with_electrodes(pipeline: Pipeline, features: Features, asked: Cleaning) -> Pipeline:
    """New files get the reference that the training files show, and lose a drift that they lack."""
    block, extractors = features[WITNESSES["eeg"]], dict(pipeline.recipe.extractors)
    eeg: Any = extractors["eeg"]
    reference = eeg.reference or reference_of(block)
    eeg = eeg.with_cleaning(high_pass_hz=eeg.cleaning.high_pass_hz or asked.high_pass_hz)
    extractors["eeg"] = eeg.model_copy(update={"reference": reference, "interpolates_absent": True})
    return replace(
        pipeline,
        recipe=replace(pipeline.recipe, extractors=extractors),
        electrodes=ElectrodeNorms.fit(block, pipeline.card["people"], bool(reference)),
    )
