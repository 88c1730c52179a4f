from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import (
    GASelector,
)


def test_reduces_error_and_selects_informative_columns(linear_table):
    selector = GASelector(random_state=0).fit(*linear_table)
    errors = selector.history_.select("best")
    assert len(errors) == 31
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0]
    assert selector.support_[:4].all()


@parametrize_with_checks([GASelector(population_size=4, generations=2)])
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)
