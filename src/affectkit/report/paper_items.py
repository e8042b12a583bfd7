"""The charts of `reproduce`: under each of a paper's tables, and of the data."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from affectkit.evaluation.wording import p_value
from affectkit.papers.tables import RowRun
from affectkit.report import explanation_items, model_items, plots, score_items
from affectkit.report.items import Chart, Item, Listing
from affectkit.report.tables import TextTable

PROTOCOLS = {"paper": "paper's protocol", "strict": "strict"}


def scores(lines: pd.DataFrame, classes: int, percent: bool, leaks: bool) -> Iterator[Item]:
    """`lines` are the scores of one table and target. Each row shows its first measure."""
    points = {}
    for line in lines.drop_duplicates("row").to_dict("records"):
        mean, sd = line["paper_mean"], line["paper_sd"]
        points[f"{line['row']}, {PROTOCOLS['paper']}"] = mean, mean - sd, mean + sd
        points[f"{line['row']}, strict"] = line["strict"], line["strict_low"], line["strict_high"]
    data = pd.DataFrame(points, ["score", "low", "high"]).T.dropna(subset="score")
    if len(data) > len(PROTOCOLS):
        measure = lines["measure"].iloc[0].replace("macro_f1", "macro F1")
        strict = [name for name in data.index if name.endswith("strict")]
        yield Chart(
            "scores",
            f"Grey: {measure} ± SD over folds under the paper's protocol{' (leaks)' * leaks}. "
            "Blue: the strict score with its 95% interval. Dashes are its chance.",
            data.rename_axis("row") / (100 if percent else 1),
            partial(
                plots.intervals, scale=plots.ScoreAxis("Score", 1 / classes, True), strong=strict
            ),
        )


def tests(lines: pd.DataFrame, percent: bool) -> Iterator[Item]:
    for protocol, own in lines.groupby("protocol"):
        rows = [
            [
                line["row"],
                str(line["people"]),
                f"{line['difference']:+.{1 if percent else 3}f}",
                p_value(line["t_p"]),
                p_value(line["wilcoxon_p"]),
            ]
            for line in own.to_dict("records")
        ]
        yield Listing(
            f"Paired tests of “{own['reference'].iloc[0]}”, {PROTOCOLS[str(protocol)]}, on each "
            "person's balanced accuracy over whole trials, corrected for their number (Holm).",
            TextTable(["Against", "People", "Mean gain", "Paired t", "Wilcoxon"], rows),
        )


def timings(lines: pd.DataFrame) -> Iterator[Item]:
    data = lines[lines["protocol"] == "paper"].set_index("row")
    if len(data) > 1:
        yield Chart(
            "timings",
            "The time to fit and predict one fold of the paper's protocol, on this run's machine.",
            data[["seconds_per_fold", "seconds_per_epoch", "parameters"]],
            partial(plots.bars, label="Seconds a fold"),
        )


def of_rows(runs: Sequence[RowRun]) -> Iterator[Item]:
    """The `figures` that the recipe names for each row."""
    accuracies = {}
    for one in runs:
        title = f"{one.row}, {PROTOCOLS[one.protocol]}"
        for chart in score_items.errors(one.scored):
            if chart.name in one.figures:
                is_windows = len(one.scored) > len(one.run.trials)
                caption = chart.caption.replace("Trials", "Windows" if is_windows else "Trials")
                yield chart._replace(name=f"{title} {chart.name}", caption=f"{title}. {caption}")
    for one in runs:
        if one.protocol == "paper" and "attention" in one.figures:
            yield from model_items.attention(one.row, one.run.details)
        if one.protocol == "paper" and "learning" in one.figures:
            yield from model_items.training({one.row: one.run})
            curves = (fold["curves"].get("validation accuracy", ()) for fold in one.run.details)
            accuracies[one.row] = pd.Series([value for curve in curves for value in curve])
    if (data := pd.DataFrame(accuracies).dropna(axis=1, how="all")).shape[1] > 1:
        draw = partial(plots.boxes, label="Validation accuracy")
        yield Chart("epochs", "The spread of validation accuracy over the epochs.", data, draw)


def of_data(views: Mapping[str, pd.DataFrame]) -> Iterator[Item]:
    yield from explanation_items.eeg(views)
    if "moments" in views:
        caption = "One electrode of the same trials as above, band by band."
        yield Chart("band_traces", caption, views["band_traces"], plots.traces)
        yield Chart(
            "wavelet_energy",
            "Each band's share of the wavelet energy, by class.",
            views["wavelet_energy"],
            partial(plots.heat, cell=".0%", cmap="Blues", vmin=0, vmax=1),
        )
        moments, x = views["moments"].rename(columns={"start_s": "Start (s)"}), "Start (s)"
        for name in moments.columns.drop(["class", "channel", x]):
            yield Chart(
                f"moments {name}",
                f"The {name} of {moments['channel'][0]} in those trials, over 100 samples.",
                moments[["class", x, name]],
                partial(plots.lines, x=x, y=name, by="class"),
            )
    yield from explanation_items.agreement(views)
