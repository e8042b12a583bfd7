"""Score models on what they never saw, with the test and the controls that make it trustworthy."""

import platform
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from affectkit import __version__
from affectkit.errors import InputError, listed
from affectkit.evaluation.audit import audit
from affectkit.evaluation.controls import (
    base_rate,
    input_subsets,
    input_variants,
    skewed_mix,
)
from affectkit.evaluation.cross_validation import (
    SKEWED_MIX,
    Variant,
    cross_validate,
)
from affectkit.evaluation.design import Design, read_design
from affectkit.evaluation.leakage import (
    refuse_shared_samples,
    refuse_unlearnable,
    shared_samples,
    unlearnable_classes,
    without_overlaps,
)
from affectkit.evaluation.patterns import shown_sets, with_rival_sets
from affectkit.evaluation.permutation import Tester
from affectkit.evaluation.pool import STUDY, Pool
from affectkit.evaluation.problem import Problem, make_problem, model_for
from affectkit.evaluation.request import Request, extract_needs
from affectkit.evaluation.results import ALL_INPUTS, Finding, Results
from affectkit.evaluation.rivals import as_others_rated, measure_rivals, predict_from, weigh_rivals
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions
from affectkit.evaluation.trace_design import at_windows, trace_design
from affectkit.evaluation.verdict import judge
from affectkit.features.blocks import Features
from affectkit.features.cache import installed_versions
from affectkit.features.extraction import Extracted
from affectkit.features.memory import describe_delay, with_memory
from affectkit.features.recipe import Needs
from affectkit.models.base import Model
from affectkit.models.registry import kind_of, name_of
from affectkit.models.scaling import column_moments
from affectkit.models.splits import HOLD_OUTS, WITHIN_PERSON, Fold, folds_of, hold_out
from affectkit.options import EvaluateOptions
from affectkit.study.notes import Note
from affectkit.study.order import PLACE, order_in_time
from affectkit.study.study import Study
from affectkit.study.targets import Target
from affectkit.study.trace_targets import TraceTarget

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "mne", "torch")


def evaluate(request: Request, choices: Sequence[Any], options: EvaluateOptions) -> Results:
    evaluations, _ = prepare(request, choices, options)
    return collect(evaluations, [evaluation.finding() for evaluation in evaluations])


