"""Plots of what a front end uses: permutation importance and block weights."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from evofeat.algorithms.errors import check_choice
from evofeat.plots.style import GREY, add_legend, escape_label, get_colour, prepare_axes
lazy from evofeat.evaluation.feature_groups import UNASSIGNED, describe_features, group_features


def plot_importance(
    importance: pd.DataFrame, ax: Axes | None = None, *, by: str = "family"
) -> Axes:
    """Plot the percentage of the held-out margin that is lost without each feature group.

    Parameters
    ----------
    importance : DataFrame
        One method's table of `Comparison.importance`.
    ax : Axes, optional
        By default, a new figure is created.
    by : {"family", "band", "time_scale"}, default="family"
    """
    check_choice("by", by, importance.index.unique("dimension").tolist())
    ax, table = prepare_axes(ax), importance.loc[by]
    is_unassigned = table["low"].isna() & (by != "family")
    colours = np.where(is_unassigned, GREY, get_colour(0))
    bars = ax.barh(np.arange(len(table)), 100 * table["margin_drop"].fillna(0), color=colours)
    ax.bar_label(bars, fmt="{:z.0f}", padding=2, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.margins(x=0.12)
    return _format_bar_axes(ax, table.index, "Margin lost (%)")


def plot_block_weights(
    front_end: BaseEstimator, ax: Axes | None = None, *, by: str = "family", legend: bool = True
) -> Axes:
    """Plot how an evolved front end divides its weight, with one colour per block family.

    A block's weight is divided equally among its columns. Columns without a single band or time
    scale, such as cepstra, are not drawn, and the axis label gives their total.

    Parameters
    ----------
    front_end : fitted EvolvedFrontEnd
    ax : Axes, optional
        By default, a new figure is created.
    by : {"family", "band", "time_scale"}, default="family"
    legend : bool, default=True
        Name the families beside a plot by band or time scale.
    """
    tables = compute_block_weights(front_end)
    check_choice("by", by, list(tables))
    ax, table = prepare_axes(ax), 100 * tables[by]
    label = "Weight (%)"
    if (unassigned := UNASSIGNED.get(by)) in table.index:
        label += f"\n{table.loc[unassigned].sum():.0f}% has {unassigned}"
        table = table.drop(unassigned)
    starts = table.cumsum(axis=1) - table
    bars = [
        ax.barh(np.arange(len(table)), table[name], left=starts[name], color=get_colour(index))[0]
        for index, name in enumerate(table)
    ]
    if legend and by != "family":
        add_legend(ax, bars, table.columns)
    return _format_bar_axes(ax, table.index, label)


def compute_block_weights(front_end: BaseEstimator) -> dict[str, pd.DataFrame]:
    """Return, for each dimension, the weight by feature group (rows) and family (columns)."""
    description, blocks = describe_features(front_end), front_end.describe_features()["block"]
    weights = pd.Series((front_end.weights_ / np.bincount(blocks))[blocks])
    families = description["family"].str.replace("_", " ").to_numpy()
    totals: dict[str, dict[str, pd.Series]] = {}
    for group in group_features(description, front_end.sample_rate_):
        by_family = weights.iloc[group.columns].groupby(families[group.columns]).sum()
        totals.setdefault(group.dimension, {})[group.name] = by_family
    return {
        dimension: pd.DataFrame(rows, np.unique(families)).T.fillna(0)
        for dimension, rows in totals.items()
    }


def _format_bar_axes(ax: Axes, names: pd.Index, label: str) -> Axes:
    ax.set_yticks(np.arange(len(names)), map(escape_label, names))
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=label)
    ax.tick_params(axis="y", length=0)
    return ax
