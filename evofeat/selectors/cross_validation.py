"""Inner cross-validation of masks, configured by a selector's parameters."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import FitFailedWarning

from evofeat.algorithms.errors import InputError
from evofeat.classifiers import disable_calibration, make_classifier, make_regressor
from evofeat.fitting import clone_with_seed
from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray
from evofeat.problems.selection.design import Design
from evofeat.problems.selection.wrapper.dataset import CrossValidation, Dataset, make_inner_splits
from evofeat.problems.selection.wrapper.estimators import EstimatorValidator, ModelInput
from evofeat.problems.selection.wrapper.objectives import CrossValidator
from evofeat.problems.selection.wrapper.ridge import RidgeValidator
from evofeat.selectors.model_inputs import FitTable

_PROBABILITY_SCORERS = ("log_loss", "brier", "_ov")  # parts of their names


def make_dataset(
    table: FitTable,
    y: Array,
    groups: Array | None = None,
    *,
    cv: CrossValidation = 5,
    is_classification: bool = True,
    sample_weight: ArrayLike | None = None,
    required: Sequence[int] = (),
    seed: int = 0,
) -> Dataset:
    """Split a validated table for inner cross-validation."""
    weights = None if sample_weight is None else _validate_sample_weight(sample_weight, len(y))
    X = table.values
    splits = make_inner_splits(y, groups, cv, is_classification=is_classification, seed=seed, X=X)
    return Dataset(X, y, splits, is_classification, weights, groups, table.categorical, required)


def _validate_sample_weight(sample_weight: ArrayLike, n_rows: int) -> FloatArray:
    weights = np.asarray(sample_weight)
    if weights.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"sample_weight must have shape ({n_rows},), got {weights.shape}")
    weights = weights.astype(float).ravel()
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must be finite, >= 0 and not all zero")
    return weights


def make_validator(
    selector: BaseEstimator, table: FitTable, dataset: Dataset, seed: int
) -> CrossValidator:
    """Return the validator for the `estimator`, `scoring` and `n_jobs` of `selector`.

    Without an estimator it is the closed-form ridge model, if that can compute the scoring, and
    otherwise a logistic or ridge model on the same features.
    """
    estimator, scoring = selector.estimator, getattr(selector, "scoring", None)
    get_input: Callable[[BoolArray], ModelInput]
    if estimator is None:
        if scoring is None or (dataset.is_classification and scoring == "balanced_accuracy"):
            return RidgeValidator(dataset, scoring is None, selector.n_jobs)
        is_classification = dataset.is_classification
        estimator = make_classifier("logistic") if is_classification else make_regressor("ridge")
        get_input = partial(_take_design_features, dataset.design)
    else:
        get_input = table.make_input_getter(estimator, dataset.y)
    estimator = clone_with_seed(estimator, seed, 0)
    if not callable(scoring) and not any(part in str(scoring) for part in _PROBABILITY_SCORERS):
        disable_calibration(estimator)
    return EstimatorValidator(dataset, estimator, scoring, selector.n_jobs, get_input)


def _take_design_features(design: Design, mask: BoolArray) -> FloatArray:
    return np.ascontiguousarray(design.values[design.expand_masks(mask[None])[0]].T, float)


def warn_about_failures(validator: CrossValidator) -> None:
    """Issue a `FitFailedWarning` if the estimator failed on any mask."""
    if isinstance(validator, EstimatorValidator) and (failures := validator.failures):
        message = f"{len(failures)} subset(s) could not be scored: {failures[0]!r}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)


def find_best_mask(masks: BoolArray, validator: CrossValidator) -> int:
    """Return the index of the first mask of lowest error (Sidorov et al., end of section 4.1)."""
    return int(np.nanargmin((validator(masks) * validator.split_weights).sum(axis=1)))
