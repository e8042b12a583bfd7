"""Charts of what the models used, and of how the networks trained."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from affectkit.evaluation.cross_validation import CrossValidation
from affectkit.evaluation.patterns import activation_pattern
from affectkit.evaluation.results import Finding
from affectkit.features.blocks import Features
from affectkit.report import plots, scalp
from affectkit.report.items import Chart, Item

STRONGEST = 20


def used(finding: Finding, shown: Features) -> Iterator[Item]:
    if "de" in shown.blocks:
        yield from _patterns(finding, shown)
    for name, run in finding.runs.items():
        yield from attention(name, run.details)


def _patterns(finding: Finding, shown: Features) -> Iterator[Item]:
    pattern = activation_pattern(shown, "de", finding.first)
    bands, channels = pattern.axes["band"], pd.Index(pattern.axes["channel"], name="channel")
    strength = pd.DataFrame(np.sqrt(np.mean(pattern.values**2, axis=0)).T, channels, bands)
    channel, band = strength.stack().idxmax()
    reading = "The verdict gives no ground to single out an electrode or a band."
    if finding.verdict.is_plain:
        reading = f"It is closest for {band} at {channel}."
    yield Chart(
        "scalp",
        "How closely band power at each electrode follows the held-out output of "
        f"{next(iter(finding.runs))}, within people; the nose is up. {reading}",
        strength,
        partial(scalp.scalp_maps, unit="Size of correlation"),
    )
    if finding.explanations:
        outputs = finding.first.classes or (finding.target.name,)
        columns = pd.MultiIndex.from_product([outputs, bands])
        yield Chart(
            "activation_patterns",
            "Activation patterns: red where more power goes with that output, blue where less "
            "does. Unlike a linear model's weights, they can be read as places.",
            pd.DataFrame(pattern.values.reshape(-1, len(channels)).T, channels, columns),
            partial(scalp.scalp_maps, unit="Correlation"),
        )


def attention(model: str, folds: Sequence[Mapping[str, Any]]) -> Iterator[Item]:
    for kind in ("maps", "bars"):
        titles = dict.fromkeys(title for fold in folds for title in fold.get(kind, {}))
        for title in titles:
            shares = pd.DataFrame([fold[kind].get(title, {}) for fold in folds]).fillna(0).mean()
            if shares.empty:
                continue
            caption = f"{title} of {model} on held-out trials, averaged over folds."
            if kind == "maps":
                data, draw = shares.to_frame(title), partial(scalp.scalp_maps, unit="Weight")
            else:
                data = shares.sort_values(ascending=False).to_frame("share")
                draw = partial(plots.bars, label="Share of attention")
            yield Chart(f"{model} {title}", caption, data.rename_axis("name"), draw)
    by_class = [
        {"title": title, "predicted": name, **weights}
        for fold in folds
        for name, maps in fold.get("maps_by_class", {}).items()
        for title, weights in maps.items()
    ]
    for title, rows in pd.DataFrame(by_class).groupby("title") if by_class else ():
        yield Chart(
            f"{model} {title} by class",
            f"{title} of {model}, by the class that it predicted for the held-out trials.",
            rows.groupby("predicted").mean(numeric_only=True).T.rename_axis("name"),
            partial(scalp.scalp_maps, unit="Weight"),
        )
    if edges := [edge for fold in folds for edge in fold.get("connections", ())]:
        table = pd.DataFrame(edges, columns=["first", "second", "weight"])
        means = table.groupby(["first", "second"])["weight"].sum() / len(folds)
        strongest = means[means.abs().nlargest(STRONGEST).index].reset_index()
        caption = f"The strongest connections of {model}'s graph, averaged over folds."
        yield Chart(f"{model} connections", caption, strongest, scalp.connections)


def training(runs: Mapping[str, CrossValidation]) -> Iterator[Item]:
    for name, run in runs.items():
        folds = [
            pd.DataFrame(details["curves"]).assign(fold=number, epoch=lambda one: one.index + 1)
            for number, details in enumerate(run.details, 1)
            if details.get("curves")
        ]
        if folds:
            caption = f"Learning curves of {name}, a line per fold, from training data only."
            yield Chart(
                f"{name} learning", caption, pd.concat(folds, ignore_index=True), plots.learning
            )
