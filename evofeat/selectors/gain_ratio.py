"""Selection by information gain ratio, a baseline of Sidorov et al. (section 5)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
lazy from scipy.stats import entropy
lazy from scipy.stats.contingency import crosstab

from evofeat.problems.numerics.array_types import Array, FloatArray
from evofeat.selectors.base import (
    MAX_SEED,
    InnerCV,
    MaskSelector,
    RandomStateLike,
    Scoring,
    validate_fit_data,
)
from evofeat.selectors.model_inputs import FitTable
from evofeat.selectors.sizes import build_top_k_masks, validate_sizes
lazy from evofeat.selectors.cross_validation import (
    make_dataset,
    make_validator,
    warn_about_failures,
)

_BLOCK_VALUES = 2**18  # table values sorted at a time


class GainRatioSelector(MaskSelector):
    """Select the k columns of highest gain ratio, with k chosen by inner cross-validation.

    Each inner split ranks the columns on its own training rows.

    Parameters
    ----------
    estimator : classifier, default=None
        The model that scores each size. None is `WrapperSelector`'s closed-form linear model.
    sizes : int or list of int, default=None
        The candidates for k. None is the paper's ten steps: 39, 78, 116, ..., 384 of 384 columns.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is the class-balanced error.
    cv : int, splitter or list of splits, default=5
        The inner splits. An integer gives stratified, shuffled folds that keep `groups` whole.
    random_state : int, RandomState or None, default=None
        Seeds the inner splits, the search and an `estimator` that has no seed.
    n_jobs : int, default=None
        The number of cores; -1 uses all. The result does not depend on it.

    Attributes
    ----------
    support_ : bool array of shape (n_features,)
        The selected subset.
    scores_ : array of shape (n_features,)
        Each column's gain ratio, from 0 to 1, at its threshold of highest information gain.
    sizes_ : int array
        The sizes that were compared.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        sizes: ArrayLike | None = None,
        scoring: Scoring = None,
        cv: InnerCV = 5,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.sizes = sizes
        self.scoring = scoring
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rank the columns of `X`, and choose how many to select.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        """
        table, y, groups = validate_fit_data(self, X, y, groups)
        n_features = self.n_features_in_
        # 1 + k (n_features - 1) / 10 for k = 1 to 10, rounded half up.
        deciles = (15 + (n_features - 1) * np.arange(1, 11)) // 10
        self.sizes_ = np.unique(
            deciles if self.sizes is None else validate_sizes(self.sizes, n_features)
        )
        best = self._cross_validate_sizes(table, y, groups).argmin() if len(self.sizes_) > 1 else 0
        self.scores_ = compute_gain_ratios(table.values, y, table.categorical)
        self.support_ = build_top_k_masks(self.scores_, self.sizes_)[best]
        return self

    def _cross_validate_sizes(self, table: FitTable, y: Array, groups: Array | None) -> FloatArray:
        seed = int(check_random_state(self.random_state).randint(MAX_SEED))
        dataset = make_dataset(table, y, groups, cv=self.cv, seed=seed)
        errors = np.zeros(len(self.sizes_))
        for (train, test), weight in zip(dataset.splits, dataset.split_weights, strict=True):
            validator = make_validator(self, table, replace(dataset, splits=[(train, test)]), seed)
            ratios = compute_gain_ratios(table.values[train], y[train], table.categorical)
            masks = build_top_k_masks(ratios, self.sizes_)
            errors += weight * validator(masks)[:, 0]
            warn_about_failures(validator)
        return np.nan_to_num(errors, nan=np.inf)


def compute_gain_ratios(X: Array, y: Array, categorical: Sequence[int] = ()) -> FloatArray:
    """Return each column's gain ratio at its threshold of highest information gain, as in C4.5.

    The ratio is the gain divided by the entropy of the split. A constant column has 0. A
    `categorical` column is split into all its categories.
    """
    _, labels, class_counts = np.unique(y, return_inverse=True, return_counts=True)
    n_rows = len(labels)
    n_log_n = xlogy(np.arange(n_rows + 1), np.arange(n_rows + 1))
    # All entropies are multiplied by n_rows. Threshold i has i + 1 rows below it.
    split_entropies = n_log_n[n_rows] - n_log_n[1:-1] - n_log_n[-2:0:-1]
    ratios = np.zeros(X.shape[1])
    width = max(1, _BLOCK_VALUES // n_rows)
    for start in range(0, X.shape[1], width):
        block = np.ascontiguousarray(X[:, start : start + width].T)
        order = block.argsort(axis=1)
        sorted_labels = labels[order[:, :-1]]
        gains = np.tile(split_entropies, (len(block), 1))
        for label, count in enumerate(class_counts):
            n_below = (sorted_labels == label).cumsum(axis=1)
            gains += n_log_n[n_below] + n_log_n[count - n_below] - n_log_n[count]
        gains[np.diff(np.take_along_axis(block, order, axis=1)) == 0] = 0
        ratios[start : start + width] = gains.max(axis=1) / split_entropies[gains.argmax(axis=1)]
    for column in categorical:
        counts = crosstab(X[:, column], labels).count
        split_entropy = entropy(counts.sum(axis=1))
        gain = split_entropy + entropy(class_counts) - entropy(counts.ravel())
        ratios[column] = gain / split_entropy if split_entropy else 0
    return ratios.clip(0, 1)
