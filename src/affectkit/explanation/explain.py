"""An evaluation that also asks what carries the score, and what the data look like."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.comparison.statistics import anova_table
from affectkit.comparison.views import SPECTRAL_SETS
from affectkit.errors import InputError
from affectkit.evaluation.design import SIGNIFICANT, shares_stimuli
from affectkit.evaluation.evaluate import Evaluation, collect, prepare
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.problem import Problem, normalised
from affectkit.evaluation.request import WHOLE_TRIALS, Request
from affectkit.evaluation.results import Finding, Results
from affectkit.evaluation.scores import interval_table
from affectkit.explanation import electrodes
from affectkit.explanation.curves import score_curves
from affectkit.explanation.eeg import eeg_views
from affectkit.explanation.importance import hiding_variants, importance_tables
from affectkit.explanation.onset import score_over_time
from affectkit.explanation.ratings import (
    behaviour_score,
    expert_agreement,
    rater_agreement,
    rating_views,
    read_experts,
)
from affectkit.explanation.refits import RIDGE, Refitter, Subset, with_tangent
from affectkit.explanation.windows import in_quarters, refitted_needs
from affectkit.features.blocks import Features
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.recipe import Needs
from affectkit.models.auto.joint import JointRidge
from affectkit.options import EvaluateOptions
from affectkit.study.notes import Note
from affectkit.study.study import Study

DOMAINS = {
    "time": ("hjorth", "moments", "entropy"),
    "frequency": ("de", "psd_relative"),
    "wavelet": ("wavelet",),
    "connectivity": ("correlation", "plv"),
    "covariance": ("covariance",),
}
FOLDS_OF_PARTS = 3
EYE_SETS = ("gaze", "eye_features")


def explain(
    request: Request,
    choices: Sequence[Any],
    options: EvaluateOptions,
    outcome: str | None,
    experts: Path | None,
) -> Results:
    if request.is_traced:
        raise InputError(WHOLE_TRIALS)
    views = rating_views(request.study, request.targets)
    views |= behaviour_score(request.study, outcome) if outcome else {}
    rated = read_experts(experts) if experts else None
    wanted = dict.fromkeys([*chain(*DOMAINS.values()), *SPECTRAL_SETS, *EYE_SETS])
    needs = Needs(tuple(name for name in wanted if request.inputs.offers(name)))
    evaluations, (further,) = prepare(request, choices, options, [needs])
    findings = [_explained(evaluation, further.by_trial()) for evaluation in evaluations]
    findings = [_with_experts(one, rated) if rated else one for one in findings]
    return replace(collect(evaluations, findings), views=views)


def _with_experts(finding: Finding, experts: Study) -> Finding:
    agreement = expert_agreement(experts, finding.target, finding.first)
    return replace(finding, explanations={**finding.explanations, "experts": agreement})


def _explained(evaluation: Evaluation, trials: Features) -> Finding:
    """Importance is that of the first model. What needs fitting anew takes that of `--refit`.

    `trials` has a row per trial, with the sets that only explanations use.
    """
    target, has_eeg = evaluation.target, "de" in trials.blocks
    first, refitted = evaluation.names[0], evaluation.refitted
    channels = trials["de"].axes["channel"] if has_eeg else ()
    eeg = evaluation.extracted["auto"].recipe.extractors.get("eeg")
    bands = eeg.bands if isinstance(eeg, EEGExtractor) else ()
    finding = evaluation.finding(partial(hiding_variants, channels=channels, bands=bands))
    request, options = evaluation.request, evaluation.options
    quarters = in_quarters(request, options, evaluation.trial_s, [refitted_needs(evaluation)])
    tables = eeg_views(request, options, target, trials, quarters) if has_eeg else {}
    by_model: dict[str, dict[str, pd.DataFrame]] = {name: {} for name in (first, refitted, RIDGE)}
    untested = finding.permutation is None and finding.p_scores[first] < SIGNIFICANT
    if finding.verdict.predicts or untested:
        by_model[first] |= importance_tables(finding.runs[first])
        of_parts = RIDGE if options.refit == "auto" else refitted
        by_model[of_parts] |= _eeg_refits(evaluation, trials) if has_eeg else {}
    else:
        why = "No electrode, band or feature is ranked: without evidence, the best one is luck."
        evaluation.notes.append(Note(why, target.name))
    for name in EYE_SETS:
        if target.classes and name in trials.blocks:
            names = [" ".join(label) for label in trials[name].labels]
            values = pd.DataFrame(trials[name].flat, columns=names, dtype=float)
            people = trials.rows["subject"].to_numpy()
            tables["eye_anova"] = anova_table(values, people, class_names(target))
    folds = evaluation.split(evaluation.kind, 5 if evaluation.kind in ("subject", "trial") else 3)
    by_model[refitted] |= score_curves(evaluation, folds, quarters)
    by_model[RIDGE] |= score_over_time(evaluation, finding)
    if shares_stimuli(evaluation.trials):
        tables["rater_agreement"] = rater_agreement(evaluation.study, class_names(target))
    tables |= {name: table for own in by_model.values() for name, table in own.items()}
    tables = {name: table for name, table in tables.items() if len(table)}
    used = {name: model for model, own in by_model.items() for name in own if name in tables}
    return replace(finding, explanations=tables, models_used={**finding.models_used, **used})


def _eeg_refits(evaluation: Evaluation, trials: Features) -> dict[str, pd.DataFrame]:
    """Scores from parts of the EEG, on the folds that have some to learn from and to score."""
    auto, options = evaluation.auto, evaluation.options
    calibrating = np.isin(trials.trial_ids, auto.trials_of(auto.calibrating))
    ridge = JointRidge(auto.model.settings, auto.model.task)
    raw = Problem(ridge, with_tangent(trials), evaluation.target.of_rows(trials.rows), calibrating)
    entropy = normalised(replace(raw, features=trials.only(["de"])), options.workers)
    folds = [
        fold
        for fold in evaluation.split(evaluation.kind, FOLDS_OF_PARTS)
        if entropy.rows_of(fold.train).any() and entropy.rows_of(fold.test)[entropy.scored].any()
    ]
    if not folds:
        why = "Electrodes and bands were not scored: no fold has EEG on both sides."
        evaluation.notes.append(Note(why))
        return {}
    refitter = Refitter(evaluation, raw, folds)
    subsets = {
        domain: Subset(folds, sets=kept)
        for domain, sets in DOMAINS.items()
        if (kept := [name for name in sets if name in trials.blocks])
    }
    return {
        "domains": interval_table(refitter.score(subsets, "Feature domains"), "domain"),
        "band_by_region": electrodes.band_by_region(refitter, trials),
        "elimination": electrodes.elimination(refitter, trials, entropy),
        "headsets": electrodes.headsets(refitter, trials),
    }
