import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from evofeat.problems.selection.design import build_design, restore_numeric_columns

# A number with a missing value, three categories and a rare one, and a row identifier.
X = np.column_stack([[np.nan, *range(1, 12)], [0] * 3 + [1] * 5 + [2] * 3 + [3], range(12)])
DESIGN = build_design(X, np.ones(12), categorical=[1, 2])


def test_encodes_frequent_categories_and_ignores_identifiers():
    assert DESIGN.owners.tolist() == [0, 1, 1, 1, 2]
    assert_array_equal(DESIGN.values[1:4] > 0, X[:, 1] == np.c_[[1, 0, 2]])
    assert_allclose(DESIGN.values[1:4].var(axis=1).mean(), 1, rtol=1e-6)
    assert DESIGN.varying.tolist() == [True, True, False]


def test_a_term_requires_all_its_columns():
    design = DESIGN.add_terms([(0, 2)], [np.ones((1, 12), np.float32)])
    masks = np.array([[1, 1, 0], [1, 0, 1]], bool)
    assert design.expand_masks(masks).tolist() == [[1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 1, 1]]
    assert design.rank_columns(np.array([5])).tolist() == [0, 2, 1]


def test_restores_numbers_with_the_mean_for_missing_values():
    assert restore_numeric_columns(DESIGN, X, [1, 2])[:, 0].tolist() == [6, *range(1, 12)]
