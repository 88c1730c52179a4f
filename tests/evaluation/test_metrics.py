import numpy as np
import pytest
from sklearn import metrics as reference

from evofeat.evaluation import metrics

HINDI_MFCC = "82 10 7 0 0 / 1 87 3 7 1 / 9 9 74 7 0 / 0 13 5 78 3 / 0 11 0 5 83"
HINDI_EVOLVED = "89 5 4 1 0 / 2 84 2 6 5 / 6 1 89 3 0 / 0 2 1 95 1 / 0 3 0 1 95"


def expand_confusion(confusion):
    counts = np.array([row.split() for row in confusion.split("/")], dtype=int)
    return [np.repeat(axis.ravel(), counts.ravel()) for axis in np.indices(counts.shape)]


@pytest.mark.parametrize(("confusion", "uar"), [(HINDI_MFCC, 0.816162), (HINDI_EVOLVED, 0.913131)])
def test_uar_matches_published_confusion_matrices(confusion, uar):
    assert metrics.compute_uar(*expand_confusion(confusion)) == pytest.approx(uar, abs=1e-6)


def test_macro_f1_matches_worked_value():
    assert metrics.compute_macro_f1(*expand_confusion("2 0 / 1 1")) == pytest.approx(11 / 15)


@pytest.mark.parametrize(
    ("first", "second", "n", "expected"),
    [
        (0.9131, 0.8162, 495, 0.9999966),
        (0.4250, 0.4003, 8257, 0.9993695),
        (0.9131, 0.8404, 495, 0.9997680),
        (1, 1, 10, 0.5),
        (0, 1, 10, 0),
    ],
)
def test_pr_better_matches_worked_values(first, second, n, expected):
    assert metrics.compute_pr_better(first, second, n) == pytest.approx(expected, abs=1e-7)


def test_binary_scores_match_worked_values():
    true, predicted = expand_confusion("8 2 / 1 3")
    scores = metrics.compute_classification_scores(true, predicted, 1, predicted)
    assert (scores["sensitivity"], scores["specificity"]) == (0.75, 0.8)
    assert [scores["auc"], scores["uar"]] == pytest.approx([0.775, 0.775])
    single_class = metrics.compute_classification_scores([1, 1], [1, 0], 1, [1.0, 0.0])
    assert np.isnan([single_class["specificity"], single_class["auc"]]).all()


def test_regression_and_weighted_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    true, predicted, weights = rng.random((3, 40))
    assert metrics.compute_regression_scores(true, predicted) == pytest.approx(
        {
            "r2": reference.r2_score(true, predicted),
            "rmse": reference.root_mean_squared_error(true, predicted),
            "mae": reference.mean_absolute_error(true, predicted),
            "ccc": 2
            * np.cov(true, predicted, ddof=0)[0, 1]
            / (true.var() + predicted.var() + (true.mean() - predicted.mean()) ** 2),
        }
    )
    assert metrics.compute_weighted_r2(true, (true - predicted) ** 2, weights) == pytest.approx(
        reference.r2_score(true, predicted, sample_weight=weights)
    )
    true, predicted = rng.integers(3, size=(2, 40))
    assert metrics.compute_weighted_uar(true, true == predicted, weights) == pytest.approx(
        reference.balanced_accuracy_score(true, predicted, sample_weight=weights)
    )


def test_interval_has_nominal_coverage_only_when_resampling_speakers():
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(10), 20)

    def covers_zero(values, units):
        def compute_mean(weights):
            return weights @ values / weights.sum()

        low, high = metrics.compute_bootstrap_interval(compute_mean, units, resample_count=200)
        return low < 0 < high

    simulations = rng.normal(size=(500, 10))[:, speakers] + rng.normal(size=(500, 200))
    assert 0.91 <= np.mean([covers_zero(values, speakers) for values in simulations]) <= 0.99
    assert np.mean([covers_zero(values, np.arange(200)) for values in simulations[:40]]) < 0.7


def test_interval_is_nan_with_fewer_than_five_units():
    assert np.isnan(metrics.compute_bootstrap_interval(np.sum, [1, 2, 3, 4, 4])).all()
