"""Score one row under the paper's protocol and under ours. Rows share features and results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.evaluation.cross_validation import CrossValidation, cross_validate
from affectkit.evaluation.leakage import refuse_shared_samples, refuse_unlearnable, shared_samples
from affectkit.evaluation.problem import Problem, make_problem, model_for
from affectkit.evaluation.request import Request, extract_needs
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.models.base import Model
from affectkit.models.calibration import Calibration
from affectkit.models.registry import name_of
from affectkit.models.splits import Fold
from affectkit.options import EvaluateOptions
from affectkit.papers import quick
from affectkit.papers.plan import Plan
from affectkit.papers.protocols import splits
from affectkit.papers.recipe import Protocol, Setup
from affectkit.study.notes import Note


class Job(NamedTuple):
    """One model on one setup, for the target of that name."""

    model: Any
    setup: Setup
    target: str


class Scored(NamedTuple):
    run: CrossValidation
    remarks: tuple[str, ...]

    @property
    def confusions(self) -> np.ndarray:
        """Counts of the model's own rows, shape (folds, true class, predicted class)."""
        folds = self.run.windows.rows.groupby("fold").indices.values()
        return np.array([self.run.windows.take(rows).confusion for rows in folds])


class Prepared(NamedTuple):
    """A job with its inputs read and its model built."""

    request: Request
    options: EvaluateOptions
    model: Model

    @property
    def needs(self) -> Needs:
        return self.model.needs(self.request.inputs)

    @property
    def extraction(self) -> tuple[Any, ...]:
        """Jobs that agree in this get the same values for the same set."""
        options = self.options
        columns, from_rest = self.request.inputs.columns, options.calibration.uses_rest
        return (
            columns,
            options.channels,
            self.needs.extraction(options.window, options.bands),
            from_rest,
        )


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.notes: dict[Note, None] = {}
        self.strict = Protocol(
            title="", split="people", folds=quick.FOLDS if plan.quick else plan.options.folds
        )
        self._features: dict[tuple[Any, ...], list[Features]] = {}
        self._scored: dict[tuple[Any, ...], Scored] = {}

    def load(self, jobs: Sequence[Job]) -> None:
        """Read each file once for all the jobs that can share it.

        A job that fails here fails again when it is scored, and gives its reason then.
        """
        groups: dict[tuple[Any, ...], list[Prepared]] = {}
        for job in jobs:
            with suppress(InputError):
                one = self._prepare(job, self.strict)
                groups.setdefault((one.options.inputs, one.extraction), []).append(one)
        for key in sorted(groups, key=lambda key: -len(key[0])):
            with suppress(InputError):
                self._extract(groups[key])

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
        target = plan.targets[job.target]
        self.notes |= dict.fromkeys([*target.notes, *problem.features.notes])
        if plan.quick:
            problem = problem.take(quick.fewer_windows(problem.features))
        if by_window := protocol.split == "random_windows":
            problem = _windows_as_trials(problem)
        units = problem.features.rows.assign(label=problem.labels)[problem.labelled]
        units = units.drop_duplicates("trial_id").set_index("trial_id")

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
        run = cross_validate(problem, folds, plan.options, name_of(job.model))
        remarks += dict.fromkeys(one.remark for one in made if one.remark)
        return Scored(run, tuple(remarks))

    def _extract(self, group: Sequence[Prepared]) -> Features:
        """The sets that a group needs, from an earlier extraction where one holds them all."""
        request, options, _ = first = group[0]
        sets = tuple(dict.fromkeys(name for one in group for name in one.needs.sets))
        earlier = self._features.setdefault(first.extraction, [])
        for features in earlier:
            if features.blocks.keys() >= set(sets):
                return features.only(sets)
        needs = first.needs._replace(sets=sets)
        extracted = extract_needs(request, [needs], options, options.calibration.uses_rest)
        earlier.append(extracted[needs].features)
        return earlier[-1]

    def _problem(self, job: Job, protocol: Protocol) -> Problem:
        prepared = self._prepare(job, protocol)
        features = self._extract([prepared])
        return make_problem(
            prepared.model,
            features,
            self.plan.study,
            self.plan.targets[job.target],
            self.plan.options.workers,
        )

    def _prepare(self, job: Job, protocol: Protocol) -> Prepared:
        options = self.plan.options.but(
            **job.setup.model_dump(include={"sets", "bands", "channels"}),
            window=job.setup.window or None,
            inputs=self.plan.inputs(job.setup)[0],
            calibration=Calibration.parse(protocol.calibration),
            where=(),
        )
        request = Request.read(self.plan.study, [self.plan.targets[job.target].name], options)
        model = model_for(job.model, request.targets[0], options)
        defaults = dict(job.setup.settings)
        if protocol.validation:
            defaults["validation"] = protocol.validation / (1 - protocol.test)
        _adjust(model, defaults | model.settings.model_dump(exclude_unset=True))
        if self.plan.quick:
            lighter = quick.lighter(model.settings.model_dump())
            _adjust(model, model.settings.model_dump(exclude_unset=True) | lighter)
        return Prepared(request, options, model)


def _adjust(model: Model, settings: Mapping[str, Any]) -> None:
    known = settings.keys() & model.SETTINGS.model_fields.keys()
    model.settings = model.SETTINGS.model_validate({name: settings[name] for name in known})


def _windows_as_trials(problem: Problem) -> Problem:
    """Number every window as a trial of its own, so that a fold can part a trial's windows."""
    rows = problem.features.rows.assign(trial_id=np.arange(len(problem.features)))
    return replace(problem, features=replace(problem.features, rows=rows))
