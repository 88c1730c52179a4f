from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification, make_regression
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits
from evofeat.problems.selection.wrapper.rankings import LinearRanker
from evofeat.problems.selection.wrapper.ridge import compute_penalty


def make_dataset(X, y, is_classification=True):
    return Dataset(
        X, y, make_inner_splits(y, is_classification=is_classification), is_classification
    )


def make_ranker(X, y, is_classification=True, required=()):
    return LinearRanker(make_dataset(X, y, is_classification), np.array(required, int))


def select_greedily(compute_cost, n_features, length, start=()):
    chosen = list(start)
    while len(chosen) < length:
        chosen.append(
            min(set(range(n_features)) - set(chosen), key=lambda j: compute_cost([*chosen, j]))
        )
    return chosen


def make_three_classes():
    return make_classification(
        150, 20, n_informative=8, n_classes=3, n_clusters_per_class=1, flip_y=0, random_state=0
    )


def test_f_ranking_matches_anova():
    X, y = make_three_classes()
    assert_array_equal(make_ranker(X, y).rank_by_f_statistic(), np.argsort(-f_classif(X, y)[0]))


@pytest.mark.parametrize(("n_rows", "required"), [(80, []), (20, []), (80, [3, 29])])
def test_forward_regression_matches_refitting_every_candidate(n_rows, required):
    X, y = make_regression(n_rows, 30, effective_rank=8, noise=0.1, random_state=0)
    X, alpha = scale(X), float(n_rows * compute_penalty(5, make_dataset(X, y, False)))

    def compute_cost(columns):
        model = Ridge(alpha).fit(X[:, columns], y)
        return np.square(model.predict(X[:, columns]) - y).sum() + alpha * model.coef_ @ model.coef_

    assert list(make_ranker(X, y, False, required).select_forward(5, 5)) == select_greedily(
        compute_cost, 30, 5, required
    )


def test_forward_classification_minimises_bhattacharyya_bounds():
    X, y = make_three_classes()
    X, penalty = scale(X), compute_penalty(6, make_dataset(X, y))
    centres = np.array([X[y == label].mean(axis=0) for label in range(3)])
    covariance = (np.cov((X - centres[y]).T, ddof=0) + penalty * np.eye(20)) / (1 + penalty)

    def compute_cost(columns):
        precision = np.linalg.inv(covariance[np.ix_(columns, columns)])
        differences = (first - second for first, second in combinations(centres[:, columns], 2))
        return sum(np.exp(-difference @ precision @ difference / 8) for difference in differences)

    assert list(make_ranker(X, y).select_forward(6, 6)) == select_greedily(compute_cost, 20, 6)


def test_elimination_finds_jointly_predictive_columns():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(600, 40)), np.arange(600) % 2
    X[:, 11] = X[:, 30] + 0.3 * (y - 0.5) + generator.normal(0, 0.05, 600)
    assert set(make_ranker(X, y).rank_by_elimination(2)[:2]) == {11, 30}
