import numpy as np
import pytest
from sklearn.svm import SVC

from evofeat import make_classifier
from evofeat.inference.scores import score_classes


def test_highest_score_matches_label_when_svm_votes_tie():
    rng = np.random.default_rng(0)
    X_train, X_test = rng.normal(size=(2, 300, 4))
    svm = SVC().fit(X_train, rng.integers(6, size=300))
    labels, margins = svm.predict(X_test), svm.decision_function(X_test)
    is_consistent = margins.argmax(axis=1) == labels
    scores = score_classes(svm, X_test, labels)
    assert not is_consistent.all()
    np.testing.assert_array_equal(scores.argmax(axis=1), labels)
    np.testing.assert_array_equal(scores[is_consistent], margins[is_consistent])


@pytest.mark.parametrize("class_count", [2, 3])
def test_calibrated_logistic_scores_are_probabilities(class_count):
    rng = np.random.default_rng(0)
    y = np.arange(90) % class_count
    X = rng.normal(size=(90, 2)) + y[:, None]
    classifier = make_classifier("logistic", calibrate=True)[-1].fit(X, y)
    scores = score_classes(classifier, X, classifier.predict(X))
    np.testing.assert_allclose(scores, classifier.estimator_.predict_proba(X), atol=0.005)
