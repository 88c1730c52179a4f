import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from evofeat import (
    GASelector,
    InputError,
    ParetoEnsembleClassifier,
    RandomSelector,
    WrapperSelector,
    load,
    save,
)

# Only x2 predicts the class, and it has missing values.
COMPLETE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3))).add_prefix("x")
y = COMPLETE.x2 > 0
X = COMPLETE.assign(x2=COMPLETE.x2.mask(COMPLETE.index % 20 == 7))
SMALL_SEARCH = {"population_size": 4, "generations": 1, "cv": 2, "random_state": 0}


def make_model(*transformers):
    return make_pipeline(*transformers, GaussianNB())


ACCEPTING_MODELS = {
    "tree": DecisionTreeClassifier(max_depth=2),
    "pipeline": make_model(SimpleImputer()),
    "nested pipeline": make_model(make_pipeline(SimpleImputer(), StandardScaler())),
    "column slice": make_model(make_column_transformer((SimpleImputer(), slice(None)))),
    "column selector": make_model(
        make_column_transformer((SimpleImputer(), make_column_selector(dtype_include="number")))
    ),
    "union": make_model(make_union(SimpleImputer(), SimpleImputer(strategy="median"))),
    "grid search": GridSearchCV(
        make_model(SimpleImputer()), {"simpleimputer__strategy": ["mean"]}, cv=2
    ),
    "one vs rest": OneVsRestClassifier(make_model(SimpleImputer())),
    "function": make_model(FunctionTransformer(np.nan_to_num)),
}


@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("name", ACCEPTING_MODELS)
def test_passes_nan_to_an_estimator_that_accepts_it(name):
    selector = WrapperSelector(ACCEPTING_MODELS[name], choose=1, **SMALL_SEARCH)
    assert_array_equal(selector.fit_transform(X, y), X[["x2"]])


@pytest.mark.parametrize(
    "estimator",
    [
        make_model(StandardScaler()),
        make_model(make_union(SimpleImputer(), StandardScaler())),
    ],
)
def test_reports_the_position_of_nan_that_the_estimator_rejects(estimator):
    with pytest.raises(InputError, match="NaN, first in column 'x2' at row 7"):
        WrapperSelector(estimator).fit(X, y)


def test_rejects_infinity_even_with_an_imputer():
    with pytest.raises(InputError, match="infinity, first in column 'x1'"):
        WrapperSelector(ACCEPTING_MODELS["pipeline"]).fit(X.assign(x1=np.inf), y)


def test_tag_reflects_the_nested_estimators_before_fit():
    assert get_tags(WrapperSelector(ACCEPTING_MODELS["grid search"])).input_tags.allow_nan
    assert not get_tags(WrapperSelector(make_model(StandardScaler()))).input_tags.allow_nan


@pytest.mark.parametrize(("name", "training"), [("function", X), ("nested pipeline", COMPLETE)])
def test_saved_selector_still_accepts_nan(tmp_path, name, training):
    selector = WrapperSelector(ACCEPTING_MODELS[name], choose=1, **SMALL_SEARCH).fit(training, y)
    save(selector, tmp_path / "selector.evofeat")
    assert_array_equal(load(tmp_path / "selector.evofeat").transform(X), X[["x2"]])


def test_baselines_accept_nan():
    selector = GASelector(ACCEPTING_MODELS["nested pipeline"], **SMALL_SEARCH)
    assert np.isnan(selector.fit_transform(X, y)).sum() == 3
    assert np.isnan(RandomSelector(3).fit_transform(X, y)).sum() == 3


def test_ensemble_accepts_nan():
    model = ACCEPTING_MODELS["column selector"]
    ensemble = ParetoEnsembleClassifier(WrapperSelector(model, **SMALL_SEARCH), model)
    assert ensemble.fit(X, y).score(X, y) > 0.85
