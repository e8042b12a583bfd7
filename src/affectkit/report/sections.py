"""What the report says about one target, section by section."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from affectkit.errors import listed
from affectkit.evaluation.patterns import activation_pattern
from affectkit.evaluation.results import ALL_INPUTS, Finding, Results
from affectkit.report import score_figures, tables
from affectkit.report.scalp import scalp_maps
from affectkit.report.tables import Table


class Item(NamedTuple):
    """A figure or a table with its caption; a `folded` one opens on a click."""

    content: Figure | Table
    caption: str
    folded: bool = False


class Section(NamedTuple):
    title: str
    items: list[Item]


def sections(finding: Finding, results: Results) -> list[Section]:
    found = {
        "Scores": _scores(finding),
        "People": _people(finding),
        "Errors": _errors(finding),
        "What each input adds": _inputs(finding),
        "Models compared": _models(finding),
        "What the model used": _used(finding, results),
    }
    return [Section(title, kept) for title, items in found.items() if (kept := list(items))]


def _scores(finding: Finding) -> Iterator[Item]:
    named = {name: run.trials for name, run in finding.runs.items()}
    named |= {tables.CONTROLS[name]: scored for name, scored in finding.controls.items()}
    yield Item(
        score_figures.against_chance(named, list(finding.runs)),
        "Pooled over held-out trials. A line is the 95% interval over people.",
    )
    target, test = finding.target, finding.permutation
    counts = listed((f"{name} {count}" for name, count in target.counts.items()), most=20)
    caption = f"The target is {target.rule}" + (f" ({counts})." if counts else ".")
    if test:
        caption += f" The permutation test shuffled labels {test.shuffled}."
    yield Item(tables.score_table(finding), caption)


def _people(finding: Finding) -> Iterator[Item]:
    yield Item(score_figures.per_person(finding.first), "Each person's own score; dashed: chance.")
    table = tables.people_table(finding)
    yield Item(table, "Scores per person", folded=len(table.rows) > 8)


def _errors(finding: Finding) -> Iterator[Item]:
    scored = finding.first
    if not scored.classes:
        yield Item(score_figures.predicted_against_true(scored), "A dot per held-out trial.")
        return
    yield Item(score_figures.confusion_matrix(scored), "Trials by true and predicted class.")
    if len(np.unique(scored.true)) > 1:
        yield Item(score_figures.roc_curves(scored), "ROC curves, each class against the rest.")


def _inputs(finding: Finding) -> Iterator[Item]:
    if finding.inputs:
        yield Item(
            score_figures.against_chance(finding.inputs, [ALL_INPUTS]),
            "The model auto on each input alone, and on all but each.",
        )
        yield Item(
            tables.comparison_table(finding.input_comparisons, finding.first),
            "Paired tests over people, corrected for their number (Holm).",
        )


def _models(finding: Finding) -> Iterator[Item]:
    if finding.model_comparisons:
        yield Item(
            tables.comparison_table(finding.model_comparisons, finding.first),
            "Paired tests over people, corrected for their number (Holm).",
        )
    if len(finding.runs) > 1:
        yield Item(tables.cost_table(finding), "What each model cost.")
    for name, run in finding.runs.items():
        if curves := [fold["curves"] for fold in run.details if "curves" in fold]:
            caption = f"Learning curves of {name}, a line per fold, on training people only."
            yield Item(score_figures.learning_curves(curves), caption)


def _used(finding: Finding, results: Results) -> Iterator[Item]:
    shown, scored = results.shown, finding.first
    if "de" in shown.blocks:
        pattern = activation_pattern(shown, "de", scored)
        strength = np.sqrt(np.mean(pattern.values**2, axis=0))
        band, channel = np.unravel_index(strength.argmax(), strength.shape)
        bands, channels = pattern.axes["band"], pattern.axes["channel"]
        yield Item(
            scalp_maps(channels, dict(zip(bands, strength, strict=True)), "correlation"),
            "How closely each electrode's band power follows the model's held-out output, within "
            f"people; the nose is up. It is closest for {bands[band]} at {channels[channel]}.",
        )
