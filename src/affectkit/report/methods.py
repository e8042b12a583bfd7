"""A methods paragraph, written from the settings that were used."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from affectkit.errors import listed
from affectkit.evaluation.results import Results
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.evaluation.wording import joined, rival_words
from affectkit.modalities import MODALITIES
from affectkit.signals.eeg.preprocessing.settings import Cleaning
from affectkit.study.notes import group_notes
from affectkit.study.trace_targets import DELAYS_S

PAPERS = {
    "attgraph": "EEG Emotion Recognition Using AttGraph: A Multi-Dimensional Attention-Based "
    "Dynamic Graph Convolutional Network",
    "ictd": "ICTD: Combination of Improved CNN–Transformer and Enhanced Deep Canonical "
    "Correlation Analysis for Eye-Movement Emotion Classification",
    "emfnn": "E-MFNN: an emotion-multimodal fusion neural network framework for emotion "
    "recognition",
    "emotrans": "EmoTrans attention based emotion recognition using EEG signals and facial "
    "analysis with expert validation",
    "gazetrait": "Modelling the Interplay of Eye-Tracking Temporal Dynamics and Personality for "
    "Emotion Detection in Face-to-Face Settings",
}
LOG_EUCLIDEAN = (
    "Geometric means in a novel vector space structure on symmetric positive-definite matrices"
)
PERMUTATION = "Permutation inference for the general linear model"
CLEANING = re.compile(
    r"removed|interpolated|filter|resampled|referenced|left out|lost|missing|bridged", re.IGNORECASE
)
GAZE_PARTS = {
    "pupil": "the pupil",
    "fixation": "fixations",
    "saccade": "saccades",
    "blink": "blinks",
}
HELD_OUT = {
    "subject": "whole participants",
    "subject+stimulus": "whole participants and whole stimuli at once",
    "stimulus": "whole stimuli",
    "session": "whole sessions within each participant",
    "trial": "runs of neighbouring trials within each participant",
}


def methods_paragraph(results: Results) -> str:
    study, settings = results.study, results.settings
    kind = "simulated trials" if study["simulated"] else "trials"
    sentences = [
        f"We analysed {study['trials']} {kind} of {study['people']} participants with affectkit "
        f"{results.versions['affectkit']} (seed {settings['seed']}).",
        *_scored(results),
        f"We predicted {'; '.join(finding.target.rule for finding in results.findings)}.",
        *_traces(results),
    ]
    for name, model in settings["models"].items():
        sentences += [*_features(model), *_cleaning(results), _model(name, model)]
    return " ".join(dict.fromkeys([*sentences, *_protocol(results)]))


def _scored(results: Results) -> Iterator[str]:
    """The numbers behind each score, where some trials were left out or only calibrated."""
    for finding in results.findings:
        trials, people = finding.first.rows[["trial_id", "subject"]].nunique()
        if trials < results.study["trials"]:
            yield (
                f"Of these, {trials} trials of {people} participants were scored for "
                f"{finding.target.name}."
            )


def _traces(results: Results) -> Iterator[str]:
    for finding in results.findings:
        if isinstance(scored := finding.first, TracePredictions):
            yield (
                "A window's label came from the equally long stretch of the trace that followed it "
                "by a delay, averaged over raters where there were several. Windows of which less "
                "than half was rated were left out."
            )
            delay = f"{scored.delays_s.median():g} s"
            if finding.delay_is_chosen:
                delay = (
                    f"chosen between {DELAYS_S[0]:g} and {DELAYS_S[-1]:g} s in each training fold, "
                    f"by cross-validated ridge regression (median {delay})"
                )
            yield f"For {finding.target.name}, the delay was {delay}."


def _cleaning(results: Results) -> Iterator[str]:
    """What was done to the recordings and what was lost, from the notes that each step left."""
    for text, places in group_notes(results.notes).items():
        if places and CLEANING.search(sentence := text.split(". ")[0].rstrip(".")):
            cases = f"{len(places)} recordings or trials" if len(places) > 1 else places[0]
            yield f"{sentence} ({cases})."


def _set_words(modality: str, name: str, measures: Sequence[str] | None) -> str:
    """Empty for a set of which the recordings gave nothing."""
    if measures is not None and name == "gaze":
        parts = [words for key, words in GAZE_PARTS.items() if any(key in one for one in measures)]
        return f"statistics of {joined(parts or ['gaze'])}"
    return "" if measures == [] else MODALITIES[modality].words.get(name, f"the set '{name}'")


def _features(model: Mapping[str, Any]) -> Iterator[str]:
    recipe = model["recipe"]
    span = f"windows of {recipe['window_s']:g} s" if recipe["window_s"] else "whole trials"
    if recipe["memory_s"]:
        span += f", each averaged with those of the preceding {recipe['memory_s']:g} s"
    for modality, extractor in recipe["extractors"].items():
        own = extractor["settings"]
        words = [_set_words(modality, name, model["measures"].get(name)) for name in own["sets"]]
        if not any(words):
            continue
        sets = joined([one for one in words if one])
        if extractor["kind"] == "eeg":
            bands = ", ".join(f"{name} {low:g}–{high:g} Hz" for name, low, high in own["bands"])
            yield (
                f"From the EEG ({len(own['channels'])} channels at {own['rate_hz']:g} Hz; {bands}; "
                f"zero-phase Butterworth filters) we computed {sets} over {span}."
            )
            if (limit_uv := Cleaning(**own["cleaning"]).limit_uv) < math.inf:
                yield f"EEG that swung by over {limit_uv:g} µV counted as unusable."
        elif extractor["kind"] == "shipped":
            yield f"For {modality} we used the data set's own features: {sets}."
        else:
            yield f"From the {modality} files we computed {sets} over {span}."
    if recipe["columns"]:
        yield f"The columns {listed(column['name'] for column in recipe['columns'])} were inputs."


def _model(name: str, model: Mapping[str, Any]) -> str:
    if model["kind"] == "auto":
        eeg = model["recipe"]["extractors"].get("eeg", {"settings": {"sets": ()}})
        mapped = f" Covariances were shrunk and mapped by the matrix logarithm (“{LOG_EUCLIDEAN}”)."
        return (
            "The model auto fitted ridge and single-feature regressions with equal class weights "
            "to each feature set and to a modality's sets together, and weighed them by their "
            "predictions for left-out parts of the training fold."
        ) + mapped * any("covariance" in name for name in eeg["settings"]["sets"])
    paper = f" (“{PAPERS[model['kind']]}”)" if model["kind"] in PAPERS else ""
    chosen = ", ".join(f"{key} = {value}" for key, value in model["settings"].items())
    return f"We trained {name}{paper}" + (f" with {chosen}." if chosen else ".")


def _protocol(results: Results) -> Iterator[str]:
    finding = results.findings[0]
    scored, kind = finding.first, results.settings["hold_out"]
    held_out = HELD_OUT.get(kind, f"whole values of '{kind}'")
    split = f"Cross-validation held out {held_out}, in {scored.rows['fold'].nunique()} folds"
    if results.settings.get("test"):
        split = (
            f"Models were scored on the study {results.settings['test']}, and trained without it"
        )
    yield f"{split}; all scaling, selection and tuning used the training fold only."
    yield results.calibration.assumption
    metrics = dict.fromkeys(one.first.metric for one in results.findings)
    spread = ", with a widened 95% jackknife interval over participants" * bool(scored.interval())
    unit = "windows" if finding.design.moments else "trials"
    yield f"We report {' and '.join(metrics)} over the pooled held-out {unit}{spread}."
    if test := finding.permutation:
        yield (
            f"We tested whether the features carry the label with {test.shuffles:,} permutations, "
            f"in which labels moved {test.shuffled} (“{PERMUTATION}”). The statistic was the most "
            "extreme of a linear, a single-feature and a nonlinear measure of association."
        )
    if finding.family > 1:
        yield "P-values were Bonferroni-corrected for the number of targets and models."
    if finding.rivals:
        rivals = joined([rival_words(one.name, finding.design) for one in finding.rivals])
        yield (
            f"We scored {rivals} as other "
            "explanations, each alone and regressed out of the model's output."
        )
    if finding.model_comparisons or finding.input_comparisons:
        yield "Comparisons are paired t and Wilcoxon tests over participants, Holm-corrected."
