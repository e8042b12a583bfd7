"""Apply a recipe to a study, on all cores, and line the modalities up row by row."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Features
from affectkit.features.cache import Cache
from affectkit.features.columns import column_blocks
from affectkit.features.extractor import Extractor
from affectkit.features.jobs import FileJob, plan_jobs, unlike_the_others, worth_processes
from affectkit.features.recipe import Recipe
from affectkit.features.storage import SpillBuffer
from affectkit.modalities import MODALITIES
from affectkit.signals.recording import split_detail
from affectkit.study.notes import Note
from affectkit.study.study import IDENTITY, Study, name_trials
from affectkit.workers import Workers

SPAN = ("samples", "fingerprint", "onset_s", "end_s")

FileResults = list[tuple[FileJob, dict[str, Any]]]


class Extracted(NamedTuple):
    """Features, and the recipe that gives them, with its channels and rates resolved."""

    features: Features
    recipe: Recipe

    def only(self, sets: Sequence[str]) -> Self:
        """These sets, less those of a modality whose every stream is dead."""
        sets = [name for name in sets if name in self.features.blocks]
        return self._replace(features=self.features.only(sets), recipe=self.recipe.only(sets))


def extract(
    study: Study, recipe: Recipe, workers: Workers | None = None, cache: Cache | None = None
) -> Extracted:
    workers, cache = workers or Workers(), cache or Cache()
    extractors, done = dict(recipe.extractors), {}
    with closing(SpillBuffer()) as buffer:
        for modality in (one for one in recipe.extractors if one in study.modalities):
            measured = _measure_files(study, recipe, modality, workers, cache, buffer)
            extractors[modality], done[modality] = measured
        if done and not any(done.values()) and not recipe.columns:
            raise InputError(
                f"Every {listed(done)} stream holds next to no samples. Choose other --inputs, or "
                "name another `stream` in study.toml."
            )
        features = assemble(study, recipe, done, buffer)
    if not recipe.resolved:  # A modality whose every stream is dead gives no features.
        extractors = {name: one for name, one in extractors.items() if done.get(name) != []}
    return Extracted(features, replace(recipe, extractors=extractors, resolved=True))


def spilled(result: dict[str, Any], buffer: SpillBuffer) -> dict[str, Any]:
    """Move a file's values out of its result, so that any number of results fits in memory."""
    for trial in result["trials"]:
        trial["measured"] = any(not np.isnan(one).all() for one in trial["values"].values())
        trial["values"] = {name: buffer.put(values) for name, values in trial["values"].items()}
    return result


