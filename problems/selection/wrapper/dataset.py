"""The data that masks are scored on: a table, its target, row weights and inner splits."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Protocol, Self, runtime_checkable

import numpy as np
from scipy.sparse import csc_array, issparse

from evofeat.algorithms.errors import InputError, check_integer
from evofeat.problems.numerics.array_types import (
    Array,
    Float32Array,
    FloatArray,
    IndexArray,
)
from evofeat.problems.selection.design import Design, build_design
from evofeat.problems.selection.effects.sample import Sample, draw_test_rows
from evofeat.problems.selection.effects.terms import Term
from evofeat.problems.selection.sparse import build_sparse_design

type Split = tuple[IndexArray, IndexArray]
"""The indices of the training rows and of the held-out rows."""


@runtime_checkable
class Splitter(Protocol):
    """A scikit-learn cross-validation splitter."""

    def split(self, X: Array, y: Array, groups: Array | None, /) -> Iterable[Split]:
        """Generate the splits."""


type CrossValidation = int | Splitter | Iterable[Split] | None


def make_inner_splits(
    y: Array,
    groups: Array | None = None,
    cv: CrossValidation = 5,
    *,
    is_classification: bool = True,
    seed: int = 0,
    X: Array | None = None,
) -> list[Split]:
    """Return the splits of inner cross-validation.

    An integer `cv` gives stratified, shuffled folds that keep each group whole. It is capped at
    the number of groups or rows, and classes may have any size. A splitter is called with `X`.
    """
    cv = 5 if cv is None else cv
    if isinstance(cv, Integral):
        check_integer("cv", cv, 2)
        folds = _assign_stratified_group_folds(y, groups, int(cv), is_classification, seed)
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    if isinstance(cv, str) or not isinstance(cv, Splitter | Iterable):
        raise InputError(f"cv must be an integer, a splitter or a list of splits, got {cv!r}")
    if isinstance(cv, Splitter):
        try:
            cv = list(cv.split(y if X is None else X, y, groups))
        except ValueError as error:
            raise InputError(f"cv={cv!r} cannot split this data: {error}") from error
    rows = np.arange(len(y))
    splits = [(rows[train], rows[test]) for train, test in cv]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError("cv gave no splits, or an empty one; a generator can be used only once")
    return splits


def _assign_stratified_group_folds(
    y: Array, groups: Array | None, n_folds: int, stratify: bool, seed: int
) -> IndexArray:
    """Return each row's fold. Unlike `assign_folds`, this stratifies groups too."""
    if len(y) < 2:
        raise InputError("cross-validation requires more than 1 sample")
    row_order = np.random.default_rng(seed).permutation(len(y))
    group_codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if group_codes is None or not group_codes.any():  # A single group cannot be held out.
        group_codes = np.arange(len(y))
    if stratify:
        row_order = row_order[np.argsort(np.asarray(y)[row_order], kind="stable")]
    # Round-robin assignment of the groups in class order spreads each class over the folds.
    group_order = np.argsort(np.unique(group_codes[row_order], return_index=True)[1])
    return np.asarray((np.argsort(group_order) % n_folds)[group_codes])


