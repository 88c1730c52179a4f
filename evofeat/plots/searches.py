"""Plots of a search's progress. Search fitness is not an estimate of held-out performance."""

import numpy as np
import pandas as pd
from deap.tools import Logbook
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator

from evofeat.algorithms.errors import InputError
from evofeat.plots.style import add_legend, escape_label, get_colour, get_line_style, prepare_axes
lazy from evofeat.evaluation.repetition import Repetition


def plot_convergence(history: Logbook | BaseEstimator, ax: Axes | None = None) -> Axes:
    """Plot the best and mean fitness, or the hypervolume, by generation.

    Parameters
    ----------
    history : Logbook or fitted estimator
        Each member of a committee gets its own colour.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax, log = prepare_axes(ax), _convert_history(history)
    styles = {"hypervolume": "-"} if "hypervolume" in log else {"best": "-", "mean": ":"}
    members = [rows for _, rows in log.groupby("member")] if "member" in log else [log]
    lines = {}
    for index, rows in enumerate(members):
        marker = "o" if len(rows) == 1 else ""
        for column, style in styles.items():
            name = f"bank {index + 1}, {column}" if len(members) > 1 else column
            (lines[name],) = ax.plot(rows["gen"], rows[column], style + marker, c=get_colour(index))
    ax.set_ylabel("Hypervolume of the front" if len(styles) == 1 else "Search fitness")
    if len(lines) > 1:
        add_legend(ax, list(lines.values()), lines)
    _format_generation_axis(ax)
    return ax


def plot_curves(repetition: Repetition, ax: Axes | None = None) -> Axes:
    """Plot each variant's median and quartiles against the number of evaluations.

    Parameters
    ----------
    repetition : Repetition
        The result of `repeat`.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax, lines = prepare_axes(ax), {}
    for index, (name, rows) in enumerate(repetition.curves.groupby("variant", sort=False)):
        x = rows["evaluations"]
        ax.fill_between(x, rows["lower"], rows["upper"], color=get_colour(index), alpha=0.15, lw=0)
        (lines[name],) = ax.plot(x, rows["median"], **get_line_style(index))
    ax.set(xlabel="Evaluations", ylabel=f"{escape_label(repetition.metric)} (median and quartiles)")
    add_legend(ax, list(lines.values()), lines)
    return ax


def plot_quotas(history: Logbook | BaseEstimator, ax: Axes | None = None) -> Axes:
    """Plot each crossover's percentage of the offspring by generation.

    Parameters
    ----------
    history : Logbook or fitted estimator
        From an `ea_spea` search with a `CrossoverScheduler`.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax, log = prepare_axes(ax), _convert_history(history)
    quotas = log.filter(regex="^quota_")
    if quotas.empty:
        raise InputError("history has no quotas: the search used no CrossoverScheduler")
    percentages = 100 * quotas.div(quotas.sum(axis=1), axis=0)
    colours = [get_colour(index) for index in range(quotas.shape[1])]
    layers = ax.stackplot(log["gen"], percentages.T, colors=colours, alpha=0.8, step="post")
    names = [name.removeprefix("quota_").replace("_", " ") for name in quotas]
    ax.set(ylim=(0, 100), ylabel="Offspring (%)")
    ax.margins(x=0)
    add_legend(ax, layers[::-1], names[::-1])
    _format_generation_axis(ax)
    return ax


def plot_front(selector: BaseEstimator, ax: Axes | None = None) -> Axes:
    """Plot a selector's Pareto front, and circle the selected mask.

    Parameters
    ----------
    selector : fitted SPEASelector or WrapperSelector
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax = prepare_axes(ax)
    masks = np.asarray(selector.masks_, dtype=bool)
    sizes, (first, second) = masks.sum(axis=1), np.transpose(selector.objectives_)
    if np.array_equal(second, sizes):  # The objectives of `WrapperSelector` are error and size.
        x, y = sizes, first
        ax.plot(x, y, "o-", color=get_colour(0), markersize=4, drawstyle="steps-post")
        ax.set(xlabel="Features", ylabel="Search error")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        x, y = first, second
        ax.figure.colorbar(ax.scatter(x, y, c=sizes, s=28), ax=ax, label="Features")
        ax.set(xlabel="Intra-class distance (IA)", ylabel="Inter-class distance (IE)")
    is_selected = (masks == selector.support_).all(axis=1)
    if is_selected.any():
        circle = ax.scatter(
            x[is_selected], y[is_selected], s=160, facecolors="none", edgecolors=get_colour(1)
        )
        # The legend keeps its frame, or its marker would look like a point of the front.
        ax.legend([circle], [f"selected ({sizes[is_selected][0]})"], borderpad=0.7)
    return ax


def _convert_history(history: Logbook | BaseEstimator) -> pd.DataFrame:
    log = pd.DataFrame(list(getattr(history, "history_", history)))
    if log.empty:
        raise InputError("history is empty: the search ran no generations")
    return log


def _format_generation_axis(ax: Axes) -> None:
    ax.set_xlabel("Generation")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
