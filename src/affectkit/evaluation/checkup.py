"""Find every problem of a study at once, and measure the quality of its signals."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from affectkit.displays import MOST_ROWS, Displayed
from affectkit.errors import InputError
from affectkit.evaluation.design import lengths_s, read_design
from affectkit.evaluation.grades import CheckedFile
from affectkit.evaluation.leakage import describe_pair, refuse_unlearnable, shared_samples
from affectkit.evaluation.trace_design import trace_design
from affectkit.evaluation.wording import describe_design
from affectkit.features.blocks import Features
from affectkit.features.extraction import FileResults, assemble, spilled
from affectkit.features.extractor import Extractor
from affectkit.features.jobs import FileJob, plan_jobs, worth_processes
from affectkit.features.recipe import Inputs, Recipe, choose_inputs
from affectkit.features.storage import SpillBuffer
from affectkit.models.splits import hold_out
from affectkit.options import EvaluateOptions
from affectkit.study.channel_names import refuse_unknown_channels
from affectkit.study.notes import Note, told
from affectkit.study.study import Study
from affectkit.study.targets import Target, read_target
from affectkit.study.trace_targets import TraceTarget, names_a_trace, read_trace_target
from affectkit.study.traces import Traces, has_traces, open_trace, trace_paths


@dataclass(repr=False)
class Checkup(Displayed):
    """`problems` make the study unusable; `quality` has, by modality, a row per recording.

    `designs` describes, by target, what the design can and cannot show. `files` holds what
    was found in each file, for the page.
    """

    study: Study
    problems: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    quality: dict[str, pd.DataFrame] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    designs: dict[str, list[str]] = field(default_factory=dict)
    files: list[CheckedFile] = field(default_factory=list, repr=False)

    def _display(self) -> list[str | pd.DataFrame]:
        state = f"{len(self.problems)} problems" if self.problems else "usable"
        problems = [f"Problem: {one}" for one in self.problems[:MOST_ROWS]]
        design = [line for lines in self.designs.values() for line in lines]
        title = f"Checkup of '{self.study.name}': {state}"
        return [title, *problems, *design, *self.quality.values(), *told(self.notes)]

    @property
    def inputs(self) -> dict[str, list[str]]:
        """The inputs that were measured of each modality; the modality itself if none was."""
        found: dict[str, dict[str, Any]] = {}
        for file in self.files:
            found.setdefault(file.job.modality, {}).update(file.kept)
        return {modality: list(names) or [modality] for modality, names in found.items()}

    def attempt(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """Run a step; where it fails, keep the reason and return None."""
        return self.kept(_caught(step, *arguments))

    def kept(self, outcome: Any) -> Any:
        if not isinstance(outcome, InputError):
            return outcome
        if str(outcome) not in self.problems:
            self.problems.append(str(outcome))
        return None


def check(study: Study, targets: Sequence[str], options: EvaluateOptions) -> Checkup:
    study = study.where(*options.where)
    checkup = Checkup(study, notes=list(study.notes))
    checkup.attempt(refuse_unknown_channels, study)
    if any(names_a_trace(study, spec) for spec in targets):
        options = options.for_traces()
    for spec in targets:
        checkup.attempt(_check_target, checkup, spec, options)
    if study.modalities or options.inputs:
        checkup.attempt(_check_inputs, checkup, options)
    else:
        checkup.notes.append(Note("There are no recordings; name columns with --inputs."))
        none = pd.DataFrame(columns=["trial_id", "onset_s", "end_s"], dtype=int)
        _describe_designs(checkup, Features(none, {}, none), Inputs({}, {}), options)
    return checkup


def _check_target(checkup: Checkup, spec: str, options: EvaluateOptions) -> None:
    study = checkup.study
    target = (
        read_trace_target(study, spec, options.window or 0, options.delay)
        if names_a_trace(study, spec)
        else read_target(study, spec)
    )
    checkup.targets.append(target)
    checkup.notes += target.notes
    if options.hold_out == "subject" and study.trials["subject"].nunique() > 1:
        refuse_unlearnable(study, target, hold_out("subject", study.trials), "subject")


def _check_inputs(checkup: Checkup, options: EvaluateOptions) -> None:
    study = checkup.study
    inputs = choose_inputs(study, options.inputs, options.sets)
    recipe = Recipe.plan(study, inputs, inputs.usual(), options.selection)
    with closing(SpillBuffer()) as buffer:
        done = {
            modality: [(job, spilled(result, buffer)) for job, result in results]
            for modality, extractor in recipe.extractors.items()
            if (results := checkup.attempt(_check_files, checkup, modality, extractor, options))
        }
        features = assemble(study, recipe, done, buffer)
    checkup.notes += features.notes
    if has_traces(study):
        checkup.attempt(_check_traces, checkup, lengths_s(study, features.spans))
    _describe_designs(checkup, features, inputs, options)
    if features.blocks and not features.present.any():
        checkup.problems.append("No trial has a usable signal. The notes say why.")
    people = study.trials["subject"].to_numpy()
    for pair in shared_samples(features):
        if people[pair[0]] != people[pair[1]]:
            checkup.problems.append(describe_pair(study, pair))
        else:
            why = "Shares samples with another trial; no split may part the two."
            checkup.notes += [Note(why, name) for name in study.trial_names(pair)]


def _check_traces(checkup: Checkup, trials_s: np.ndarray) -> None:
    study = checkup.study
    opened = {
        path: checkup.attempt(open_trace, study, path, trial_ids[0])
        for path, trial_ids in trace_paths(study).items()
    }
    traces = Traces.of(study, {path: file for path, file in opened.items() if file})
    checkup.notes += traces.notes
    for problem in traces.clock_problems(trials_s):
        checkup.kept(InputError(problem))


def _describe_designs(
    checkup: Checkup, features: Features, inputs: Inputs, options: EvaluateOptions
) -> None:
    study, rows, spans = checkup.study, features.rows, features.spans

    def describe(target: Target) -> None:
        if isinstance(target, TraceTarget):
            labels, *_ = target.of_windows(rows, lengths_s(study, spans)).values()
            checkup.notes += target.gaps(rows)
            windows = rows[~np.isnan(labels)]
            trials = read_design(
                study, target, windows["trial_id"].unique(), spans, inputs, options
            )
            design = trace_design(trials, study, target, rows, windows)
        else:
            labelled = np.flatnonzero(~np.isnan(target.labels))
            design = read_design(study, target, labelled, spans, inputs, options)
        checkup.designs[target.name] = describe_design(design, options.permutations)

    for target in checkup.targets:
        checkup.attempt(describe, target)


def _check_files(
    checkup: Checkup, modality: str, extractor: Extractor, options: EvaluateOptions
) -> FileResults:
    planned = plan_jobs(checkup.study, modality, extractor)
    files = {job.trial_ids: CheckedFile(job) for job in planned}
    checkup.files += files.values()

    def each(step: Callable[[FileJob], Any], jobs: list[FileJob], label: str) -> FileResults:
        outcomes = options.workers.map(partial(_caught, step), jobs, label, worth_processes(jobs))
        results = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            if checkup.kept(outcome):
                results.append((job, outcome))
            else:
                files[job.trial_ids].problems.append(str(outcome))
        return results

    opened = each(_inspect, planned, f"Opening {modality}")
    recordings: list[Any] = [(job, *one) for job, result in opened for one in result["recordings"]]
    for job, result in opened:
        checkup.problems += result["problems"]
        files[job.trial_ids].problems += result["problems"]
        files[job.trial_ids].quality = {part: own for part, _, own in result["recordings"]}
    if not recordings:
        return []
    checkup.quality[modality] = pd.DataFrame(
        {"file": f"{job.name} {part}".strip(), **quality} for job, part, _, quality in recordings
    )
    resolved = extractor.resolved(
        {f"{job.title} {part}".strip(): facts for job, part, facts, _ in recordings}
    )
    sound = [replace(job, extractor=resolved) for job, result in opened if not result["problems"]]
    measured = each(partial(FileJob.measure, cache=options.store), sound, f"Measuring {modality}")
    for job, result in measured:
        files[job.trial_ids].record(job, result)
    return measured


def _inspect(job: FileJob) -> dict[str, Any]:
    parts, extractor = job.read(), job.extractor
    found = job.each_recording(parts, lambda one: (extractor.inspect(one), extractor.quality(one)))
    recordings = [(part, *own) for part, own in found.items()]

    def cut(index: int) -> None:
        with job.error_context(index):
            job.trial(parts[job.cuts[index].part], index)

    outcomes = [_caught(cut, index) for index in range(len(job.cuts))]
    return {"recordings": recordings, "problems": [str(error) for error in outcomes if error]}


def _caught(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except InputError as error:
        return error
