"""Score models on what they never saw, with the test and the controls that make it trustworthy."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from affectkit import __version__
from affectkit.errors import InputError, listed
from affectkit.evaluation.controls import base_rate, input_variants, stimulus_alone
from affectkit.evaluation.heldout import Run, predict_held_out
from affectkit.evaluation.leaks import (
    refuse_shared_samples,
    refuse_unlearnable,
    shared_samples,
    unlearnable_classes,
    without_overlaps,
)
from affectkit.evaluation.patterns import SHOWN_SETS
from affectkit.evaluation.permutation import PermutationTest, permutation_test
from affectkit.evaluation.results import ALL_INPUTS, Finding, Results
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions
from affectkit.evaluation.shuffles import shares_stimuli
from affectkit.features.recipe import Needs
from affectkit.models.base import Model
from affectkit.models.registry import name_of
from affectkit.models.splits import WITHIN_PERSON, Fold, hold_out
from affectkit.models.workbench import Problem, Workbench
from affectkit.study.notes import Note
from affectkit.study.targets import Target

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "mne", "torch")
MOST_PERMUTATION_FOLDS = 30


def evaluate(bench: Workbench, choices: Sequence[Any]) -> Results:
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
    shown = Needs(tuple(name for name in SHOWN_SETS if bench.inputs.offers(name)))
    bench.load([*(model.needs(bench.inputs) for model in models[0].values()), shown])

    evaluations = [
        Evaluation(bench, target, own) for target, own in zip(bench.targets, models, strict=True)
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
        "trials": len(bench.study),
        "inputs": list(evaluations[0].auto.features.inputs),
    }
    versions = {"affectkit": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    return Results(findings, study, settings, versions, bench.features(shown)[0].by_trial(), notes)


def _describe(bench: Workbench, model: Model) -> dict[str, Any]:
    recipe = bench.features(model.needs(bench.inputs))[1]
    return {"settings": model.settings.model_dump(mode="json"), "recipe": recipe.to_json()}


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
        self.duplicates = shared_samples(bench.features(self.auto.model.needs(bench.inputs))[0])
        self.folds = self.split(self.kind, self.options.folds)
        refuse_unlearnable(self.study, target, self.folds, self.kind)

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
        variants = input_variants(self.auto.features)
        if variants or "auto" in names:
            runs["auto"] = self.run(self.auto, self.folds, "auto", variants)
        for name in (name for name in names if name != "auto"):
            problem = self.bench.problem(self.models[name], self.target)
            self.notes += problem.features.notes
            if unused := sorted(set(self.auto.features.inputs) - set(problem.features.inputs)):
                self.notes.append(Note(f"{name} does not take {listed(unused)}."))
            runs[name] = self.run(problem, self.folds, name)
        inputs = {ALL_INPUTS: runs["auto"].trials, **runs["auto"].variants} if variants else {}
        controls = self.stimulus_controls(runs[names[0]].trials)
        controls |= self.personal_controls(runs[names[0]].trials)
        asked = {name: runs[name] for name in names}
        return Finding(self.target, asked, self.test(), controls, inputs)

    def run(self, problem: Problem, folds: Sequence[Fold], label: str, variants: Any = None) -> Run:
        return predict_held_out(problem, folds, self.options.workers, label, variants)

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
        title = f"No score for {name.replace('_', ' ')}"
        try:
            folds = self.split(kind)
            if lone := unlearnable_classes(self.target, folds):
                raise InputError(f"holding it out leaves no '{lone[0]}' trial to learn from.")
            return {name: self.run(self.auto, folds, name.replace("_", " ").capitalize()).trials}
        except InputError as error:
            self.notes.append(Note(f"{title}: {error}"))
            return {}
