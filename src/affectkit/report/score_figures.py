"""Figures of held-out predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from affectkit.evaluation.scores import Predictions, roc_curve
from affectkit.report.canvas import COLOURS, MUTED, new_figure
from affectkit.report.wording import metric

MOST_NAMED = 40


def against_chance(named: Mapping[str, Predictions], highlighted: Sequence[str]) -> Figure:
    figure = new_figure(6.4, 0.9 + 0.32 * len(named))
    axes = figure.add_subplot()
    for place, (name, scored) in enumerate(named.items()):
        colour = COLOURS[0] if name in highlighted else MUTED
        axes.plot(scored.interval() or [], [place] * 2 if scored.interval() else [], color=colour)
        axes.plot(scored.headline, place, "o", color=colour)
    first = next(iter(named.values()))
    axes.axvline(first.chance, color=MUTED, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(named)), list(named))
    axes.set(ylim=(len(named) - 0.5, -0.5), xlabel=f"{metric(first).capitalize()}; dashed: chance")
    axes.set_xlim(0 if first.classes else min(-0.1, axes.get_xlim()[0]), 1.02)
    _as_percent(axes.xaxis, first)
    return figure


def per_person(scored: Predictions) -> Figure:
    people = sorted(scored.by_person().items(), key=lambda item: item[1].headline)
    figure = new_figure(6.4, 2.8)
    axes = figure.add_subplot()
    axes.plot([own.headline for _, own in people], "o", markersize=5)
    axes.axhline(scored.chance, color=MUTED, linestyle="--", linewidth=1)
    if len(people) <= MOST_NAMED:
        axes.set_xticks(range(len(people)), [person for person, _ in people], rotation=90)
    axes.set(ylabel=metric(scored).capitalize(), ylim=(-0.03 if scored.classes else -1.03, 1.03))
    _as_percent(axes.yaxis, scored)
    return figure


def confusion_matrix(scored: Predictions) -> Figure:
    counts = scored.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(2.6 + 0.22 * len(counts), 7)
    figure = new_figure(side + 0.3, side)
    axes = figure.add_subplot()
    edges = np.arange(len(counts) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    if len(counts) <= 16:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, count, ha="center", va="center", color=colour)
    axes.set_xticks(range(len(counts)), scored.classes, rotation=35, ha="right")
    axes.set_yticks(range(len(counts)), scored.classes)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(edges[-1], edges[0]))
    return figure


def roc_curves(scored: Predictions) -> Figure:
    figure = new_figure(3.8, 3.5)
    axes = figure.add_subplot()
    present = np.unique(scored.true).astype(int)
    for code in present[1:] if len(present) == 2 else present:
        alarms, hits = roc_curve(scored.true == code, scored.outputs[:, code])
        axes.plot(alarms, hits, label=f" {scored.classes[code]} ({np.trapezoid(hits, alarms):.2f})")
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    if len(present) <= len(COLOURS):
        axes.legend(title="Class (AUC)", loc="lower right")
    return figure


def predicted_against_true(scored: Predictions) -> Figure:
    figure = new_figure(3.8, 3.5)
    axes = figure.add_subplot()
    axes.plot(scored.true, scored.predicted, ".", alpha=0.4, rasterized=len(scored) > 2000)
    axes.axline((scored.true.mean(),) * 2, slope=1, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="True", ylabel="Predicted")
    return figure


def learning_curves(folds: Sequence[Mapping[str, Sequence[float]]]) -> Figure:
    figure = new_figure(4.6, 2.8)
    axes = figure.add_subplot()
    for number, curves in enumerate(folds):
        for colour, (name, values) in zip(COLOURS, curves.items(), strict=False):
            label = None if number else name
            axes.plot(range(1, len(values) + 1), values, color=colour, alpha=0.5, label=label)
    axes.set(xlabel="Epoch")
    axes.legend()
    return figure


def _as_percent(axis: Any, scored: Predictions) -> None:
    if scored.classes:
        axis.set_major_formatter(PercentFormatter(1))
