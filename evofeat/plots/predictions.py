"""Plots of held-out predictions: ROC, precision-recall, calibration and regression scatter."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
lazy from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

from evofeat.algorithms.errors import InputError
from evofeat.plots.style import GREY, escape_label, get_colour, get_line_style, prepare_axes
lazy from evofeat.evaluation.calibration import compute_reliability
lazy from evofeat.evaluation.results import Comparison

_MAX_SCATTER_POINTS = 1000
_MIN_CALIBRATION_BIN_COUNT = 5


def plot_roc(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot each method's ROC curve, with a dot at its decision threshold.

    Parameters
    ----------
    comparison : Comparison
        Of a binary target. Pass `comparison.by_group` to plot groups.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax, lines, labels = prepare_axes(ax), [], []
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    for index, name, is_positive, rows in _iterate_binary_methods(comparison):
        scores = comparison.summary.loc[name]
        lines += ax.plot(*roc_curve(is_positive, rows["score"])[:2], **get_line_style(index))
        ax.plot(1 - scores["specificity"], scores["sensitivity"], "o", color=get_colour(index))
        labels.append(f"{escape_label(name)} (AUC {scores['auc']:.3f})")
    sensitivity = f"Sensitivity ({escape_label(comparison.positive)})"
    return _format_unit_square(ax, "1 - specificity", sensitivity, lines, labels)


def plot_precision_recall(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot each method's precision against its recall. The dotted line is the prevalence.

    Parameters
    ----------
    comparison : Comparison
        Of a binary target. Pass `comparison.by_group` to plot groups.
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax, lines, labels = prepare_axes(ax), [], []
    for index, name, is_positive, rows in _iterate_binary_methods(comparison):
        precision, recall, _ = precision_recall_curve(
            is_positive, rows["score"], drop_intermediate=True
        )
        lines += ax.plot(recall, precision, drawstyle="steps-post", **get_line_style(index))
        average = average_precision_score(is_positive, rows["score"])
        labels.append(f"{escape_label(name)} (AP {average:.3f})")
    ax.axhline(is_positive.mean(), linestyle=":", color=GREY)
    recall_label = f"Recall ({escape_label(comparison.positive)})"
    return _format_unit_square(ax, recall_label, "Precision", lines, labels)


def plot_calibration(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot observed frequency against predicted probability, for bins of five or more.

    The event is the positive class or, with more classes, the most probable one. A dot's area
    grows with the number of predictions in its bin.

    Parameters
    ----------
    comparison : Comparison
        With at least one classifier that has `predict_proba`.
    ax : Axes, optional
        By default, a new figure is created.
    """
    if "ece" not in comparison.summary:
        raise InputError("comparison has no probabilities: no classifier has predict_proba")
    ax, lines, labels = prepare_axes(ax), [], []
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    for index, (name, error) in enumerate(comparison.summary["ece"].items()):
        if np.isnan(error):
            continue
        bins = compute_reliability(comparison.get_predictions(name), comparison.positive)
        bins = bins[bins["count"] >= _MIN_CALIBRATION_BIN_COUNT]
        x, y, sizes = (
            bins["probability"],
            bins["observed"],
            8 + 200 * bins["count"] / bins["count"].sum(),
        )
        lines += ax.plot(x, y, linewidth=1, **get_line_style(index))
        ax.scatter(x, y, sizes, color=get_colour(index), clip_on=False)
        labels.append(f"{escape_label(name)} (ECE {error:.3f})")
    event = "the top class" if comparison.positive is None else escape_label(comparison.positive)
    return _format_unit_square(ax, f"Probability of {event}", "Observed frequency", lines, labels)


def plot_scatter(comparison: Comparison, method: str, ax: Axes | None = None) -> Axes:
    """Plot a regressor's predictions against the true values, for at most 1,000 examples.

    Parameters
    ----------
    comparison : Comparison
        Of regressors. Pass `comparison.by_group` to plot groups.
    method : str
    ax : Axes, optional
        By default, a new figure is created.
    """
    if comparison.is_classification:
        raise InputError("comparison must be of regressors; for classifiers use plot_confusion")
    ax, rows = prepare_axes(ax), comparison.get_predictions(method).query("repeat == 0")
    rows = rows.sample(min(len(rows), _MAX_SCATTER_POINTS), random_state=0)
    colour = get_colour(comparison.summary.index.get_loc(method))
    ax.scatter(rows["true"], rows["predicted"], 14, color=colour, alpha=0.55, linewidths=0)
    limits = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(limits, limits, ":", color=GREY)
    ax.set(xlim=limits, ylim=limits, xlabel="True", ylabel="Predicted", aspect="equal")
    text = "R² {r2:.3f}\nCCC {ccc:.3f}".format(**comparison.summary.loc[method])
    ax.text(0.04, 0.98, text, transform=ax.transAxes, va="top")
    return ax


def _iterate_binary_methods(
    comparison: Comparison,
) -> Iterator[tuple[int, str, pd.Series, pd.DataFrame]]:
    """Yield each method's index, name, positive mask and predictions, pooled over the repeats."""
    if "auc" not in comparison.summary or comparison.summary["auc"].isna().any():
        raise InputError("comparison must have a binary target with both classes in its test data")
    for index, name in enumerate(comparison.summary.index):
        rows = comparison.get_predictions(name)
        yield index, name, rows["true"] == comparison.positive, rows


def _format_unit_square(
    ax: Axes, x_label: str, y_label: str, lines: Sequence[Artist], labels: Sequence[str]
) -> Axes:
    limits = -0.02, 1.02
    ax.set(xlim=limits, ylim=limits, xlabel=x_label, ylabel=y_label)
    ax.legend(lines, labels, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderpad=0)
    return ax
