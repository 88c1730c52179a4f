"""Cross-validation of masks with any scikit-learn estimator and scorer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import csc_array, issparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.problems.numerics.array_types import BoolArray, FloatArray, IndexArray
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.scorers import Scorer, find_perfect_score, make_scorer


class Indexable(Protocol):
    """A 2-D array or a data frame."""

    def take(self, indices: IndexArray, /, axis: int) -> Self:
        """Return the rows (`axis=0`) or columns (`axis=1`) at `indices`."""


type ModelInput = Indexable | csc_array


class EstimatorValidator:
    """Cross-validates masks by fitting an estimator. A mask on which it fails has NaN errors.

    If every mask of the first batch fails, the first exception is raised.

    Parameters
    ----------
    dataset : Dataset
    estimator : classifier or regressor
    scoring : str or callable, default=None
        The error is the score of perfect predictions minus the estimator's. None gives the
        class-balanced error rate, or 1 - R², pooled over the splits.
    n_jobs : int, default=None
        The number of joblib workers. Each task receives only its mask's columns.
    get_input : callable, default=None
        Returns the estimator's input for a mask. None gives the mask's columns of `dataset.X`.

    Attributes
    ----------
    failures : list of Exception
        One for each mask that failed.
    """

    def __init__(
        self,
        dataset: Dataset,
        estimator: BaseEstimator,
        scoring: str | Scorer | None = None,
        n_jobs: int | None = None,
        get_input: Callable[[BoolArray], ModelInput] | None = None,
    ) -> None:
        self.n_jobs = n_jobs
        n_splits = len(dataset.splits)
        self.split_weights: FloatArray = (
            dataset.split_weights if scoring is None else np.full(n_splits, 1 / n_splits)
        )
        self.failures: list[Exception] = []
        self._get_input = get_input or (lambda mask: dataset.X[:, mask])
        self._has_succeeded = False
        loss_weights = _compute_loss_weights(dataset, scoring)
        scorer = None if loss_weights else make_scorer(estimator, scoring)
        self._task = _ValidationTask(
            replace(dataset, X=dataset.X[:, :0].copy()),
            estimator,
            loss_weights,
            scorer,
            0.0 if scorer is None else find_perfect_score(scorer, dataset),
            None if dataset.sample_weight is None else _get_weight_parameter(estimator),
        )

    def __call__(self, masks: BoolArray) -> FloatArray:
        """Return the errors, of shape (n_masks, n_splits)."""
        subsets = map(self._get_input, masks)
        errors = np.full((len(masks), len(self.split_weights)), np.nan)
        with limit_blas_threads():
            results = Parallel(self.n_jobs)(map(delayed(self._task), subsets))
        for split_errors, result in zip(errors, results, strict=True):
            if isinstance(result, Exception):
                self.failures.append(result)
            else:
                split_errors[:], self._has_succeeded = result, True
        if not self._has_succeeded:
            self.failures[0].add_note("The estimator failed on every subset that was evaluated.")
            raise self.failures[0]
        return errors


@dataclass
class _ValidationTask:
    """The picklable state that a worker needs to cross-validate one subset of the columns."""

    dataset: Dataset  # without columns
    estimator: BaseEstimator
    loss_weights: list[FloatArray]
    scorer: Scorer | None
    perfect_score: float
    weight_parameter: str | None

    def __call__(self, X: ModelInput) -> list[float] | Exception:
        # After the first split, scikit-learn's validation of the same input is redundant.
        is_finite = isinstance(X, np.ndarray) and bool(np.isfinite(X).all())
        n_splits = len(self.dataset.splits)
        try:
            with limit_blas_threads(), config_context(enable_metadata_routing=False):
                errors = [self._compute_error(X, 0)]
                with config_context(skip_parameter_validation=True, assume_finite=is_finite):
                    errors += [self._compute_error(X, index) for index in range(1, n_splits)]
        except Exception as error:
            return error.with_traceback(None)  # The frames hold references to `X`.
        return errors if np.isfinite(errors).all() else ValueError("the score is NaN or infinite")

    def _compute_error(self, X: ModelInput, split_index: int) -> float:
        y, row_weights, parameter = self.dataset.y, self.dataset.row_weights, self.weight_parameter
        train, test = self.dataset.splits[split_index]
        model = clone(self.estimator)
        fit_params = {parameter: row_weights[train]} if parameter else {}
        model.fit(_take_rows(X, train), y[train], **fit_params)
        X_test = _take_rows(X, test)
        if self.scorer is not None:
            score_params = {"sample_weight": row_weights[test]} if parameter else {}
            return self.perfect_score - float(self.scorer(model, X_test, y[test], **score_params))
        predictions = np.ravel(model.predict(X_test))
        if self.dataset.is_classification:
            return float(self.loss_weights[split_index] @ (predictions != y[test]))
        variance = np.cov(y, aweights=row_weights, ddof=0)
        return float(self.loss_weights[split_index] @ (predictions - y[test]) ** 2 / variance)


def _compute_loss_weights(dataset: Dataset, scoring: str | Scorer | None) -> list[FloatArray]:
    """Return each split's held-out row weights, or an empty list if `scoring` needs a scorer.

    Both accuracies are computed without a scorer, whose validation costs half a small fit.
    """
    tests = [test for _, test in dataset.splits]
    if dataset.is_classification and scoring == "balanced_accuracy":
        return [dataset.compute_balanced_weights(test)[test] for test in tests]
    if dataset.is_classification and scoring == "accuracy":
        return [dataset.row_weights[test] / dataset.row_weights[test].sum() for test in tests]
    return dataset.test_weights if scoring is None else []


def _take_rows(X: ModelInput, rows: IndexArray) -> ModelInput:
    return X[rows] if issparse(X) else X.take(rows, axis=0)  # type: ignore[index]


def _get_weight_parameter(estimator: BaseEstimator) -> str:
    """Return the `fit` keyword that passes sample weights to the final estimator."""
    if isinstance(estimator, Pipeline):
        step_name, final_estimator = estimator.steps[-1]
        return f"{step_name}__{_get_weight_parameter(final_estimator)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__}.fit does not accept sample_weight")
    return "sample_weight"
