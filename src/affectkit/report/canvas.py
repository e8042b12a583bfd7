"""The look that all figures share, and their way into the page."""

import base64
import io
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
MUTED = "#8A8F98"
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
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
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def as_data_url(svg: bytes) -> str:
    """As an image, an SVG can run no script and keeps its ids to itself."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
