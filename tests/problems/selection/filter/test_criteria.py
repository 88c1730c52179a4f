import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif

from evofeat.problems.selection import Criteria


def compute_reference_criteria(X, y, mask):
    X = X[:, mask]
    centres = np.array([X[y == label].mean(axis=0) for label in y])
    return [
        np.linalg.norm(deviations, axis=1).mean()
        for deviations in (X - centres, centres - X.mean(axis=0))
    ]


def make_table(n_rows, n_features, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    y[0] = 3  # A class of one sample.
    X = rng.standard_t(3, (n_rows, n_features)) + rng.normal(size=(4, n_features))[y]
    return X, y, rng.random((6, n_features)) < np.linspace(0.1, 1, 6)[:, None]


def test_matches_worked_values():
    criteria = Criteria([(0, 0, 1), (6, 8, 1), (8, 6, 1), (14, 14, 1)], list("AABB"), False)
    masks = [(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, 1, 1), (0, 0, 1)]
    assert criteria.batch(masks).tolist() == [[3, 4], [4, 3], [5, 5], [5, 5], [0, 0]]


def test_matches_worked_values_of_unequal_classes():
    criteria = Criteria([(0, 0), (1, 0), (5, 0), (10, 3), (14, 3)], list("AAABB"), False)
    expected = [(2, 4.8), (0, 1.44), (2, 5.0113471)]
    np.testing.assert_allclose(criteria.batch([(1, 0), (0, 1), (1, 1)]), expected, atol=1e-7)


@given(st.integers(5, 600), st.integers(1, 600), st.booleans(), st.integers(-100, 100))
def test_matches_definition_for_any_shape_and_scale(n_rows, n_features, standardise, exponent):
    X, y, masks = make_table(n_rows, n_features)
    X = (X + 1e4) * 10.0**exponent
    scaled = (X - X.mean(axis=0)) / X.std(axis=0) if standardise else X
    expected = [compute_reference_criteria(scaled, y, mask) for mask in masks]
    np.testing.assert_allclose(Criteria(X, y, standardise).batch(masks), expected, rtol=1e-6)


def test_result_is_independent_of_batch_and_n_jobs():
    X, y, masks = make_table(5000, 300)
    masks = np.repeat(masks, 8, axis=0)
    criteria = Criteria(X, y)
    expected = [list(criteria(mask)) for mask in masks]
    assert criteria.batch(masks).tolist() == expected
    assert Criteria(X, y, n_jobs=3).batch(masks).tolist() == expected


def test_ranking_matches_anova_without_constant_columns():
    X, y, _ = make_table(90, 20)
    ranking = Criteria(np.column_stack([X, np.full(90, 0.1)]), y).ranking
    assert ranking.tolist() == np.argsort(-f_classif(X, y)[0]).tolist()


def test_rank_near_matches_numerical_gradients():
    X, y, masks = make_table(300, 12)
    mask = np.append(masks[3], True)

    def compute_with_scaled_feature(feature, scale):
        return np.array(
            compute_reference_criteria(np.column_stack([X, scale * X[:, feature]]), y, mask)
        )

    steps = np.array(
        [
            compute_with_scaled_feature(j, 1e-3) - compute_with_scaled_feature(j, 0)
            for j in range(12)
        ]
    )
    ranking = Criteria(X, y, False).rank_near(masks[3])
    assert ranking.tolist() == np.argsort(steps[:, 0] / steps[:, 1]).tolist()


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3, 4]], [0, 0], "only one class"),
        ([[1, np.nan], [3, 4]], [0, 1], "column 1 of X contains NaN"),
        ([[-np.inf, 2], [3, 4]], [0, 1], "column 0 of X contains NaN or infinity"),
        ([[1, 2], [1, 2]], [0, 1], "every column of X is constant"),
        ([[1, 2], [3, 4]], [0, 1, 1], "one row per label"),
    ],
)
def test_rejects_invalid_data(X, y, message):
    with pytest.raises(ValueError, match=message):
        Criteria(X, y)
