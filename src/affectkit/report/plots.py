"""The look and the few kinds of plot that all charts share. Each plot draws one table."""

import base64
import io
import warnings
from collections.abc import Collection
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from affectkit.signals.runs import find_runs

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
MUTED = "#8A8F98"
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    # A title with no place of its own has every tick measured, to keep clear of them.
    "axes.titley": 1.0,
    "font.size": 9,
    "legend.frameon": False,
    # Labels are users' text: a dollar sign in one is not mathematics.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "affectkit",
}


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def as_svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's own fonts supply any script.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # `savefig` would draw everything twice, first for the layout alone.
        FigureCanvasSVG(figure).print_svg(file, metadata={"Date": None, "Creator": None})
    return file.getvalue()


def as_data_url(svg: bytes) -> str:
    """As an image, an SVG can run no script and keeps its ids to itself."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


WIDE, HALF = 7.4, 3.7
MOST_NAMED = 45
DASHED: Any = {"color": MUTED, "linestyle": "--", "linewidth": 1}


class ScoreAxis(NamedTuple):
    """How to show a score: its name, its level at chance, and whether it is a percentage."""

    label: str
    chance: float
    percent: bool

    def dress(self, axis: Any, line: Any) -> None:
        axis.set_label_text(self.label)
        line(self.chance, **DASHED)
        if self.percent:
            axis.set_major_formatter(PercentFormatter(1, decimals=0))


def intervals(
    data: pd.DataFrame, scale: ScoreAxis, strong: Collection[str] | None = None
) -> Figure:
    """A row for each `score`, with its interval from `low` to `high`."""
    figure = new_figure(WIDE, 0.8 + 0.28 * len(data))
    axes = figure.add_subplot()
    colours = [COLOURS[0] if strong is None or name in strong else MUTED for name in data.index]
    axes.hlines(range(len(data)), data["low"], data["high"], colours)
    axes.scatter(data["score"], range(len(data)), color=colours, zorder=3)
    scale.dress(axes.xaxis, axes.axvline)
    axes.set_yticks(range(len(data)), data.index)
    left = 0 if scale.percent else min(-0.1, axes.get_xlim()[0])
    axes.set(xlim=(left, 1.02), ylim=(len(data) - 0.5, -0.5))
    return figure


def dots(data: pd.DataFrame, scale: ScoreAxis) -> Figure:
    figure = new_figure(WIDE, 2.6)
    axes = figure.add_subplot()
    axes.plot(data["score"].to_numpy(), "o", markersize=5)
    scale.dress(axes.yaxis, axes.axhline)
    named = data.index if len(data) <= MOST_NAMED else []
    axes.set_xticks(range(len(named)), named, rotation=90 if len(data) > 12 else 0)
    axes.set(xlim=(-1, len(data)), ylim=(-0.03 if scale.percent else -1.03, 1.03))
    return figure


def curve(data: pd.DataFrame, scale: ScoreAxis, x: str) -> Figure:
    """`score` against the index. Rows with a `mark` stand apart from the line, by name."""
    marks = data["mark"].notna() if "mark" in data else np.zeros(len(data), dtype=bool)
    line, figure = data[~marks], new_figure(WIDE if marks.any() else HALF, 2.9)
    axes = figure.add_subplot()
    axes.fill_between(line.index, line["low"], line["high"], alpha=0.15, linewidth=0)
    axes.plot(line["score"], "o-", markersize=4)
    for number, (place, row) in enumerate(data[marks].iterrows(), 1):
        axes.plot(place, row["score"], "Ds^v"[number % 4], color=COLOURS[number], label=row["mark"])
    if marks.any():
        figure.legend(loc="outside right upper")
    if line.index.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(line.index, [f"{place:g}" for place in line.index])
    axes.set_xlabel(x)
    scale.dress(axes.yaxis, axes.axhline)
    return figure


def lines(data: pd.DataFrame, x: str, y: str, by: str = "", diagonal: bool = False) -> Figure:
    """The columns `x` and `y`, with a line for each value of the column `by`."""
    figure = new_figure(HALF, 3.3)
    axes = figure.add_subplot()
    groups = data.groupby(by, sort=False) if by else [("", data)]
    drawn = [
        axes.plot(own[x], own[y], linestyle="--" if number >= len(COLOURS) else "-")[0]
        for number, (_, own) in enumerate(groups)
    ]
    if diagonal:
        axes.plot([0, 1], [0, 1], **DASHED)
    if by and len(drawn) <= 10:
        axes.legend(drawn, [str(name) for name, _ in groups])
    axes.set(xlabel=x, ylabel=y)
    return figure


def bars(data: pd.DataFrame, label: str) -> Figure:
    """The first column, for the first twelve rows."""
    shown = data.iloc[:12, 0]
    names = [str(name) for name in shown.index]
    figure = new_figure(WIDE if max(map(len, names)) > 20 else HALF, 0.8 + 0.2 * len(shown))
    axes = figure.add_subplot()
    axes.barh(range(len(shown)), shown)
    axes.set_yticks(range(len(shown)), names)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set(xlabel=label, ylim=(len(shown) - 0.4, -0.6))
    return figure


def heat(
    data: pd.DataFrame, cell: str, shade: pd.DataFrame | None = None, **colours: Any
) -> Figure:
    """A table with its cells written in the format `cell`, and coloured by `shade` or by value."""
    rows, columns = data.shape
    figure = new_figure(min(WIDE, max(HALF, 1.6 + 0.45 * columns)), min(WIDE, 1.5 + 0.4 * rows))
    axes = figure.add_subplot()
    values = (data if shade is None else shade).to_numpy(float)
    mesh = axes.pcolormesh(
        np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5, values, **colours
    )
    dark = mesh.to_rgba(values)[..., :3] @ [0.3, 0.6, 0.1] < 0.5
    for (row, column), value in np.ndenumerate(data.to_numpy() if data.size <= 300 else []):
        text, colour = (
            "" if np.isnan(value) else format(value, cell),
            "w" if dark[row, column] else "k",
        )
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(range(columns), data.columns, rotation=35, ha="right")
    axes.set_yticks(range(rows), data.index)
    axes.set(xlabel=data.columns.name, ylabel=data.index.name, ylim=(rows - 0.5, -0.5))
    return figure


def scatter(data: pd.DataFrame, diagonal: bool = False) -> Figure:
    """The second column against the first. Trials that coincide make a larger dot."""
    figure = new_figure(HALF, 3.3)
    axes = figure.add_subplot()
    counts = data.value_counts().reset_index().to_numpy(float)
    sizes = counts[:, 2] * min(10, 250 / counts[:, 2].max(initial=1))
    axes.scatter(
        counts[:, 0], counts[:, 1], sizes, alpha=0.5, linewidth=0, rasterized=len(counts) > 2000
    )
    if diagonal:
        axes.axline((data.iloc[:, 0].mean(),) * 2, slope=1, **DASHED)
    axes.set(xlabel=data.columns[0], ylabel=data.columns[1])
    return figure


def boxes(data: pd.DataFrame, label: str = "Rating") -> Figure:
    figure = new_figure(HALF, 3.3)
    axes = figure.add_subplot()
    axes.boxplot([column.dropna() for _, column in data.items()], widths=0.5)
    axes.set_xticks(range(1, data.shape[1] + 1), data.columns, rotation=35, ha="right")
    axes.set_ylabel(label)
    return figure


def traces(data: pd.DataFrame) -> Figure:
    """A panel for each first level of the columns, with its signals stacked."""
    titles = data.columns.unique(0)
    figure, gap = new_figure(WIDE, 2.8), 6 * (np.nan_to_num(data.std().median()) or 1)
    panels = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
    for axes, title in zip(panels, titles, strict=True):
        levels = -gap * np.arange(data[title].shape[1])
        axes.plot(data[title] - data[title].mean() + levels, color=COLOURS[0], linewidth=0.5)
        axes.set_yticks(levels, data[title].columns)
        axes.set(title=title, xlabel="Time (s)")
    panels[0].set_ylabel(f"{gap:.0f} µV between lines")
    return figure


def learning(data: pd.DataFrame) -> Figure:
    """Each curve against `epoch`, with a line per `fold`."""
    figure = new_figure(HALF, 2.9)
    axes = figure.add_subplot()
    for colour, name in zip(COLOURS, data.columns.drop(["fold", "epoch"]), strict=False):
        folds = data.pivot(index="epoch", columns="fold", values=name)
        axes.plot(folds, color=colour, alpha=0.5, linewidth=1)[0].set_label(name)
    axes.set_xlabel("Epoch")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def stretch_bars(axes: Any, time_s: np.ndarray, marked: np.ndarray, colour: str, row: int) -> None:
    """Bars along the foot of a plot, under the moments that are marked."""
    half_s = np.median(np.diff(time_s)) / 2 if len(time_s) > 1 else 0.0
    starts, stops = find_runs(marked)
    spans = zip(
        time_s[starts] - half_s, time_s[stops - 1] - time_s[starts] + 2 * half_s, strict=True
    )
    foot = (0.015 + 0.04 * row, 0.028)
    axes.broken_barh(
        list(spans), foot, color=colour, linewidth=0, transform=axes.get_xaxis_transform()
    )


def over_time(data: pd.DataFrame, scale: ScoreAxis) -> Figure:
    """`score` against the time from onset, with a bar where `p_adjusted` is under 0.05."""
    figure, time_s = new_figure(WIDE, 2.9), data.index.to_numpy()
    axes = figure.add_subplot(xlabel="Time from onset (s)")
    axes.fill_between(time_s, data["low"], data["high"], alpha=0.15, linewidth=0)
    axes.plot(time_s, data["score"], "o-", markersize=3)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    scale.dress(axes.yaxis, axes.axhline)
    axes.margins(x=0.02, y=0.12)
    if "p_adjusted" in data:
        stretch_bars(axes, time_s, data["p_adjusted"].to_numpy() < 0.05, COLOURS[0], 0)
    return figure
