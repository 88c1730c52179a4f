"""Plots of held-out scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evofeat.plots.style import add_legend, escape_label, get_colour, prepare_axes

_MARKERS = "osDPXv^"
_MAX_ANNOTATED_CLASSES = 16  # With more classes, the percentages overflow their cells.


def plot_confusion(confusion: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot a confusion matrix as percentages of each row.

    Parameters
    ----------
    confusion : DataFrame
        Counts with the true classes as rows, such as `Comparison.confusion(method)`.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax = prepare_axes(ax)
    counts = pd.DataFrame(confusion)
    percentages = 100 * counts.div(counts.sum(axis=1), axis=0).fillna(0).to_numpy()
    ax.pcolormesh(percentages, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    is_annotated = max(percentages.shape) <= _MAX_ANNOTATED_CLASSES
    for row, column in zip(*np.nonzero(is_annotated & (percentages >= 0.5)), strict=True):
        value = percentages[row, column]
        colour = "white" if value > 60 else "black"
        ax.text(column + 0.5, row + 0.5, f"{value:.0f}", ha="center", va="center", color=colour)
    font_size = None if is_annotated else "x-small"
    ax.set_yticks(np.arange(len(counts)) + 0.5, map(escape_label, counts.index), fontsize=font_size)
    ax.set_xticks(
        np.arange(counts.shape[1]) + 0.5,
        map(escape_label, counts.columns),
        rotation=45,
        rotation_mode="anchor",
        ha="right",
        fontsize=font_size,
    )
    ax.set(ylim=(len(counts), 0), xlabel="Predicted (% of the row)", ylabel="True", aspect="equal")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def plot_dots(
    table: pd.DataFrame, ax: Axes | None = None, *, label: str = "", percent: bool = True
) -> Axes:
    """Plot one line of dots per row of `table`, with one colour per column.

    Parameters
    ----------
    table : DataFrame
        For example `Comparison.recall` or `Comparison.per_group`.
    ax : Axes, optional
        By default, a new figure is created.
    label : str, default=""
        The label of the x axis.
    percent : bool, default=True
        The values are fractions, and are plotted on an axis from 0 to 100.
    """
    ax = prepare_axes(ax)
    values, rows = table * (100 if percent else 1), np.arange(len(table))
    ax.hlines(rows, values.min(axis=1), values.max(axis=1), color="#c8ccd2", zorder=1)
    sizes = np.linspace(70, 32, values.shape[1])  # Decreasing, so that equal values stay visible.
    handles = [
        ax.scatter(
            column,
            rows,
            s=size,
            color=get_colour(index),
            marker=_MARKERS[index % len(_MARKERS)],
            edgecolors="white",
            linewidths=0.5,
            clip_on=False,
            zorder=3,
        )
        for index, (column, size) in enumerate(zip(values.to_numpy().T, sizes, strict=True))
    ]
    ax.set_yticks(rows, map(escape_label, table.index))
    ax.set(ylim=(len(table) - 0.5, -0.5), xlabel=label)
    ax.set_xlim(0, 100 if percent else None)
    ax.grid(axis="x", color="#e8eaed")
    ax.set_axisbelow(True)
    if len(handles) > 1:
        add_legend(ax, handles, table.columns)
    return ax
