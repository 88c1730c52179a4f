import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import (
    GainRatioSelector,
)
from evofeat.selectors.gain_ratio import compute_gain_ratios


def test_matches_worked_values():
    X = np.array([[1, 1, 7, 1], [2, 3, 7, 1], [3, 2, 7, 1], [4, 4, 7, 2]], dtype=float)
    # Splitting off one row gains 1 - (3/4) H(1/3) = 0.31128 bits, and costs H(1/4) = 0.81128.
    assert_allclose(
        compute_gain_ratios(X, np.array(list("aabb"))), [1, 0.38369, 0, 0.38369], atol=1e-5
    )


def test_matches_decision_stumps():
    X, y = make_classification(150, 8, n_informative=4, n_classes=3, random_state=0)
    X = X.round(1)
    expected = []
    for column in X.T:
        stump = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(column[:, None], y)
        impurity, sides = stump.tree_.impurity, stump.tree_.n_node_samples[1:]
        expected.append((impurity[0] - sides @ impurity[1:] / 150) / entropy(sides, base=2))
    assert_allclose(compute_gain_ratios(X, y), expected)


def test_default_sizes_match_the_paper():
    X = np.random.default_rng(0).normal(size=(30, 384))
    sizes = GainRatioSelector(random_state=0).fit(X, np.arange(30) % 2).sizes_
    assert_array_equal(sizes, [39, 78, 116, 154, 193, 231, 269, 307, 346, 384])


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_selects_the_size_of_the_informative_set(linear_table, estimator):
    selector = GainRatioSelector(estimator, sizes=[1, 4, 40], random_state=0).fit(*linear_table)
    assert_array_equal(selector.get_support(indices=True), range(4))


@parametrize_with_checks([GainRatioSelector()])
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)
