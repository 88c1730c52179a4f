"""Rendering of plots as inline SVG."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from io import StringIO

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

FULL_WIDTH, HALF_WIDTH, THIRD_WIDTH = 9.0, 4.4, 2.9  # inches

# Glyphs are not converted to paths, so the browser renders any script with its own fonts.
_STYLE = frozendict({"svg.fonttype": "none", "svg.hashsalt": "evofeat", "font.size": 9})
_MAX_SCALABLE_WIDTH = 6.0  # inches; a wider plot is illegible when scaled to a phone's width


@dataclass(frozen=True)
class Plot:
    """A figure in a report.

    Parameters
    ----------
    draw : callable
        Called as `draw(ax)`.
    title : str, default=""
    size : (float, float), default=(9.0, 2.8)
        Width and height in inches.
    """

    draw: Callable[[Axes], object]
    title: str = ""
    size: tuple[float, float] = (FULL_WIDTH, 2.8)


def render_plot(plot: Plot) -> Markup:
    """Return `plot` as an SVG element, followed by a narrow variant if it is too wide to scale."""
    with style.context(["default", dict(_STYLE)]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(plot.size, layout="constrained")
        ax = figure.add_subplot()
        plot.draw(ax)
        element = _serialise_figure(figure)
        if plot.size[0] <= _MAX_SCALABLE_WIDTH or ax.get_aspect() != "auto":
            return element
        legend = ax.get_legend()
        legend_row_count = 0 if legend is None else _move_legend_below(figure, legend)
        figure.set_size_inches(HALF_WIDTH, plot.size[1] + 0.2 * legend_row_count)
        # Distinct element ids: browsers ignore clip paths that are defined in a hidden element.
        with style.context({"svg.hashsalt": "narrow"}):
            return element + _serialise_figure(figure)


def _move_legend_below(figure: Figure, legend: Legend) -> int:
    """Replace `legend` with one below the axes, and return its row count."""
    handles = [handle for handle in legend.legend_handles if handle is not None]
    labels = [text.get_text() for text in legend.get_texts()]
    column_count = max(1, min(3, 50 // (8 + max(map(len, labels), default=0))))
    legend.remove()
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count, frameon=False)
    return math.ceil(len(labels) / column_count)


def _serialise_figure(figure: Figure) -> Markup:
    """Return `figure` as an SVG element. Matplotlib escapes its text."""
    buffer = StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(buffer, format="svg", metadata=metadata)
    element = "<svg" + buffer.getvalue().partition("<svg")[2]
    return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", element, count=2))
