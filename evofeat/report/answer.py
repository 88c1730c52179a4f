"""The opening sentences of a report: the score, the baseline's score and their difference."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evofeat.data.column_names import SPEAKER_COLUMN_NAMES, find_column_by_names
from evofeat.evaluation import export
from evofeat.evaluation.metrics import MIN_BOOTSTRAP_UNITS
from evofeat.evaluation.positive_class import find_fixed_classifiers
from evofeat.evaluation.results import Comparison
from evofeat.pipelines import flatten_pipeline, requires_groups
from evofeat.report.subject import Subject

SIGNIFICANCE_LEVEL = 0.05
_MIN_CONFOUND_RATIO = 0.6  # of a covariate's excess over chance to the method's
_MAX_NAMED_CONFOUNDS = 3


def get_primary_level(comparison: Comparison) -> Comparison:
    """Return the comparison by group if the target belongs to the group, and else by example."""
    return comparison.by_group or comparison


def get_unit_noun(comparison: Comparison, subject: Subject) -> str:
    """Return the noun for what one prediction of `comparison` refers to."""
    return subject.unit if comparison.group_targets is None else subject.group_noun


def choose_primary_method(comparison: Comparison) -> str:
    """Return the refitted method, or else the best method that is not a baseline."""
    if comparison.refit is not None:
        return comparison.refit
    scores = get_primary_level(comparison).summary[comparison.metric].fillna(-np.inf)
    return str(scores[list(comparison.baselines or comparison.trial_results)].idxmax())


def is_at_chance(level: Comparison, method: str) -> bool:
    """Return whether `method` was tested against chance, and is not significantly above it.

    A fixed sensitivity or specificity does not maximise the UAR, so the AUC is then tested too.
    """
    scores = [level.metric, "auc"] if _has_fixed_threshold(level, method) else [level.metric]
    return bool((level.intervals.loc[method].loc[scores, "p_value"] >= SIGNIFICANCE_LEVEL).all())


def collect_warnings(comparison: Comparison, subject: Subject) -> list[str]:
    """Return the distinct warnings of the data and of the comparison."""
    return list(dict.fromkeys([*subject.warnings, *comparison.warnings]))


def collect_notes(comparison: Comparison, subject: Subject) -> list[str]:
    """Return the distinct notes of the protocol and of the data."""
    return list(dict.fromkeys([*comparison.protocol.notes, *subject.notes]))


def format_answer(comparison: Comparison, subject: Subject) -> str:
    """Return the result in a few sentences."""
    return " ".join(list_answer_paragraphs(comparison, subject))


def list_answer_paragraphs(comparison: Comparison, subject: Subject) -> list[str]:
    """Return the score, the comparison with the baselines, any confounds, and the details."""
    if not comparison.protocol.folds:
        return ["No held-out score was measured, so the performance on new data is unknown."]
    level, method = get_primary_level(comparison), choose_primary_method(comparison)
    paragraphs = [
        _describe_score(level, subject, method),
        " ".join(_describe_baselines(level, subject, method)),
        " ".join(_describe_directions(level, method)),
        _describe_confounds(level, method),
        " ".join(_describe_details(comparison, subject, method)),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def describe_mixed_groups(level: Comparison, subject: Subject) -> str:
    """Return how groups with different targets were scored, or "" if there are none."""
    targets, noun = level.group_targets, subject.group_noun
    if targets is None or not targets.mixed:
        return ""
    count, total = len(targets.mixed), len(targets.values) + len(targets.tied)
    text = f"{count:,} of {total:,} {noun}s had mixed labels; such a {noun} was scored against "
    if not level.is_classification:
        return text + "the mean of its values."
    tied = f", or left out of the {noun} scores for a tie ({len(targets.tied):,})"
    return text + "its most frequent label" + tied * bool(targets.tied) + "."


def _format_score(comparison: Comparison, value: float) -> str:
    text = export.format_score(comparison.metric, value)
    return text + "%" * comparison.is_classification if text else "none"


def _format_method_score(comparison: Comparison, method: str) -> str:
    return _format_score(comparison, comparison.summary.loc[method, comparison.metric])


def _get_chance_score(comparison: Comparison) -> float:
    return 1 / len(comparison.recall) if comparison.is_classification else 0.0


def _describe_score(level: Comparison, subject: Subject, method: str) -> str:
    name = f"the {method} method"
    if level.refit is None and len(level.baselines) > 1:
        name = f"the best of {len(level.baselines)} methods, {method},"
    _, low, high, p_value = level.intervals.loc[method, level.metric]
    score = "an unweighted average recall (UAR)" if level.is_classification else "an R²"
    score += f" of {_format_method_score(level, method)}"
    if not np.isnan(low):
        score += f" (95% CI {export.format_bounds(level.metric, low, high)})"
    if level.is_classification and len(level.recall) > 1:
        score += f", chance being {_get_chance_score(level):.1%}"
    test_data = _describe_test_data(level, subject)
    if level.group_targets is not None:
        test_data += f", with each of {len(level.group_targets.values):,} counted once"
    text = f"{test_data}, {name} predicts '{subject.target}' with {score}."
    if np.isnan(p_value):
        return text
    text += f" That is {_describe_test(p_value)}"
    if _has_fixed_threshold(level, method):
        scores = level.intervals.loc[method]
        sensitivity, specificity = scores.loc[["sensitivity", "specificity"], "value"]
        text += (
            f". The fixed threshold gives a sensitivity of {sensitivity:.1%} and a specificity of "
            f"{specificity:.1%}. The AUC, which needs no threshold, is "
            f"{export.format_score('auc', scores.loc['auc', 'value'])}: "
            f"{_describe_test(scores.loc['auc', 'p_value'])}"
        )
    if is_at_chance(level, method):
        text += ", so there is no evidence that the features predict the target"
    return f"{text}."


def _has_fixed_threshold(level: Comparison, method: str) -> bool:
    """Return whether `method` has a fixed sensitivity or specificity, and an AUC."""
    has_auc = (method, "auc") in level.intervals.index
    return has_auc and bool(find_fixed_classifiers(level.pipelines[method]))


def _describe_test(p_value: float) -> str:
    negation = "not significantly " * bool(p_value >= SIGNIFICANCE_LEVEL)
    p_text = "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"
    return f"{negation}above chance (one-sided p {p_text})"


def _describe_test_data(comparison: Comparison, subject: Subject) -> str:
    noun = subject.group_noun
    if comparison.protocol.name == "cross-corpus":
        units = "" if comparison.group_targets is None else f"the {noun}s of "
        return f"On {units}corpora that it was not trained on"
    if comparison.protocol.disjoint:
        return f"On {'unheard' if noun == 'speaker' else 'unseen'} {noun}s"
    if "group" in comparison.examples:
        return f"With {noun}s shared between training and test"
    if subject.recordings is None or find_column_by_names([subject.target], SPEAKER_COLUMN_NAMES):
        return f"On held-out {subject.unit}s"
    return "On held-out recordings, whose speakers may be shared with training"


def _describe_baselines(level: Comparison, subject: Subject, method: str) -> Iterator[str]:
    for table, article in [(level.differences, "The"), (level.other_differences, "Another")]:
        for _, row in table[table.index == method].iterrows():
            score = _format_method_score(level, row["baseline"])
            difference = _describe_difference(level, subject, row)
            yield f"{article} baseline, {row['baseline']}, has {score}: {difference}"


def _describe_difference(comparison: Comparison, subject: Subject, row: pd.Series) -> str:
    difference, low, high = row[["difference", "low", "high"]]
    is_classification = comparison.is_classification
    units = f"{subject.group_noun if 'group' in comparison.examples else subject.unit}s"
    size = export.format_difference(difference, is_classification) + " points" * is_classification
    if np.isnan(low):
        return (
            f"a difference of {size}, which cannot be distinguished from noise with fewer than "
            f"{MIN_BOOTSTRAP_UNITS} independent test {units}."
        )
    interval = (
        f"(95% interval over {units}: {export.format_interval(low, high, is_classification)})"
    )
    if low <= 0 <= high:
        return f"the difference of {size} may be only noise {interval}."
    if low > 0 and is_at_chance(comparison, str(row.name)):
        return f"a difference of {size} {interval}, which is no gain over chance."
    return f"the {'gain' if low > 0 else 'loss'} of {size[1:]} is more than noise {interval}."


def _describe_directions(level: Comparison, method: str) -> Iterator[str]:
    for corpus, part in level.by_corpus.items():
        others = " and ".join(name for name in level.by_corpus if name != corpus)
        text = f"Trained on {others} and tested on {corpus}: {_format_method_score(part, method)}"
        if (baseline := level.baselines.get(method)) is not None:
            text += f", against {_format_method_score(part, baseline)} for {baseline}"
        yield f"{text}."


def _describe_confounds(level: Comparison, method: str) -> str:
    """Name the covariates that are significantly above chance and approach the method's score."""
    chance, table = _get_chance_score(level), level.confounds
    excess = level.summary.loc[method, level.metric] - chance
    is_close = table["value"] - chance >= _MIN_CONFOUND_RATIO * excess
    scores = table.loc[is_close & (table["p_value"] < SIGNIFICANCE_LEVEL), "value"]
    parts = [
        f"'{name}' alone gives {_format_score(level, value)}"
        for name, value in scores[:_MAX_NAMED_CONFOUNDS].items()
    ]
    return f"Possible confound: {'; '.join(parts)}." if parts else ""


def _describe_details(comparison: Comparison, subject: Subject, method: str) -> Iterator[str]:
    if (level := comparison.by_group) is not None:
        text = f"By {subject.unit}, the score is {_format_method_score(comparison, method)}"
        if (baseline := comparison.baselines.get(method)) is not None:
            text += f", against {_format_method_score(comparison, baseline)} for {baseline}"
        yield f"{text}."
        yield from filter(None, [describe_mixed_groups(level, subject)])
    if any(getattr(s, "signal_found_", None) is False for s in flatten_pipeline(comparison.final)):
        yield "On all the data, the search found no feature that predicts the target."
    if comparison.positive is not None:
        yield f"The positive class is '{comparison.positive}'."
    if any(requires_groups(step) for step in flatten_pipeline(comparison.pipelines[method])):
        yield "Each test speaker's features were normalised by their own unlabelled recordings."
