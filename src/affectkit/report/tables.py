"""The report's tables, as rows of text."""

from collections.abc import Sequence
from typing import NamedTuple

from affectkit.evaluation.results import Finding
from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.statistics import Comparison
from affectkit.report.wording import figure, headline, interval, metric, p_value

CONTROLS = {
    "stimulus_alone": "The stimulus alone",
    "unseen_stimuli": "auto, unseen stimuli",
    "within_person": "auto, within each person",
    "base_rate": "Each person's base rate",
}
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "mae": "MAE",
    "rmse": "RMSE",
}


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def score_table(finding: Finding) -> Table:
    """The models from best to worst, each with its score per window, then the controls."""
    rows = []
    for name, run in sorted(finding.runs.items(), key=lambda item: -item[1].trials.headline):
        rows.append(_score_row(name, run.trials))
        if len(run.windows) > len(run.trials):
            rows.append(_score_row(f"{name}, per window", run.windows))
    rows += [_score_row(CONTROLS[name], scored) for name, scored in finding.controls.items()]
    others = [TITLES[name] for name in finding.first.scores() if name in TITLES]
    return Table(
        [finding.target.name, metric(finding.first).capitalize(), "95% interval", *others], rows
    )


def _score_row(name: str, scored: Predictions) -> list[str]:
    others = (value for key, value in scored.scores().items() if key in TITLES)
    return [
        name,
        headline(scored),
        interval(scored),
        *("–" if value is None else f"{value:.3f}" for value in others),
    ]


def people_table(finding: Finding) -> Table:
    columns = {name: run.trials.by_person() for name, run in finding.runs.items()}
    columns |= {
        CONTROLS[name]: finding.controls[name].by_person()
        for name in ("within_person", "base_rate")
        if name in finding.controls
    }
    rows = [
        [
            person,
            str(len(own)),
            *(headline(one[person]) if person in one else "–" for one in columns.values()),
        ]
        for person, own in finding.first.by_person().items()
    ]
    return Table(["Person", "Trials", *columns], rows)


def cost_table(finding: Finding) -> Table:
    rows = [
        [name, f"{run.seconds:.1f} s", f"{size:,}" if (size := run.details[0].get("size")) else "–"]
        for name, run in finding.runs.items()
    ]
    return Table(["Model", "Time for all folds", "Parameters"], rows)


def comparison_table(comparisons: Sequence[Comparison], scored: Predictions) -> Table:
    rows = [
        [
            one.first,
            one.second,
            figure(one.difference, scored),
            p_value(one.t_p),
            p_value(one.wilcoxon_p),
        ]
        for one in comparisons
    ]
    return Table(["This", "against", "Mean gain per person", "Paired t", "Wilcoxon"], rows)
