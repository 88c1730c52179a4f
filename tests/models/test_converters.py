"""A loaded model gives the outputs of the scikit-learn estimator that was saved."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union

import evofeat
from evofeat.classifiers import make_classifier, make_regressor

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


@pytest.fixture
def save_and_load(tmp_path):
    def reload_model(model):
        evofeat.save(model, tmp_path / "model.evofeat", overwrite=True)
        return evofeat.load(tmp_path / "model.evofeat")

    return reload_model


def make_dataset(class_count):
    X, y = make_classification(
        400, 8, n_informative=5, n_classes=class_count, flip_y=0.3, random_state=0
    )
    return X[:120] * 3 + 1, np.array(list("vwxyz"))[y[:120]], X[120:] * 3 + 1


CLASSIFIERS = [
    *(make_classifier(name) for name in ("rbf", "cubic", "mlp", "ridge", "logistic", "knn")),
    *(svm.SVC(kernel=kernel, coef0=0.3) for kernel in ("linear", "poly", "rbf", "sigmoid")),
    svm.SVC(break_ties=True),
    svm.NuSVC(nu=0.3),
    svm.LinearSVC(fit_intercept=False),
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier(random_state=0),
    LinearDiscriminantAnalysis(),
    MLPClassifier((6, 5), activation="tanh", max_iter=20, random_state=0),
    neighbors.KNeighborsClassifier(4),
    neighbors.KNeighborsClassifier(metric="cosine", weights="distance"),
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(6, random_state=0),
    ensemble.ExtraTreesClassifier(6, random_state=0),
    GridSearchCV(
        make_pipeline(preprocessing.StandardScaler(), svm.SVC()), {"svc__C": [1, 9]}, cv=2
    ),
]


@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_classifiers_give_the_same_labels_and_scores(model, class_count, save_and_load):
    X, y, X_test = make_dataset(class_count)
    model = clone(model).fit(X, y)
    loaded = save_and_load(model)
    np.testing.assert_array_equal(loaded.predict(X_test), model.predict(X_test))
    np.testing.assert_array_equal(loaded.classes_, model.classes_)
    for method in ("decision_function", "predict_proba"):
        if hasattr(model, method):
            expected = getattr(model, method)(X_test)
            np.testing.assert_allclose(getattr(loaded, method)(X_test), expected, atol=1e-8)


def test_zero_margin_gives_the_class_that_libsvm_gives(save_and_load):
    model = svm.SVC().fit([[-1], [1]], ["left", "right"])
    assert model.decision_function([[99]]) == 0
    assert save_and_load(model).predict([[99]]) == model.predict([[99]])


REGRESSORS = [
    *(make_regressor(name) for name in ("rbf", "ridge", "knn")),
    linear_model.LinearRegression(),
    linear_model.Lasso(),
    svm.SVR(),
    svm.LinearSVR(random_state=0),
    MLPRegressor(hidden_layer_sizes=(5,), max_iter=20, random_state=0),
    ensemble.RandomForestRegressor(5, random_state=0),
]


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_regressors_give_the_same_values(model, save_and_load):
    X, y = make_regression(150, 6, noise=5, bias=40, random_state=0)
    model = clone(model).fit(X[:100], y[:100])
    np.testing.assert_allclose(save_and_load(model).predict(X[100:]), model.predict(X[100:]))


TRANSFORMERS = [
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.StandardScaler(with_std=False),
    preprocessing.MinMaxScaler((-1, 2), clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.Normalizer("l1"),
    decomposition.PCA(3),
    decomposition.PCA(0.9, whiten=True),
    decomposition.TruncatedSVD(3, random_state=0),
    LinearDiscriminantAnalysis(n_components=2),
    SelectKBest(k=3),
    VarianceThreshold(20),
    RFE(linear_model.RidgeClassifier(), n_features_to_select=2),
    make_union(decomposition.PCA(2), SelectKBest(k=1), "passthrough"),
]


@pytest.mark.parametrize("step", TRANSFORMERS, ids=repr)
def test_transformers_give_the_same_named_columns(step, save_and_load):
    X, y, X_test = make_dataset(5)
    X, X_test = (pd.DataFrame(rows, columns=list("abcdefgh")) for rows in (X, X_test))
    model = make_pipeline(clone(step), "passthrough", svm.SVC()).set_output(transform="pandas")
    loaded = save_and_load(model.fit(X, y))
    pd.testing.assert_frame_equal(loaded[0].transform(X_test), model[0].transform(X_test))
    np.testing.assert_array_equal(loaded.predict(X_test), model.predict(X_test))


@pytest.mark.parametrize("step", TRANSFORMERS[:6], ids=repr)
def test_scalers_match_the_float32_rounding(step, save_and_load):
    X, _, X_test = make_dataset(2)
    X, X_test = ((rows + 1e4).astype(np.float32) for rows in (X, X_test))
    model = clone(step).fit(X)
    np.testing.assert_allclose(
        save_and_load(model).transform(X_test), model.transform(X_test), rtol=1e-6
    )


def test_imputers_and_trees_keep_their_nan_handling(save_and_load):
    X, y, X_test = make_dataset(2)
    X[::3, 1] = X_test[::2, 1] = X_test[::5, 4] = np.nan
    for model in (
        make_pipeline(SimpleImputer(strategy="median"), svm.SVC()),
        ensemble.RandomForestClassifier(5, random_state=0),
    ):
        model.fit(X, y)
        np.testing.assert_array_equal(save_and_load(model).predict(X_test), model.predict(X_test))


def test_svm_fitted_on_sparse_input_is_saved(save_and_load):
    X, y, X_test = make_dataset(5)
    model = make_pipeline(SelectKBest(k=4), svm.SVC()).fit(csr_array(X), y)
    sparse = csr_array(X_test)
    np.testing.assert_array_equal(save_and_load(model).predict(sparse), model.predict(sparse))


def test_frozen_estimator_is_unwrapped(save_and_load):
    X, y, X_test = make_dataset(2)
    model = make_pipeline(FrozenEstimator(decomposition.PCA(3).fit(X_test)), svm.SVC()).fit(X, y)
    np.testing.assert_array_equal(save_and_load(model).predict(X_test), model.predict(X_test))


def test_loaded_model_rejects_reordered_columns(save_and_load):
    X, y, _ = make_dataset(2)
    X = pd.DataFrame(X, columns=list("abcdefgh"))
    with pytest.raises(ValueError, match="feature names should match"):
        save_and_load(make_classifier().fit(X, y)).predict(X.iloc[:, ::-1])


def test_loaded_model_can_be_saved_but_not_refitted(save_and_load):
    X, y, X_test = make_dataset(5)
    model = make_classifier("cubic").fit(X, y)
    loaded = save_and_load(save_and_load(model))
    np.testing.assert_array_equal(loaded.predict(X_test), model.predict(X_test))
    with pytest.raises(evofeat.InputError, match="cannot be fitted again"):
        loaded.fit(X, y)


class NegatedSVC(svm.SVC):
    def predict(self, X):
        return super().predict(-X)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            make_pipeline(preprocessing.FunctionTransformer(np.tanh), svm.SVC()),
            "FunctionTransformer",
        ),
        (NegatedSVC(), "NegatedSVC: it is not one of the supported"),
        (svm.SVC(kernel=lambda a, b: a @ b.T), "kernel is precomputed or a function"),
        (neighbors.KNeighborsClassifier(weights=np.sqrt), "weights or metric"),
        (SimpleImputer(add_indicator=True), "without an indicator"),
        (MLPRegressor(loss="poisson", max_iter=2, random_state=0), "outputs would differ"),
    ],
)
def test_unsupported_step_is_named_and_no_file_is_written(model, cause, tmp_path):
    X, y, _ = make_dataset(2)
    with pytest.raises(evofeat.InputError, match=cause):
        evofeat.save(model.fit(X / 100, (y == "v").astype(int)), tmp_path / "model.evofeat")
    assert not list(tmp_path.iterdir())
