"""Measure several studies alike: on their shared electrodes, in one reference and at one rate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.evaluation.pool import Pool
from affectkit.features.blocks import Block, Features
from affectkit.features.extraction import Extracted, extract
from affectkit.features.extractor import Facts
from affectkit.features.jobs import FileJob, plan_jobs
from affectkit.features.recipe import Recipe
from affectkit.options import FeatureOptions
from affectkit.signals.eeg.montage import in_scalp_order
from affectkit.signals.eeg.preprocessing.settings import Cleaning
from affectkit.study.notes import Note
from affectkit.study.study import Study

FactsByStudy = Mapping[str, Mapping[str, Facts]]
# One electrode against its own average is flat.
FEWEST_SHARED = 2


def extract_pooled(pool: Pool, recipe: Recipe, options: FeatureOptions) -> Extracted:
    """Of a tested study, only its electrodes and range of frequencies have a say in the recipe."""
    parts, extractors = dict(pool.parts()), {}
    notes: list[Note] = []
    marked: dict[str, tuple[str, ...]] = {}
    for modality, extractor in recipe.extractors.items():
        facts = {}
        for name, part in parts.items():
            jobs = plan_jobs(part, modality, extractor)
            found = options.workers.map(_inspect, jobs, f"Comparing {modality}")
            facts[name] = {file: one for own in found for file, one in own.items()}
        if _has_electrodes(recipe, modality):
            extractors[modality], notes = _shared_eeg(extractor, facts, pool.tested, options)
            marked = {name: _bad_channels(part, facts[name]) for name, part in parts.items()}
        else:
            extractors[modality] = extractor.resolved(_of_training(facts, pool.tested))
    planned, recipe = recipe, replace(recipe, extractors=extractors, resolved=True)
    measured = [
        extract(
            part,
            _for_study(recipe, marked.get(name, ()), planned if name == pool.tested else recipe),
            options.workers,
            options.store,
        ).features
        for name, part in parts.items()
    ]
    features = _stacked(measured, [len(part) for part in parts.values()])
    return Extracted(replace(features, notes=(*notes, *features.notes)), recipe)


def _has_electrodes(recipe: Recipe, modality: str = "eeg") -> bool:
    return modality == "eeg" and hasattr(recipe.extractors.get(modality), "cleaning")


def _inspect(job: FileJob) -> dict[str, Facts]:
    found = job.each_recording(job.read(), job.extractor.inspect)
    return {f"{job.title} {part}".strip(): facts for part, facts in found.items()}


def _of_training(facts: FactsByStudy, tested: str) -> dict[str, Facts]:
    """Tables in memory give their recordings the same titles, so each gets its study's name."""
    return {
        f"{name}: {file}": one
        for name, own in facts.items()
        if name != tested
        for file, one in own.items()
    }


def _shared_eeg(
    eeg: Any, facts: FactsByStudy, tested: str, options: FeatureOptions
) -> tuple[Any, list[Note]]:
    """Files do not state their reference, but the average of the same electrodes undoes any."""
    caps = {
        name: set.intersection(*(set(one["channels"]) for one in own.values()))
        for name, own in facts.items()
    }
    shared = in_scalp_order(set.intersection(*caps.values()))
    if len(shared) < FEWEST_SHARED:
        held = "; ".join(f"{name} has {listed(in_scalp_order(cap))}" for name, cap in caps.items())
        raise InputError(
            f"The studies share under {FEWEST_SHARED} electrodes: {held}. If names differ, give "
            "standard ones as `channels` under [eeg] in study.toml; else choose other --inputs."
        )
    every = [one for own in facts.values() for one in own.values()]
    common = {
        "channels": shared,
        "rate_hz": min(one["rate_hz"] for one in every),
        "lowest_hz": max(one["lowest_hz"] for one in every),
    }
    as_shared = {file: {**one, **common} for file, one in _of_training(facts, tested).items()}
    reference = eeg.cleaning.reference if options.reference else "average"
    eeg = eeg.with_cleaning(reference=reference, bad_channels=()).resolved(as_shared)
    against = "their average" if eeg.reference == shared else listed(eeg.reference)
    text = (
        f"The studies' EEG was brought to {eeg.rate_hz:g} Hz, the {len(shared)} electrodes that "
        f"they share ({listed(shared, most=len(shared))}), and {against} as the reference. "
        f"No other electrode is an input. All was cleaned with the settings of {next(iter(facts))}."
    )
    return eeg, [Note(text)]


def _bad_channels(study: Study, facts: Mapping[str, Facts]) -> tuple[str, ...]:
    from affectkit.features.eeg.extractor import match_channels

    known = in_scalp_order({name for one in facts.values() for name in one["channels"]})
    marked = study.config.table("cleaning", Cleaning).bad_channels
    return match_channels(marked, known, f"{study.config.path} [cleaning] bad_channels")


def _for_study(recipe: Recipe, bad_channels: tuple[str, ...], fallback: Recipe) -> Recipe:
    """With the study's own bad channels, and the high-pass of `fallback` if the recipe has none.

    A tested study's amplifier may drift where training's did not. With "auto", each of its
    recordings is then filtered if it needs to be.
    """
    if not _has_electrodes(recipe):
        return recipe
    eeg: Any = recipe.extractors["eeg"]
    other: Any = fallback.extractors["eeg"]
    eeg = eeg.with_cleaning(
        bad_channels=bad_channels,
        high_pass_hz=eeg.cleaning.high_pass_hz or other.cleaning.high_pass_hz,
    )
    return replace(recipe, extractors={**recipe.extractors, "eeg": eeg})


def _stacked(parts: Sequence[Features], trials: Sequence[int]) -> Features:
    """One study's rows after another's, with the trial ids of the pool."""
    first_ids, bounds = np.cumsum([0, *trials[:-1]]), np.cumsum([0, *map(len, parts)])

    def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        pairs = zip(tables, first_ids, strict=True)
        moved = (one.assign(trial_id=one["trial_id"] + first) for one, first in pairs)
        return pd.concat(moved, ignore_index=True)

    blocks: dict[str, Block] = {}
    for part, start in zip(parts, bounds, strict=False):
        for name, own in part.blocks.items():
            if name not in blocks:
                empty = Block.missing(bounds[-1], own.axes, own.input)
                blocks[name] = replace(own, values=empty.values)
            if own.axes != blocks[name].axes:
                raise InputError(
                    f"The '{name}' features of {part.rows['study'][0]} have another shape than "
                    "those of the study before it. Choose another --set, or give --window."
                )
            blocks[name].values[start : start + len(part)] = own.values
    rows, spans = joined([one.rows for one in parts]), joined([one.spans for one in parts])
    return Features(rows, blocks, spans, tuple(note for one in parts for note in one.notes))
