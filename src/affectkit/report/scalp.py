"""Values at electrodes, drawn on a head seen from above."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from affectkit.evaluation.results import flat_header
from affectkit.report.plots import COLOURS, HALF, WIDE, heat, new_figure
from affectkit.signals.eeg.montage import flat_positions

FEWEST_FOR_A_MAP = 6
PIXELS = 56
RADIUS, TOP, SPACING = 1.05, 1.22, 2.45
SMOOTHING = 1e-6


def scalp_maps(data: pd.DataFrame, unit: str, signed: bool = False) -> Figure:
    """A map per column on one colour scale; two levels of columns make rows of maps.

    Where too few of the index's electrodes have known places, the values are drawn as a table.
    The scale is around zero if the values are `signed`, or clearly go below it.
    """
    data = data.dropna(how="all") if data.notna().any(axis=None) else data
    places, values = flat_positions(list(data.index)), np.nan_to_num(data.to_numpy(float))
    known, reach = ~np.isnan(places).any(axis=1), np.abs(values).max() or 1.0
    signed = signed or values.min() < -reach / 4
    colours: Any = {
        "cmap": "RdBu_r" if signed else "viridis",
        "vmin": -reach * signed,
        "vmax": reach,
    }
    nested = data.columns.nlevels > 1
    if known.sum() < FEWEST_FOR_A_MAP:
        return heat(flat_header(data).T, ".2f", **colours)
    rows = len(data.columns.unique(0)) if nested else 1
    columns = data.shape[1] // rows
    line = SPACING * ((np.arange(PIXELS) + 0.5) / PIXELS - 0.5)
    grid = np.stack(np.meshgrid(line, -line), axis=-1).reshape(-1, 2)
    tiles = interpolated(places[known], values[known], grid).reshape(PIXELS, PIXELS, rows, columns)

    side = min(2.5, (WIDE - 1) / columns)
    figure = new_figure(1 + side * columns, 0.35 + side * rows)
    # All maps are one image on one set of axes, since making those takes longer than filling them.
    axes = figure.add_subplot()
    centres = SPACING * np.array([(column, -row) for row, column in np.ndindex(rows, columns)])
    drawn = axes.imshow(
        tiles.transpose(2, 0, 3, 1).reshape(rows * PIXELS, -1),
        extent=tuple(SPACING * np.array([-0.5, columns - 0.5, 0.5 - rows, 0.5])),
        interpolation="bilinear",
        interpolation_stage="data",
        **colours,
    )
    drawn.set_clip_path(_repeated(Path.circle(radius=RADIUS), centres), axes.transData)
    _heads(axes, centres, places[known])
    for (x, _), title in zip(centres[:columns], data.columns, strict=False):
        axes.text(x, TOP + 0.1, title[1] if nested else title, ha="center", va="bottom")
    for (_, y), title in zip(centres[::columns], data.columns[::columns], strict=True):
        if nested:
            words = textwrap.fill(title[0], round(13 * side), break_long_words=False)
            axes.text(-1.2, y, words, rotation=90, ha="right", va="center", ma="center")
    figure.colorbar(drawn, ax=axes, label=unit, shrink=0.8 / rows**0.5, pad=0.03)
    return figure


def interpolated(places: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Values (places, maps) at the `wanted` places: a constant plus a cone around each place.

    SciPy's `RBFInterpolator` gives the same, but takes longer to load than a report to draw.
    """

    def cones(points: np.ndarray) -> np.ndarray:
        gaps = np.linalg.norm(points[:, None] - places, axis=2)
        return np.column_stack([gaps, np.ones(len(points))])

    # The cones' weights add up to nothing. Two electrodes may share a place, hence the smoothing.
    system = np.vstack([cones(places), np.r_[np.ones(len(places)), 0]])
    system -= np.diag(np.r_[np.full(len(places), SMOOTHING), 0])
    return cones(wanted) @ np.linalg.solve(system, np.pad(values, ((0, 1), (0, 0))))


def connections(data: pd.DataFrame) -> Figure:
    """A line from `first` to `second`, as thick as its `weight`."""
    names = list(dict.fromkeys([*data["first"], *data["second"]]))
    places = dict(zip(names, flat_positions(names), strict=True))
    figure = new_figure(HALF, HALF)
    axes = figure.add_subplot(aspect="equal")
    _heads(axes, np.zeros((1, 2)), np.array(list(places.values())))
    widths = 3 * data["weight"].abs() / data["weight"].abs().max()
    for first, second, width in zip(data["first"], data["second"], widths, strict=True):
        axes.plot(
            *np.transpose([places[first], places[second]]),
            color=COLOURS[0],
            linewidth=width,
            alpha=0.6,
        )
    for name, place in places.items():
        axes.annotate(name, place, (2, 3), textcoords="offset points", fontsize=7)
    return figure


def _heads(axes: Any, centres: np.ndarray, places: np.ndarray) -> None:
    nose = Path([(-0.14, RADIUS - 0.01), (0, RADIUS + 0.14), (0.14, RADIUS - 0.01)])
    head = Path.make_compound_path(Path.circle(radius=RADIUS), nose)
    axes.add_artist(PathPatch(_repeated(head, centres), fill=False, linewidth=0.8))
    dots = (centres[:, None] + places).reshape(-1, 2)
    axes.plot(*dots.T, "k.", markeredgewidth=0, markersize=3.5 if len(places) <= 32 else 1.8)
    right, bottom = centres[-1]
    axes.set(xlim=(-1.15, right + 1.15), ylim=(bottom - 1.1, TOP))
    axes.set_axis_off()


def _repeated(path: Path, centres: np.ndarray) -> Path:
    return Path.make_compound_path(*(Path(path.vertices + at, path.codes) for at in centres))
