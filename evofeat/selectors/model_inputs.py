"""A validated table, and the form in which a user's estimator receives a subset of it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csc_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
lazy import pandas as pd

from evofeat.problems.numerics.array_types import Array, BoolArray
from evofeat.selectors.frames import make_frame_if_required, take_frame_columns
lazy from evofeat.classifiers import disable_calibration
lazy from evofeat.fitting import clone_with_seed
lazy from evofeat.problems.selection.design import encode_indicators
lazy from evofeat.problems.selection.wrapper.estimators import ModelInput

# A dataclass evaluates its annotations, but not an alias, so pandas is not imported here.
type OptionalFrame = pd.DataFrame | None

_MAX_PROBE_COLUMNS = 16  # with the property that is tested, and as many without


@dataclass(frozen=True)
class FitTable:
    """The `X` of a selector's `fit`.

    Attributes
    ----------
    values : array or CSC sparse array of shape (n_rows, n_columns)
    names : array of shape (n_columns,), default=None
    categorical : sequence of int, default=()
        The columns of `values` that hold category codes.
    frame : pandas frame, default=None
        The original table, if it has categorical columns.
    """

    values: Array | csc_array
    names: Array | None = None
    categorical: Sequence[int] = ()
    frame: OptionalFrame = None

    def make_input_getter(
        self, estimator: BaseEstimator, y: Array
    ) -> Callable[[BoolArray], ModelInput]:
        """Return a function from a mask to its columns, in a form that `estimator` accepts.

        Sparse columns and categories are passed unchanged to an estimator that accepts them. For
        any other, they are made dense or one-hot encoded.
        """
        values = self.values
        if issparse(values) and not get_tags(estimator).input_tags.sparse:
            return lambda mask: values[:, mask].toarray()  # type: ignore[union-attr]
        if self.categorical:
            if self._accepts_categories(estimator, y):
                return partial(take_frame_columns, self.frame)
            return self._encode_columns
        frame = None if issparse(values) else make_frame_if_required(estimator, values, self.names)
        return (
            partial(take_frame_columns, frame)
            if frame is not None
            else lambda mask: values[:, mask]
        )

    def rejects_nan(self, estimator: BaseEstimator, y: Array) -> bool:
        """Return whether `estimator` fails on a few columns, but not if NaN is replaced by 0.

        An estimator that fails on both has another fault, which the search reports.
        """
        values = self.values
        if isinstance(values, csc_array):
            n_missing = csc_array((np.isnan(values.data), values.indices, values.indptr)).sum(
                axis=0
            )
        else:
            n_missing = np.isnan(values).sum(axis=0)
        # An imputer drops empty columns, so the incomplete columns with the most values are used.
        incomplete = np.flatnonzero(n_missing)
        mask = self._make_probe_mask(incomplete[n_missing[incomplete].argsort(kind="stable")])
        probe = self.make_input_getter(estimator, y)(mask)
        return not _can_fit(estimator, probe, y) and _can_fit(estimator, _fill_missing(probe), y)

    def _make_probe_mask(self, columns: Sequence[int] | Array) -> BoolArray:
        indices = np.arange(self.values.shape[1])
        others = np.setdiff1d(indices, columns)
        return np.isin(indices, [*columns[:_MAX_PROBE_COLUMNS], *others[:_MAX_PROBE_COLUMNS]])

    def _accepts_categories(self, estimator: BaseEstimator, y: Array) -> bool:
        """Test with categories of text, so that integer categories cannot pass as numbers."""
        probe = take_frame_columns(self.frame, self._make_probe_mask(self.categorical))
        text_categories = {
            name: column.cat.rename_categories(lambda category: f"category {category}")
            for name, column in probe.select_dtypes("category").items()
        }
        probe = probe.copy()
        for name, column in text_categories.items():
            probe[name] = column
        return _can_fit(estimator, _fill_missing(probe), y)

    def _encode_columns(self, mask: BoolArray) -> Array:
        weights, categorical = np.ones(self.values.shape[0]), set(self.categorical)
        return np.column_stack(
            [
                encode_indicators(self.values[:, column], weights).T
                if column in categorical
                else self.values[:, column]
                for column in np.flatnonzero(mask).tolist()
            ]
        )


def _fill_missing(X: ModelInput) -> ModelInput:
    """Replace NaN by 0 in the numeric columns."""
    if isinstance(X, pd.DataFrame):
        return X.fillna(dict.fromkeys(X.select_dtypes("number"), 0))
    if isinstance(X, csc_array):
        return csc_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
    return np.nan_to_num(np.asarray(X))


def _can_fit(estimator: BaseEstimator, X: ModelInput, y: Array) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            disable_calibration(model := clone_with_seed(estimator, 0, 0))
            model.fit(X, y).predict(X)
    except Exception:
        return False
    return True
