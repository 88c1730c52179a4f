"""The default classifier: an SVM on a kernel matrix that its inner folds share."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.class_weight import compute_class_weight
lazy from sklearn.svm import SVC

from evofeat.classifiers.base import (
    BaseCalibratedClassifier,
    RandomStateLike,
    Split,
    TrainingData,
    expand_binary_margins,
)
from evofeat.classifiers.kernels import (
    Kernel,
    SupportVectors,
    compute_min_margins,
    count_votes,
)
from evofeat.classifiers.svm_base import (
    LANDMARK_COUNT,
    MAX_EXACT_ROWS,
    KernelMixin,
)
from evofeat.preprocessing import Matrix
from evofeat.problems.numerics.array_types import FloatArray, IndexArray
lazy from evofeat.classifiers.nystroem import (
    NystroemSolver,
    compute_hinge_loss,
)

_MAX_HELD_OUT_ROWS = 5000  # that the approximate model scores


class KernelClassifier(KernelMixin, BaseCalibratedClassifier):
    """scikit-learn's `SVC`, with calibrated probabilities and a fitted two-class threshold.

    The kernel matrix is computed once, and shared by the final model and the inner folds.

    Parameters
    ----------
    C, kernel, degree, coef0, tol, max_iter, class_weight, break_ties
        As in `SVC`, with the same defaults. `kernel` is a name. The threshold maximises the mean
        recall only with `class_weight="balanced"`.
    gamma : float, "scale", "auto" or "half_auto", default="scale"
        As in `SVC`. "half_auto" is 0.5 / n_features.
    calibrate : bool, default=True
        False omits the inner folds, `predict_proba` and the threshold.
    sensitivity, specificity : float, default=None
        See `make_classifier`.
    positive : class label, default=None
        See `make_classifier`.
    tune_gamma : bool, default=False
        See `make_classifier`.
    max_exact_rows : int, default=10000
        With more training rows, the model is a Nystroem approximation.
    n_landmarks : int, default=4000
        The number of training rows that define that approximation.
    random_state : int, RandomState or None, default=None
        The seed of the inner folds and of the landmarks. None is 0.
    n_jobs : int, default=None
        The number of threads that compute the kernel. The result does not depend on it.

    Attributes
    ----------
    function_ : SupportVectors
        The decision function.
    calibration_ : Calibration or None
        The mapping from margins to probabilities.
    threshold_ : float
        The margin above which the second of two classes is predicted.
    """

    _saved = ("function_", "classes_", "calibration_", "threshold_")

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: str | Mapping[Hashable, float] | None = None,
        break_ties: bool = False,
        calibrate: bool = True,
        sensitivity: float | None = None,
        specificity: float | None = None,
        positive: Hashable = None,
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
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.break_ties = break_ties
        self.calibrate = calibrate
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.positive = positive
        self.tune_gamma = tune_gamma
        self.max_exact_rows = max_exact_rows
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_models(
        self, data: TrainingData, labels: IndexArray, splits: list[Split], rng: np.random.Generator
    ) -> Iterable[tuple[IndexArray, FloatArray]]:
        kernel = self._resolve_kernel(data.X)
        if self._is_exact(data.X):
            return self._fit_exact(data, splits, kernel)
        return self._fit_approximate(data, labels, splits[:1], kernel, rng)

    def _fit_exact(
        self, data: TrainingData, splits: list[Split], kernel: Kernel
    ) -> Iterable[tuple[IndexArray, FloatArray]]:
        names = "C", "tol", "max_iter", "class_weight"
        svm = SVC(kernel="precomputed", random_state=0, **{n: getattr(self, n) for n in names})
        gram, kernel = self._build_gram_matrix(svm, data, kernel)
        with config_context(assume_finite=True):
            svm.fit(gram, data.y, data.weights)
        self.n_iter_ = svm.n_iter_
        self.function_ = SupportVectors.from_svm(svm, data.X[svm.support_], kernel)
        for train, test in splits:
            weights = None if data.weights is None else data.weights[train]
            with config_context(assume_finite=True, skip_parameter_validation=True):
                fold_svm = clone(svm).fit(gram[np.ix_(train, train)], data.y[train], weights)
            function = SupportVectors.from_svm(fold_svm, data.X[:0], kernel)
            margins = function.combine(gram[np.ix_(test, train[fold_svm.support_])])
            yield test, self._convert_to_scores(margins)

    def _fit_approximate(
        self,
        data: TrainingData,
        labels: IndexArray,
        splits: list[Split],
        kernel: Kernel,
        rng: np.random.Generator,
    ) -> Iterable[tuple[IndexArray, FloatArray]]:
        class_count = len(self.classes_)
        weights = np.zeros((len(labels), 1 + len(splits)))
        training_sets = [np.arange(len(labels)), *(train for train, _ in splits)]
        for column, rows in enumerate(training_sets):
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=data.y[rows]
            )
            weights[rows, column] = by_class[labels[rows]] * data.row_weights[rows]
        # Two classes give the exact SVM's objective. With more, each class's function has to serve
        # `class_count - 1` pairs, which the exact SVM fits separately, so it is penalised less.
        weights *= self.C * (class_count - 1) / class_count
        solver = NystroemSolver(
            kernel, compute_hinge_loss, class_count, self.n_landmarks, self.n_jobs
        )
        self.function_, *fold_functions = solver.solve(data.X, labels, weights, rng)
        for function, (_, test) in zip(fold_functions, splits, strict=True):
            sample = np.sort(rng.permutation(test)[:_MAX_HELD_OUT_ROWS])
            yield sample, self._convert_to_scores(self._compute_margins(function, data.X[sample]))

    def _compute_margins(self, function: SupportVectors, X: Matrix) -> FloatArray:
        """Return the one-versus-one margins, with the signs of `SVC.decision_function`."""
        outputs = function(X)
        if len(function.counts) > 1:
            return outputs
        if len(self.classes_) == 2:
            return np.asarray(outputs[:, 1:] - outputs[:, :1])
        first, second = np.triu_indices(len(self.classes_), 1)
        return np.asarray(outputs[:, first] - outputs[:, second])

    def _convert_to_scores(self, margins: FloatArray) -> FloatArray:
        if len(self.classes_) == 2:
            return expand_binary_margins(margins[:, 0])
        return compute_min_margins(margins, len(self.classes_))

    def _compute_scores(self, X: Matrix) -> FloatArray:
        return self._convert_to_scores(self._compute_margins(self.function_, X))

    def _compute_multiclass_decision(self, X: Matrix) -> FloatArray:
        return count_votes(self._compute_margins(self.function_, X), len(self.classes_))

    def _choose_classes(self, decision: FloatArray) -> IndexArray:
        return np.asarray((decision if self.break_ties else decision.round()).argmax(axis=1))

    def _maximises_mean_recall(self) -> bool:
        return self.class_weight == "balanced"
