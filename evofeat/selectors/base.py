"""The selectors' base class, parameter types and input validation."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array, BoolArray
from evofeat.selectors.frames import (
    convert_to_pandas,
    encode_categories,
    is_mixed_frame,
    may_have_categories,
    take_frame_columns,
)
from evofeat.selectors.missing_values import MissingValueMixin
from evofeat.selectors.model_inputs import FitTable
lazy from evofeat.fitting import clone_with_seed
lazy from evofeat.problems.selection.wrapper.dataset import CrossValidation
lazy from evofeat.validation import check_class_target

# The values of `type` aliases are evaluated on demand, so inspecting a signature imports nothing.
type Callbacks = Sequence[Callable[..., object]] | None
type CheckpointPath = str | PathLike[str] | None
type InnerCV = CrossValidation
type Operators = Mapping[str, Callable[..., object]] | None
type RandomStateLike = int | np.random.RandomState | None
type Scoring = str | Callable[..., float] | None

MAX_SEED = 2**31 - 1


class NoSignalWarning(UserWarning):
    """No test found that the table predicts the target, so the selected columns may be noise."""


def warn_about_no_signal() -> None:
    """Issue a `NoSignalWarning` for the caller of `fit`."""
    message = "No column of X predicts y significantly, alone or together; signal_found_ is False."
    warnings.warn(message, NoSignalWarning, stacklevel=3)


class MaskSelector(SelectorMixin, BaseEstimator):
    """A selector whose `fit(X, y, groups=None)` sets the boolean mask `support_`.

    A selector that finds a front also sets `masks_`, of shape (n_masks, n_features).
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _saved: tuple[str, ...] = ("support_",)
    support_: BoolArray

    def transform(self, X: ArrayLike) -> Any:
        """Return the selected columns of `X`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            A sparse matrix stays sparse. A frame with categorical columns stays a frame, and may
            have categories that `fit` did not see.
        """
        if not is_mixed_frame(X):
            return super().transform(X)
        support = self.get_support()
        validate_data(self, X, reset=False, skip_check_array=True)
        return take_frame_columns(X, support)

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def validate_fit_data(
    selector: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    is_classification: bool = True,
) -> tuple[FitTable, Array, Array | None]:
    """Convert the arguments of `selector.fit` to arrays, without copying a float table.

    Sets `n_features_in_` and `feature_names_in_`. Sparse input is accepted if the selector's tags
    say so, and NaN only by a `MissingValueMixin` whose `estimator` accepts it.
    """
    frame, categorical = None, list[int]()
    if may_have_categories(X):
        X, categorical = encode_categories(frame := convert_to_pandas(X))
    values, target = validate_data(
        selector,
        X,
        y,
        accept_sparse="csc" if get_tags(selector).input_tags.sparse else False,
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        y_numeric=not is_classification,
    )
    if is_classification:
        _check_classes(target)
    elif target.dtype.kind not in "biuf":
        raise InputError(f"regression requires a numeric y, got values such as {target[0]}")
    names = getattr(selector, "feature_names_in_", None)
    values = csc_array(values) if issparse(values) else values
    table = FitTable(values, names, categorical, frame if categorical else None)
    stored = values.data if issparse(values) else values
    is_invalid = ~np.isfinite(stored)
    if isinstance(selector, MissingValueMixin):
        has_nan = bool(np.isnan(stored[is_invalid]).any())
        if selector._update_nan_support(table, target, has_nan) and has_nan:
            is_invalid = np.isinf(stored)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        if issparse(values):
            row, column = (int(coordinates[index]) for coordinates in values.tocoo().coords)
        else:
            row, column = divmod(index, values.shape[1])
        value = "NaN" if np.isnan(values[row, column]) else "infinity"
        raise InputError(
            f"X contains {value}, first in column {column if names is None else names[column]!r} "
            f"at row {row} (zero-based); impute or drop such values"
        )
    if groups is None:
        return table, target, None
    check_consistent_length(target, group_array := column_or_1d(groups))
    return table, target, group_array


def _check_classes(y: Array) -> None:
    check_class_target(y)
    if type_of_target(y) == "continuous":  # scikit-learn's classifiers reject fractional labels.
        raise InputError(
            "y has fractional values, so it is continuous. Use --task regression "
            '(task="regression" in Python), or convert the class labels to strings.'
        )
    check_classification_targets(y)
    if (y == y[0]).all():
        raise InputError(f"y has only one class, {y[0]}; selection requires at least two")


def clone_selector(selector: BaseEstimator, seed: int, n_jobs: int | None) -> BaseEstimator:
    """Clone a nested selector, giving it `seed` and `n_jobs` unless it sets its own."""
    cloned = clone_with_seed(selector, seed, 0)
    if getattr(cloned, "n_jobs", 1) is None:
        cloned.n_jobs = n_jobs
    return cloned
