"""Values at electrodes, drawn on a head seen from above."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from affectkit.report.canvas import new_figure
from affectkit.signals.eeg.names import flat_positions

FEWEST_FOR_A_MAP = 6
PIXELS = 48
RADIUS = 1.05


def scalp_maps(channels: Sequence[str], maps: Mapping[str, np.ndarray], unit: str) -> Figure:
    """Maps side by side on one colour scale; bars where too few electrodes have known places."""
    places = flat_positions(channels)
    known = ~np.isnan(places).any(axis=1)
    values = np.nan_to_num(np.array(list(maps.values())))
    if known.sum() < FEWEST_FOR_A_MAP:
        return _bars(channels, maps, unit)
    reach = np.abs(values).max() or 1.0
    scale = ("RdBu_r", -reach, reach) if values.min() < 0 else ("viridis", 0, reach)
    line = np.linspace(-RADIUS, RADIUS, PIXELS)
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    images = RBFInterpolator(places[known], values.T[known], kernel="linear", smoothing=1e-6)(grid)

    figure = new_figure(0.9 + 1.5 * len(maps), 1.9)
    panels = figure.subplots(1, len(maps), squeeze=False)[0]
    for axes, title, image in zip(panels, maps, images.T, strict=True):
        drawn = _head(axes, image.reshape(PIXELS, PIXELS), places[known], *scale)
        axes.set_title(title)
    figure.colorbar(drawn, ax=panels, label=unit, shrink=0.8)
    return figure


def _head(
    axes: Any, image: np.ndarray, places: np.ndarray, colours: str, low: float, high: float
) -> Any:
    extent = (-RADIUS, RADIUS) * 2
    drawn = axes.imshow(
        image, colours, vmin=low, vmax=high, origin="lower", extent=extent, interpolation="bilinear"
    )
    drawn.set_clip_path(axes.add_patch(Circle((0, 0), RADIUS, fill=False, linewidth=0.8)))
    axes.plot([-0.14, 0, 0.14], [RADIUS - 0.01, RADIUS + 0.14, RADIUS - 0.01], "k", linewidth=0.8)
    axes.plot(*places.T, "k.", markersize=1.5)
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.15, 1.25))
    axes.set_axis_off()
    return drawn


def _bars(channels: Sequence[str], maps: Mapping[str, np.ndarray], unit: str) -> Figure:
    figure = new_figure(6.4, 2.6)
    axes = figure.add_subplot()
    width = 0.8 / len(maps)
    for place, (title, values) in enumerate(maps.items()):
        axes.bar(np.arange(len(channels)) + place * width, values, width, label=title)
    axes.set_xticks(np.arange(len(channels)) + 0.4 - width / 2, channels, rotation=90)
    axes.set_ylabel(unit)
    figure.legend(loc="outside right upper")
    return figure
