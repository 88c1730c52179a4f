"""Closed-form cross-validation of masks with ridge regression or a shrunk linear discriminant."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from evofeat.algorithms.parallel import limit_blas_threads, map_threads
from evofeat.problems.numerics.array_types import (
    BoolArray,
    Float32Array,
    FloatArray,
    IndexArray,
)
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.kernels import compute_softmax_errors, predict_held_out

# The softmax's inverse temperature. Below 1, every row's margin contributes to the error, not
# only those near the decision boundary. Higher values let the search overfit the inner splits.
_LOGIT_SCALE = 0.25
# Gram matrices are precomputed if they have at most this many values, or twice the table's.
_MAX_GRAM_VALUES = 2**23
_CHUNK_VALUES = 2**17  # model outputs per chunk of masks, sized for the CPU cache
_MIN_THREADED_MULTIPLICATIONS = 10_000_000


class RidgeArrays(NamedTuple):
    """The arguments of `predict_held_out` that do not depend on the mask."""

    columns: Float32Array
    test_columns: Float32Array
    split_offsets: IndexArray
    grams: Float32Array
    sqrt_weights: Float32Array
    labels: IndexArray
    centres: Float32Array
    rhs: Float32Array
    intercepts: Float32Array


def compute_penalty(size: IndexArray | int, dataset: Dataset) -> FloatArray:
    """Return the ridge penalty for `size` features of unit variance.

    It grows with the number of features per sample. Shrinkage only rotates a discriminant, so its
    penalty follows the sampling error of the covariance's eigenvalues. Regression uses less,
    because shrinking its predictions masks weak features. The floor keeps float32 solves stable.
    """
    ratio = size / dataset.sample_size
    penalty = 1.3 * ratio**0.5 if dataset.is_classification else ratio / 2
    return np.asarray(np.maximum(penalty, 1e-4 * size))


def compute_moments(
    dataset: Dataset, columns: Float32Array, weights: FloatArray
) -> tuple[Float32Array, Float32Array, FloatArray]:
    """Return the class centres, the right-hand sides of the normal equations and the intercepts.

    The first two have shape (n_classes, n_features). An intercept is a class's log prior.
    Regression has one class, whose right-hand side is the covariance with the target and whose
    intercept is the target's mean.
    """
    labels, rows = dataset.labels, np.arange(len(weights))
    priors = np.bincount(labels, weights)
    class_averager = np.zeros((len(priors), len(rows)), np.float32)
    class_averager[labels, rows] = weights / np.where(priors > 0, priors, 1)[labels]
    centres = class_averager @ columns.T
    if dataset.is_classification:
        return centres, centres, np.log(priors, out=np.full(len(priors), -1e9), where=priors > 0)
    mean = weights @ dataset.targets
    covariance = columns @ (weights * (dataset.targets - mean)).astype(np.float32)
    return centres, covariance[None], np.array([mean])


def precompute_ridge_arrays(dataset: Dataset) -> RidgeArrays:
    """Compute each split's training statistics of the design's features."""
    columns = dataset.features
    moments = [compute_moments(dataset, columns, weights) for weights in dataset.train_weights]
    centres, rhs, intercepts = (np.array(part, np.float32) for part in zip(*moments, strict=True))
    sqrt_weights = np.sqrt(dataset.train_weights).astype(np.float32)
    n_splits, n_features = len(sqrt_weights), len(columns)
    has_grams = n_splits * n_features**2 <= max(_MAX_GRAM_VALUES, 2 * columns.size)
    grams = np.empty((n_splits * has_grams, n_features, n_features), np.float32)
    for gram, row_scales, split_centres in zip(grams, sqrt_weights, centres, strict=False):
        weighted = columns * row_scales
        priors = np.bincount(dataset.labels, row_scales * row_scales)
        between = split_centres * np.sqrt(priors, dtype=np.float32)[:, None]
        np.subtract(weighted @ weighted.T, between.T @ between, out=gram)
    tests = [test for _, test in dataset.splits]
    return RidgeArrays(
        columns,
        columns.take(np.concatenate(tests), axis=1),
        np.cumsum([0, *map(len, tests)]),
        grams,
        sqrt_weights,
        dataset.labels,
        centres,
        rhs,
        intercepts,
    )


class ClosedFormValidator(ABC):
    """Cross-validates masks from the held-out outputs of a closed-form model.

    The classification error is the softmax probability of the wrong classes, which has no ties,
    unlike an error rate. The regression error is 1 - R².

    Parameters
    ----------
    dataset : Dataset
    smooth : bool, default=True
        If False, the classification error is the error rate.
    n_jobs : int, default=None
        The number of threads for large batches.
    """

    def __init__(self, dataset: Dataset, smooth: bool = True, n_jobs: int | None = None) -> None:
        self.dataset, self.smooth, self.n_jobs = dataset, smooth, n_jobs
        self.split_weights = dataset.split_weights
        self._test_rows = np.concatenate([test for _, test in dataset.splits])
        self._split_starts = np.cumsum([0, *map(len, dataset.test_weights[:-1])])
        self._test_weights = np.concatenate(dataset.test_weights)
        self._outputs_per_mask = int(dataset.labels.max() + 1) * len(self._test_rows)

    def __call__(self, masks: BoolArray, *, smooth: bool | None = None) -> FloatArray:
        """Return the errors, of shape (n_masks, n_splits). `smooth` overrides the attribute."""
        is_smooth = self.smooth if smooth is None else smooth
        step = max(1, _CHUNK_VALUES // self._outputs_per_mask)
        chunks = [masks[start : start + step] for start in range(0, len(masks), step)]
        n_multiplications = np.count_nonzero(masks) * self._outputs_per_mask
        n_jobs = self.n_jobs if n_multiplications > _MIN_THREADED_MULTIPLICATIONS else 1
        errors = map_threads(
            lambda chunk: self._compute_errors(self._predict_masks(chunk), is_smooth),
            chunks,
            n_jobs,
        )
        return np.vstack(errors)

    @abstractmethod
    def _predict_masks(self, masks: BoolArray) -> Float32Array:
        """Return the held-out outputs, of shape (n_masks, n_classes, n_test_rows)."""

    def _compute_errors(self, outputs: Float32Array, smooth: bool) -> FloatArray:
        labels = self.dataset.labels[self._test_rows]
        if not self.dataset.is_classification:
            losses = np.square(outputs[:, 0] - self.dataset.targets[self._test_rows])
        elif smooth:
            losses = compute_softmax_errors(outputs, labels, _LOGIT_SCALE)
        else:
            losses = outputs.argmax(axis=1) != labels
        return np.add.reduceat(losses * self._test_weights, self._split_starts, axis=1)


class RidgeValidator(ClosedFormValidator):
    """Cross-validates ridge regression or, for classes, a linear discriminant with shrinkage.

    The discriminant regularises the within-class scatter. Unlike regression on one-hot labels, it
    separates many classes with few features, and gives probabilities.

    A mask's model includes every non-linear term of the design whose columns it has.

    Each split's Gram matrix is computed once. For a wide table it would be too large, so each
    mask's primal or dual system is built instead, whichever is smaller.
    """

    def __init__(self, dataset: Dataset, smooth: bool = True, n_jobs: int | None = None) -> None:
        super().__init__(dataset, smooth, n_jobs)
        with limit_blas_threads():
            self._arrays = precompute_ridge_arrays(dataset)

    def _predict_masks(self, masks: BoolArray) -> Float32Array:
        masks = self.dataset.design.expand_masks(masks)
        penalties = compute_penalty(masks.sum(axis=1), self.dataset)
        return predict_held_out(masks, penalties, self.dataset.is_classification, *self._arrays)
