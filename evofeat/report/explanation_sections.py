"""The sections of a report on what a score rests on: confounds and features."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import pandas as pd

from evofeat import plots
from evofeat.evaluation import export
from evofeat.evaluation.results import Comparison
from evofeat.pipelines import accepts_audio
from evofeat.report.answer import (
    choose_primary_method,
    get_primary_level,
    get_unit_noun,
    is_at_chance,
)
from evofeat.report.sections import DIMENSION_TITLES, Section, size_bar_plots
from evofeat.report.subject import Subject
from evofeat.report.svg import Plot

_MIN_LEVEL_SIZE = 5


def build_explanation_sections(comparison: Comparison, subject: Subject) -> Iterator[Section]:
    """Yield the confounds, the scores by covariate, the importance and the selected features."""
    if comparison.protocol.folds:
        level, method = get_primary_level(comparison), choose_primary_method(comparison)
        if len(level.confounds):
            yield _build_confound_section(level, subject, method)
        if len(level.breakdown):
            yield from _build_breakdown_section(level, subject, method)
        for name in comparison.importance:
            yield _build_importance_section(comparison, name)
    if comparison.selected_features is not None and accepts_audio(comparison.final):
        yield _build_selected_feature_section(comparison)


def _count_selecting_folds(comparison: Comparison) -> pd.Series:
    """Return, for each of `selected_features`, the number of folds that selected that name."""
    by_fold = comparison.chosen.get(str(comparison.refit), [])
    counts = Counter(name for names in by_fold for name in names or ())
    return pd.Series({name: counts[name] for name in comparison.selected_features or ()}, dtype=int)


def _build_confound_section(level: Comparison, subject: Subject, method: str) -> Section:
    metric, confounds = level.metric, level.confounds
    bounds = zip(confounds["low"], confounds["high"], strict=True)
    cells = {
        export.format_heading(metric, None): confounds["value"].map(
            partial(export.format_score, metric)
        ),
        "95% CI": [export.format_bounds(metric, low, high) for low, high in bounds],
        "p": confounds["p_value"].map(export.format_p_value),
    }
    score = export.format_score(metric, level.summary.loc[method, metric])
    text = (
        f"How well each variable predicts '{subject.target}' alone, by "
        f"{get_unit_noun(level, subject)} and on the same folds; p is one-sided. If one "
        f"approaches the {score} of {method}, the method may be detecting that variable."
    )
    return Section("Confounds", text, table=pd.DataFrame(cells).rename_axis("Variable"))


def _build_breakdown_section(level: Comparison, subject: Subject, method: str) -> Iterator[Section]:
    noun, scores = get_unit_noun(level, subject), level.breakdown.xs(method, level="method")
    scores = scores[scores["count"] >= _MIN_LEVEL_SIZE]
    scores = scores[scores.index.get_level_values("covariate").duplicated(keep=False)]
    if scores.empty:
        return
    shown = scores.filter([level.metric, "sensitivity", "specificity", "auc", "mae"])
    table = export.format_scores(shown, level.positive).rename_axis(["Variable", "Level"])
    table.insert(0, f"{noun.capitalize()}s", scores["count"].map("{:,.0f}".format))
    if (baseline := level.baselines.get(method)) is not None:
        values = level.breakdown.xs(baseline, level="method")[level.metric].reindex(scores.index)
        heading = f"{export.format_heading(level.metric, None)} of {baseline}"
        table.insert(2, heading, values.map(partial(export.format_score, level.metric)))
    text = (
        f"The scores of {method} within each level, or each third of a measurement. A score that "
        "holds within the levels of a variable is not explained by it."
    )
    if level.is_classification:
        text += " UAR averages the classes that occur in the level."
    text += f" Levels with fewer than {_MIN_LEVEL_SIZE} {noun}s are omitted."
    yield Section("By other variables", text, table=table)


def _build_importance_section(comparison: Comparison, method: str) -> Section:
    table, title = comparison.importance[method], f"What {method} relies on"
    is_noise = is_at_chance(get_primary_level(comparison), method)
    if is_noise or table["margin_drop"].isna().all():
        text = "Its score is not significantly above chance, so feature importance would be noise."
        return Section(title, text)
    counts = table.groupby("dimension", sort=False).size()
    size = size_bar_plots(len(counts), counts.max())
    figures = [
        Plot(partial(plots.plot_importance, table, by=name), DIMENSION_TITLES[name], size)
        for name in counts.index
    ]
    margin = (
        "how far the model favours the true class"
        if comparison.is_classification
        else "the covariance of its predictions with the target"
    )
    text = (
        "Held-out permutation importance: how much of the model's margin is lost when a group of "
        f"features gets the values of random other recordings. The margin is {margin}. Unlike the "
        "score, it also falls when other features carry the same information."
    )
    drops = table["score_drop"].map(
        partial(export.format_difference, is_classification=comparison.is_classification)
    )
    cells = {
        "Features": table["features"].map("{:,.0f}".format),
        "Margin lost %": (100 * table["margin_drop"]).map("{:z.1f}".format),
        "UAR lost" if comparison.is_classification else "R² lost": drops.str.removeprefix("+"),
    }
    rows = pd.DataFrame(cells).rename(index=DIMENSION_TITLES, level="dimension")
    return Section(title, text, figures, rows.rename_axis(["By", "Group"]), is_table_collapsed=True)


def _build_selected_feature_section(comparison: Comparison) -> Section:
    counts, fold_count = _count_selecting_folds(comparison), len(comparison.protocol.folds)
    text = f"The model that was fitted on all the data uses these {len(counts):,} features."
    table = pd.DataFrame(index=counts.index.rename("Feature"))
    if fold_count:
        text += " The count is of the folds that selected a feature of the same name."
        table[f"Folds (of {fold_count})"] = counts
        table = table.sort_values(table.columns[0], ascending=False, kind="stable")
    return Section("The selected features", text, table=table)
