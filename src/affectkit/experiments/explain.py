"""An evaluation that also asks what carries the score, and what the data look like."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from affectkit.evaluation.evaluate import Evaluation, evaluate
from affectkit.evaluation.heldout import Variant
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.results import Finding, Results
from affectkit.evaluation.scores import interval_table
from affectkit.evaluation.shuffles import shares_stimuli
from affectkit.experiments import curves, electrodes
from affectkit.experiments.anova import anova_table
from affectkit.experiments.behaviour import behaviour_score, expert_agreement, read_experts
from affectkit.experiments.importance import hiding_variants, importance_tables
from affectkit.experiments.rating_views import rater_agreement, rating_views
from affectkit.experiments.refits import Refitter, Subset
from affectkit.experiments.signal_views import eeg_views
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.models.people import represent_people, trials_with_rows
from affectkit.models.splits import Fold
from affectkit.models.workbench import Problem, Workbench
from affectkit.study.notes import Note
from affectkit.study.study import Study

DOMAINS = {
    "time": ("hjorth", "moments", "entropy"),
    "frequency": ("de", "psd_relative"),
    "wavelet": ("wavelet",),
    "connectivity": ("correlation", "plv"),
    "covariance": ("covariance",),
}
EYE_SETS = ("gaze", "eye_features")


def explain(
    bench: Workbench, choices: Sequence[Any], outcome: str | None, experts: Path | None
) -> Results:
    views = rating_views(bench.study, bench.targets)
    views |= behaviour_score(bench.study, outcome) if outcome else {}
    rated = read_experts(experts) if experts else None
    results = evaluate(bench, choices, Explanation)
    findings = [_with_experts(one, rated) if rated else one for one in results.findings]
    return replace(results, findings=findings, views=views)


def _with_experts(finding: Finding, experts: Study) -> Finding:
    agreement = expert_agreement(experts, finding.target, finding.first)
    return replace(finding, explanations={**finding.explanations, "experts": agreement})


class Explanation(Evaluation):
    """Importance is that of the first model. Whatever needs fitting anew is done with `auto`."""

    def variants(self, problem: Problem) -> Mapping[str, Variant]:
        eeg = self.offered(["de"])
        return hiding_variants(problem.features, eeg["de"].axes["channel"] if eeg.blocks else ())

    def finding(self, names: Sequence[str]) -> Finding:
        finding = super().finding(names)
        folds = self.split(self.kind, 5 if self.kind in ("subject", "trial") else 3)
        tables = importance_tables(finding.runs[names[0]])
        if self.bench.inputs.offers("de"):
            tables |= eeg_views(self.bench, self.target, self.trial_s) | self.eeg_refits(folds)
        for name in EYE_SETS:
            if self.target.classes and self.bench.inputs.offers(name):
                tables["eye_anova"] = anova_table(self.offered([name]), name, self.target)
        if shares_stimuli(self.trials):
            tables["rater_agreement"] = rater_agreement(self.study, class_names(self.target))
        tables = {name: table for name, table in tables.items() if len(table)}
        return replace(finding, explanations=tables | self.score_curves(folds))

    def score_curves(self, folds: Sequence[Fold]) -> dict[str, pd.DataFrame]:
        """The curves that have more than one point."""
        bench, tables = self.bench, {}
        if self.kind == "subject":
            tables["people_curve"] = curves.against_people(bench, self.auto, folds)
            tables["calibration_curve"] = curves.against_calibration(bench, self.auto, folds)
        tables["window_curve"] = curves.against_window(bench, self.auto, folds, self.trial_s)
        return {name: table for name, table in tables.items() if len(table) > 1}

    def eeg_refits(self, folds: Sequence[Fold]) -> dict[str, pd.DataFrame]:
        """Scores from parts of the EEG, on the folds that have some to learn from and to score."""
        domains = self.offered([name for sets in DOMAINS.values() for name in sets])
        eeg, workers = self.offered(["de", "covariance"]), self.options.workers
        ranked = represent_people(self.auto.model, eeg.only(["de"]), self.auto.calibrating, workers)
        has_eeg = trials_with_rows(ranked, len(self.study))
        scored = has_eeg & self.auto.scored
        folds = [fold for fold in folds if has_eeg[fold.train].any() and scored[fold.test].any()]
        if not folds:
            why = "Electrodes and bands were not scored: no fold has EEG on both sides."
            self.notes.append(Note(why))
            return {}
        refitter = Refitter(self.auto, folds, workers)
        subsets = {
            domain: Subset(domains.only(kept), folds)
            for domain, sets in DOMAINS.items()
            if (kept := [name for name in sets if name in domains.blocks])
        }
        return {
            "domains": interval_table(refitter.score(subsets, "Feature domains"), "domain"),
            "band_by_region": electrodes.band_by_region(refitter, eeg),
            "elimination": electrodes.elimination(refitter, eeg, ranked),
            "headsets": electrodes.headsets(refitter, eeg),
        }

    def offered(self, sets: Sequence[str]) -> Features:
        """Those of these sets that the study has, with a row per trial."""
        needs = Needs(tuple(name for name in sets if self.bench.inputs.offers(name)))
        return self.bench.features(needs)[0].by_trial()

    @property
    def trial_s(self) -> float:
        """The usual length of a scored trial; 0 without recordings."""
        spans = self.features.spans[self.features.spans["trial_id"].isin(self.trial_ids)]
        return float((spans["end_s"] - spans["onset_s"]).median()) if len(spans) else 0.0
