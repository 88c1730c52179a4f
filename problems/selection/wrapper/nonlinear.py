"""Non-linear methods: a Relief ranking, and cross-validation with kernel ridge models."""

from itertools import pairwise

import numpy as np

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.kernels import predict_held_out
from evofeat.problems.selection.wrapper.ridge import ClosedFormValidator, RidgeValidator

_MAX_RELIEF_ROWS = 2500  # The neighbour search is quadratic in the row count.
_N_NEIGHBOURS = 12
_N_LANDMARKS = 64
_KERNEL_GAMMA = 1.0
_KERNEL_PENALTY = 0.01
_MIN_SIMILARITY_VARIANCE = 1e-3
MAX_KERNEL_SIZE = 32
"""The landmarks cannot cover more columns than this, so larger subsets use the ridge model."""


def rank_by_relief(dataset: Dataset, seed: int) -> IndexArray:
    """Rank all columns by iterated Relief (Kira and Rendell), which detects interactions.

    Among a row's nearest neighbours, a relevant column differs most where the target does.
    Irrelevant columns distort the distances, so each iteration drops the worse half.
    """
    rows = _sample_rows(dataset, _MAX_RELIEF_ROWS, seed)
    design = dataset.design
    X = np.ascontiguousarray(design.values[: len(design.owners)].take(rows, axis=1).T)
    is_classification = dataset.is_classification
    y = (dataset.labels if is_classification else dataset.targets)[rows].astype(np.float32)
    weights = dataset.compute_balanced_weights(rows)[rows]
    ranking = np.arange(X.shape[1])
    n_active = len(ranking)
    while n_active > 4:
        active = np.ascontiguousarray(X[:, ranking[:n_active]])
        scores = _compute_relief_scores(
            active, active @ active.T, y, weights, is_classification, _N_NEIGHBOURS
        )
        ranking[:n_active] = ranking[:n_active][np.argsort(-scores, kind="stable")]
        n_active //= 2
    return design.rank_columns(ranking)


@compile_kernel(fastmath={"reassoc", "contract"})
def _compute_relief_scores(
    X: Float32Array,
    inner_products: Float32Array,  # X @ X.T
    y: Float32Array,
    weights: FloatArray,
    is_classification: bool,
    n_neighbours: int,
) -> Float32Array:
    """Return each column's covariance, over neighbours, of its differences with the target's."""
    n_rows, n_features = X.shape
    n_neighbours = min(n_neighbours, n_rows - 1)
    half_norms = np.diag(inner_products) / np.float32(2)
    scores = np.zeros(n_features, np.float32)
    neighbours, distances = np.zeros(n_neighbours, np.intp), np.empty(n_neighbours, np.float32)
    for row in range(n_rows):
        distances[:] = np.inf
        for other in range(n_rows):  # Insertion sort keeps the nearest rows.
            distance = half_norms[other] - inner_products[row, other]
            if distance < distances[n_neighbours - 1] and other != row:
                i = n_neighbours - 1
                while i and distances[i - 1] > distance:
                    distances[i], neighbours[i] = distances[i - 1], neighbours[i - 1]
                    i -= 1
                distances[i], neighbours[i] = distance, other
        target_differences = np.abs(y[neighbours] - y[row])
        if is_classification:
            target_differences = np.minimum(target_differences, np.float32(1))
        mean_difference = target_differences.mean()
        for i, other in enumerate(neighbours):
            weight = np.float32((target_differences[i] - mean_difference) * weights[row])
            for feature in range(n_features):
                scores[feature] += weight * abs(X[row, feature] - X[other, feature])
    return scores