@dataclass
class Dataset:
    """A table with its target and inner splits, and the arrays derived from them.

    Attributes
    ----------
    X : array or CSC sparse array of shape (n_rows, n_columns)
    y : array of shape (n_rows,)
    splits : sequence of Split
        Splits that no mask can be scored on, such as those with one training class, are dropped.
    is_classification : bool, default=True
        Whether `y` holds class labels or regression targets.
    sample_weight : array of shape (n_rows,), default=None
    groups : array of shape (n_rows,), default=None
        Rows of one group may be dependent.
    categorical : sequence of int, default=()
        The columns of `X` that hold category codes.
    required : sequence of int, default=()
        The columns of a sparse `X` that screening must not exclude.
    """

    X: Array | csc_array
    y: Array
    splits: Sequence[Split]
    is_classification: bool = True
    sample_weight: FloatArray | None = None
    groups: Array | None = None
    categorical: Sequence[int] = ()
    required: Sequence[int] = ()

    def __post_init__(self) -> None:
        self.splits = [split for split in self.splits if self._is_scorable(*split)]
        if not self.splits:
            raise InputError(
                "no inner split trains on two classes and holds out one of them: the classes "
                "have too few rows, or each lies within one group"
                if self.is_classification
                else "no inner split has training and held-out rows with sample_weight > 0"
            )
        if not self.is_classification and np.ptp(self.y[self.row_weights > 0].astype(float)) == 0:
            raise InputError("y is constant, so there is nothing to predict")

    def _is_scorable(self, train: IndexArray, test: IndexArray) -> bool:
        train_labels, test_labels = (
            np.unique(self.labels[rows[self.row_weights[rows] > 0]]) for rows in (train, test)
        )
        min_classes = 2 if self.is_classification else 1
        return len(train_labels) >= min_classes and bool(np.isin(test_labels, train_labels).any())

    @cached_property
    def row_weights(self) -> FloatArray:
        """`sample_weight`, or ones."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def sample_size(self) -> float:
        """The sum of the weights, but at least the number of rows with non-zero weight."""
        return float(max(self.row_weights.sum(), np.count_nonzero(self.row_weights)))

    @cached_property
    def effective_sample_size(self) -> float:
        """The sample size at which a plain mean has the variance of a class-balanced mean."""
        weights = self.row_weights
        class_sizes = np.bincount(self.labels, weights) * self.sample_size / weights.sum()
        return float(np.count_nonzero(class_sizes) ** 2 / (1 / class_sizes[class_sizes > 0]).sum())

    @cached_property
    def labels(self) -> IndexArray:
        """Each row's class index; zeros for regression."""
        if self.is_classification:
            return np.unique(self.y, return_inverse=True)[1]
        return np.zeros(len(self.y), np.intp)

    @cached_property
    def targets(self) -> FloatArray:
        """The standardised regression target; zeros for classification."""
        if self.is_classification:
            return np.zeros(len(self.y))
        centred = self.y - np.average(self.y, weights=self.row_weights)
        return np.asarray(centred / np.sqrt(np.average(centred**2, weights=self.row_weights)))

    @property
    def responses(self) -> FloatArray:
        """The one-hot classes or the standardised target, of shape (n_rows, n_responses)."""
        if self.is_classification:
            return np.asarray(self.labels[:, None] == np.arange(self.labels.max() + 1), float)
        return self.targets[:, None]

    @cached_property
    def design(self) -> Design:
        """The standardised features that represent the columns."""
        if issparse(self.X):
            return build_sparse_design(self.X, self.responses, self.row_weights, self.required)
        return build_design(self.X, self.row_weights, self.categorical)

    @property
    def features(self) -> Float32Array:
        """The design's values, of shape (n_features, n_rows)."""
        return self.design.values

    def replace_design(self, design: Design) -> Self:
        """Return a copy whose features are `design`."""
        dataset = copy(self)
        dataset.design = design
        return dataset

    def add_terms(self, terms: Sequence[Term]) -> Self:
        """Return a copy whose design also has the features of `terms`."""
        columns = [term.columns for term in terms for _ in term.features]
        return self.replace_design(
            self.design.add_terms(columns, [term.features for term in terms])
        )

    def draw_sample(self, rng: np.random.Generator) -> Sample:
        """Return the data for hypothesis tests."""
        rows = draw_test_rows(self.design, self.row_weights, rng)
        responses = self.responses[rows]
        groups = None if self.groups is None else np.unique_inverse(self.groups[rows])[1]
        return Sample(
            self.design,
            rows,
            responses[:, responses.any(axis=0)] if self.is_classification else responses,
            self.is_classification,
            groups if groups is not None and 0 < groups.max() < len(rows) - 1 else None,
            None if self.design.feature_counts.all() else self.X,
        )

    def compute_balanced_weights(self, rows: IndexArray | slice = slice(None)) -> FloatArray:
        """Return weights for all rows that are 0 outside `rows`, equal per class, and sum to 1."""
        weights = np.zeros(len(self.y))
        weights[rows] = self.row_weights[rows]
        np.divide(
            weights, np.bincount(self.labels, weights)[self.labels], weights, where=weights > 0
        )
        return np.asarray(weights / weights.sum())

    @cached_property
    def train_weights(self) -> FloatArray:
        """The balanced weights of each split's training rows, of shape (n_splits, n_rows)."""
        return np.array([self.compute_balanced_weights(train) for train, _ in self.splits])

    @cached_property
    def test_weights(self) -> list[FloatArray]:
        """The weights of each split's held-out rows, which sum to 1 per split."""
        weights = self.compute_balanced_weights()
        return [weights[test] / weights[test].sum() for _, test in self.splits]

    @cached_property
    def split_weights(self) -> FloatArray:
        """Each split's fraction of the held-out weight. Averaging with these pools the rows."""
        weights = self.compute_balanced_weights()
        totals = np.array([weights[test].sum() for _, test in self.splits])
        return np.asarray(totals / totals.sum())
