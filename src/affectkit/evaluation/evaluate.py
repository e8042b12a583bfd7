"""Score models on what they never saw, with the test and the controls that make it trustworthy."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from affectkit import __version__
from affectkit.errors import InputError, listed
from affectkit.evaluation.audit import audit
from affectkit.evaluation.controls import base_rate, input_variants, stimulus_alone
from affectkit.evaluation.heldout import Run, Variant, predict_held_out
from affectkit.evaluation.leaks import (
    refuse_shared_samples,
    refuse_unlearnable,
    shared_samples,
    unlearnable_classes,
    without_overlaps,
)
from affectkit.evaluation.patterns import shown_sets
from affectkit.evaluation.permutation import PermutationTest, permutation_test
from affectkit.evaluation.results import ALL_INPUTS, Finding, Results
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions
from affectkit.evaluation.shuffles import shares_stimuli
from affectkit.models.base import Model
from affectkit.models.registry import kind_of, name_of
from affectkit.models.splits import WITHIN_PERSON, Fold, hold_out
from affectkit.models.workbench import Problem, Workbench
from affectkit.study.notes import Note
from affectkit.study.targets import Target

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "mne", "torch")
MOST_PERMUTATION_FOLDS = 30


def evaluate(
    bench: Workbench, choices: Sequence[Any], kind: "type[Evaluation] | None" = None
) -> Results:
    """Evaluate every target. `kind` may be an `Evaluation` that finds out more."""
    names = [name_of(choice) for choice in choices]
    names = [
        f"{name} #{place + 1}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
    # `auto` serves the test and the controls, whichever models were asked for.
    wanted = {"auto": "auto"} | dict(zip(names, choices, strict=True))
    models = [
        {name: bench.model(choice, target) for name, choice in wanted.items()}
        for target in bench.targets
    ]
    shown = shown_sets(bench.inputs, bench.options.window)
    bench.load([*(model.needs(bench.inputs) for model in models[0].values()), shown])

    evaluations = [
        (kind or Evaluation)(bench, target, own)
        for target, own in zip(bench.targets, models, strict=True)
    ]
    findings = [evaluation.finding(names) for evaluation in evaluations]
    notes = (*bench.notes, *(note for evaluation in evaluations for note in evaluation.notes))
    settings = bench.options.model_dump(mode="json") | {
        "hold_out": evaluations[0].kind,
        "calibration": str(bench.calibration),
        "targets": [target.name for target in bench.targets],
        "models": {name: _describe(bench, models[0][name]) for name in names},
    }
    study = {
        "name": bench.study.name,
        "simulated": bench.study.config.about.simulated,
        "people": int(bench.study.trials["subject"].nunique()),
        "trials": int((~bench.study.trials["baseline"]).sum()),
        "inputs": list(evaluations[0].auto.features.inputs),
    }
    versions = {"affectkit": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    return Results(findings, study, settings, versions, bench.features(shown)[0].by_trial(), notes)


def _describe(bench: Workbench, model: Model) -> dict[str, Any]:
    recipe = bench.features(model.needs(bench.inputs))[1]
    settings = model.settings.model_dump(mode="json")
    return {"kind": kind_of(model), "settings": settings, "recipe": recipe.to_json()}


class Evaluation:
    """One target under one protocol. All its models share the folds."""

    def __init__(self, bench: Workbench, target: Target, models: dict[str, Model]) -> None:
        self.bench, self.target, self.models = bench, target, models
        self.options, self.study = bench.options, bench.study
        self.auto = bench.problem(models["auto"], target)
        self.notes = list(self.auto.features.notes)
        self.trial_ids = np.flatnonzero(self.auto.usable)
        self.trials = self.study.trials.iloc[self.trial_ids]
        self.people = self.trials["subject"].nunique()
        self.kind = (self.options.hold_out or "subject").strip().casefold()
        if self.kind == "subject" and self.people == 1:
            self.kind = "trial"
            self.notes.append(Note("There is one person only, so runs of trials were held out."))
        self.features = bench.features(self.auto.model.needs(bench.inputs))[0]
        self.duplicates = shared_samples(self.features)
        self.folds = self.split(self.kind, self.options.folds)
        refuse_unlearnable(self.study, target, self.folds, self.kind)
        if bench.calibration.kind == "labelled":
            # A model learns from these labels too, though they lie on the held-out side.
            sides = np.flatnonzero(self.auto.calibrating), np.flatnonzero(self.auto.scored)
            refuse_shared_samples(self.study, self.duplicates, [Fold("calibration", *sides)])

    def split(self, kind: str, count: int | None = None) -> list[Fold]:
        """Folds of the study's trial ids that share no samples across their sides."""
        folds = [
            Fold(name, self.trial_ids[train], self.trial_ids[test])
            for name, train, test in hold_out(kind, self.trials, count, self.options.seed)
        ]
        if kind == "trial" and "markers" in self.study.config.tables and len(self.duplicates):
            # Markers may follow each other closely, and the user cannot move them.
            folds = [without_overlaps(fold, self.duplicates) for fold in folds]
            self.notes.append(Note("Trials that overlap a held-out one were not trained on."))
        refuse_shared_samples(self.study, self.duplicates, folds)
        return folds

    def finding(self, names: Sequence[str]) -> Finding:
        runs: dict[str, Run] = {}
        subsets = input_variants(self.auto.features)
        for name in dict.fromkeys([*names, *(["auto"] if subsets else [])]):
            problem = self.auto if name == "auto" else self.problem(name)
            variants = dict(subsets) if name == "auto" else {}
            variants |= self.variants(problem) if name == names[0] else {}
            runs[name] = predict_held_out(problem, self.folds, self.options.workers, name, variants)
        inputs = {ALL_INPUTS: runs["auto"].trials} if subsets else {}
        inputs |= {name: runs["auto"].variants[name] for name in subsets}
        scored = runs[names[0]].trials
        controls = self.stimulus_controls(scored) | self.personal_controls(scored)
        shown = self.bench.features(shown_sets(self.bench.inputs, self.options.window))[0]
        features = replace(self.features, blocks={**self.features.blocks, **shown.blocks})
        checks = audit(self.study, features, scored, controls.get("stimulus_alone"))
        asked = {name: runs[name] for name in names}
        return Finding(self.target, asked, self.test(), controls, inputs, checks)

    def problem(self, name: str) -> Problem:
        problem = self.bench.problem(self.models[name], self.target)
        self.notes += problem.features.notes
        if unused := sorted(set(self.auto.features.inputs) - set(problem.features.inputs)):
            self.notes.append(Note(f"{name} does not take {listed(unused)}."))
        return problem

    def variants(self, problem: Problem) -> Mapping[str, Variant]:
        """Further ways to predict with the first model's folds."""
        return {}

    def test(self) -> PermutationTest | None:
        if not self.options.permutations:
            return None
        trials = self.auto.features.by_trial()
        trials = trials.take(self.auto.scored[trials.trial_ids])
        own = [name for name, block in trials.blocks.items() if block.level != "stimulus"]
        folds = self.folds
        if self.kind == "subject" and len(folds) > MOST_PERMUTATION_FOLDS:
            folds = self.split("subject", MOST_PERMUTATION_FOLDS)
        positions = [
            Fold(name, *(np.flatnonzero(np.isin(trials.trial_ids, side)) for side in sides))
            for name, *sides in folds
        ]
        return permutation_test(
            trials.only(own) if own else trials,
            self.target.labels[trials.trial_ids],
            len(self.target.classes),
            positions,
            self.options.permutations,
            self.options.seed,
        )

    def stimulus_controls(self, scored: Predictions) -> dict[str, Predictions]:
        if not shares_stimuli(scored.rows):
            return {}
        controls = {"stimulus_alone": stimulus_alone(scored)}
        if self.kind != "subject+stimulus":
            controls |= self.control("unseen_stimuli", "subject+stimulus")
        return controls

    def personal_controls(self, scored: Predictions) -> dict[str, Predictions]:
        if self.kind in WITHIN_PERSON:
            return {"base_rate": base_rate(scored)}
        if self.people >= FEWEST_PEOPLE:
            return {}
        controls = self.control("within_person", "trial")
        if controls:
            controls["base_rate"] = base_rate(controls["within_person"])
        return controls

    def control(self, name: str, kind: str) -> dict[str, Predictions]:
        """Score `auto` under another split, or note why this study does not allow it."""
        title = name.replace("_", " ").capitalize()
        try:
            folds = self.split(kind)
            if lone := unlearnable_classes(self.target, folds):
                raise InputError(f"that split leaves no '{lone[0]}' trial to learn from.")
            return {name: predict_held_out(self.auto, folds, self.options.workers, title).trials}
        except InputError as error:
            self.notes.append(Note(f"{title} could not be scored: {error}"))
            return {}