class KernelRidgeValidator(ClosedFormValidator):
    """Cross-validates ridge models on Gaussian similarities to landmark rows (Nyström's method).

    Rows that are in the same training sets form a block. Each block's moments are computed once
    per mask, and summed for each split.
    """

    def __init__(
        self, dataset: Dataset, smooth: bool = True, n_jobs: int | None = None, seed: int = 0
    ) -> None:
        super().__init__(dataset, smooth, n_jobs)
        is_held_out = dataset.train_weights == 0
        patterns, blocks = np.unique(~is_held_out, axis=1, return_inverse=True)
        self._rows = np.argsort(blocks.ravel(), kind="stable")
        self._block_edges = np.r_[0, np.bincount(blocks.ravel()).cumsum()].tolist()
        positions = np.argsort(self._rows)
        self._landmarks = positions[_sample_rows(dataset, _N_LANDMARKS, seed)]
        self._test_positions = positions[self._test_rows]
        self._split_offsets = np.append(self._split_starts, len(self._test_rows))

        weights = dataset.compute_balanced_weights()[self._rows]
        self._sqrt_weights = np.sqrt(weights, dtype=np.float32)
        train_weights = weights * ~is_held_out[:, self._rows]
        totals = train_weights.sum(axis=1, keepdims=True)
        self._block_weights = (patterns / totals).astype(np.float32)  # (n_splits, n_blocks)
        # (n_splits, n_classes, n_rows); regression has one class.
        labels = dataset.labels[self._rows]
        class_weights = (train_weights / totals)[:, None] * (labels == np.c_[: labels.max() + 1])
        priors = class_weights.sum(axis=2)
        averagers = class_weights / np.where(priors > 0, priors, 1)[..., None]
        self._sqrt_priors = np.sqrt(priors, dtype=np.float32)[..., None]
        if dataset.is_classification:
            intercepts = np.log(priors, out=np.full_like(priors, -1e9), where=priors > 0)
        else:
            targets = dataset.targets[self._rows]
            intercepts = averagers @ targets
            averagers = np.hstack([averagers, averagers * (targets - intercepts[..., None])])
        self._intercepts = intercepts.astype(np.float32)
        self._averagers = averagers.reshape(-1, len(labels)).astype(np.float32)

    def _predict_masks(self, masks: BoolArray) -> Float32Array:
        return np.vstack([self._predict_mask(mask) for mask in masks])

    def _predict_mask(self, mask: BoolArray) -> Float32Array:
        similarities = self._compute_similarities(mask)
        n_splits, size = len(self._intercepts), len(similarities)
        moments = (self._averagers @ similarities.T).reshape(n_splits, -1, size)
        is_classification = self.dataset.is_classification
        centres, rhs = (moments, moments) if is_classification else np.hsplit(moments, 2)
        weighted = similarities * self._sqrt_weights
        blocks = (weighted[:, start:stop] for start, stop in pairwise(self._block_edges))
        grams = np.tensordot(self._block_weights, [block @ block.T for block in blocks], 1)
        between = centres * self._sqrt_priors
        variance = (
            grams[0].diagonal().mean() - np.square(self._sqrt_priors[0].T @ between[0]).mean()
        )
        grams -= between.transpose(0, 2, 1) @ between
        return predict_held_out(
            np.ones((1, size), bool),
            np.array([_KERNEL_PENALTY * max(float(variance), _MIN_SIMILARITY_VARIANCE)]),
            is_classification,
            similarities,
            similarities.take(self._test_positions, axis=1),
            self._split_offsets,
            grams,
            self._averagers,  # Like the next argument, it is not read when there are Gram matrices.
            self._rows,
            np.ascontiguousarray(centres),
            np.ascontiguousarray(rhs),
            self._intercepts,
        )

    def _compute_similarities(self, mask: BoolArray) -> Float32Array:
        """Return similarities of shape (n_landmarks, n_rows). All columns have equal weight."""
        design = self.dataset.design
        features = np.flatnonzero(mask[design.owners])
        scales = 2 * _KERNEL_GAMMA / mask.sum() / design.feature_counts[design.owners[features]]
        values = design.values[features].take(self._rows, axis=1)
        values *= np.sqrt(scales, dtype=np.float32)[:, None]
        # Two more rows make the product equal to minus half the squared distance.
        half_norms = np.einsum("ij,ij->j", values, values) / -2
        augmented = np.vstack([values, half_norms, np.ones_like(half_norms)])
        landmarks = augmented[:, self._landmarks]
        landmarks[-2:] = landmarks[[-1, -2]]
        exponents = landmarks.T @ augmented
        return np.asarray(np.exp(exponents, out=exponents))


class AdaptiveValidator:
    """Scores each mask by the ridge model or the kernel model, whichever has the lower error."""

    def __init__(self, ridge: RidgeValidator, kernel: KernelRidgeValidator) -> None:
        self.ridge, self.kernel, self.split_weights = ridge, kernel, ridge.split_weights

    def __call__(self, masks: BoolArray) -> FloatArray:
        """Return the errors, of shape (n_masks, n_splits)."""
        errors = self.ridge(masks)
        if len(small := np.flatnonzero(masks.sum(axis=1) <= MAX_KERNEL_SIZE)):
            kernel_errors = self.kernel(masks[small])
            is_better = ((kernel_errors - errors[small]) * self.split_weights).sum(axis=1) < 0
            errors[small[is_better]] = kernel_errors[is_better]
        return errors

    def uses_kernel(self, mask: BoolArray) -> bool:
        """Return whether the kernel model scores `mask`."""
        return not np.array_equal(self(mask[None]), self.ridge(mask[None]))


def _sample_rows(dataset: Dataset, n_rows: int, seed: int) -> IndexArray:
    return np.random.default_rng(seed).permutation(np.flatnonzero(dataset.row_weights))[:n_rows]
