import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import scale

from evofeat.problems.selection.wrapper import nonlinear
from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits
from evofeat.problems.selection.wrapper.nonlinear import AdaptiveValidator, KernelRidgeValidator
from evofeat.problems.selection.wrapper.ridge import RidgeValidator


def test_kernel_errors_match_ridge_on_similarities():
    X = np.random.default_rng(0).normal(size=(50, 3))  # Every row is a landmark.
    y = X[:, 0] * X[:, 1]
    dataset = Dataset(
        X, y, make_inner_splits(y, cv=ShuffleSplit(2, random_state=0)), is_classification=False
    )
    similarities = scale(
        rbf_kernel(scale(X[:, :2]), gamma=nonlinear._KERNEL_GAMMA / 2), with_std=False
    )
    similarities /= similarities.std()
    expected = []
    for train, test in dataset.splits:
        model = Ridge(nonlinear._KERNEL_PENALTY * len(train)).fit(similarities[train], y[train])
        expected.append(np.mean((model.predict(similarities[test]) - y[test]) ** 2) / y.var())
    assert_allclose(
        KernelRidgeValidator(dataset)(np.array([[True, True, False]]))[0], expected, rtol=1e-2
    )


@pytest.mark.parametrize("is_classification", [True, False])
def test_relief_ranks_the_factors_of_a_product_first(is_classification):
    X = np.random.default_rng(0).normal(size=(500, 30))
    y = X[:, 7] * X[:, 21]
    y = y > 0 if is_classification else y
    splits = make_inner_splits(y, is_classification=is_classification)
    ranking = nonlinear.rank_by_relief(Dataset(X, y, splits, is_classification), seed=0)
    assert set(ranking[:2]) == {7, 21}


def test_chooses_the_model_for_each_mask():
    X = np.random.default_rng(0).normal(size=(300, 10))
    y = 2 * X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1)
    dataset = Dataset(X, y, make_inner_splits(y, is_classification=False), False)
    ridge, kernel = RidgeValidator(dataset), KernelRidgeValidator(dataset)
    masks = np.array([np.arange(10) < 2, np.arange(10) >= 2])
    validator = AdaptiveValidator(ridge, kernel)
    assert_allclose(validator(masks), [kernel(masks)[0], ridge(masks)[1]])
    assert list(map(validator.uses_kernel, masks)) == [True, False]
