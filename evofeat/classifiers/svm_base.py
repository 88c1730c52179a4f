"""What the support vector classifier and regressor share."""

from numbers import Real

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.extmath import row_norms

from evofeat.algorithms.errors import InputError, check_choice, check_integer
from evofeat.classifiers.base import RandomStateLike, TrainingData, make_generator
from evofeat.classifiers.kernels import (
    KERNEL_NAMES,
    Kernel,
    SupportVectors,
)
from evofeat.classifiers.tuning import GAMMA_FACTOR, MAX_TUNED_COLUMNS, is_narrow_kernel_better
from evofeat.preprocessing import Matrix
from evofeat.problems.numerics.array_types import Array, FloatArray

MAX_EXACT_ROWS = 10_000  # Their kernel matrix takes 800 MB.
LANDMARK_COUNT = 4000


class KernelMixin:
    """The parameters and the solver selection that the classifier and the regressor share."""

    C: float
    kernel: str
    degree: int
    gamma: float | str
    coef0: float
    max_exact_rows: int
    n_landmarks: int
    tune_gamma: bool
    random_state: RandomStateLike
    n_jobs: int | None
    function_: SupportVectors

    @property
    def support_vectors_(self) -> Matrix:
        """The support vectors, or the landmarks of an approximate model."""
        return self.function_.vectors

    @property
    def n_support_(self) -> Array:
        """The number of support vectors of each class, or the number of landmarks."""
        return self.function_.counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags

    def _resolve_kernel(self, X: Matrix) -> Kernel:
        check_choice("kernel", self.kernel, KERNEL_NAMES)
        check_integer("degree", self.degree, 0)
        check_integer("max_exact_rows", self.max_exact_rows, 0)
        check_integer("n_landmarks", self.n_landmarks, 1)
        if not (isinstance(self.C, Real) and self.C > 0):
            raise InputError(f"C must be a number > 0, got {self.C!r}")
        return Kernel(self.kernel, self._resolve_gamma(X), self.coef0, self.degree)

    def _resolve_gamma(self, X: Matrix) -> float:
        if not isinstance(self.gamma, str):
            if not self.gamma >= 0:
                raise InputError(f"gamma must be >= 0, got {self.gamma!r}")
            return float(self.gamma)
        check_choice("gamma", self.gamma, ("scale", "auto", "half_auto"))
        row_count, column_count = X.shape
        if self.gamma != "scale":
            return float((1.0 if self.gamma == "auto" else 0.5) / column_count)
        mean_square = row_norms(X, squared=True).sum(dtype=float) / (row_count * column_count)
        variance = mean_square - X.mean(dtype=float) ** 2
        return float(1 / (column_count * variance)) if variance > 0 else 1.0

    def _is_exact(self, X: Matrix) -> bool:
        # The sigmoid kernel is indefinite, so it has no Nystroem approximation.
        return X.shape[0] <= self.max_exact_rows or self.kernel == "sigmoid"

    def _build_gram_matrix(
        self, svm: BaseEstimator, data: TrainingData, kernel: Kernel
    ) -> tuple[FloatArray, Kernel]:
        """Return the float64 kernel matrix for `svm`, and its kernel after any tuning."""
        X = data.X
        X = X.astype(np.float64, copy=False) if issparse(X) else np.ascontiguousarray(X, np.float64)
        gram = kernel.compute_matrix(X, X, self.n_jobs)
        if kernel.name != "rbf":
            return gram, kernel
        # libsvm rounds the other values to float32, so its iterations then equal those of `SVC`.
        np.fill_diagonal(gram, 1)
        is_tuned = self.tune_gamma and X.shape[1] <= MAX_TUNED_COLUMNS
        if is_tuned and is_narrow_kernel_better(svm, gram, data, make_generator(self.random_state)):
            gram **= GAMMA_FACTOR
            kernel = kernel._replace(gamma=GAMMA_FACTOR * kernel.gamma)
        return gram, kernel
