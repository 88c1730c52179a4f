import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

from evofeat import InputError, compare, plots

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2))
Y = np.where(RNG.random(600) < 1 / (1 + np.exp(1 - 2 * X[:, 0])), "depressed", "healthy")


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def binary():
    return compare({"lr": LogisticRegression()}, X, Y)


def test_roc_area_and_threshold_match_summary(binary, ax):
    _, curve, threshold = plots.plot_roc(binary, ax).lines
    scores = binary.summary.loc["lr"]
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(scores["auc"])
    expected = [1 - scores["specificity"], scores["sensitivity"]]
    assert threshold.get_xydata()[0] == pytest.approx(expected)


def test_precision_at_full_recall_is_prevalence(binary, ax):
    curve, prevalence = plots.plot_precision_recall(binary, ax).lines
    expected = np.mean(Y == "depressed")
    assert curve.get_xydata()[0] == pytest.approx([1, expected])
    assert prevalence.get_ydata()[0] == pytest.approx(expected)


def test_calibration_curve_of_correct_model_is_near_diagonal(binary, ax):
    probability, observed = plots.plot_calibration(binary, ax).lines[1].get_data()
    assert len(probability) == 10
    assert np.abs(probability - observed).mean() < 0.08


def test_scatter_has_true_values_on_x_axis(ax):
    result = compare({"ridge": Ridge(alpha=1e9)}, X, X[:, 0])
    true, predicted = plots.plot_scatter(result, "ridge", ax).collections[0].get_offsets().T
    assert np.sort(true).tolist() == np.sort(X[:, 0]).tolist()
    assert predicted.std() < 0.1


def test_rejects_comparison_without_required_values(ax):
    result = compare({"ridge": RidgeClassifier()}, X, np.arange(600) % 3)
    with pytest.raises(InputError, match="binary target"):
        plots.plot_roc(result, ax)
    with pytest.raises(InputError, match="no probabilities"):
        plots.plot_calibration(result, ax)
    with pytest.raises(InputError, match="regressors"):
        plots.plot_scatter(result, "ridge", ax)
