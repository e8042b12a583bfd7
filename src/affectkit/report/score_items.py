"""Charts and tables of the held-out predictions."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from affectkit.errors import listed
from affectkit.evaluation.audit import reliability
from affectkit.evaluation.metrics import roc_curve
from affectkit.evaluation.results import ALL_INPUTS, Finding
from affectkit.evaluation.scores import Predictions, interval_table
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.evaluation.wording import describe_design, headline
from affectkit.report import plots, tables
from affectkit.report.items import Chart, Item, Listing

PAIRED = "Paired tests over people, corrected for their number (Holm)."


def score_axis(scored: Predictions) -> plots.ScoreAxis:
    return plots.ScoreAxis(scored.metric.capitalize(), scored.chance, bool(scored.classes))


def _unit(scored: Predictions) -> str:
    return "window" if isinstance(scored, TracePredictions) else "trial"


def scores(finding: Finding) -> Iterator[Item]:
    named = {name: run.trials for name, run in finding.runs.items()}
    named |= {
        tables.control_title(finding, name): scored
        for name, scored in finding.controls.items()
        if tables.has_headline(name, scored)
    }
    yield Chart(
        "scores",
        f"Pooled over held-out {_unit(finding.first)}s. A line is the 95% interval over people; "
        "dashes are chance.",
        interval_table(named, "model"),
        partial(plots.intervals, scale=score_axis(finding.first), strong=finding.runs),
    )
    target, test = finding.target, finding.permutation
    counts, unit = target.counts, _unit(finding.first)
    if unit == "window" and finding.first.classes:
        counts = dict(zip(finding.first.classes, finding.first.confusion.sum(axis=1), strict=True))
    sizes = listed((f"{name} {count}" for name, count in counts.items()), most=20)
    caption = f"The target is {target.rule}" + (f" ({unit}s: {sizes})." if sizes else ".")
    if test:
        caption += f" The permutation test moved labels {test.shuffled}."
    caption = f"{caption} {tables.describe_models_used(finding)}".strip()
    yield Listing(caption, tables.score_table(finding))
    if finding.model_comparisons:
        yield Listing(PAIRED, tables.comparison_table(finding.model_comparisons, finding.first))
    if len(finding.runs) > 1:
        yield Listing("What each model cost.", tables.cost_table(finding))


def rivals(finding: Finding) -> Iterator[Item]:
    if finding.rivals:
        caption = f"What else could give the model's {headline(finding.first)}."
        yield Listing(caption, tables.rival_table(finding))
    lines = describe_design(
        finding.design, finding.permutation.shuffles if finding.permutation else 0
    )
    yield Listing(
        "The design, as the table tells it.", tables.TextTable(["Design"], [[one] for one in lines])
    )


def people(finding: Finding) -> Iterator[Item]:
    if finding.design.between_people and not finding.first.classes:
        return  # One rating a person gives no correlation of their own.
    own = finding.first.headline_by_person()
    yield Chart(
        "people",
        "Each person's own score; dashes are chance.",
        pd.Series(own).sort_values().rename_axis("subject").to_frame("score"),
        partial(plots.dots, scale=score_axis(finding.first)),
    )
    yield Listing("Scores per person.", tables.people_table(finding))


def errors(scored: Predictions) -> Iterator[Chart]:
    if not scored.classes:
        data = pd.DataFrame({"True": scored.true, "Predicted": scored.predicted})
        yield Chart(
            "predicted",
            f"A dot per held-out {_unit(scored)}.",
            data,
            partial(plots.scatter, diagonal=True),
        )
        return
    true, predicted = (pd.Index(scored.classes, name=name) for name in ("True", "Predicted"))
    counts = pd.DataFrame(scored.confusion, true, predicted)
    shade = counts.div(counts.sum(axis=1), axis=0)
    draw = partial(plots.heat, cell="d", shade=shade, cmap="Blues", vmin=0, vmax=1)
    yield Chart("confusion", f"{_unit(scored).title()}s by true and predicted class.", counts, draw)
    if len(present := np.unique(scored.true).astype(int)) > 1:
        x, y, curves = "False positive rate", "True positive rate", []
        for code in present[1:] if len(present) == 2 else present:
            alarms, hits = roc_curve(scored.true == code, scored.standardised[:, code])
            name = f"{scored.classes[code]} ({np.trapezoid(hits, alarms):.2f})"
            curves.append(pd.DataFrame({"class": name, x: alarms, y: hits}))
        draw = partial(plots.lines, x=x, y=y, by="class", diagonal=True)
        caption = "ROC curves with their areas, each class against the rest."
        yield Chart("roc", caption, pd.concat(curves, ignore_index=True), draw)


def inputs(finding: Finding) -> Iterator[Item]:
    if finding.inputs:
        yield Chart(
            "inputs",
            f"The model {finding.models_used['inputs']} on all inputs, on each alone, and on all "
            "but each.",
            interval_table(finding.inputs, "inputs"),
            partial(plots.intervals, scale=score_axis(finding.first), strong=[ALL_INPUTS]),
        )
        yield Listing(PAIRED, tables.comparison_table(finding.input_comparisons, finding.first))


def audit(finding: Finding) -> Iterator[Item]:
    if not finding.design.moments:
        yield Listing("What a reviewer may ask.", tables.audit_table(finding))
    if finding.first.classes:
        x, y = "Probability given", "Share true"
        yield Chart(
            "reliability",
            "How often a class was true, by the probability that it was given. True probabilities "
            "follow the dashes.",
            reliability(finding.first).set_axis(["class", x, y, "trials"], axis=1),
            partial(plots.lines, x=x, y=y, by="class", diagonal=True),
        )
