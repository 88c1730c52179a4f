"""The sections of a report on held-out scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from evofeat import plots
from evofeat.evaluation import export
from evofeat.evaluation.results import Comparison
from evofeat.plots.style import escape_label
from evofeat.report.answer import choose_primary_method, get_primary_level, get_unit_noun
from evofeat.report.sections import Section, make_dot_plot
from evofeat.report.subject import Subject
from evofeat.report.svg import FULL_WIDTH, HALF_WIDTH, THIRD_WIDTH, Plot

_MAX_PLOT_ROWS = 60  # of a dot plot or a confusion matrix
_MAX_SMALL_CONFUSION_CLASSES = 3


def build_score_sections(comparison: Comparison, subject: Subject) -> Iterator[Section]:
    """Yield the held-out scores: with intervals, as curves, and by class, group and repeat."""
    level, method = get_primary_level(comparison), choose_primary_method(comparison)
    noun = get_unit_noun(level, subject)
    if not comparison.is_classification:
        yield _build_scatter_section(level, method, noun)
    if comparison.positive is not None or not comparison.is_classification:
        yield _build_interval_section(level, noun)
    if comparison.is_classification:
        yield from _build_curve_sections(comparison, subject)
    if comparison.is_classification and len(level.recall) <= _MAX_PLOT_ROWS:
        yield _build_recall_section(level, noun)
        yield _build_confusion_section(level, method, noun)
    if len(comparison.per_group) and comparison.by_group is None:
        yield _build_group_section(comparison, subject)
    yield _build_secondary_score_section(comparison, subject)
    if comparison.protocol.repeats > 1:
        table = level.per_repeat.rename(index=lambda repeat: repeat + 1, level="repeat")
        text = f"Scores by {noun}. Each repeat has its own folds and seeds."
        yield Section("By repeat", text, table=export.format_scores(table, comparison.positive))


def _list_parts(level: Comparison) -> dict[str, Comparison]:
    """Return each cross-corpus direction by its caption suffix, or else the whole comparison."""
    return {f", tested on {name}": part for name, part in level.by_corpus.items()} or {"": level}


def _list_compared_methods(level: Comparison, method: str) -> list[str]:
    return [name for name in (level.baselines.get(method), method) if name is not None]


def _build_scatter_section(level: Comparison, method: str, noun: str) -> Section:
    figures = [
        Plot(partial(plots.plot_scatter, level, name), name, (HALF_WIDTH, 3.8))
        for name in _list_compared_methods(level, method)
    ]
    text = (
        f"Each dot is a held-out {noun}. The concordance correlation (CCC) measures how close the "
        "dots are to the diagonal."
    )
    return Section("Predictions", text, figures)


def _build_interval_section(level: Comparison, noun: str) -> Section:
    def format_intervals(part: Comparison) -> pd.DataFrame:
        cells: dict[str, dict[str, str]] = {}
        for (method, name), (value, low, high, _) in part.intervals.iterrows():
            bounds = export.format_bounds(name, low, high)
            text = export.format_score(name, value) + f" ({bounds})" * bool(bounds)
            cells.setdefault(method, {})[export.format_heading(name, level.positive)] = text
        return pd.DataFrame(cells).rename_axis("Score")

    table = format_intervals(level)
    if level.by_corpus:
        parts = {name: format_intervals(part) for name, part in level.by_corpus.items()}
        table = pd.concat({"all, pooled": table, **parts}, names=["Tested on"])
    return Section("Intervals", f"Scores by {noun}, with 95% confidence intervals.", table=table)


def _build_curve_sections(comparison: Comparison, subject: Subject) -> Iterator[Section]:
    level, figures, sentences = get_primary_level(comparison), [], []
    size = THIRD_WIDTH, 2.7 + 0.18 * len(level.summary)
    if "auc" in level.summary and level.summary["auc"].notna().all():
        figures += [
            Plot(partial(plots.plot_roc, level), "ROC", size),
            Plot(partial(plots.plot_precision_recall, level), "Precision and recall", size),
        ]
        sentences.append(
            f"The curves are by {get_unit_noun(level, subject)}, and a dot on the ROC curve is the "
            "decision threshold. AP is the average precision."
        )
    if "ece" in comparison.summary:
        size = size if figures else (HALF_WIDTH, size[1] + 0.6)
        figures.append(Plot(partial(plots.plot_calibration, comparison), "Calibration", size))
        sentences.append(
            f"Calibration is by {subject.unit}: reliable probabilities lie on the diagonal, and "
            "ECE is the expected calibration error."
        )
    if figures:
        title = "Probabilities" if len(figures) == 1 else "Thresholds and probabilities"
        yield Section(title, " ".join(sentences), figures)


def _build_recall_section(level: Comparison, noun: str) -> Section:
    text = (
        f"The recall of each class on held-out {noun}s. UAR is the mean of these, so every class "
        "has the same weight."
    )
    figures = [
        make_dot_plot(part.recall, f"Recall (%){escape_label(suffix)}")
        for suffix, part in _list_parts(level).items()
    ]
    return Section("By class", text, figures)


def _build_confusion_section(level: Comparison, method: str, noun: str) -> Section:
    classes = level.recall.index
    label_length = max(len(escape_label(label)) for label in classes)
    smallest = THIRD_WIDTH if len(classes) <= _MAX_SMALL_CONFUSION_CLASSES else HALF_WIDTH
    width = float(np.clip(0.8 + 0.35 * len(classes) + 0.1 * label_length, smallest, FULL_WIDTH))
    figures = [
        Plot(
            partial(plots.plot_confusion, part.confusion(name)), name + suffix, (width, 0.9 * width)
        )
        for suffix, part in _list_parts(level).items()
        for name in _list_compared_methods(level, method)
    ]
    return Section("Confusions", f"The predicted classes for the {noun}s of each class.", figures)


def _build_group_section(comparison: Comparison, subject: Subject) -> Section:
    scores, noun = comparison.per_group, subject.group_noun
    is_classification = comparison.is_classification
    measure = "mean recall" if is_classification else "mean absolute error"
    text = f"The {measure} for each {noun}, on held-out {subject.unit}s."
    if len(scores) > _MAX_PLOT_ROWS:
        text += f" {_MAX_PLOT_ROWS} of {len(scores):,} are shown, at evenly spaced ranks."
        ranks = np.linspace(0, len(scores) - 1, _MAX_PLOT_ROWS).astype(int)
        scores = scores.sort_values(choose_primary_method(comparison)).iloc[ranks]
    label = "UAR (%)" if is_classification else "Mean absolute error"
    return Section(f"By {noun}", text, [make_dot_plot(scores, label, is_classification)])


def _build_secondary_score_section(comparison: Comparison, subject: Subject) -> Section:
    scores = comparison.stack_tables(subject.unit, subject.group_noun)
    table = export.format_scores(scores, comparison.positive)
    text = "Seconds are for all folds."
    if comparison.positive is not None:
        text += f" Sensitivity is the recall of '{comparison.positive}'."
    if "Pr(better)" in table:
        text += (
            f" Pr(better) assumes independent {subject.unit}s and is overconfident; use the paired "
            "bootstrap interval at the top."
        )
    table = table.drop(columns=list(export.PRIMARY_HEADINGS), errors="ignore")
    return Section("Other scores", text, table=table)
