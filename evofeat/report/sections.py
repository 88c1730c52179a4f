"""A section of a report, its common plots, and the sections on the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from evofeat import plots
from evofeat.data.bandwidth import WIDEBAND_SPEECH_RATE
from evofeat.evaluation.results import Comparison
from evofeat.plots.classes import choose_plot_rate
from evofeat.report.subject import Subject
from evofeat.report.svg import FULL_WIDTH, HALF_WIDTH, THIRD_WIDTH, Plot

DIMENSION_TITLES = frozendict(family="Family", band="Frequency band", time_scale="Time scale")
_MAX_SPECTRUM_CLASSES = 14
_MAX_SPECTRUM_RECORDINGS = 1000


@dataclass(frozen=True)
class Section:
    """A section of a report.

    Parameters
    ----------
    title : str
    text : str, default=""
        A paragraph below the title.
    plots : sequence of Plot, default=()
    table : DataFrame, optional
        Its index is shown only if it has a name.
    is_table_collapsed : bool, default=False
        Hide the table until the reader expands it.
    """

    title: str
    text: str = ""
    plots: Sequence[Plot] = ()
    table: pd.DataFrame | None = None
    is_table_collapsed: bool = False


def make_dot_plot(table: pd.DataFrame, label: str, percent: bool = True) -> Plot:
    """Return a `plot_dots` figure whose height fits the rows and the legend of `table`."""
    draw = partial(plots.plot_dots, table, label=label, percent=percent)
    return Plot(draw, size=(FULL_WIDTH, 0.9 + 0.25 * max(table.shape)))


def size_bar_plots(plot_count: int, bar_count: int) -> tuple[float, float]:
    """Return the size of each of `plot_count` bar plots that share a row."""
    return THIRD_WIDTH if plot_count > 2 else HALF_WIDTH, 0.7 + 0.22 * bar_count


def build_data_sections(comparison: Comparison, subject: Subject) -> Iterator[Section]:
    """Yield the mean spectrum of each class, for recordings with few enough classes."""
    labels = comparison.examples["true"].to_numpy()
    if subject.recordings is None or not comparison.is_classification:
        return
    if len(set(labels)) > _MAX_SPECTRUM_CLASSES:
        return
    rows = np.random.default_rng(0).permutation(len(labels))[:_MAX_SPECTRUM_RECORDINGS]
    recordings = [subject.recordings[row] for row in rows]
    rate = subject.rate or choose_plot_rate(subject.recordings, labels, WIDEBAND_SPEECH_RATE)
    draw = partial(
        plots.plot_class_spectra, recordings, labels[rows], show="contrast", sample_rate=rate
    )
    text = "Each class's mean log spectrum minus the mean over the classes."
    yield Section("Class spectra", text, [Plot(draw)])


def count_classes(comparison: Comparison, subject: Subject) -> pd.DataFrame:
    """Return the numbers of examples and of groups in each class."""
    by_class = comparison.examples.groupby("true")
    counts = {f"{subject.unit.capitalize()}s": by_class.size()}
    if "group" in comparison.examples:
        counts[f"{subject.group_noun.capitalize()}s"] = by_class["group"].nunique()
    return pd.DataFrame(counts).rename_axis("Class")
