"""Estimates over time, as a figure with a panel for each trial."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from affectkit.errors import InputError
from affectkit.io.ledger import made_by
from affectkit.io.output import has_signature, refuse_overwrite
from affectkit.report.plots import COLOURS, MUTED, STYLE, new_figure

MOST_PANELS = 12
SIGNATURE = "affectkit time line"
SUFFIXES = (".png", ".svg", ".pdf")


def timeline_figure(windows: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Draw the first `MOST_PANELS` trials of a table of windows. No estimate leaves a gap."""
    trials = list(windows.groupby(["subject", "session", "trial"], sort=False))
    with mpl.rc_context(STYLE):
        figure = new_figure(9, 0.7 + 1.6 * len(trials[:MOST_PANELS]))
        panels = figure.subplots(len(trials[:MOST_PANELS]), squeeze=False)[:, 0]
        for panel, (names, rows) in zip(panels, trials, strict=False):
            _draw_trial(panel, rows, classes)
            panel.set_title(", ".join(filter(None, names)), loc="left")
        panels[-1].set_xlabel("End of the window (s)")
        keys = {line.get_label(): line for panel in panels for line in panel.lines}
        figure.legend(keys.values(), keys.keys(), loc="outside right upper")
        if len(trials) > MOST_PANELS:
            figure.suptitle(f"The first {MOST_PANELS} of {len(trials)} trials")
    return figure


def _draw_trial(panel: Any, rows: pd.DataFrame, classes: Sequence[str]) -> None:
    series = {name: rows[f"p_{name}"] for name in classes} or {"predicted": rows["predicted"]}
    for name, values in series.items():
        panel.plot(rows["end_s"], values, ".-", label=name, linewidth=1, markersize=2)
    if not classes and "true" in rows and rows["true"].nunique() > 1:
        panel.plot(rows["end_s"], rows["true"], color=MUTED, label="rated", linewidth=1)
    marks = {
        "no estimate": (next(iter(series.values())).isna(), MUTED),
        "unlike training": (rows["unfamiliar"], COLOURS[5]),
    }
    for label, (marked, colour) in marks.items():
        if len(times_s := rows["end_s"][marked]):
            along_the_axis = panel.get_xaxis_transform()
            panel.plot(times_s, 0 * times_s, "|", c=colour, label=label, transform=along_the_axis)
    panel.set_ylabel("Probability" if classes else rows["target"].iloc[0])
    panel.set_xlim(left=0)
    if classes:
        panel.set_ylim(-0.08, 1.03)


def guard_timeline(path: Path) -> None:
    if path.suffix.casefold() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}.")
    refuse_overwrite(path, made_by("predict", has_signature(SIGNATURE, within=-1)), "--plot")


def timeline_image(windows: pd.DataFrame, classes: Sequence[str], suffix: str) -> bytes:
    figure, file = timeline_figure(windows, classes), io.BytesIO()
    with mpl.rc_context(STYLE):
        figure.savefig(file, format=suffix[1:].lower(), dpi=150, metadata={"Title": SIGNATURE})
    return file.getvalue()
