"""Conversion of a fitted scikit-learn estimator to the frozen step that a model file stores."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn import decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor

from evofeat.classifiers.kernels import KERNEL_NAMES, Kernel, SupportVectors
from evofeat.classifiers.mlp import SizedMLP
from evofeat.classifiers.svr import KernelRegressor
from evofeat.models.functions import Function, Neighbours, Network, Trees
from evofeat.models.predictors import Classifier, PairwiseClassifier, Regressor
from evofeat.models.transformers import ColumnFilter, FrozenStep, Projection, RowNormaliser, Scaler
from evofeat.problems.numerics.array_types import Array

_PROBE_ROW_COUNT = 16


class Unsupported(Exception):
    """A step that a model file cannot store. The message is the cause."""


def freeze(step: BaseEstimator, *, as_transformer: bool = False) -> FrozenStep:
    """Return a frozen step whose outputs are verified to equal those of `step`.

    `as_transformer` selects `transform` for an estimator that also has `predict`.
    """
    # Exact types only, because a subclass may override any method.
    convert = (_TRANSFORMERS if as_transformer else _TRANSFORMERS | _PREDICTORS).get(type(step))
    is_selector = isinstance(step, SelectorMixin) and type(step).__module__.startswith("sklearn.")
    if is_selector and (as_transformer or not hasattr(step, "predict")):
        convert = _convert_selector
    if convert is None:
        raise Unsupported("it is not one of the supported steps")
    try:
        frozen = convert(step)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(step, name):
                setattr(frozen, name, getattr(step, name))
        is_equivalent = _have_equal_outputs(step, frozen)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise Unsupported(f"its parameters are not supported ({error})") from error
    if not is_equivalent:
        raise Unsupported("its parameters are not supported (the stored outputs would differ)")
    return frozen


def _have_equal_outputs(step: BaseEstimator, frozen: FrozenStep) -> bool:
    """Compare both on probe rows, to detect unhandled parameters and changes in scikit-learn."""
    # The magnitudes vary widely because the features' units are unknown.
    magnitudes = np.logspace(-1, 3, _PROBE_ROW_COUNT)[:, None]
    X = np.random.default_rng(0).normal(size=(_PROBE_ROW_COUNT, step.n_features_in_)) * magnitudes
    vectors = getattr(step, "support_vectors_", X)[:_PROBE_ROW_COUNT]
    X = np.vstack([X, vectors if isinstance(vectors, np.ndarray) else vectors.toarray()])
    if isinstance(step, SimpleImputer):
        X[0] = np.nan
    if hasattr(step, "feature_names_in_"):
        X = pd.DataFrame(X, columns=step.feature_names_in_)
    return all(
        _are_close(np.asarray(getattr(frozen, method)(X)), np.asarray(getattr(step, method)(X)))
        for method in ("transform", "predict", "predict_proba")
        if hasattr(frozen, method)
    )


def _are_close(actual: Array, expected: Array) -> bool:
    if actual.dtype.kind != "f" or actual.size != expected.size:
        return np.array_equal(actual, expected)
    return np.allclose(actual.ravel(), expected.ravel(), 1e-4, 1e-6 * np.abs(actual).max())


def _convert_selector(step: BaseEstimator) -> ColumnFilter:
    return ColumnFilter(step.get_support())


def _convert_identity(step: BaseEstimator) -> ColumnFilter:
    """Convert the step that a fitted FeatureUnion substitutes for "passthrough"."""
    if step.func is not None:
        raise Unsupported("its function is code, which is never stored")
    return ColumnFilter(np.ones(step.n_features_in_, dtype=bool))


def _convert_imputer(step: BaseEstimator) -> ColumnFilter:
    if step.add_indicator or not pd.isna(step.missing_values):
        raise ValueError("only NaN is imputed, without an indicator")
    fill = step.statistics_.astype(float)
    return ColumnFilter(~np.isnan(fill), fill)


def _convert_projection(step: BaseEstimator) -> Projection:
    names = step.get_feature_names_out()
    centre = getattr(step, "mean_", getattr(step, "xbar_", np.zeros(step.n_features_in_)))
    matrix = step.components_.T if hasattr(step, "components_") else step.scalings_[:, : len(names)]
    if getattr(step, "whiten", False):
        matrix = matrix / np.maximum(np.sqrt(step.explained_variance_), np.finfo(matrix.dtype).eps)
    return Projection(centre, matrix, names)


def _make_predictor(
    step: BaseEstimator, function: Function, outputs: str
) -> Classifier | Regressor:
    if not is_classifier(step):
        return Regressor(function)
    if not isinstance(step.classes_, np.ndarray):
        raise ValueError("it has several targets")
    return Classifier(function, step.classes_, outputs)


def _convert_linear(step: BaseEstimator) -> FrozenStep:
    function = Network([np.atleast_2d(step.coef_).T], [np.atleast_1d(step.intercept_)])
    has_logits = hasattr(step, "predict_proba") and not isinstance(step, linear_model.SGDClassifier)
    return _make_predictor(step, function, "logits" if has_logits else "margins")


def _convert_network(step: BaseEstimator) -> FrozenStep:
    return _make_predictor(step, Network(step.coefs_, step.intercepts_, step.activation), "logits")


def _convert_svm(step: BaseEstimator) -> FrozenStep:
    if step.kernel not in KERNEL_NAMES:
        raise ValueError("its kernel is precomputed or a function")
    # No public attribute has the resolved value of gamma="scale".
    gamma = step._gamma if isinstance(step.gamma, str) else step.gamma
    kernel = Kernel(step.kernel, gamma, step.coef0, step.degree)
    function = SupportVectors.from_svm(step, step.support_vectors_, kernel)
    if is_classifier(step) and len(step.classes_) > 2:
        return PairwiseClassifier(function, step.classes_, step.break_ties)
    return _make_predictor(step, function, "margins")


def _convert_neighbours(step: BaseEstimator) -> FrozenStep:
    if callable(step.weights) or callable(step.metric) or step.metric_params:
        raise ValueError("its weights or metric are custom")
    # No public attribute has the training rows.
    points, y = step._fit_X, step._y
    targets = np.eye(len(step.classes_))[y] if is_classifier(step) else y.reshape(len(y), -1)
    names = ("n_neighbors", "weights", "metric", "p", "algorithm", "leaf_size")
    settings = {name: getattr(step, name) for name in names}
    return _make_predictor(step, Neighbours(points, targets, settings), "probabilities")


def _convert_trees(step: BaseEstimator) -> FrozenStep:
    trees = [member.tree_ for member in getattr(step, "estimators_", [step])]
    sizes = np.array([member.node_count for member in trees])
    roots = np.cumsum(sizes) - sizes
    left, right, feature, threshold, missing_left, values = (
        np.concatenate([getattr(member, name) for member in trees])
        for name in (
            "children_left", "children_right", "feature", "threshold", "missing_go_to_left", "value"
        )
    )  # fmt: skip
    left, right = (np.where(side < 0, -1, side + np.repeat(roots, sizes)) for side in (left, right))
    values = values.reshape(len(values), -1)
    function = Trees(roots, left, right, feature, threshold, missing_left, values)
    return _make_predictor(step, function, "probabilities")


def _convert_scaled_target(step: BaseEstimator) -> Regressor:
    inner = freeze(step.regressor_)
    if not (isinstance(inner, Regressor) and isinstance(freeze(step.transformer_), Scaler)):
        raise ValueError("its transformer is not a scaler")
    zero, one = step.transformer_.inverse_transform([[0.0], [1.0]]).ravel()
    return Regressor(inner.function, zero, one - zero)


type _Converters = dict[type, Callable[[BaseEstimator], FrozenStep]]
_LINEAR_MODELS = (
    "BayesianRidge", "ElasticNet", "ElasticNetCV", "HuberRegressor", "Lasso", "LassoCV",
    "LinearRegression", "LogisticRegression", "LogisticRegressionCV", "Perceptron", "Ridge",
    "RidgeCV", "RidgeClassifier", "RidgeClassifierCV", "SGDClassifier", "SGDRegressor",
)  # fmt: skip
_TRANSFORMERS: _Converters = {
    preprocessing.StandardScaler: lambda s: Scaler(s.mean_ if s.with_mean else None, s.scale_),
    preprocessing.RobustScaler: lambda s: Scaler(s.center_, s.scale_),
    preprocessing.MaxAbsScaler: lambda s: Scaler(
        scale=s.scale_, bounds=(-1, 1) if s.clip else None
    ),
    preprocessing.MinMaxScaler: lambda s: Scaler(
        factor=s.scale_, offset=s.min_, bounds=s.feature_range if s.clip else None
    ),
    preprocessing.Normalizer: lambda s: RowNormaliser(s.norm),
    preprocessing.FunctionTransformer: _convert_identity,
    SimpleImputer: _convert_imputer,
    decomposition.PCA: _convert_projection,
    decomposition.TruncatedSVD: _convert_projection,
    LinearDiscriminantAnalysis: _convert_projection,
}
_PREDICTORS: _Converters = {
    **{getattr(linear_model, name): _convert_linear for name in _LINEAR_MODELS},
    **dict.fromkeys([svm.LinearSVC, svm.LinearSVR, LinearDiscriminantAnalysis], _convert_linear),
    **dict.fromkeys([svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR], _convert_svm),
    **dict.fromkeys([MLPClassifier, MLPRegressor], _convert_network),
    **dict.fromkeys(
        [neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor], _convert_neighbours
    ),
    **dict.fromkeys([tree.DecisionTreeClassifier, tree.DecisionTreeRegressor], _convert_trees),
    **dict.fromkeys(
        [ensemble.RandomForestClassifier, ensemble.RandomForestRegressor], _convert_trees
    ),
    **dict.fromkeys([ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor], _convert_trees),
    SizedMLP: lambda s: _convert_network(s.network_),
    KernelRegressor: lambda s: Regressor(s.function_),
    TransformedTargetRegressor: _convert_scaled_target,
}
