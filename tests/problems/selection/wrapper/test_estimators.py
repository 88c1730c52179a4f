import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import get_scorer

from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits
from evofeat.problems.selection.wrapper.estimators import EstimatorValidator


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("sample_weight", [None, np.arange(90.0) % 4])
@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_accuracies_match_scorers_when_a_fold_lacks_a_class(scoring, sample_weight):
    X, y = make_classification(
        90, 8, n_informative=4, n_classes=3, weights=[0.6, 0.2], random_state=0
    )
    groups = np.arange(90) % np.where(y == 2, 3, 5)
    dataset, expected = Dataset(X, y, make_inner_splits(y, groups), True, sample_weight), []
    for train, test in dataset.splits:
        model = RidgeClassifier().fit(X[train], y[train], dataset.row_weights[train])
        score = get_scorer(scoring)(
            model, X[test], y[test], sample_weight=dataset.row_weights[test]
        )
        expected.append(1 - score)
    errors = EstimatorValidator(dataset, RidgeClassifier(), scoring)(np.ones((1, 8), bool))
    assert_allclose(errors[0], expected, atol=1e-12)
