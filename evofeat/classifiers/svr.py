"""The default regressor."""

from functools import partial
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from sklearn.svm import SVR

from evofeat.classifiers.base import (
    FLOAT_INPUT,
    RandomStateLike,
    TrainingData,
    make_generator,
)
from evofeat.classifiers.kernels import (
    SupportVectors,
)
from evofeat.classifiers.svm_base import (
    LANDMARK_COUNT,
    MAX_EXACT_ROWS,
    KernelMixin,
)
from evofeat.problems.numerics.array_types import FloatArray
lazy from evofeat.classifiers.nystroem import (
    NystroemSolver,
    compute_epsilon_loss,
)


class KernelRegressor(KernelMixin, RegressorMixin, BaseEstimator):
    """scikit-learn's `SVR`, with the kernel computation and approximation of `KernelClassifier`.

    Parameters
    ----------
    C, kernel, degree, coef0, epsilon, tol
        As in `SVR`, with the same defaults. The approximation assumes a standardised target.
    gamma, tune_gamma, max_exact_rows, n_landmarks, random_state, n_jobs
        As in `KernelClassifier`, with the same defaults.

    Attributes
    ----------
    function_ : SupportVectors
        The regression function.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        tune_gamma: bool = False,
        max_exact_rows: int = MAX_EXACT_ROWS,
        n_landmarks: int = LANDMARK_COUNT,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.epsilon = epsilon
        self.tol = tol
        self.tune_gamma = tune_gamma
        self.max_exact_rows = max_exact_rows
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit on `X` of shape (n_samples, n_features). Only `tune_gamma` uses `groups`."""
        data = TrainingData.validate(self, X, y, groups, sample_weight)
        kernel, targets = self._resolve_kernel(data.X), data.y.astype(float)
        if self._is_exact(data.X):
            svm = SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon, tol=self.tol)
            gram, kernel = self._build_gram_matrix(svm, data._replace(y=targets), kernel)
            svm.fit(gram, targets, data.weights)
            self.function_ = SupportVectors.from_svm(svm, data.X[svm.support_], kernel)
        else:
            loss = partial(compute_epsilon_loss, epsilon=self.epsilon)
            solver = NystroemSolver(kernel, loss, 1, self.n_landmarks, self.n_jobs)
            weights, rng = self.C * data.row_weights[:, None], make_generator(self.random_state)
            [self.function_] = solver.solve(data.X, targets, weights, rng)
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """Return the predicted value of each row."""
        check_is_fitted(self)
        return self.function_(validate_data(self, X, reset=False, **FLOAT_INPUT))[:, 0]
