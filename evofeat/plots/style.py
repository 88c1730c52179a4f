"""Axes, colours, legends and label escaping that all plots share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
lazy from matplotlib import pyplot

GREY = "#8a8f98"
# The colour-blind-safe palette of Okabe and Ito, with violet in place of yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#5d3a9b")
_LINE_STYLES = ("-", "--", ":", "-.")
_MAX_LABEL_LENGTH = 32
_MAX_LEGEND_ROWS = 14


def prepare_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure, with the top and right spines hidden."""
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def get_colour(index: int) -> str:
    """Return the colour of the series at `index`."""
    return _COLOURS[index % len(_COLOURS)]


def get_line_style(index: int) -> dict[str, Any]:
    """Return `plot` keywords for the series at `index`; dashes change when the colours repeat."""
    cycle = index // len(_COLOURS)
    return {"color": get_colour(index), "linestyle": _LINE_STYLES[cycle % len(_LINE_STYLES)]}


def escape_label(label: object) -> str:
    """Return `label` on one line, truncated in the middle, and with mathtext disabled."""
    text = re.sub(r"[\s\x00-\x1f\ud800-\udfff]+", " ", str(label))
    if len(text) > _MAX_LABEL_LENGTH:
        text = f"{text[: _MAX_LABEL_LENGTH // 2]}…{text[1 - _MAX_LABEL_LENGTH // 2 :]}"
    return text.replace("$", r"\$")


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Iterable[object]) -> None:
    """Add a legend to the right of `ax`, outside the data area."""
    ax.legend(
        handles,
        [escape_label(label) for label in labels],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=1 + (len(handles) - 1) // _MAX_LEGEND_ROWS,
        frameon=False,
    )
