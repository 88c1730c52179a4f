"""Plots. Each function draws on `ax`, or on a new figure if it is None, and returns the axes."""

from evofeat.plots.attainment import plot_attainment
from evofeat.plots.banks import plot_bank, plot_modulation_filters, plot_splines
from evofeat.plots.classes import plot_class_spectra, plot_som
from evofeat.plots.features import plot_block_weights, plot_importance
from evofeat.plots.predictions import (
    plot_calibration,
    plot_precision_recall,
    plot_roc,
    plot_scatter,
)
from evofeat.plots.scores import plot_confusion, plot_dots
from evofeat.plots.searches import plot_convergence, plot_curves, plot_front, plot_quotas

__all__ = [
    "plot_attainment",
    "plot_bank",
    "plot_block_weights",
    "plot_calibration",
    "plot_class_spectra",
    "plot_confusion",
    "plot_convergence",
    "plot_curves",
    "plot_dots",
    "plot_front",
    "plot_importance",
    "plot_modulation_filters",
    "plot_precision_recall",
    "plot_quotas",
    "plot_roc",
    "plot_scatter",
    "plot_som",
    "plot_splines",
]