def with_shared_axes(results: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Keep one copy of labels that files repeat; a dense cap's pairs weigh more than its values."""
    axes = None
    for result in results:
        axes = result["axes"] = axes if axes == result["axes"] else result["axes"]
        yield result


def _measure_files(
    study: Study, recipe: Recipe, modality: str, workers: Workers, cache: Cache, buffer: SpillBuffer
) -> tuple[Extractor, FileResults]:
    extractor = recipe.extractors[modality]
    jobs = plan_jobs(study, modality, extractor, recipe.step_s)

    def run(chosen: Sequence[FileJob], resolve: bool = False) -> list[dict[str, Any]]:
        work = partial(FileJob.measure, cache=cache, resolve=resolve)
        found = workers.map(work, chosen, f"Reading {modality}", worth_processes(chosen))
        return [spilled(result, buffer) for result in with_shared_axes(found)]

    if not jobs:
        return extractor, []
    results: dict[int, dict[str, Any]] = {}
    if not recipe.resolved:
        # Files nearly always agree, so each is measured with its own channels and rate first.
        # Only those that differ from the study's are measured again.
        results = dict(enumerate(run(jobs, resolve=True)))
        extractor = extractor.resolved(
            {
                f"{job.title} {part}".strip(): facts
                for job, result in zip(jobs, results.values(), strict=True)
                for part, facts in result["facts"].items()
            }
        )
    jobs = [replace(job, extractor=extractor) for job in jobs]
    if recipe.clean_from_rest:
        frozen, people = cleaning_from_rest(study, jobs), study.trials["subject"]
        jobs = [
            replace(job, extractor=frozen.get(people[job.trial_ids[0]], extractor)) for job in jobs
        ]
    left = [
        index
        for index, job in enumerate(jobs)
        if index not in results or set(results[index]["used"]) != {job.extractor.model_dump_json()}
    ]
    results |= zip(left, run([jobs[index] for index in left]), strict=True)
    return extractor, [(job, results[index]) for index, job in enumerate(jobs)]


def cleaning_from_rest(study: Study, jobs: Sequence[FileJob]) -> dict[str, Extractor]:
    """Each person's extractor, with its cleaning frozen from their first rest recording."""
    people, rest = study.trials["subject"], study.trials["baseline"]
    frozen: dict[str, Extractor] = {}
    for job in jobs:
        for index, trial_id in enumerate(job.trial_ids):
            if rest[trial_id] and people[trial_id] not in frozen:
                frozen[people[trial_id]] = job.calibrated(index)
    return frozen


def assemble(
    study: Study, recipe: Recipe, done: dict[str, FileResults], buffer: SpillBuffer
) -> Features:
    """Join the results of each modality's files, and the plain columns."""
    counts = np.ones(len(study), dtype=int)
    spans, notes, names = [], [], name_trials(study.trials)
    for modality, results in done.items():
        absent = study.trial_names(
            (study.trials[modality].isna() & ~study.trials["baseline"]).to_numpy()
        )
        notes += [Note(f"No {modality} recording.", name) for name in absent]
        dead = study.trials[modality].notna().to_numpy(copy=True)
        dead[[trial_id for job, _ in results for trial_id in job.trial_ids]] = False
        cause = f"The {modality} stream holds next to no samples, so the trial goes without it."
        notes += [Note(cause, name) for name in study.trial_names(dead)]
        for job, result in results:
            notes += [_note(text, job.name) for text in result["notes"]]
            for trial_id, trial in zip(job.trial_ids, result["trials"], strict=True):
                counts[trial_id] = max(counts[trial_id], trial["rows"])
                notes += [_note(text, names[trial_id]) for text in trial["notes"]]
                if trial["measured"] and job.extractor.LEVEL == "row":
                    spans.append((trial_id, modality, *(trial[key] for key in SPAN)))
    trial_ids = np.repeat(np.arange(len(study)), counts)
    first_rows = np.cumsum(counts) - counts
    rows = study.trials.loc[trial_ids, IDENTITY].reset_index(drop=True)
    rows = rows.assign(study=study.study_names[trial_ids], trial_id=trial_ids)
    step_s = recipe.step_s or recipe.window_s or 0.0
    rows["start_s"] = step_s * (np.arange(len(rows)) - first_rows[trial_ids])

    covariates = {
        trial_id: found
        for results in done.values()
        for job, _ in results
        for trial_id, cut in zip(job.trial_ids, job.cuts, strict=True)
        if (found := job.extractor.covariates(cut.context))
    }
    if covariates:
        rows = rows.join(pd.DataFrame.from_dict(covariates, orient="index"), on="trial_id")

    blocks: dict[str, Block] = {}
    for modality, results in done.items():
        blocks |= _stack(modality, results, first_rows, counts, buffer)
    plain, remarks = column_blocks(study, recipe.columns)
    blocks |= {name: replace(one, values=one.values[trial_ids]) for name, one in plain.items()}
    table = pd.DataFrame(spans, columns=["trial_id", "modality", *SPAN])
    return Features(rows, blocks, table, (*notes, *remarks))


def _note(text: str, place: str) -> Note:
    """A note's own detail goes with its place, so that each cause is one note."""
    sentence, detail = split_detail(text)
    return Note(sentence, f"{place} {detail}".strip())


def _stack(
    modality: str,
    results: FileResults,
    first_rows: np.ndarray,
    counts: np.ndarray,
    buffer: SpillBuffer,
) -> dict[str, Block]:
    blocks: dict[str, Block] = {}
    for job, result in results:
        for name, listed_axes in result["axes"].items():
            axes = {axis: tuple(labels) for axis, labels in listed_axes.items()}
            if name not in blocks:
                input = MODALITIES[modality].input_of(name) or modality
                blocks[name] = Block.missing(int(counts.sum()), axes, input, job.extractor.LEVEL)
            elif axes != blocks[name].axes:
                raise InputError(f"{job.title}: {unlike_the_others(name)}")
        for trial_id, trial in zip(job.trial_ids, result["trials"], strict=True):
            first = first_rows[trial_id]
            count = trial["rows"] if job.extractor.LEVEL == "row" else counts[trial_id]
            for name, place in trial["values"].items():
                blocks[name].values[first : first + count] = buffer.get(*place)
    if results and not blocks:
        raise InputError(
            f"Every {modality} trial is shorter than one window, so there are no "
            f"{listed(results[0][0].extractor.sets)} features. Choose a shorter --window."
        )
    return blocks
