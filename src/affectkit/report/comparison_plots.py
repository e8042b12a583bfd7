"""The plots of `compare`: effects with every person, waveforms, and maps of t."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affectkit.report.plots import COLOURS, DASHED, MUTED, WIDE, new_figure, stretch_bars

RIVALLED = COLOURS[5]
# Differences get other colours than the classes beside them.
OF_DIFFERENCES = ("#000000", "#D55E00", "#7B3294", "#56B4E9", "#999999", "#CC79A7")
READINGS = {"differs": COLOURS[0], "has a rival": RIVALLED, "no evidence": MUTED}
MOST_LABELS = 24


def effects(data: pd.DataFrame, label: str) -> Figure:
    """A row per `measure` and a panel per `contrast`: the effect, its interval, and each person.

    Rows with a `subject` hold a person's `value`, and the others an effect.
    """
    measures, contrasts = (list(data[name].unique()) for name in ("measure", "contrast"))
    columns = min(len(contrasts), 3)
    rows = -(-len(contrasts) // columns)
    figure = new_figure(WIDE, 0.5 + rows * (0.7 + 0.24 * len(measures)))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    data = data.assign(row=data["measure"].map(measures.index))
    for axes, (contrast, own) in zip(panels, data.groupby("contrast", sort=False), strict=False):
        people, whole = own[own["subject"].notna()], own[own["subject"].isna()]
        spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(people))
        axes.scatter(people["value"], people["row"] + spread, 9, MUTED, alpha=0.7, linewidth=0)
        for reading, colour in READINGS.items():
            one = whole[whole["reading"] == reading]
            colour = "#444444" if colour == MUTED else colour
            face = "w" if reading == "no evidence" else colour
            axes.hlines(one["row"], one["low"], one["high"], colour, linewidth=1.4)
            axes.plot(
                one["value"],
                one["row"],
                "D" if colour == RIVALLED else "o",
                markersize=5,
                color=colour,
                markerfacecolor=face,
                label=reading,
            )
        axes.axvline(0, **DASHED)
        axes.set_title(str(contrast), fontsize=9)
        axes.set_xlabel(label)
    for axes in panels[len(contrasts) :]:
        axes.set_axis_off()
    panels[0].set_yticks(range(len(measures)), measures)
    panels[0].set_ylim(len(measures) - 0.4, -0.6)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def people(data: pd.DataFrame, paired: bool) -> Figure:
    """A panel per `measure`: each `subject`'s mean `value` by `class`, or against a `rating`."""
    groups = data.groupby("measure", sort=False)
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure = new_figure(WIDE * max(columns, 1.5) / 3, 2.4 * rows)
    for place, (name, own) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, columns, place, ylabel=own["unit"].iloc[0])
        axes.set_title(textwrap.fill(str(name), 30), fontsize=9)
        if "rating" in own:
            axes.plot(own["rating"], own["value"], "o", markersize=4)
            axes.set_xlabel("Rating")
            continue
        table = own.pivot(index="class", columns="subject", values="value")
        table = table.reindex(own["class"].unique())
        offsets = np.linspace(-0.12, 0.12, table.shape[1])
        places = np.arange(len(table))[:, None] + offsets
        if paired:
            axes.plot(places, table.to_numpy(), color=MUTED, linewidth=0.5, alpha=0.6)
        for number, (at, values) in enumerate(zip(places, table.to_numpy(), strict=True)):
            axes.plot(at, values, "o", markersize=3, color=COLOURS[number % len(COLOURS)])
        steps = np.arange(len(table))
        axes.hlines(table.mean(axis=1), steps - 0.25, steps + 0.25, "k", zorder=3)
        axes.set_xticks(steps, table.index, rotation=45 * (len(table) > 3))
    return figure


def waves(data: pd.DataFrame, unit: str, windows: Mapping[str, tuple[float, float]]) -> Figure:
    """A row per `site`: the classes on the left, and their differences on the right.

    Each `line` has a `mean` with its interval against `time_s`, and is marked where it `differs`.
    """
    sites = data.groupby("site", sort=False)
    figure = new_figure(WIDE, 0.8 + 2.0 * len(sites))
    panels = figure.subplots(len(sites), 2, sharex=True, squeeze=False)
    for pair, (site, own) in zip(panels, sites, strict=True):
        for axes, is_difference in zip(pair, (False, True), strict=True):
            colours = OF_DIFFERENCES if is_difference else COLOURS
            lines = own[own["is_difference"] == is_difference].groupby("line", sort=False)
            for number, (name, line) in enumerate(lines):
                colour, time_s = colours[number % len(colours)], line["time_s"].to_numpy()
                style: Any = {"color": colour, "alpha": 0.15, "linewidth": 0}
                axes.fill_between(time_s, line["low"], line["high"], **style)
                dashes = "--" if number >= len(colours) else "-"
                axes.plot(
                    time_s, line["mean"], dashes, color=colour, linewidth=1.2, label=f" {name}"
                )
                if is_difference:
                    stretch_bars(axes, time_s, line["differs"].to_numpy(bool), colour, number)
            if site in windows:
                axes.axvspan(*windows[str(site)], color=MUTED, alpha=0.13, linewidth=0)
            axes.axhline(0, color=MUTED, linewidth=0.6)
            axes.axvline(0, color=MUTED, linewidth=0.6)
            axes.tick_params(labelbottom=True)
            axes.margins(x=0, y=0.18 if is_difference else 0.05)
        pair[0].set_title(textwrap.shorten(str(site), 55), loc="left", fontsize=9)
        pair[0].set_ylabel(unit)
        pair[1].set_ylabel("Difference")
    for axes, side in zip(panels[0], ("left", "right"), strict=True):
        handles, labels = axes.get_legend_handles_labels()
        place: Any = f"outside upper {side}"
        figure.legend(handles, labels, loc=place, ncols=1 + (len(labels) > 3))
    for axes in panels[-1]:
        axes.set_xlabel("Time from onset (s)")
    return figure


def t_maps(data: pd.DataFrame, x: str) -> Figure:
    """A panel per `contrast`: `t` by `channel` and `x`, pale except where a cluster `differs`."""
    groups, reach = data.groupby("contrast", sort=False), max(data["t"].abs().max(), 4)
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure = new_figure(WIDE, rows * (1.2 + 0.13 * min(data["channel"].nunique(), MOST_LABELS)))
    for place, (name, own) in enumerate(groups, 1):
        axes, channels = figure.add_subplot(rows, columns, place), own["channel"].unique()
        t, differs = (
            own.pivot(index="channel", columns=x, values=key).loc[channels]
            for key in ("t", "differs")
        )
        style: Any = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "rasterized": True}
        axes.pcolormesh(t.columns, range(len(t)), t, alpha=0.25, **style)
        mesh = axes.pcolormesh(t.columns, range(len(t)), t.where(differs.astype(bool)), **style)
        named = range(0, len(t), -(-len(t) // MOST_LABELS))
        axes.set_yticks(named, channels[named], fontsize=7)
        axes.set(xlabel=x, ylim=(len(t) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_title(str(name), fontsize=9)
    figure.colorbar(mesh, ax=figure.axes, label="t", shrink=0.8 / rows)
    return figure
