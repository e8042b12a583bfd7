"""Charts of a trace beside its prediction."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from affectkit.evaluation.results import Finding
from affectkit.evaluation.scores import Predictions
from affectkit.report.items import Chart, Item
from affectkit.report.plots import COLOURS, WIDE, new_figure
from affectkit.study.study import name_trials

MOST_PANELS, COLUMNS = 12, 3
TIME = "Middle of the window (s)"
LINES = {"rated": "black", "predicted": COLOURS[0]}


def over_time(finding: Finding) -> Iterator[Item]:
    if not (moments := finding.design.moments):
        return
    scored, rows = finding.first, finding.first.rows
    label, lines = _lines(scored, finding.target.name.partition(":")[0])
    lines[TIME] = (rows["start_s"] + rows["end_s"]) / 2
    draw = partial(_panels, label=label, step_s=lines[TIME].diff().median())

    names = (
        rows["stimulus"]
        .groupby(moments.stimuli)
        .agg(lambda own: own.iloc[0] if own.nunique() == 1 and own.iloc[0] else "Trials")
    )
    means = lines.groupby([moments.stimuli, TIME]).mean().reset_index(TIME)
    caption = "The mean over people, which shows what everybody's traces share."
    if scored.classes:
        caption += " A rare class counts as predicted at a probability well under a half."
    yield Chart("mean_traces", caption, _some(means, names), draw)

    trials = rows.drop_duplicates("trial_id").reset_index(drop=True)
    names = (name_trials(trials) + (", " + trials["stimulus"])).str.removesuffix(", ")
    caption = (
        "Held-out trials, evenly spaced through the study, with the ratings moved back by their "
        "delay. predictions.csv has every trial."
    )
    yield Chart("traces", caption, _some(lines.set_axis(moments.trials), names), draw)


def _lines(scored: Predictions, name: str) -> tuple[str, pd.DataFrame]:
    """Ratings, or the last class and its probability."""
    if not scored.classes:
        return name, pd.DataFrame({"rated": scored.true, "predicted": scored.predicted})
    code = scored.classes.index("high") if "high" in scored.classes else len(scored.classes) - 1
    lines = {"rated": 1.0 * (scored.true == code), "predicted": scored.chances[:, code]}
    return f"Share or probability of '{scored.classes[code]}'", pd.DataFrame(lines)


def _some(lines: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """As many panels as fit, by name. The index of `lines` numbers them."""
    chosen = np.linspace(0, len(names) - 1, min(len(names), MOST_PANELS)).round().astype(int)
    kept = lines.loc[chosen]
    return kept.assign(title=names[kept.index].to_numpy()).rename_axis("panel")


def _panels(data: pd.DataFrame, label: str, step_s: float) -> Figure:
    count = data.index.nunique()
    columns = min(count, COLUMNS)
    rows = -(-count // columns)
    figure = new_figure(WIDE, max(0.9 + 1.35 * rows, 2.9))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (_, own) in zip(panels, data.groupby(level=0), strict=False):
        gaps = np.flatnonzero(np.diff(own[TIME]) > 1.5 * step_s) + 1
        for name, colour in LINES.items():
            x, y = (np.insert(own[one].to_numpy(float), gaps, np.nan) for one in (TIME, name))
            axes.plot(x, y, ".-", color=colour, label=name, linewidth=1, markersize=2)
        axes.set_title(own["title"].iloc[0], loc="left", fontsize=9)
    for axes in panels[count:]:
        axes.remove()
    figure.supxlabel(TIME, fontsize=9)
    figure.supylabel(label, fontsize=9)
    figure.legend(handles=list(panels[0].lines), loc="outside upper right", ncols=2)
    return figure
