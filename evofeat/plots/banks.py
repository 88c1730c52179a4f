"""Plots of filter banks and of the splines that define them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator

from evofeat.plots.style import GREY, add_legend, get_colour, prepare_axes
from evofeat.problems.filterbank.banks import convert_mel_to_hertz, mel_bank
from evofeat.problems.filterbank.modulation.analysis import get_cell_edges
from evofeat.problems.filterbank.modulation.encoding import ModulationBank
from evofeat.problems.filterbank.spline.encoding import gain_curve
from evofeat.problems.numerics.array_types import FloatArray, IndexArray


def plot_bank(bank: BaseEstimator | ModulationBank, ax: Axes | None = None) -> Axes:
    """Plot a bank's filters above the mirrored mel bank of the same size.

    Both have the same resolution and scale, so an un-evolved bank gives a symmetric plot. A
    filter's height is the weight of its log energy. Gains on the linear energy are not drawn,
    because standardisation cancels them.

    Parameters
    ----------
    bank : MelCepstra, fitted SplineCepstra, or an item of `ModulationCepstra.banks_`
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax = prepare_axes(ax)
    weights: FloatArray | None
    if isinstance(bank, ModulationBank):
        matrix, frequencies, weights = bank.matrix, bank.frequencies, bank.band_weights
        edges = get_cell_edges(bank.framing)  # This bank has one value per cell of FFT bins.
    else:
        matrix, frequencies = bank.bank_, bank.frequencies_
        weights, edges = getattr(bank, "band_weights_", None), np.arange(len(frequencies) + 1)
    centres = _average_cells(frequencies, edges)
    filters = _normalise_peaks(_average_cells(matrix, edges))
    mel_filters = _normalise_peaks(_average_cells(mel_bank(frequencies, len(matrix)).matrix, edges))
    height = 1.0 if weights is None else max(float(weights.max()), 1.0)
    ax.set(xlim=(0, frequencies[-1]), ylim=(0, 1.05 * height), xlabel="Frequency (Hz)", yticks=[])
    if weights is not None:
        filters = filters * weights[:, None]
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, height)
        ax.set_yticks([tick for tick in ticks if 0 <= tick <= height + 1e-9])
        ax.set_ylabel("Band weight", loc="top")
    _draw_filters(ax, centres, filters, get_colour(0))
    is_mel = np.allclose(filters, mel_filters)
    if weights is not None or not is_mel:
        _draw_filters(ax, centres, -mel_filters, GREY)
        ax.set_ylim(bottom=-1.05)
        add_legend(ax, [ax.lines[0], ax.lines[-1]], ["unchanged" if is_mel else "evolved", "mel"])
    return ax


def plot_modulation_filters(bank: ModulationBank, ax: Axes | None = None) -> Axes:
    """Plot a bank's filters over modulation frequency.

    Parameters
    ----------
    bank : an item of `ModulationCepstra.banks_`
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax = prepare_axes(ax)
    frequencies = bank.modulation_frequencies
    for index, row in enumerate(_normalise_peaks(bank.modulation_matrix)):
        _draw_filters(ax, frequencies, row[None], get_colour(index))
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ticks = [tick for tick in (0, 1, 2, 5, 10, 20, 50, 100) if tick <= frequencies[-1]]
    ax.set_xticks(ticks, map(str, ticks))
    ax.set(xlim=(0, frequencies[-1]), ylim=(0, 1.05), yticks=[], xlabel="Modulation frequency (Hz)")
    return ax


def plot_splines(front_end: BaseEstimator, ax: Axes | None = None) -> Axes:
    """Plot the filter positions beside those of mel, and the band weights if there are any.

    Parameters
    ----------
    front_end : fitted SplineCepstra
    ax : Axes, optional
        By default, a new figure is created.
    """
    ax = prepare_axes(ax)
    nyquist, filter_count = front_end.frequencies_[-1], len(front_end.peaks_)
    positions = np.linspace(0, 1, 200)
    x, mel_peaks = positions * (filter_count + 1), convert_mel_to_hertz(positions, nyquist)
    numbers = np.arange(1, filter_count + 1)
    lines = {
        "position": ax.plot(numbers, front_end.peaks_ / nyquist, "o-", ms=3, color=get_colour(0)),
        "mel position": ax.plot(x, mel_peaks / nyquist, "--", color=GREY),
    }
    label = f"Peak / {nyquist:g} Hz"
    if front_end.band_weights_ is not None:
        lines["weight"] = ax.plot(x, gain_curve(front_end.genes_, positions), color=get_colour(1))
        label += ", and weight"
    ax.set(xlim=(0, filter_count + 1), ylim=(-0.02, 1.02), xlabel="Filter", ylabel=label)
    add_legend(ax, [line for (line,) in lines.values()], lines)
    return ax


def _average_cells(values: FloatArray, edges: IndexArray) -> FloatArray:
    """Return the mean over the last axis between each pair of consecutive `edges`."""
    return np.asarray(np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges))


def _normalise_peaks(matrix: FloatArray) -> FloatArray:
    """Scale each row to a maximum of 1. Rows of zeros are unchanged."""
    maxima = matrix.max(axis=1, keepdims=True)
    return np.asarray(matrix / np.where(maxima > 0, maxima, 1))


def _draw_filters(ax: Axes, x: FloatArray, filters: FloatArray, colour: str) -> None:
    for row in filters:
        # The non-zero values, and one zero on each side.
        support = np.convolve(np.abs(row) > 1e-9, [1, 1, 1])[1:-1] > 0
        ax.plot(x[support], row[support], color=colour, linewidth=0.9)
        ax.fill_between(x[support], row[support], color=colour, alpha=0.1, linewidth=0)
