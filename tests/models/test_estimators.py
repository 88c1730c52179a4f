"""evofeat's own estimators give the same outputs after saving and loading."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier

import evofeat
from evofeat.data.synthetic import write_corpus

SHORT_SEARCH = {"generations": 1, "random_state": 0}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return evofeat.load_corpus(write_corpus(tmp_path_factory.mktemp("c"), n_speakers=2, n_takes=3))


def save_and_load(model, directory):
    evofeat.save(model, directory / "model.evofeat")
    return evofeat.load(directory / "model.evofeat")


@pytest.mark.parametrize(
    "make_model",
    [
        lambda: evofeat.MelCepstra(16000, n_filters=20, variances=False),
        lambda: evofeat.MeanLogSpectrum(deviations=True),
        lambda: evofeat.IS09Features(),
        lambda: evofeat.SplineCepstra.paper(
            population_size=4, estimator=RidgeClassifier(), **SHORT_SEARCH
        ),
        lambda: evofeat.ModulationCepstra(n_banks=2, **SHORT_SEARCH),
        lambda: make_union(evofeat.MelCepstra(), evofeat.MeanLogSpectrum()),
    ],
)
def test_front_end_keeps_its_features_and_names(make_model, corpus, tmp_path):
    model = make_model().fit(corpus.paths, corpus.labels["style"])
    loaded, paths = save_and_load(model, tmp_path), corpus.paths[:3]
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(loaded.transform(paths), model.transform(paths))
    np.testing.assert_array_equal(loaded.get_feature_names_out(), model.get_feature_names_out())


@pytest.mark.parametrize(
    "make_model",
    [
        lambda: evofeat.SPEASelector(**SHORT_SEARCH),
        lambda: evofeat.WrapperSelector(
            RidgeClassifier(), cv=KFold(2, shuffle=True), population_size=4, **SHORT_SEARCH
        ),
        lambda: evofeat.GASelector(population_size=4, **SHORT_SEARCH),
        lambda: evofeat.GainRatioSelector(random_state=0),
        lambda: evofeat.RandomSelector(sizes=3, random_state=np.random.RandomState(0)),
    ],
)
def test_selector_keeps_its_columns_and_names(make_model, tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = make_model().fit(X, y)
    loaded = save_and_load(model, tmp_path)
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
    np.testing.assert_array_equal(loaded.get_feature_names_out(), model.get_feature_names_out())


def test_ensemble_keeps_its_probabilities(tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    selector = evofeat.SPEASelector(archive_size=3, **SHORT_SEARCH)
    model = evofeat.ParetoEnsembleClassifier(selector, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        save_and_load(model, tmp_path).predict_proba(X), model.predict_proba(X)
    )


def test_selector_keeps_its_nan_support(tmp_path):
    X, y = load_wine(return_X_y=True)
    X[::9] = np.where(np.arange(13) % 2, np.nan, X[::9])
    tree = DecisionTreeClassifier(random_state=0)
    model = make_pipeline(
        evofeat.WrapperSelector(tree, population_size=4, **SHORT_SEARCH), tree
    ).fit(X, y)
    np.testing.assert_array_equal(save_and_load(model, tmp_path).predict(X), model.predict(X))


def test_callbacks_and_local_parameters_are_not_stored(tmp_path):
    X, y = load_wine(return_X_y=True)
    local_parameters = {
        "callbacks": [lambda *_: False],
        "checkpoint": tmp_path / "private",
        "n_jobs": 2,
    }
    loaded = save_and_load(
        evofeat.SPEASelector(**local_parameters, **SHORT_SEARCH).fit(X, y), tmp_path
    )
    assert loaded.get_params() == evofeat.SPEASelector(**SHORT_SEARCH).get_params()
