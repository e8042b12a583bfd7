"""Small palette images of traces. Their size does not grow with a recording's length."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from affectkit.features.previews.preview import GAP, LOST, Inset, Lane, covered

WIDE_LANE_PX, SPILL_PX = 30, 40
LINE, BAD, CURVE = "signal", "bad channel", "curve"
COLOURS = {
    "paper": "#ffffff",
    "rule": "#e9ecef",
    LINE: "#46566a",
    CURVE: "#5d7f9c",
    BAD: "#c4161c",
    GAP: "#cfd4da",
    LOST: "#fbbfb0",
    "fixation": "#9ccbe8",
    "pursuit": "#009e73",
    "saccade": "#e69f00",
    "blink": "#7b3294",
    "face found": "#9ccbe8",
    "good beat": "#0072b2",
    "bad beat": "#d55e00",
    "skin response": "#009e73",
    "other": "#cc79a7",
}
_PALETTE = [value for colour in COLOURS.values() for value in ImageColor.getrgb(colour)]
_PLACES = {name: place for place, name in enumerate(COLOURS)}


def _ink(name: str) -> int:
    return _PLACES.get(name, _PLACES["other"])


def limits_of(lane: Lane, start_s: float, end_s: float) -> tuple[float, float]:
    """A lane's own limits, or else those that hold nearly all of its values in this stretch."""
    if lane.limits:
        return lane.limits
    values = lane.values[slice(*np.searchsorted(lane.times_s, [start_s, end_s]))]
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, [0.2, 99.8]) if len(values) else (0, 0)
    return (low, high) if high > low else (low - 1, high + 1)


def draw_lanes(
    lanes: Sequence[Lane],
    limits: Sequence[tuple[float, float]],
    tops: Sequence[int],
    edges_s: np.ndarray,
) -> np.ndarray:
    """A column of pixels between each pair of edges. `tops` ends with the last lane's bottom."""
    pixels = np.zeros((max(tops[-1], 1), len(edges_s) - 1), np.uint8)
    backgrounds: dict[tuple[int, int], np.ndarray] = {}  # An EEG's channels share their shades.
    for lane, (top, bottom) in zip(lanes, pairwise(tops), strict=True):
        if (key := (id(lane.shades), bottom - top)) not in backgrounds:
            backgrounds[key] = shaded(lane.shades, edges_s, bottom - top)
        pixels[top:bottom] = backgrounds[key]
    for lane, own, (top, bottom) in zip(lanes, limits, pairwise(tops), strict=True):
        if bottom - top >= WIDE_LANE_PX:
            pixels[bottom - 1] = _ink("rule")
            _draw(pixels[top:bottom], lane, edges_s, own, (bottom - top - 4, 3))
        else:  # A large wave runs over the neighbouring lanes, as it does on paper.
            first = max(top - SPILL_PX, 0)
            rows = (bottom - first - 1, top - first)
            _draw(pixels[first : bottom + SPILL_PX], lane, edges_s, own, rows)
    return pixels


def _draw(
    pixels: np.ndarray,
    lane: Lane,
    edges_s: np.ndarray,
    limits: tuple[float, float],
    limit_rows: tuple[int, int],
) -> None:
    """A line that leaves the picture is not drawn along its edge, where it would look clipped."""

    scale = (limit_rows[1] - limit_rows[0]) / (limits[1] - limits[0])

    def row(values: np.ndarray) -> np.ndarray:
        return np.rint(limit_rows[0] + (values - limits[0]) * scale)

    if len(lane.values):
        bottom, top = map(row, envelope(lane.times_s, lane.values, edges_s))
        # A line seldom leaves its own few rows, so only those that it reaches are searched.
        first = int(max(np.fmin.reduce(top, initial=len(pixels)), 0))
        stop = int(min(np.fmax.reduce(bottom, initial=-1) + 1, len(pixels)))
        rows = np.arange(first, stop, dtype=float)[:, None]
        pixels[first:stop][(rows >= top) & (rows <= bottom)] = _ink(BAD if lane.is_bad else LINE)
    for name, (times_s, values) in lane.dots.items():
        shown = (times_s >= edges_s[0]) & (times_s < edges_s[-1]) & np.isfinite(values)
        columns = np.searchsorted(edges_s, times_s[shown], "right") - 1
        reach = 2 if len(columns) < 60 else 1 if len(columns) < 400 else 0
        _stamp(pixels, row(values[shown]).astype(int), columns, reach, name)


def shaded(shades: Mapping[str, np.ndarray], edges_s: np.ndarray, height: int) -> np.ndarray:
    """Each shade fills as much of a column as it does of its time, so brief ones look brief."""
    pixels = np.zeros((height, len(edges_s) - 1), np.uint8)
    rows, filled = np.arange(height)[::-1, None] + 0.5, np.zeros(len(edges_s) - 1)
    for name, stretches_s in shades.items():
        added = height * covered(stretches_s, np.c_[edges_s[:-1], edges_s[1:]])
        pixels[(rows >= filled) & (rows < filled + added)] = _ink(name)
        filled += added
    return pixels


def envelope(
    times_s: np.ndarray, values: np.ndarray, edges_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest value of the line between each pair of edges.

    >>> envelope(np.arange(5.0), np.array([0, 9, 1, np.nan, 5]), np.array([0, 2, 2.5, 3.5]))
    (array([ 0.,  1., nan]), array([ 9.,  1., nan]))
    """
    places = np.searchsorted(times_s, edges_s)
    near = slice(max(places[0] - 1, 0), places[-1] + 1)
    at_edges = np.interp(edges_s, times_s[near], values[near], np.nan, np.nan)
    holds = np.flatnonzero(places[1:] > places[:-1])

    def extreme(how: np.ufunc) -> np.ndarray:
        found = how(at_edges[:-1], at_edges[1:])
        if len(holds):
            found[holds] = how(found[holds], how.reduceat(values[: places[-1]], places[holds]))
        return found

    return extreme(np.fmin), extreme(np.fmax)


def draw_inset(inset: Inset, width: int, height: int) -> np.ndarray:
    x = (inset.x - inset.x_limits[0]) / np.diff(inset.x_limits) * (width - 1)
    y = (inset.y_limits[1] - inset.y) / np.diff(inset.y_limits) * (height - 1)
    pixels = np.zeros((height, width), np.uint8)
    if y.ndim == 1:
        known = np.isfinite(x + y)
        _stamp(pixels, y[known].astype(int), x[known].astype(int), 1, CURVE)
        return pixels
    image = Image.fromarray(pixels).copy()
    y, pen = np.nan_to_num(y, nan=height).clip(0, height - 1), ImageDraw.Draw(image)
    curves = np.stack(np.broadcast_arrays(x, y), axis=-1)
    for at in np.argsort(inset.is_bad) if len(x) > 1 else ():  # Bad curves lie on top.
        pen.line(curves[at].ravel().tolist(), _ink(BAD if inset.is_bad[at] else CURVE))
    return np.asarray(image)


def _stamp(
    pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray, reach: int, name: str
) -> None:
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1, 1)
    height, width = pixels.shape
    pixels[(rows + down).clip(0, height - 1), (columns + across).clip(0, width - 1)] = _ink(name)


def as_png_url(pixels: np.ndarray) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(_PALETTE)
    image.save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
