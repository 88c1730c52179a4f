import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import (
    ParetoEnsembleClassifier,
    RandomSelector,
    WrapperSelector,
)


def test_draws_uniform_masks_of_the_requested_sizes(linear_table):
    masks = RandomSelector([10] * 400 + [3], random_state=0).fit(*linear_table).masks_
    assert_array_equal(masks.sum(axis=1), [3] + [10] * 400)
    assert_allclose(masks.mean(axis=0), 0.25, atol=0.08)


def test_copies_the_sizes_of_a_selector_in_an_ensemble(linear_table):
    X, y = linear_table[0], np.array(list("abc"))[linear_table[1]]
    wrapper = WrapperSelector(max_features=6, generations=3, random_state=0)
    control = RandomSelector(wrapper, random_state=0)
    ensemble = ParetoEnsembleClassifier(control, RidgeClassifier()).fit(X, y)
    wrapper.fit(X, y)
    assert_array_equal(ensemble.masks_.sum(axis=1), wrapper.masks_.sum(axis=1))
    assert ensemble.selector_.support_.sum() == wrapper.support_.sum()
    assert (ensemble.masks_ != wrapper.masks_).any()


@parametrize_with_checks([RandomSelector()])
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)
