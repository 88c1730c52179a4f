import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale

from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits


def test_standardises_extreme_scales_nan_and_constants():
    base = np.array([1.0, 2, 3, 6])
    X = np.column_stack([base * 1e200, base * 1e-200, base + 1e9, [0.1] * 4, [np.nan] * 4])
    y = np.array([0, 1, 0, 1])
    columns = Dataset(X, y, make_inner_splits(y, cv=2)).features
    assert_allclose(columns[:3], [scale(base)] * 3, atol=1e-6)
    assert not columns[3:].any()


def test_stratifies_folds_with_a_singleton_class():
    y = np.repeat(["a", "b", "c"], [50, 10, 1])
    tests = [test for _, test in make_inner_splits(y)]
    assert_array_equal(np.sort(np.concatenate(tests)), range(61))
    assert [((y[test] == "a").sum(), (y[test] == "b").sum()) for test in tests] == [(10, 2)] * 5


@pytest.mark.parametrize("n_groups", [2, 3, 12])
def test_folds_keep_groups_whole(n_groups):
    groups, y = np.arange(72) % n_groups, np.arange(72) // 36
    splits = make_inner_splits(y, groups)
    assert len(splits) == min(5, n_groups)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_stratifies_single_class_groups():
    groups = np.arange(60) // 3
    y = (groups < 5).astype(int)
    assert [y[test].sum() for _, test in make_inner_splits(y, groups)] == [3] * 5
