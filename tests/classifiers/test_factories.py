import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_wine, make_regression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import evofeat
from evofeat import InputError
from evofeat.classifiers import SizedMLP, disable_calibration, make_classifier, make_regressor
from evofeat.classifiers.factories import CLASSIFIER_NAMES, REGRESSOR_NAMES

X, y = load_wine(return_X_y=True)


def assert_equal_after_loading(model, X_test, directory):
    evofeat.save(model, directory / "model.evofeat")
    loaded = evofeat.load(directory / "model.evofeat")
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            expected = getattr(model, method)(X_test)
            np.testing.assert_allclose(getattr(loaded, method)(X_test), expected, atol=1e-8)


@pytest.mark.parametrize("scale", [True, False])
def test_default_classifier_equals_the_documented_svm(scale):
    train, test = X[::2], X[1::2].copy()
    test[0, 0] = 1e6
    scaled = [
        ((rows - train.mean(axis=0)) / train.std(axis=0)).clip(-5, 5) for rows in (train, test)
    ]
    if not scale:
        train, test = scaled = [rows * np.linspace(0.1, 2, 13) for rows in scaled]
    reference = SVC(C=5, gamma=0.5 / 13, class_weight="balanced").fit(scaled[0], y[::2])
    model = make_classifier(scale=scale).fit(train, y[::2])
    expected = reference.decision_function(scaled[1])
    np.testing.assert_allclose(model.decision_function(test), expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict(test), reference.predict(scaled[1]))


def test_default_pipeline_accepts_svc_parameters():
    assert list(make_classifier().named_steps) == ["clippedscaler", "svc"]
    grid = {"svc__C": [1e-4, 5], "svc__kernel": ["rbf", "linear"], "svc__gamma": [0.1]}
    search = GridSearchCV(make_classifier(), grid, cv=2, error_score="raise")
    assert search.fit(X, y, svc__sample_weight=np.ones(len(y))).best_params_["svc__C"] == 5


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_classifier_fits_unscaled_data_without_the_global_generator(name):
    state = np.random.get_state()[1:3]  # noqa: NPY002
    assert make_classifier(name).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@pytest.mark.parametrize("name", REGRESSOR_NAMES)
def test_regressor_is_independent_of_the_target_units(name):
    rows, values = make_regression(300, 3, random_state=0)
    values = values * 1e4 + 1e7
    assert make_regressor(name).fit(rows[:200], values[:200]).score(rows[200:], values[200:]) > 0.8


@pytest.mark.parametrize(
    "model",
    [
        *(make_classifier(name, calibrate=True) for name in CLASSIFIER_NAMES),
        make_classifier(scale=False, sensitivity=0.9, positive=np.int64(0)),
        *map(make_regressor, REGRESSOR_NAMES),
    ],
)
def test_text_columns_and_missing_values_are_fitted_and_saved(model, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.normal(size=90), "site": rng.choice(list("abc"), 90)})
    labels = (table["site"] == "b").to_numpy(int)
    table.loc[::7, "noise"] = np.nan
    model.fit(table[:60], labels[:60])
    assert model.score(table[60:], labels[60:]) > 0.8
    assert_equal_after_loading(model, table[60:].replace({"site": {"c": "unseen"}}), tmp_path)


@pytest.mark.parametrize(
    "model",
    [
        *map(make_classifier, CLASSIFIER_NAMES),
        make_classifier().set_params(svc__max_exact_rows=0),
        *map(make_regressor, REGRESSOR_NAMES),
    ],
)
def test_sparse_input_is_fitted_and_saved(model, tmp_path):
    sparse = csr_array(X * (np.median(X, axis=0) < X))
    assert model.fit(sparse[::2], y[::2]).score(sparse[1::2], y[1::2]) > 0.7
    assert_equal_after_loading(model, sparse[1::2], tmp_path)


def test_disable_calibration_keeps_a_fixed_operating_point():
    models = (
        make_classifier(),
        make_classifier("ridge", calibrate=True),
        make_classifier(sensitivity=0.9),
    )
    for model in models:
        disable_calibration(model)
    assert [hasattr(model, "predict_proba") for model in models] == [False, False, True]


def test_network_has_the_documented_hidden_size():
    assert SizedMLP(max_iter=1).fit(X, y).network_.coefs_[0].shape == (13, 8)


def test_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="one of 'rbf', 'ridge', 'knn', got 'cubic'"):
        make_regressor("cubic")
