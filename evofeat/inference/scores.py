"""Class scores that are consistent with the predicted labels."""

import numpy as np
from sklearn.base import BaseEstimator
lazy from scipy.special import softmax

from evofeat.inference.rows import Features
from evofeat.problems.numerics.array_types import Array, FloatArray


def score_classes(classifier: BaseEstimator, features: Features, labels: Array) -> FloatArray:
    """Return scores of shape (n_samples, n_classes), whose row maximum is at the predicted label.

    The scores are probabilities if `classifier` has `predict_proba` without calibration, and
    otherwise margins. Both are relative to the decision threshold.
    """
    is_calibrated = hasattr(classifier, "calibration_")
    if hasattr(classifier, "predict_proba") and not is_calibrated:
        scores = np.array(classifier.predict_proba(features), dtype=float)
    else:
        scores = np.array(classifier.decision_function(features), dtype=float)
    if is_calibrated and hasattr(getattr(classifier, "estimator_", None), "predict_proba"):
        logits = np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
        scores = softmax(logits, axis=1)
    elif scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    return align_scores(scores, labels, classifier.classes_)


def align_scores(scores: FloatArray, labels: Array, classes: Array) -> FloatArray:
    """Modify and return `scores`, so that each row's maximum is in the column of its label."""
    # One-versus-one voting may break a tie differently from the scores. Swap the predicted
    # class's score with the maximum and add one ULP, so that `argmax` equals `predict`.
    rows = np.arange(len(scores))
    predicted = (labels[:, None] == classes).argmax(axis=1)
    highest = scores.argmax(axis=1)
    maxima = scores[rows, highest]
    scores[rows, highest] = scores[rows, predicted]
    scores[rows, predicted] = np.where(predicted == highest, maxima, np.nextafter(maxima, np.inf))
    return scores
