"""Plots of the differences between classes: mean spectra and a self-organising map."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
lazy from minisom import MiniSom
lazy from sklearn.preprocessing import StandardScaler

from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.data.audio import Recording, Samples, map_audio
from evofeat.data.bandwidth import (
    MAX_SAMPLE_RATE,
    MIN_SAMPLE_RATE,
    choose_sample_rate,
    find_shared_rate,
)
from evofeat.plots.style import add_legend, escape_label, get_colour, get_line_style, prepare_axes
from evofeat.problems.numerics.array_types import FloatArray

_FRAME_SECONDS = 0.025
_MIN_FRAME_LENGTH, _MAX_FRAME_LENGTH = 64, 1200  # samples; 33 to 601 bins at any sample rate
_MAGNITUDE_FLOOR = 1e-6
_SPECTRUM_LABELS = frozendict(
    level="Mean log spectrum (dB)",
    difference="First difference (dB per {bin_width:.3g} Hz)",
    contrast="Relative to class mean (dB)",
)


def plot_class_spectra(
    X: Sequence[Recording],
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    show: Literal["level", "difference", "contrast"] = "level",
    sample_rate: int | None = None,
    n_jobs: int | None = None,
) -> Axes:
    """Plot each class's mean log spectrum.

    Parameters
    ----------
    X : sequence of recordings
    y : array-like of shape (n_recordings,)
    ax : Axes, optional
        By default, a new figure is created.
    show : {"level", "difference", "contrast"}, default="level"
        The spectrum, its first difference along frequency, or its deviation from the mean over
        the classes.
    sample_rate : int, optional
        The analysis rate in Hz, from 50 to 500,000. By default 8,000, unless the recordings have
        a lower rate or a signal above that band.
    n_jobs : int, optional
        The number of recordings processed in parallel.
    """
    check_choice("show", show, _SPECTRUM_LABELS)
    if sample_rate is None:
        sample_rate = choose_plot_rate(X, y, 8000, n_jobs)
    check_integer("sample_rate", sample_rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
    ax = prepare_axes(ax)
    length = min(max(round(_FRAME_SECONDS * sample_rate), _MIN_FRAME_LENGTH), _MAX_FRAME_LENGTH)
    levels = map_audio(partial(_compute_mean_levels, length), X, sample_rate, n_jobs=n_jobs)
    frequencies = fft.rfftfreq(length, 1 / sample_rate)
    spectra = pd.DataFrame(np.array(levels), columns=frequencies).groupby(np.asarray(y)).mean().T
    if show == "difference":
        spectra = spectra.diff()
    elif show == "contrast":
        spectra = spectra.sub(spectra.mean(axis=1), axis=0)
    lines = [
        ax.plot(spectra[label], linewidth=1.2, **get_line_style(index))[0]
        for index, label in enumerate(spectra)
    ]
    y_label = _SPECTRUM_LABELS[show].format(bin_width=frequencies[1])
    ax.set(xlim=(0, sample_rate / 2), xlabel="Frequency (Hz)", ylabel=y_label)
    add_legend(ax, lines, spectra)
    return ax


def choose_plot_rate(
    X: Sequence[Recording], y: ArrayLike, default: int, n_jobs: int | None = None
) -> int:
    """Return the analysis rate, limited to the band that the recordings contain."""
    analysis_rate = choose_sample_rate(X, y, default=default, n_jobs=n_jobs)
    return min(analysis_rate, find_shared_rate(X, y, n_jobs=n_jobs))


def _compute_mean_levels(frame_length: int, samples: Samples, _sample_rate: int) -> FloatArray:
    """Return each bin's mean level in dB. Recordings shorter than one frame are zero-padded."""
    padded = np.pad(samples, (0, max(frame_length - len(samples), 0)))
    frames = sliding_window_view(padded, frame_length)[:: round(0.4 * frame_length)]
    magnitudes = np.abs(fft.rfft(frames * np.hamming(frame_length).astype(np.float32)))
    return np.asarray(20 * np.log10(np.maximum(magnitudes, _MAGNITUDE_FLOOR)).mean(axis=0), float)


def plot_som(
    features: ArrayLike, y: ArrayLike, ax: Axes | None = None, *, size: int = 5, seed: int = 0
) -> Axes:
    """Train a self-organising map on standardised features, and plot each cell's majority class.

    A cell shows that class's count and its total count. Its opacity increases with their ratio.

    Parameters
    ----------
    features : array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    ax : Axes, optional
        By default, a new figure is created.
    size : int, default=5
        The map has `size` x `size` cells.
    seed : int, default=0
    """
    ax = prepare_axes(ax)
    data = StandardScaler().fit_transform(np.asarray(features))
    som = MiniSom(size, size, data.shape[1], sigma=max(size / 3, 1), random_seed=seed)
    som.random_weights_init(data)
    som.train(data, 500 * size**2, random_order=True)
    columns, rows = np.array([som.winner(row) for row in data]).T
    for (column, row), counts in pd.crosstab([columns, rows], np.asarray(y)).iterrows():
        colour = to_rgba(get_colour(int(counts.argmax())), 0.55 * counts.max() / counts.sum())
        ax.add_patch(Rectangle((column, row), 1, 1, facecolor=colour, edgecolor="white", lw=2))
        text = f"{escape_label(counts.idxmax())}\n{counts.max()}/{counts.sum()}"
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize="small")
    ax.set(xlim=(0, size), ylim=(0, size), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(False)
    return ax
