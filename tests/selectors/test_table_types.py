"""Categorical, sparse and incomplete tables in the selectors."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from evofeat import (
    GainRatioSelector,
    InputError,
    ParetoEnsembleClassifier,
    SPEASelector,
    WrapperSelector,
    load,
    make_classifier,
    save,
)

SMALL_SEARCH = {"population_size": 8, "generations": 2, "random_state": 0}
SELECTORS = [WrapperSelector(**SMALL_SEARCH), SPEASelector(**SMALL_SEARCH)]
RNG = np.random.default_rng(0)
COLUMNS = {
    "noise": RNG.normal(size=300).tolist(),
    "colour": RNG.choice(list("abcdef"), 300).tolist(),
    "city": RNG.choice([*"uvwxyz", None], 300).tolist(),
    "identifier": [f"row {i}" for i in range(300)],
    "size": np.where(np.arange(300) % 15, RNG.normal(size=300), None).tolist(),
}
FRAME = pd.DataFrame(COLUMNS)
y = (FRAME.colour.isin(list("bdf")) + FRAME["size"].fillna(0) / 2 > 0.5).to_numpy()


def get_class_name(estimator):
    return type(estimator).__name__


@pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
@pytest.mark.parametrize(
    "X",
    [
        FRAME,
        FRAME.assign(colour=pd.Categorical(FRAME.colour.map(ord))),
        pl.DataFrame(COLUMNS, schema_overrides={"colour": pl.Categorical}),
    ],
    ids=["text", "integer categories", "polars"],
)
def test_selects_a_categorical_column_whole(selector, X):
    selected = clone(selector).fit_transform(X, y)
    assert type(selected) is type(X)
    assert selected.equals(X[["colour", "size"]])


def test_accepts_an_object_array():
    X = FRAME.to_numpy()
    assert clone(SELECTORS[0]).fit_transform(X, y)[:, 0].tolist() == COLUMNS["colour"]


def test_saved_pipeline_predicts_unseen_categories(tmp_path):
    model = make_pipeline(clone(SELECTORS[0]), make_classifier("logistic")).fit(FRAME, y)
    save(model, tmp_path / "model.evofeat")
    unseen = pd.DataFrame({**COLUMNS, "colour": "new", "size": np.linspace(-4, 4, 300)})
    assert load(tmp_path / "model.evofeat").predict(unseen)[[0, -1]].tolist() == [False, True]


@pytest.mark.parametrize("estimator", [GaussianNB(), HistGradientBoostingClassifier(max_iter=3)])
def test_an_estimator_receives_categories_in_a_form_that_it_accepts(estimator):
    X = FRAME[["noise", "colour"]].astype({"colour": "category"})
    selector = WrapperSelector(estimator, choose=1, cv=2, **SMALL_SEARCH).fit(
        X, X.colour.isin(list("ace"))
    )
    assert selector.objectives_.tolist() == [[0, 1]]


def test_finds_an_interaction_of_categories():
    X = pd.DataFrame(RNG.choice(list("abcd"), (400, 10))).add_prefix("c")
    assert WrapperSelector(**SMALL_SEARCH).fit(X, X.c2 == X.c7).interactions_ == [("c2", "c7")]


def test_ensemble_votes_on_a_categorical_table():
    ensemble = ParetoEnsembleClassifier(SELECTORS[0], make_classifier("logistic"))
    assert ensemble.fit(FRAME, y).score(FRAME, y) > 0.8


def test_gain_ratio_splits_a_categorical_column_into_its_categories():
    X = pd.DataFrame({"letter": list("abcd") * 5})
    scores = GainRatioSelector(sizes=1).fit(X, X.letter.isin(["a", "c"])).scores_
    assert scores.tolist() == [pytest.approx(0.5)]  # 1 bit of gain, 2 bits of split entropy


def test_names_a_date_column():
    with pytest.raises(InputError, match="column 'date' has the type datetime"):
        WrapperSelector().fit(FRAME.assign(date=pd.Timestamp(0)), y)


@pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
def test_a_narrow_sparse_table_gives_the_dense_result(selector):
    X = sparse.random_array((200, 30), density=0.3, format="csr", rng=0)
    labels = X[:, [3, 8]].sum(axis=1) > 0
    expected = clone(selector).fit(X.toarray(), labels)
    assert_array_equal(clone(selector).fit(X, labels).masks_, expected.masks_)


@pytest.mark.parametrize("selector", SELECTORS, ids=get_class_name)
def test_a_wide_sparse_table_stays_sparse(selector):
    noise = sparse.random_array((600, 100_000), density=0.001, rng=0)
    informative = RNG.random((600, 3)) < 0.2
    X, labels = sparse.hstack([noise, informative], "csr"), informative.any(axis=1)
    clone(selector).fit(informative, labels)  # Exclude compilation from the peak.
    tracemalloc.start()
    selected = clone(selector).fit_transform(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 4
    assert_array_equal(selected.toarray(), informative)


def test_reports_the_position_of_infinity_in_a_sparse_table():
    X = sparse.coo_array(([1, np.inf], ([0, 7], [0, 2])), (300, 4))
    with pytest.raises(InputError, match="infinity, first in column 2 at row 7"):
        WrapperSelector().fit(X, y)
