"""Score one row under the paper's protocol and under ours. Rows share features and results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.evaluation.heldout import predict_held_out
from affectkit.evaluation.leaks import refuse_shared_samples, refuse_unlearnable, shared_samples
from affectkit.evaluation.scores import Predictions
from affectkit.experiments.papers import quick
from affectkit.experiments.papers.planning import Plan
from affectkit.experiments.papers.protocols import splits
from affectkit.experiments.papers.recipe import Protocol, Setup
from affectkit.models.base import Model
from affectkit.models.registry import name_of
from affectkit.models.splits import Fold
from affectkit.models.workbench import Problem, Workbench
from affectkit.study.notes import Note
from affectkit.study.study import IDENTITY

Shelves = dict[tuple[Any, ...], list[Any]]


class Job(NamedTuple):
    """One model on one setup, for the target of that name."""

    model: Any
    setup: Setup
    target: str


class Scored(NamedTuple):
    """`confusions` counts the model's own rows, shape (folds, true class, predicted class).

    `score` is the balanced accuracy of all held-out trials together.
    """

    confusions: np.ndarray
    score: float
    interval: tuple[float, float] | None
    remarks: tuple[str, ...]


class SharingWorkbench(Workbench):
    """One row's workbench. It takes features from those of other rows where they would be equal."""

    def __init__(self, plan: Plan, job: Job, calibration: str, shelves: Shelves) -> None:
        setup = job.setup
        own = setup.model_dump(include={"sets", "window", "bands", "channels"})
        own |= {"inputs": plan.inputs(setup)[0], "calibration": calibration, "where": ()}
        options = plan.options.model_copy(update=own)
        super().__init__(plan.study, [plan.targets[job.target].name], options)
        key = self.inputs.columns, setup.bands, setup.channels, self.calibration.kind == "baseline"
        self._extracted = shelves.setdefault(key, [])


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.notes: dict[Note, None] = {}
        self.strict = Protocol(
            title="", split="people", folds=quick.FOLDS if plan.quick else plan.options.folds
        )
        self._shelves: Shelves = {}
        self._scored: dict[tuple[Any, ...], Scored] = {}

    def load(self, jobs: Sequence[Job]) -> None:
        """Read each file once for all the rows that can share it. A row finds its own faults."""
        groups: dict[tuple[Any, ...], list[tuple[Workbench, Model]]] = {}
        for job in jobs:
            with suppress(InputError):
                bench, model = self._prepare(job, self.strict)
                model.needs(bench.inputs)
                key = bench.options.inputs, job.setup.window, job.setup.bands, job.setup.channels
                groups.setdefault(key, []).append((bench, model))
        for key in sorted(groups, key=lambda key: -len(key[0])):
            with suppress(InputError):
                groups[key][0][0].load([model.needs(bench.inputs) for bench, model in groups[key]])

    def score(self, job: Job, protocol: Protocol) -> Scored:
        model = job.model if isinstance(job.model, str) else id(job.model)
        key = model, repr(job.setup), job.target, protocol.model_copy(update={"title": ""})
        if key not in self._scored:
            self._scored[key] = self._score(job, protocol)
        return self._scored[key]

    def _score(self, job: Job, protocol: Protocol) -> Scored:
        plan, remarks = self.plan, []
        try:
            problem = self._problem(job, protocol)
        except InputError:
            if protocol.calibration == "none":
                raise
            problem = self._problem(job, protocol.model_copy(update={"calibration": "none"}))
            remarks.append(f"These inputs do not allow calibration '{protocol.calibration}'.")
        target = problem.target
        self.notes |= dict.fromkeys([*target.notes, *problem.features.notes])
        if plan.quick:
            problem = replace(problem, features=quick.fewer_windows(problem.features))
        units = plan.study.trials[IDENTITY]
        if by_window := protocol.split == "random_windows":
            problem, units = _windows_as_trials(problem), problem.features.rows
        units = units.assign(label=problem.target.labels)[problem.usable]

        made = splits(protocol, units, plan.options.seed)
        if plan.quick:
            made = [made[place] for place in quick.spread(len(made), quick.FOLDS)]
        # A network draws its own validation share from what it is given. Other models need none.
        validates = hasattr(problem.model.settings, "validation")
        folds = [
            Fold(str(place), np.r_[one.train, one.validation] if validates else one.train, one.test)
            for place, one in enumerate(made)
        ]
        if not by_window:
            refuse_shared_samples(plan.study, shared_samples(problem.features), folds)
        if protocol.split == "people":
            refuse_unlearnable(plan.study, target, folds, "subject")
        run = predict_held_out(problem, folds, plan.options.workers, name_of(job.model))
        remarks += dict.fromkeys(one.remark for one in made if one.remark)
        trials = run.trials
        return Scored(_confusions(run.windows), trials.headline, trials.interval(), tuple(remarks))

    def _problem(self, job: Job, protocol: Protocol) -> Problem:
        bench, model = self._prepare(job, protocol)
        return bench.problem(model, bench.targets[0])

    def _prepare(self, job: Job, protocol: Protocol) -> tuple[Workbench, Model]:
        bench = SharingWorkbench(self.plan, job, protocol.calibration, self._shelves)
        model = bench.model(job.model, bench.targets[0])
        defaults = dict(job.setup.settings)
        if protocol.validation:
            defaults["validation"] = protocol.validation / (1 - protocol.test)
        _adjust(model, defaults | model.settings.model_dump(exclude_unset=True))
        if self.plan.quick:
            lighter = quick.lighter(model.settings.model_dump())
            _adjust(model, model.settings.model_dump(exclude_unset=True) | lighter)
        return bench, model


def _adjust(model: Model, settings: Mapping[str, Any]) -> None:
    known = settings.keys() & model.SETTINGS.model_fields.keys()
    model.settings = model.SETTINGS.model_validate({name: settings[name] for name in known})


def _windows_as_trials(problem: Problem) -> Problem:
    """Number every window as a trial of its own, so that a fold can part a trial's windows."""
    features, ids = problem.features, problem.features.trial_ids
    return replace(
        problem,
        target=replace(problem.target, labels=problem.target.labels[ids]),
        features=replace(features, rows=features.rows.assign(trial_id=np.arange(len(ids)))),
        calibrating=problem.calibrating[ids],
        usable=problem.usable[ids],
    )


def _confusions(predictions: Predictions) -> np.ndarray:
    folds = predictions.rows.groupby("fold").indices.values()
    return np.array([predictions.take(rows).confusion for rows in folds])
