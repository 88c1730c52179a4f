import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import (
    InputError,
    IS09Features,
    ParetoEnsembleClassifier,
    SPEASelector,
    load,
    load_corpus,
    make_classifier,
    save,
)

X, y = load_wine(return_X_y=True, as_frame=True)
y = np.array(["red", "white", "rosé"])[y]


def make_ensemble(estimator=None, n_jobs=None, **settings):
    selector = SPEASelector(population_size=10, generations=3, archive_size=3, **settings)
    return ParetoEnsembleClassifier(selector, estimator, random_state=0, n_jobs=n_jobs)


class BlockSelector(BaseEstimator):
    """A selector whose masks are consecutive blocks of three columns."""

    def fit(self, X, y):
        self.masks_ = np.repeat(np.eye(np.shape(X)[1] // 3, dtype=bool), 3, axis=1)
        return self


class IdentityClassifier(ClassifierMixin, BaseEstimator):
    """Returns its three input columns as the class probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return self.classes_[X.argmax(axis=1)]


@parametrize_with_checks(
    [make_ensemble(GaussianNB()), make_ensemble().set_params(selector__archive_size=2)]
)
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([(0.3, 0.4, 0.3), (0.3, 0.4, 0.3), (1, 0, 0)], "b"),  # Votes take precedence.
        ([(0.5, 0.1, 0.4), (0, 0.1, 0.9)], "c"),
        ([(0.6, 0.4, 0), (0, 0.45, 0.55)], "a"),  # "b" has most probability, but no vote.
        ([(0, 0.25, 0.75), (0, 0.75, 0.25)], "b"),
    ],
)
def test_breaks_ties_by_probability_then_class_order(members, expected):
    row = np.reshape(members, (1, -1))
    model = ParetoEnsembleClassifier(BlockSelector(), IdentityClassifier()).fit(
        np.tile(row, (3, 1)), list("cab")
    )
    assert model.predict(row).tolist() == [expected]
    assert model.predict_proba(row).sum() == pytest.approx(1)


def test_classifies_held_out_wine_samples():
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert cross_val_score(make_ensemble(), X, y, cv=folds).mean() > 0.9


@pytest.mark.parametrize(
    ("target", "min_accuracy"), [("emotion", 0.5), ("speaker", 0.6), ("gender", 0.9)]
)
def test_classifies_emodb_from_audio(shared, target, min_accuracy):
    corpus = load_corpus(shared / "corpora/emodb")
    paths, labels = np.array(corpus.paths), corpus.labels[target].to_numpy(str)
    train, test = slice(0, None, 2), slice(1, None, 4)
    model = make_pipeline(IS09Features(), make_ensemble()).fit(paths[train], labels[train])
    assert model.score(paths[test], labels[test]) > min_accuracy


def test_result_is_independent_of_n_jobs():
    serial, parallel = (make_ensemble(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    assert serial.tolist() == parallel.tolist()


def test_passes_groups_and_names_to_the_selector():
    groups = np.arange(len(y)) % 4
    model = make_ensemble(GaussianNB()).fit(X, y, groups)
    assert all(not set(groups[a]) & set(groups[b]) for a, b in model.selector_.splits_)
    assert list(model.selector_.feature_names_in_) == list(model.feature_names_in_) == list(X)


@pytest.mark.parametrize("name", ["mlp", "rbf"])
def test_saved_and_pickled_copies_predict_identically(tmp_path, name):
    model = make_ensemble(make_classifier(name)).fit(X, y)
    save(model, tmp_path / "model.evofeat")
    noisy = X * np.random.default_rng(0).lognormal(0, 0.3, X.shape)
    for copy in load(tmp_path / "model.evofeat"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(copy.predict_proba(noisy), model.predict_proba(noisy), atol=1e-9)
        assert copy.predict(noisy).tolist() == model.predict(noisy).tolist()


def test_fits_the_current_front_after_keyboard_interrupt():
    def interrupt(population, logbook):
        raise KeyboardInterrupt

    model = make_ensemble(GaussianNB(), callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.selector_.stop_reason_ == "interrupted"
    assert model.score(X, y) > 0.9


def test_rejects_a_selector_without_masks():
    with pytest.raises(InputError, match="SelectKBest does not"):
        ParetoEnsembleClassifier(SelectKBest(k=2)).fit(pd.DataFrame(X), y)
