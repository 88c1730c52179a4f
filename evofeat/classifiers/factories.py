"""The final pipelines, by name."""

from collections.abc import Hashable

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline
lazy from sklearn.compose import TransformedTargetRegressor
lazy from sklearn.linear_model import LogisticRegression, RidgeClassifierCV, RidgeCV
lazy from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
lazy from sklearn.preprocessing import MinMaxScaler, StandardScaler
lazy from sklearn.svm import SVC

from evofeat.algorithms.errors import check_choice
from evofeat.classifiers.calibrated import CalibratedClassifier
from evofeat.classifiers.svc import KernelClassifier
from evofeat.classifiers.svr import KernelRegressor
from evofeat.classifiers.thresholds import OperatingPoint
from evofeat.fitting import list_estimators
from evofeat.preprocessing import ClippedScaler, TableEncoder
lazy from evofeat.classifiers.mlp import SizedMLP

CLASSIFIER_NAMES = ("rbf", "cubic", "mlp", "ridge", "logistic", "knn")
REGRESSOR_NAMES = ("rbf", "ridge", "knn")

_RIDGE_PENALTIES = tuple(10.0**power for power in range(-1, 5))
_MAX_DENSE_COLUMNS = 1000  # The papers' scalers reject sparse input.


def make_classifier(
    name: str = "rbf",
    random_state: int | None = 0,
    *,
    scale: bool = True,
    tune_gamma: bool = False,
    calibrate: bool | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    positive: Hashable = None,
) -> Pipeline:
    """Return an unfitted pipeline of a scaler and a classifier.

    The pipeline imputes missing values and encodes text columns, as `TableEncoder` does.

    Parameters
    ----------
    name : str, default="rbf"
        "rbf": standardise, clip to ±5, then a class-balanced SVM with C = 5 and
        gamma = 0.5 / n_features. "cubic": the filter-bank paper's SVM. "mlp": the selection
        paper's network, on inputs scaled to ±1. "ridge", "logistic" and "knn": scikit-learn's
        classifiers, on inputs standardised as for "rbf".
    random_state : int or None, default=0
        The seed of the classifier and of its inner folds.
    scale : bool, default=True
        False omits the scaler, for columns that are already weighted (`EvolvedFrontEnd`).
    tune_gamma : bool, default=False
        For "rbf" on at most 32 columns and 10,000 rows, multiply gamma by 6 if that lowers the
        loss on inner folds by over two standard errors. This fits high-order interactions.
    calibrate : bool, default=None
        Whether to fit `predict_proba` and, for two classes, the decision threshold on held-out
        groups of the training data. None is True for "rbf", and with `sensitivity` or
        `specificity`.
    sensitivity : float, default=None
        The recall of the positive class that the threshold should give, between 0 and 1.
        By default the threshold maximises the mean recall of the two classes.
    specificity : float, default=None
        The recall of the other class that the threshold should give, instead of `sensitivity`.
    positive : class label, default=None
        The positive class. None is that of `compare`: the class that denotes the condition, such
        as "depressed" beside "healthy", or else the second in sorted order.

    Examples
    --------
    >>> model = make_classifier(sensitivity=0.9, positive="present")
    """
    check_choice("classifier", name, CLASSIFIER_NAMES)
    point = OperatingPoint(sensitivity, specificity, positive)
    if calibrate is None:
        calibrate = name == "rbf" or point.is_fixed
    point.validate(calibrate)
    classifier = _make_base_classifier(name, scale, tune_gamma, calibrate)
    step_name = "svc" if name in ("rbf", "cubic") else type(classifier).__name__.lower()
    if calibrate and not isinstance(classifier, KernelClassifier):
        classifier = CalibratedClassifier(classifier)
    if isinstance(classifier, KernelClassifier | CalibratedClassifier):
        classifier.set_params(calibrate=calibrate, **point._asdict())
    for estimator in list_estimators(classifier):
        if hasattr(estimator, "random_state"):
            estimator.set_params(random_state=random_state)
    return Pipeline([*_make_preprocessor(name, scale).steps, (step_name, classifier)])


def make_regressor(name: str = "rbf", *, scale: bool = True, tune_gamma: bool = False) -> Pipeline:
    """Return an unfitted pipeline of a scaler and a regressor.

    Parameters
    ----------
    name : {"rbf", "ridge", "knn"}, default="rbf"
        The regression variant of the `make_classifier` model of that name.
    scale : bool, default=True
        False omits the scaler, for columns that are already weighted (`EvolvedFrontEnd`).
    tune_gamma : bool, default=False
        For "rbf" on at most 32 columns and 10,000 rows, multiply gamma by 6 if that lowers the
        loss on inner folds by over two standard errors. This fits high-order interactions.
    """
    check_choice("regressor", name, REGRESSOR_NAMES)
    if name == "rbf":
        # `epsilon` and `C` are in the target's units, so the target is standardised too.
        svm = KernelRegressor(C=5, gamma=_choose_rbf_gamma(scale), tune_gamma=tune_gamma)
        regressor = TransformedTargetRegressor(svm, transformer=StandardScaler())
    elif name == "ridge":
        regressor = RidgeCV(_RIDGE_PENALTIES)
    else:
        regressor = KNeighborsRegressor(weights="distance")
    return make_pipeline(*_make_preprocessor(name, scale), regressor)


def disable_calibration(model: BaseEstimator) -> None:
    """Turn off the inner folds of every classifier in `model` without a fixed operating point.

    A search that fits `model` on many subsets calls this on its own clone.
    """
    for estimator in list_estimators(model):
        is_calibrated = isinstance(estimator, KernelClassifier | CalibratedClassifier)
        if is_calibrated and not estimator.operating_point.is_fixed:
            estimator.set_params(calibrate=False)


def _make_base_classifier(
    name: str, scale: bool, tune_gamma: bool, calibrate: bool
) -> BaseEstimator:
    match name:
        case "rbf":
            gamma = _choose_rbf_gamma(scale)
            return KernelClassifier(
                C=5, gamma=gamma, tune_gamma=tune_gamma, class_weight="balanced"
            )
        case "cubic":
            svm_type = KernelClassifier if calibrate else SVC
            return svm_type(kernel="poly", degree=3, coef0=1, class_weight="balanced")
        case "mlp":
            return SizedMLP()
        case "ridge":
            return RidgeClassifierCV(_RIDGE_PENALTIES, class_weight="balanced")
        case "logistic":
            return LogisticRegression(max_iter=2000, class_weight="balanced")
    return KNeighborsClassifier(weights="distance")


def _choose_rbf_gamma(scale: bool) -> str:
    # The scaler halves squared distances, so 1 / n_features then acts as 0.5 / n_features.
    return "auto" if scale else "half_auto"


def _make_preprocessor(name: str, scale: bool) -> Pipeline:
    if not scale:
        return make_pipeline(TableEncoder())
    if name == "cubic":
        return make_pipeline(TableEncoder(max_dense_columns=_MAX_DENSE_COLUMNS), StandardScaler())
    if name == "mlp":
        # On IS09 features, standardised inputs cost this network 1 to 5 points of macro F1.
        return make_pipeline(
            TableEncoder(max_dense_columns=_MAX_DENSE_COLUMNS), MinMaxScaler((-1, 1))
        )
    return make_pipeline(ClippedScaler(deviation=0.5**0.5 if name == "rbf" else 1.0))
