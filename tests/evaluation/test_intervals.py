import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge

from evofeat import compare
from evofeat.evaluation.intervals import compute_difference_interval, compute_intervals


def build_rows(true, score):
    return pd.DataFrame({"true": true, "predicted": (score > 0).astype(int), "score": score})


def compute_binary_intervals(rows, units, **options):
    return compute_intervals([rows], units, is_classification=True, positive=1, **options)


def test_values_equal_summary_with_repeats_and_tied_scores():
    rng, groups = np.random.default_rng(0), np.arange(90) // 3
    X = rng.integers(3, size=(90, 2))
    values = X[:, 0] + rng.normal(size=90)
    for model, y in [(LogisticRegression(), values > 1.5), (Ridge(), values + 1e6)]:
        result = compare({"m": model}, X, y, groups, repeats=2, duplicates=range(90))
        intervals = result.intervals.loc["m"]
        expected = result.summary.loc["m", intervals.index]
        assert intervals["value"].tolist() == pytest.approx(expected.tolist())
        assert (intervals["low"] < intervals["value"]).all()
        assert (intervals["value"] < intervals["high"]).all()


def test_independent_rows_match_wilson_interval_and_binomial_test():
    true = np.arange(400) % 2
    is_correct = np.arange(400) < 224
    rows = build_rows(true, np.where(is_correct == true, 1.0, -1.0))
    intervals = compute_binary_intervals(rows, range(400), is_cross_validated=False)
    expected = stats.binomtest(112, 200).proportion_ci(method="wilson")
    assert intervals["sensitivity"][1:3] == pytest.approx(tuple(expected), abs=0.004)
    expected_p = stats.binomtest(224, 400, alternative="greater").pvalue
    assert intervals["uar"].p_value == pytest.approx(expected_p, abs=0.005)


def test_perfect_score_has_interval_that_depends_on_group_count():
    true = np.arange(240) // 120
    rows = build_rows(true, true - 0.5)
    few, many = (compute_binary_intervals(rows, np.arange(240) // size) for size in (24, 4))
    assert 0.5 < few["uar"].low < many["uar"].low < 0.95
    assert few["uar"].high == pytest.approx(1)


def test_interval_is_nan_with_fewer_than_five_groups():
    true = np.arange(40) % 2
    interval = compute_binary_intervals(build_rows(true, true - 0.5), np.arange(40) // 10)["uar"]
    assert interval.value == 1
    assert np.isnan(interval[1:]).all()


def test_intervals_cover_true_scores_of_correlated_rows():
    rng, groups = np.random.default_rng(0), np.arange(120) // 5
    true, is_covered = groups % 2, []
    recall, auc = stats.norm.cdf(1 / np.sqrt(2)), stats.norm.cdf(1)
    for _ in range(150):
        score = 2 * true - 1 + rng.normal(size=24)[groups] + rng.normal(size=120)
        found = compute_binary_intervals(build_rows(true, score), groups, is_cross_validated=False)
        expected = {"uar": recall, "sensitivity": recall, "auc": auc}
        is_covered.append([found[k].low <= v <= found[k].high for k, v in expected.items()])
    assert np.mean(is_covered, axis=0) == pytest.approx([0.95] * 3, abs=0.04)


@pytest.mark.parametrize(("is_cross_validated", "variance_factor"), [(False, 1), (True, 2)])
def test_difference_interval_matches_normal_approximation(is_cross_validated, variance_factor):
    rows = np.arange(400)
    deltas = np.random.default_rng(0).choice([-1.0, 0, 1], 400)
    value, low, high, _ = compute_difference_interval(
        rows % 2, deltas, rows, is_classification=True, is_cross_validated=is_cross_validated
    )
    half_width = 1.96 * np.sqrt(variance_factor * deltas.var() / 400)
    assert value == pytest.approx(deltas.mean())
    assert [value - low, high - value] == pytest.approx([half_width] * 2, rel=0.1)
