import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score

from evofeat import compare
from evofeat.aggregation import choose_group_classes
from evofeat.data.group_targets import find_group_targets

RNG = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(30), np.tile([2, 3, 7], 10))
Y = np.where(GROUPS % 2, "ill", "healthy")
X = RNG.normal(size=(len(Y), 3)) + 0.6 * (GROUPS[:, None] % 2)


def test_group_scores_match_scikit_learn_on_mean_scores():
    result = compare({"dummy": DummyClassifier(), "lr": LogisticRegression()}, X, Y, GROUPS)
    by_group = result.get_predictions("lr").groupby("group")
    score, is_ill = by_group["score"].mean(), by_group["true"].first() == "ill"
    scores = result.by_group.summary.loc["lr"]
    assert list(result.by_group.summary) == list(result.summary)
    assert scores["auc"] == pytest.approx(roc_auc_score(is_ill, score))
    assert scores["uar"] == pytest.approx(balanced_accuracy_score(is_ill, score > 0))
    assert result.by_group.confusion("lr").sum(axis=1).tolist() == [15, 15]
    difference = scores["uar"] - result.by_group.summary.loc["dummy", "uar"]
    assert result.by_group.differences.loc["lr", "difference"] == pytest.approx(difference)


def test_regression_averages_predictions_of_each_group():
    result = compare({"ridge": Ridge()}, X, GROUPS % 2 + GROUPS / 50, GROUPS)
    means = result.predictions.groupby("group")[["true", "predicted"]].mean()
    expected = r2_score(means["true"], means["predicted"])
    assert result.by_group.summary.loc["ridge", "r2"] == pytest.approx(expected)


def test_mixed_group_takes_majority_and_tied_group_is_excluded():
    y = Y.copy()
    y[0], y[2] = "ill", "healthy"  # Group 0 has two examples, and group 1 has three.
    level = compare({"lr": LogisticRegression()}, X, y, GROUPS).by_group
    assert (level.group_targets.mixed, level.group_targets.tied) == ([0, 1], [0])
    true = level.predictions.set_index("group")["true"]
    assert (len(true), true[1]) == (29, "ill")


@pytest.mark.parametrize(
    ("true", "groups"),
    [
        (np.arange(120) % 2, GROUPS),
        (np.arange(120) % 2, np.arange(120)),
        (np.arange(120) % 17 == 0, np.arange(120) // 2),  # most groups are unmixed by chance
    ],
)
def test_target_that_is_not_property_of_group_has_no_group_targets(true, groups):
    assert find_group_targets(pd.DataFrame({"true": true, "group": groups}), True) is None


def test_group_class_is_predicted_class_with_highest_mean_score():
    scores = pd.DataFrame([[3, 0], [0, 1], [0, 1], [0.9, 0.1], [0.8, 0.2]], columns=["a", "b"])
    classes = choose_group_classes(list("yyyxx"), list("abbbb"), scores)
    assert list(classes.items()) == [("y", "a"), ("x", "b")]
