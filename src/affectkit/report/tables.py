"""The report's tables, as rows of text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from affectkit.evaluation.comparisons import Comparison
from affectkit.evaluation.results import Finding
from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.trace_scores import POOLED, TracePredictions
from affectkit.evaluation.wording import headline, interval, p_value, rival_words, score_text

CONTROLS = {
    "moment_alone": "How others rated that moment",
    "stimulus_alone": "The stimulus alone",
    "unseen_stimuli": "{}, unseen stimuli",
    "within_person": "{}, within each person",
    "base_rate": "Each person's base rate",
    "skewed_mix": "{}, under a skewed mix of classes",
}
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "correlation_between_people": "Between people",
    "concordance": "Concordance",
    "mae": "MAE",
    "rmse": "RMSE",
    POOLED: "Over all windows",
}

# Each check's question, what its reference is, and what it means when it fires.
AUDITS = {
    "shuffled": (
        "What would shuffled windows have scored? (nearest neighbour)",
        "under the honest split",
        "Shuffling inflates the score. It is a control here, and never the result.",
    ),
    "identity": (
        "How well do the features identify the person?",
        "by chance",
        "They do: keep people apart in every split, and treat the features as personal data.",
    ),
    "calibration": (
        "How far are the model's probabilities from how often they come true?",
        "by luck alone",
        "Too far to read them as chances.",
    ),
}


class TextTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def control_title(finding: Finding, name: str) -> str:
    return CONTROLS[name].format(finding.models_used.get(name))


def describe_models_used(finding: Finding) -> str:
    """Which model gave each control and explanation; empty if there are none."""
    parts: dict[str, list[str]] = {}
    for name, model in finding.models_used.items():
        words = "input ablations" if name == "inputs" else name.replace("_", " ")
        parts.setdefault(model, []).append(words)
    first = next(iter(finding.runs))
    text = "; ".join(f"{model} for {', '.join(own)}" for model, own in parts.items())
    advice = f" --refit chosen takes {first} in auto's place." * ("auto" in parts.keys() - {first})
    return f"Models used: {text}.{advice}" if parts else ""


def score_table(finding: Finding) -> TextTable:
    """The models from best to worst, each with its score per window, then the controls."""
    rows = []
    for name, run in sorted(finding.runs.items(), key=lambda item: -item[1].trials.headline):
        rows.append(_score_row(name, run.trials))
        if len(run.windows) > len(run.trials):
            rows.append(_score_row(f"{name}, per window", run.windows))
    rows += [
        _score_row(control_title(finding, name), scored, has_headline(name, scored))
        for name, scored in finding.controls.items()
    ]
    by_chance = finding.first.chance_scores()
    others = [TITLES[name] for name in by_chance if name in TITLES]
    title = "Chance" if finding.first.classes else "Chance, or predicting the mean"
    chance = score_text(finding.first.chance, finding.first)
    rows.append([title, chance, "", *_further(by_chance, finding.first)])
    return TextTable(
        [finding.target.name, finding.first.metric.capitalize(), "95% interval", *others], rows
    )


def has_headline(control: str, scored: Predictions) -> bool:
    """The stimulus is the same throughout a trial, so it has no correlation within one."""
    is_rated_trace = isinstance(scored, TracePredictions) and not scored.classes
    return not (is_rated_trace and control == "stimulus_alone")


def _score_row(name: str, scored: Predictions, with_headline: bool = True) -> list[str]:
    first = [headline(scored), interval(scored)] if with_headline else ["–", "–"]
    return [name, *first, *_further(scored.scores(), scored)]


def _further(scores: Mapping[str, float | None], scored: Predictions) -> list[str]:
    """Accuracy is written like the balanced accuracy beside it, which it often equals."""
    return [
        score_text(value, scored) if name == "accuracy" or value is None else f"{value:.3f}"
        for name, value in scores.items()
        if name in TITLES
    ]


def people_table(finding: Finding) -> TextTable:
    columns = {name: run.trials.by_person() for name, run in finding.runs.items()}
    columns |= {
        control_title(finding, name): finding.controls[name].by_person()
        for name in ("within_person", "base_rate")
        if name in finding.controls
    }
    rows = [
        [
            person,
            str(own.rows["trial_id"].nunique()),
            *(headline(one[person]) if person in one else "–" for one in columns.values()),
        ]
        for person, own in finding.first.by_person().items()
    ]
    return TextTable(["Person", "Trials", *columns], rows)


def cost_table(finding: Finding) -> TextTable:
    rows = [
        [name, f"{run.seconds:.1f} s", f"{size:,}" if (size := run.details[0].get("size")) else "–"]
        for name, run in finding.runs.items()
    ]
    return TextTable(["Model", "Time, summed over folds", "Parameters"], rows)


def comparison_table(comparisons: Sequence[Comparison], scored: Predictions) -> TextTable:
    rows = [
        [
            one.first,
            one.second,
            score_text(one.difference, scored),
            p_value(one.t_p),
            p_value(one.wilcoxon_p),
        ]
        for one in comparisons
    ]
    return TextTable(["This", "against", "Mean gain per person", "Paired t", "Wilcoxon"], rows)


def rival_table(finding: Finding) -> TextTable:
    scored, rows = finding.first, []
    for rival in finding.rivals:
        scores = (score_text(one, scored) for one in (rival.alone, rival.held_equal))
        gain = "–" if rival.p_value is None else p_value(rival.p_value)
        stands = rival.name in finding.verdict.rivals
        reading = "⚠ It could explain the score." if stands else "It does not explain the score."
        words = rival_words(rival.name, finding.design)
        rows.append(
            [
                words[0].upper() + words[1:],
                *scores,
                gain,
                reading if finding.verdict.predicts else "No score to explain.",
            ]
        )
    return TextTable(
        ["Rival", "By itself", "Model, with it held equal", "Gain beyond it", "Reading"], rows
    )


def audit_table(finding: Finding) -> TextTable:
    rows = []
    for check in finding.audit:
        question, against, meaning = AUDITS[check.name]
        share = check.name in ("identity", "calibration")
        value, reference = (
            f"{one:.1%}" if share else score_text(one, finding.first)
            for one in (check.value, check.reference)
        )
        answer = f"⚠ {meaning}" if check.fired else "No concern."
        rows.append([question, value, f"{reference} {against}", answer])
    return TextTable(["Question", "Found", "Against", "Reading"], rows)


def channel_table(data: pd.DataFrame, scored: Predictions) -> TextTable:
    rows = [
        [
            row["mark"] if pd.notna(row.get("mark")) else f"Best {count}",
            score_text(row["score"], scored),
            row["channels"],
        ]
        for count, row in data.iterrows()
    ]
    return TextTable(["Set", scored.metric.capitalize(), "Electrodes"], rows)


def from_frame(data: pd.DataFrame) -> TextTable:
    flat = data.reset_index()
    rows = flat.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else str(cell))
    return TextTable([name.replace("_", " ") for name in flat], rows.to_numpy().tolist())
