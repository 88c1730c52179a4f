"""Conversion of a table to finite numbers, and standardisation that is robust to outliers."""

from collections import Counter
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data
lazy import pandas as pd
lazy from sklearn.impute import SimpleImputer
lazy from sklearn.utils.sparsefuncs import mean_variance_axis

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray

type Matrix = Array | csr_array

MAX_CATEGORIES = 100  # per column; rarer categories are encoded as unseen ones
_MAX_NUMERIC_CATEGORIES = 20
_BATCH_SIZE = 2**22  # values
_MAX_FLOAT64_SIZE = 2**24  # values; a larger float32 table is not promoted
_NUMERIC_INPUT = frozendict(
    dtype=(np.float64, np.float32), accept_sparse="csr", ensure_all_finite="allow-nan"
)


class TableEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Impute missing values and one-hot encode text columns. Other values are unchanged.

    A column is categorical if it, or its categorical dtype, contains text that is not a number.
    It is replaced by one indicator column for each of its 100 most frequent categories. Any other
    value, or a missing one, gives zeros.

    Parameters
    ----------
    max_dense_columns : int, default=0
        Sparse input with at most this many columns is made dense. Other sparse input stays sparse.

    Attributes
    ----------
    categories_ : dict
        The categories of each categorical column, by column index.
    fill_values_ : ndarray of shape (n_features_out,)
        The replacement for NaN: the training median, or the mean of a column that was complete.
    """

    missing_values = np.nan  # Identifies an imputer, as in scikit-learn.
    _saved: tuple[str, ...] = ("categories_", "fill_values_")

    def __init__(self, *, max_dense_columns: int = 0) -> None:
        self.max_dense_columns = max_dense_columns

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the categories and the fill values of the columns of `X`."""
        self._fit_encoding(X)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """Return `X` as finite numbers. An array of finite floats is not copied."""
        matrix = self._encode(X)
        if isinstance(matrix, np.ndarray) or matrix.shape[1] > self.max_dense_columns:
            return matrix
        return matrix.toarray()

    def _encode(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        if getattr(self, "categories_", None):
            validate_data(self, X, reset=False, skip_check_array=True)
            return self._impute(self._encode_categories(np.asarray(X, dtype=object)))
        return self._impute(validate_data(self, X, reset=False, **_NUMERIC_INPUT))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the output columns. An indicator is named `column=category`."""
        categories = getattr(self, "categories_", {})
        names = []
        for index, name in enumerate(super().get_feature_names_out(input_features)):
            names += [f"{name}={value}" for value in categories.get(index, ())] or [name]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fit_encoding(self, X: ArrayLike) -> Matrix:
        """Fit, and return the encoded `X`, in which NaN is not yet imputed."""
        self.categories_: dict[int, list[str]] = {}
        if declared := _find_declared_text_columns(X):
            matrix = self._fit_categories(X, declared)
        else:
            try:
                matrix = validate_data(self, X, **_NUMERIC_INPUT)
            except TypeError, ValueError:
                if np.asarray(X, dtype=object).ndim != 2:
                    raise
                matrix = self._fit_categories(X, declared)
        self.fill_values_ = np.asarray(matrix.mean(axis=0, dtype=np.float64)).ravel()
        if len(incomplete := np.flatnonzero(np.isnan(self.fill_values_))):
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self.fill_values_[incomplete] = imputer.fit(matrix[:, incomplete]).statistics_
        return matrix

    def _fit_categories(self, X: ArrayLike, declared: set[int]) -> Matrix:
        table = np.asarray(X, dtype=object)
        if not (declared or pd.isna(table).any() or any(isinstance(v, str) for v in table.flat)):
            return validate_data(self, X, **_NUMERIC_INPUT)  # Raises scikit-learn's error.
        validate_data(self, X, skip_check_array=True)
        for index, name in enumerate(getattr(self, "feature_names_in_", range(table.shape[1]))):
            if categories := _find_categories(table[:, index], name, index in declared):
                self.categories_[index] = categories
        return self._encode_categories(table)

    def _encode_categories(self, table: Array) -> Matrix:
        if table.ndim != 2:
            raise InputError(f"X must have 2 dimensions, got shape {table.shape}")
        is_missing = pd.isna(table)
        columns = [
            (column.astype(str)[:, None] == self.categories_[index]) & ~is_missing[:, [index]]
            if index in self.categories_
            else np.where(is_missing[:, index], np.nan, column).astype(float)
            for index, column in enumerate(table.T)
        ]
        return check_array(np.column_stack(columns), **_NUMERIC_INPUT)

    def _get_fill_values(self) -> FloatArray:
        return self.fill_values_

    def _impute(self, matrix: Matrix) -> Matrix:
        if not np.isnan(matrix.sum()):
            return matrix
        fill_values = self._get_fill_values().astype(matrix.dtype)
        if isinstance(matrix, np.ndarray):
            return np.where(np.isnan(matrix), fill_values, matrix)
        matrix = matrix.copy()
        matrix.data = np.where(np.isnan(matrix.data), fill_values[matrix.indices], matrix.data)
        return matrix


def _find_declared_text_columns(X: ArrayLike) -> set[int]:
    """Return the indices of a data frame's columns whose dtype has a non-numeric category."""
    dtypes = getattr(X, "dtypes", ()) if hasattr(X, "columns") else ()
    return {
        index
        for index, dtype in enumerate(dtypes)
        if hasattr(dtype, "categories")
        and _is_text([v for v in dtype.categories if isinstance(v, str)]).any()
    }


def _is_text(values: list[str]) -> BoolArray:
    return np.asarray(pd.isna(pd.to_numeric(values, errors="coerce")))


def _find_categories(column: Array, name: object, is_declared: bool) -> list[str]:
    """Return the most frequent values of a categorical column, or [] for any other column."""
    values = column[~pd.isna(column)]
    if not (is_declared or any(isinstance(value, str) for value in values)):
        return []
    counts = Counter(map(str, values))
    distinct = sorted(counts)
    if not is_declared:
        text = list(compress(distinct, _is_text(distinct)))
        if not text:
            return []
        if len(distinct) - len(text) > max(_MAX_NUMERIC_CATEGORIES, len(text)):
            raise InputError(
                f"column {name!r} is numeric but contains the text {text[0]!r}; "
                "replace that with NaN if it marks a missing value"
            )
    return sorted(sorted(distinct, key=lambda value: -counts[value])[:MAX_CATEGORIES])


class ClippedScaler(TableEncoder):
    """Encode a table as `TableEncoder` does, then standardise and clip each column.

    If the training data is sparse, each output column is shifted so that 0 maps to 0. That keeps
    the output sparse, and does not change the distances between rows.

    Parameters
    ----------
    limit : float, default=5.0
        Standardised values are clipped to the range from `-limit` to `limit`.
    deviation : float, default=1.0
        The factor applied after clipping.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features_out,)
        The mean and the standard deviation of each column.
    """

    _saved = ("mean_", "scale_")
    _saved_optional = (*TableEncoder._saved, "is_sparse_", "dtype_")

    def __init__(self, *, limit: float = 5.0, deviation: float = 1.0) -> None:
        self.limit = limit
        self.deviation = deviation

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Compute the mean and the standard deviation of each encoded column of `X`."""
        matrix = self._impute(self._fit_encoding(X))
        self.is_sparse_ = issparse(matrix)
        self.dtype_ = matrix.dtype.name if matrix.size > _MAX_FLOAT64_SIZE else "float64"
        self.mean_, variances = _compute_moments(matrix)
        # The variance of a constant column is at most the rounding error of its mean.
        is_constant = variances <= (matrix.shape[0] * np.finfo(float).eps * self.mean_) ** 2
        self.scale_ = np.where(is_constant, 1.0, np.sqrt(variances))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """Return the scaled columns: float64, unless the training data was large and float32."""
        matrix = self._encode(X)
        if getattr(self, "is_sparse_", False):
            scaled = csr_array(matrix, dtype=np.float64, copy=True)
            scaled.sum_duplicates()
            offsets = self._scale(np.zeros_like(self.mean_))
            scaled.data = self._scale(scaled.data, scaled.indices) - offsets[scaled.indices]
            return scaled
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        output = np.empty_like(dense, dtype=getattr(self, "dtype_", "float64"))
        for batch in split_rows(dense, _BATCH_SIZE // dense.shape[1]):
            output[batch] = self._scale(dense[batch])
        return output

    def _get_fill_values(self) -> FloatArray:
        # A model file may lack `fill_values_`.
        return self.fill_values_ if hasattr(self, "fill_values_") else np.asarray(self.mean_)

    def _scale(self, values: Array, columns: Array | slice = slice(None)) -> FloatArray:
        scaled: FloatArray = values - self.mean_[columns]
        scaled /= self.scale_[columns]
        scaled.clip(-self.limit, self.limit, out=scaled)
        scaled *= self.deviation
        return scaled


def _compute_moments(matrix: Matrix) -> tuple[FloatArray, FloatArray]:
    """Return each column's float64 mean and variance, without a full-size dense temporary."""
    if not isinstance(matrix, np.ndarray):
        means, variances = mean_variance_axis(matrix.astype(np.float64), axis=0)
        return means, variances
    means = matrix.mean(axis=0, dtype=np.float64)
    batches = split_rows(matrix, _BATCH_SIZE // matrix.shape[1])
    squares = sum(np.square(matrix[batch] - means).sum(axis=0) for batch in batches)
    return means, np.asarray(squares) / len(matrix)


def split_rows(matrix: Matrix, batch_rows: int) -> list[slice]:
    """Return consecutive slices of `batch_rows` rows, at least 1, that cover `matrix`."""
    step = max(1, batch_rows)
    return [slice(start, start + step) for start in range(0, matrix.shape[0], step)]
