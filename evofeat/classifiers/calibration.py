"""Inner folds, and the mapping from class scores to probabilities that is fitted on them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax
lazy from scipy.optimize import minimize

from evofeat.problems.numerics.array_types import FloatArray, IndexArray
from evofeat.problems.numerics.folds import assign_folds

FOLD_COUNT = 5
MIN_IMBALANCE = 1.25  # Below this ratio of class sizes, fitted offsets would mostly be noise.

_LOG_SLOPE_VARIANCE = 4.0  # of the normal prior on log(slope), whose mean is 0
_OFFSET_VARIANCE = 100.0


def split_inner_folds(
    labels: IndexArray, groups: IndexArray | None, rng: np.random.Generator
) -> list[tuple[IndexArray, IndexArray]]:
    """Return stratified (train, test) row indices in which every `train` has every class.

    Groups are held out whole. The exception is a class that would lie in one fold: it is split
    by row, and a class of one row is never held out.
    """
    class_sizes = np.bincount(labels)
    if groups is None:
        folds = assign_folds(labels, None, FOLD_COUNT, rng)
    else:
        size_ranks = np.argsort(np.argsort(class_sizes, kind="stable"))
        rarest_classes = np.full(groups.max() + 1, len(class_sizes))
        np.minimum.at(rarest_classes, groups, size_ranks[labels])
        folds = assign_folds(rarest_classes, None, FOLD_COUNT, rng)[groups]
    for label, size in enumerate(class_sizes):
        if np.ptp(folds[labels == label]) == 0:
            folds[labels == label] = rng.permutation(size) % FOLD_COUNT if size > 1 else -1
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    ]


class HeldOutScores(NamedTuple):
    """Training rows' (n_rows, n_classes) scores from models that were fitted without them."""

    scores: FloatArray
    labels: IndexArray
    weights: FloatArray


@dataclass(eq=False)
class Calibration:
    """Probabilities `softmax(slope * scores + offsets + log(priors))`.

    This is temperature scaling with class offsets, which for two classes is Platt scaling.
    """

    slope: float
    offsets: FloatArray
    priors: FloatArray

    @classmethod
    def fit(cls, held_out: HeldOutScores, priors: FloatArray) -> Self:
        """Maximise the posterior of `held_out`, reweighted to the class frequencies `priors`."""
        scores, labels, weights = held_out
        row_count, class_count = scores.shape
        if not row_count:
            return cls(1.0, np.zeros(class_count), priors)
        weights = row_count * weights * priors[labels] / np.bincount(labels, weights)[labels]
        # Label smoothing keeps the probabilities moderate if a few rows are separable.
        smoothing = 2 / (row_count + 2)
        targets = (1 - smoothing) * np.eye(class_count)[labels] + smoothing * priors
        is_imbalanced = priors.max() >= MIN_IMBALANCE * priors.min()
        # A class without held-out rows has no evidence for an offset.
        has_offset = is_imbalanced & (np.bincount(labels, minlength=class_count) > 0)
        centre = np.average(scores, axis=0, weights=weights) * has_offset
        centred = scores - centre

        def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
            log_slope, offsets = parameters[0], parameters[1:]
            scaled = np.exp(log_slope) * centred
            log_probabilities = log_softmax(scaled + offsets + np.log(priors), axis=1)
            residuals = weights[:, None] * (np.exp(log_probabilities) - targets)
            prior_gradient = np.r_[log_slope / _LOG_SLOPE_VARIANCE, offsets / _OFFSET_VARIANCE]
            loss = -(weights[:, None] * targets * log_probabilities).sum()
            gradient = np.r_[(residuals * scaled).sum(), residuals.sum(axis=0) * has_offset]
            return loss + parameters @ prior_gradient / 2, gradient + prior_gradient

        bounds = [(-15, 15)] * (class_count + 1)
        start = np.zeros(class_count + 1)
        parameters = minimize(compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        slope = float(np.exp(parameters[0]))
        return cls(slope, parameters[1:] - slope * centre, priors)

    def compute_probabilities(self, scores: FloatArray) -> FloatArray:
        """Return the probabilities for `scores` of shape (n_rows, n_classes)."""
        return np.asarray(softmax(self.slope * scores + self.offsets + np.log(self.priors), axis=1))

    def compute_balanced_threshold(self) -> float:
        """Return the difference of two classes' scores at which probabilities equal `priors`.

        A threshold there maximises the expected mean recall.
        """
        return float((self.offsets[0] - self.offsets[1]) / self.slope)
