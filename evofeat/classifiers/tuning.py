"""The choice between an RBF kernel and a narrower one, which can fit high-order interactions."""

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from evofeat.classifiers.base import Split, TrainingData
from evofeat.classifiers.calibration import split_inner_folds
from evofeat.problems.numerics.array_types import FloatArray

GAMMA_FACTOR = 6
MAX_TUNED_COLUMNS = 32  # With more, the narrow kernel's matrix is close to the identity.

_MIN_STANDARD_ERRORS = 2


def is_narrow_kernel_better(
    svm: BaseEstimator, gram: FloatArray, data: TrainingData, rng: np.random.Generator
) -> bool:
    """Return whether `GAMMA_FACTOR` times gamma significantly lowers the held-out loss.

    `svm` takes a precomputed kernel, and `gram` is the RBF kernel matrix of `data`.
    """
    row_count = len(data.y)
    labels = np.zeros(row_count, np.intp)
    if is_classifier(svm):
        labels = np.unique(data.y, return_inverse=True)[1]
    splits = split_inner_folds(labels, data.groups, rng)
    wide, narrow = (_compute_losses(svm, gram, power, data, splits) for power in (1, GAMMA_FACTOR))
    gains = (wide - narrow) * data.row_weights / np.bincount(labels, data.row_weights)[labels]
    if data.groups is not None and np.ptp(data.groups):
        gains = np.bincount(data.groups, gains)  # The rows of a group are not independent.
    return bool(gains.mean() > _MIN_STANDARD_ERRORS * gains.std() / np.sqrt(max(len(gains) - 1, 1)))


def _compute_losses(
    svm: BaseEstimator, gram: FloatArray, power: int, data: TrainingData, splits: list[Split]
) -> FloatArray:
    """Return each row's held-out zero-one loss or squared error under the kernel `gram**power`."""
    losses = np.zeros(len(data.y))
    for train, test in splits:
        model = clone(svm).fit(
            gram[np.ix_(train, train)] ** power, data.y[train], data.row_weights[train]
        )
        predicted, actual = model.predict(gram[np.ix_(test, train)] ** power), data.y[test]
        losses[test] = predicted != actual if is_classifier(svm) else (predicted - actual) ** 2
    return losses