def prepare(
    request: Request, choices: Sequence[Any], options: EvaluateOptions, also: Sequence[Needs] = ()
) -> tuple[list["Evaluation"], list[Features]]:
    """Build the models and extract what they need. Gives an evaluation for each target.

    The features that `also` asks for are extracted in the same pass, and returned too.
    """
    options = request.with_defaults(options)
    names = [name_of(choice) for choice in choices]
    names = [
        f"{name} #{place + 1}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
    # `auto` serves the test, and by default the controls, whichever models were asked for.
    wanted = {"auto": "auto"} | dict(zip(names, choices, strict=True))
    models = [
        {name: model_for(choice, target, options) for name, choice in wanted.items()}
        for target in request.targets
    ]
    needs = {name: model.needs(request.inputs) for name, model in models[0].items()}
    offered = replace(request, inputs=with_rival_sets(request.inputs, request.study))
    shown = shown_sets(offered.inputs, options.window)
    everything = [*needs.values(), shown, *also]
    found = extract_needs(offered, everything, options, options.calibration.uses_rest)
    averaged = {one: with_memory(found[one], options.memory_s) for one in set(needs.values())}
    extracted = {name: averaged[one] for name, one in needs.items()}
    evaluations = [
        Evaluation(request, options, target, own, names, extracted, found[shown].features)
        for target, own in zip(request.targets, models, strict=True)
    ]
    return evaluations, [found[one].features for one in also]


def collect(evaluations: Sequence["Evaluation"], findings: Sequence[Finding]) -> Results:
    """Put the findings together with a description of the run."""
    first = evaluations[0]
    request, options, study = first.request, first.options, first.study
    notes = request.notes(first.extracted.values(), options)
    notes += tuple(note for evaluation in evaluations for note in evaluation.notes)
    settings = options.model_dump(mode="json") | {
        "hold_out": first.kind,
        "test": first.tested or None,
        "targets": [target.name for target in request.targets],
        "models": {
            name: _describe(first.models[name], first.extracted[name]) for name in first.names
        },
    }
    about = {
        "name": study.name,
        "simulated": study.config.about.simulated,
        "people": int(study.trials["subject"].nunique()),
        "trials": int((~study.trials["baseline"]).sum()),
        "inputs": list(first.auto.features.inputs),
    }
    versions = {"affectkit": __version__, "python": platform.python_version()}
    versions |= installed_versions(LIBRARIES)
    # The figures of the signals go by a trial's label, which a trace does not have.
    shown = (first.shown.only(()) if request.is_traced else first.shown).by_trial()
    return Results(findings, about, settings, versions, shown, notes, options.calibration)


def _describe(model: Model, extracted: Extracted) -> dict[str, Any]:
    """`measures` names, for each set that is a list of them, those that the recordings gave."""
    measures = {}
    for name, block in extracted.features.blocks.items():
        if len(block.axes) == 1:
            varies = column_moments(block.flat)[1] > 0
            measures[name] = [
                label for (label,), kept in zip(block.labels, varies, strict=True) if kept
            ]
    return {
        "kind": kind_of(model),
        "settings": model.settings.model_dump(mode="json"),
        "recipe": extracted.recipe.to_json(),
        "measures": measures,
    }


class Evaluation:
    """One target under one protocol. All its models share the folds.

    `models` and `extracted` are by name, with `auto` among them; `names` are those asked for.
    Controls, input ablations and explanations fit the model named `refitted` anew.
    """

    def __init__(
        self,
        request: Request,
        options: EvaluateOptions,
        target: Target,
        models: Mapping[str, Model],
        names: Sequence[str],
        extracted: Mapping[str, Extracted],
        shown: Features,
    ) -> None:
        self.request, self.options, self.study = request, options, request.study
        self.target, self.models, self.names = target, models, names
        self.extracted, self.shown, self.features = extracted, shown, extracted["auto"].features
        self.auto = make_problem(models["auto"], self.features, self.study, target, options.workers)
        self.notes = list(self.auto.features.notes)
        self.refitted = names[0] if options.refit == "chosen" else "auto"
        self._problems = {"auto": self.auto}
        self.trial_ids = self.auto.trials_of(self.auto.labelled)
        usable = self.study.only(self.trial_ids)
        places = order_in_time(usable).places
        self.trials = usable.trials[usable.text_columns].assign(**{PLACE: places})
        self.people = self.trials["subject"].nunique()
        self.kind = hold_out_column(self.study, options.hold_out)
        self.tested = self.study.tested if isinstance(self.study, Pool) else ""
        if self.tested:
            self.kind = STUDY
        elif self.kind == "subject" and self.people == 1:
            self.kind = "trial"
            self.notes.append(Note("There is one person only, so runs of trials were held out."))
        self.duplicates = shared_samples(self.features)
        self.folds = self.split(self.kind, options.folds, options.splitter)
        refuse_unlearnable(self.study, target, self.folds, self.kind)
        if options.calibration.uses_labels:
            # A model learns from these labels too, though they lie on the held-out side.
            sides = map(self.auto.trials_of, (self.auto.calibrating, self.auto.scored))
            refuse_shared_samples(self.study, self.duplicates, [Fold("calibration", *sides)])

    @property
    def trial_s(self) -> float:
        """The usual length of a scored trial; 0 without recordings."""
        spans = self.features.spans[self.features.spans["trial_id"].isin(self.trial_ids)]
        return float((spans["end_s"] - spans["onset_s"]).median()) if len(spans) else 0.0

    def split(self, kind: str, count: int | None = None, splitter: Any = None) -> list[Fold]:
        """Folds of the study's trial ids that share no samples across their sides."""
        if self.tested:
            folds = [self._test_fold()]
        else:
            if splitter is None:
                folds = hold_out(kind, self.trials, count, self.options.seed)
            else:
                folds = folds_of(splitter, self.trials, self.target.labels[self.trial_ids])
            folds = [
                Fold(name, self.trial_ids[train], self.trial_ids[test])
                for name, train, test in folds
            ]
        if kind == "trial" and "markers" in self.study.config.tables and len(self.duplicates):
            # Markers may follow each other closely, and the user cannot move them.
            folds = [without_overlaps(fold, self.duplicates) for fold in folds]
            self.notes.append(Note("Trials that overlap a held-out one were not trained on."))
        refuse_shared_samples(self.study, self.duplicates, folds)
        return folds

    def _test_fold(self) -> Fold:
        is_tested = self.study.study_names[self.trial_ids] == self.tested
        if not is_tested.any():
            raise InputError(
                f"No labelled trial of {self.tested} has usable signals. Run `affectkit check` on "
                "it to see why."
            )
        others = listed(dict.fromkeys(self.study.study_names[self.trial_ids[~is_tested]]))
        self.notes.append(Note(f"Models were trained on {others}, and scored on {self.tested}."))
        return Fold("1", self.trial_ids[~is_tested], self.trial_ids[is_tested])

    def finding(
        self, variants_of: Callable[[Features], Mapping[str, Variant]] | None = None
    ) -> Finding:
        """`variants_of` gives further ways to predict with the first model, from its features."""
        runs, refitted = {}, self.problem(self.refitted)
        subsets = input_subsets(refitted.features)
        shortcuts = input_variants(refitted.model, subsets)
        problems = {name: self.problem(name) for name in self.names}
        first = self.names[0]
        on_new_people = self.options.calibration.uses_session
        on_new_people &= self.kind.startswith("subject") or self.kind == STUDY
        if on_new_people and self.auto.model.task.categories and not self.request.is_traced:
            problems[first] = replace(problems[first], skewed=skewed_mix(problems[first]))
        for name, problem in (({self.refitted: refitted} if subsets else {}) | problems).items():
            variants = dict(shortcuts) if name == self.refitted else {}
            if variants_of and name == first:
                variants |= variants_of(problem.features)
            runs[name] = cross_validate(problem, self.folds, self.options, name, variants)
        inputs = {name: runs[self.refitted].variants[name] for name in shortcuts}
        if inputs := inputs or self.from_fewer_inputs(subsets):
            inputs = {ALL_INPUTS: runs[self.refitted].trials} | inputs

        scored, targets = runs[first].trials, len(self.request.targets)
        scored = scored.take(np.isin(scored.rows["trial_id"], self.trial_ids))
        trial_ids, spans = scored.rows["trial_id"].unique(), self.features.spans
        design = read_design(
            self.study, self.target, trial_ids, spans, self.request.inputs, self.options
        )
        features, recipe = self.extracted[first]
        if isinstance(self.target, TraceTarget):
            design = trace_design(design, self.study, self.target, features.rows, scored.rows)
            measured = measure_rivals(
                *(at_windows(one, scored.rows) for one in (features, self.shown))
            )
        else:
            by_trial = measure_rivals(features, self.shown)
            measured = {name: values[trial_ids] for name, values in by_trial.items()}
        tester = self.tester(scored, design, features.inputs)
        controls = self.stimulus_controls(scored, design) | self.personal_controls(scored)
        if SKEWED_MIX in runs[first].variants:
            controls[SKEWED_MIX] = runs[first].variants[SKEWED_MIX]
        models = dict.fromkeys(("unseen_stimuli", "within_person"), self.refitted)
        models[SKEWED_MIX] = first
        used = {name: models[name] for name in controls if name in models}
        finding = Finding(
            self.target,
            {name: runs[name] for name in self.names},
            design,
            family=targets * len(self.names),
            permutation=tester.test(targets) if tester else None,
            rivals=weigh_rivals(scored, design, measured, tester, targets),
            controls=controls,
            inputs=inputs,
            models_used=used | ({"inputs": self.refitted} if inputs else {}),
            audit=() if design.moments else audit(self.features, self.shown, scored),
            delay=describe_delay(recipe),
        )
        simulated = self.study.config.about.simulated
        return replace(
            finding, verdict=judge(finding, self.kind, self.options.calibration, simulated)
        )

    def problem(self, name: str) -> Problem:
        if name in self._problems:
            return self._problems[name]
        features = self.extracted[name].features
        problem = make_problem(
            self.models[name], features, self.study, self.target, self.options.workers
        )
        self.notes += problem.features.notes
        if unused := sorted(set(self.auto.features.inputs) - set(problem.features.inputs)):
            self.notes.append(Note(f"{name} does not take {listed(unused)}."))
        return self._problems.setdefault(name, problem)

    def from_fewer_inputs(self, subsets: Mapping[str, Sequence[str]]) -> dict[str, Predictions]:
        """Fit anew on each subset of the inputs, or note why the model cannot take it."""
        whole, scores = self.problem(self.refitted), {}
        for title, inputs in subsets.items():
            problem = replace(whole, features=whole.features.from_inputs(inputs))
            try:
                scores[title] = cross_validate(problem, self.folds, self.options, title).trials
            except InputError as error:
                self.notes.append(Note(f"{self.refitted} could not be scored on {title}: {error}"))
        return scores

    def tester(self, scored: Predictions, design: Design, inputs: Collection[str]) -> Tester | None:
        """The test takes `auto`'s features of the model's inputs, less those of the stimulus."""
        if not self.options.permutations:
            return None
        trials = self.auto.features.from_inputs(inputs)
        if design.moments:
            trials = at_windows(trials, scored.rows)
        else:
            trials = trials.by_trial()
            trials = trials.take(np.searchsorted(trials.trial_ids, scored.rows["trial_id"]))
        own = [name for name, block in trials.blocks.items() if block.level != "stimulus"]
        return Tester(
            trials.only(own) if own else trials,
            design,
            self.options.permutations,
            self.options.seed,
        )

    def stimulus_controls(self, scored: Predictions, design: Design) -> dict[str, Predictions]:
        controls = {}
        if moments := design.moments:
            controls["moment_alone"] = as_others_rated(moments.cells, scored, design)
            if moments.stimuli.max():
                controls["stimulus_alone"] = as_others_rated(moments.stimuli, scored, design)
        elif stimulus := design.confounds.get("stimulus"):
            controls["stimulus_alone"] = predict_from(stimulus.basis, scored, design)
        if "stimulus_alone" in controls and self.kind != "subject+stimulus":
            controls |= self.control("unseen_stimuli", "subject+stimulus")
        return controls

    def personal_controls(self, scored: Predictions) -> dict[str, Predictions]:
        if self.kind in WITHIN_PERSON:
            return {"base_rate": base_rate(scored)} if scored.classes else {}
        if self.people >= FEWEST_PEOPLE or scored.between_people:
            return {}
        controls = self.control("within_person", "trial")
        if controls and scored.classes:
            controls["base_rate"] = base_rate(controls["within_person"])
        return controls

    def control(self, name: str, kind: str) -> dict[str, Predictions]:
        """Score `refitted` under another split, or note why this study does not allow it."""
        if self.tested:  # Any other split would learn from the tested study.
            return {}
        title = name.replace("_", " ").capitalize()
        try:
            folds = self.split(kind)
            if lone := unlearnable_classes(self.target, folds):
                raise InputError(f"that split leaves no '{lone[0]}' trial to learn from.")
            problem = self.problem(self.refitted)
            return {name: cross_validate(problem, folds, self.options, title).trials}
        except InputError as error:
            self.notes.append(Note(f"{title} could not be scored: {error}"))
            return {}


def hold_out_column(study: Study, kind: str) -> str:
    """One of `HOLD_OUTS`, or the study's own spelling of a column."""
    columns = {name.casefold(): name for name in study.text_columns}
    return kind if kind in HOLD_OUTS else columns.get(kind.casefold(), kind)
