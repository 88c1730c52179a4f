"""The empirical attainment surfaces of repeated multi-objective searches."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evofeat.algorithms.errors import InputError
from evofeat.plots.style import GREY, add_legend, get_colour, get_line_style, prepare_axes
lazy from evofeat.evaluation.repetition import Repetition

_PERCENTILES = 25, 50, 75


def plot_attainment(repetition: Repetition, ax: Axes | None = None) -> Axes:
    """Plot the front that half of each variant's runs attain, in a band between the quartiles.

    The known Pareto front, if any, is dotted in grey.

    Parameters
    ----------
    repetition : Repetition
        The result of `repeat` on one problem with two objectives.
    ax : Axes, optional
        By default, a new figure is created.
    """
    weights = getattr(repetition, "weights", None) or ()
    if len(weights) != 2:
        raise InputError("plot_attainment needs the runs of one problem with two objectives")
    surfaces = repetition.compute_attainment(_PERCENTILES)
    signs = np.array(weights)
    worst = signs * (signs * surfaces[["objective_1", "objective_2"]].to_numpy()).min(axis=0)
    ax, lines = prepare_axes(ax), {}
    for index, (name, rows) in enumerate(surfaces.groupby("variant", sort=False)):
        best, median, poorest = (
            _trace_steps(rows[rows["percentile"] == percentile], signs[0], worst)
            for percentile in _PERCENTILES
        )
        ax.fill(*np.vstack([best, poorest[::-1]]).T, color=get_colour(index), alpha=0.15, lw=0)
        (lines[name],) = ax.plot(*median.T, **get_line_style(index))
    if repetition.true_front is not None:
        (lines["Pareto front"],) = ax.plot(
            *repetition.true_front.T, ".", color=GREY, ms=2, zorder=1
        )
    x_label, y_label = (
        f"Objective {number} ({'maximised' if sign > 0 else 'minimised'})"
        for number, sign in enumerate(signs, start=1)
    )
    ax.set(xlabel=x_label, ylabel=y_label)
    add_legend(ax, list(lines.values()), lines)
    return ax


def _trace_steps(surface: pd.DataFrame, first_sign: float, worst: np.ndarray) -> np.ndarray:
    """Return the vertices of the boundary of the region that `surface` dominates, up to `worst`."""
    surface = surface.sort_values("objective_1", ascending=bool(first_sign < 0))
    x = np.append(surface["objective_1"].to_numpy().repeat(2), worst[0])
    y = np.append(worst[1], surface["objective_2"].to_numpy().repeat(2))
    return np.column_stack([x, y])
