import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import evofeat
from evofeat import InputError, ParetoEnsembleClassifier, WrapperSelector
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.ridge import RidgeValidator
from evofeat.selectors.base import NoSignalWarning

SMALL_SEARCH = {"population_size": 8, "generations": 2, "random_state": 0}


@pytest.fixture(scope="module")
def table():
    """Three classes, separated by x0, x1 and x2 together; x3 duplicates x0; the rest is noise."""
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(210, 16)), np.arange(210) % 3
    X[:, :3] += 2.2 * np.eye(3)[y]
    X[:, 3] = X[:, 0] + generator.normal(0, 0.01, 210)
    return pd.DataFrame(X).add_prefix("x"), np.array(["a", "b", "c"])[y]


@pytest.fixture(scope="module")
def xor_table():
    X = np.random.default_rng(0).normal(size=(400, 20))
    return X, X[:, 4] * X[:, 13] > 0


def get_selected_names(selector):
    return set(selector.get_feature_names_out())


class SpyClassifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes that records its inputs, and fails on more than `max_columns` columns."""

    fits = []  # noqa: RUF012

    def __init__(self, max_columns=99):
        self.max_columns = max_columns

    def fit(self, X, y):
        SpyClassifier.fits.append(X.tobytes())
        if X.shape[1] > self.max_columns:
            raise ArithmeticError("too wide")
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@parametrize_with_checks(
    [WrapperSelector(**SMALL_SEARCH), WrapperSelector(task="regression", **SMALL_SEARCH)]
)
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_front_matches_exhaustive_search():
    X, y = make_classification(90, 10, n_informative=6, n_classes=3, random_state=0)
    selector = WrapperSelector(choose=10, random_state=0).fit(X, y)
    errors, front = RidgeValidator(dataset := Dataset(X, y, selector.splits_)), []
    for size in range(1, 11):
        masks = np.array([np.isin(range(10), chosen) for chosen in combinations(range(10), size)])
        min_error = (errors(masks) @ dataset.split_weights).min()
        if not front or min_error < front[-1][0]:
            front.append((min_error, size))
    assert_allclose(selector.objectives_[: len(front)], front)
    assert_array_equal(selector.masks_.sum(axis=1), selector.objectives_[:, 1])


def test_does_not_select_a_duplicate_column(table):
    chosen = get_selected_names(WrapperSelector(choose=3, random_state=0).fit(*table))
    assert chosen in ({"x0", "x1", "x2"}, {"x1", "x2", "x3"})


def test_one_se_selects_the_smallest_mask_within_one_standard_error(table):
    settings = {"scoring": "accuracy", "cv": KFold(4), "choose": "one-se"}
    selector = WrapperSelector(GaussianNB(), **settings, **SMALL_SEARCH).fit(*table)
    X, y = table
    scores = [cross_val_score(GaussianNB(), X.loc[:, m], y, cv=KFold(4)) for m in selector.masks_]
    assert_allclose(selector.objectives_[:, 0], 1 - np.mean(scores, axis=1))
    within = np.mean(scores, axis=1) >= scores[-1].mean() - scores[-1].std(ddof=1) / 2
    assert_array_equal(selector.support_, selector.masks_[within][0])


def test_integer_choose_is_exact_even_if_dominated(table):
    X, y = table[0].assign(x5=np.unique(table[1], return_inverse=True)[1]), table[1]
    selector = WrapperSelector(DecisionTreeClassifier(), choose=4, **SMALL_SEARCH).fit(X, y)
    assert selector.objectives_.tolist() == [[0, 1], [0, 4]]
    assert selector.support_.sum() == 4


def test_default_error_is_class_balanced(table):
    X, y = table[0].to_numpy(), table[1] == "a"
    selector = WrapperSelector(GaussianNB(), **SMALL_SEARCH).fit(X, y)
    predicted = cross_val_predict(GaussianNB(), selector.transform(X), y, cv=selector.splits_)
    assert selector.objectives_[-1, 0] == pytest.approx(1 - balanced_accuracy_score(y, predicted))


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_regresses_on_an_integer_target(table, estimator, scoring):
    X = table[0]
    ages = (40 + 9 * X.x7 - 6 * X.x9).round()
    selector = WrapperSelector(
        estimator, task="regression", scoring=scoring, choose=2, **SMALL_SEARCH
    )
    assert get_selected_names(selector.fit(X, ages)) == {"x7", "x9"}
    assert 0 < selector.objectives_[-1, 0] < 0.3


def test_every_evaluated_mask_satisfies_the_constraints(table):
    masks = []
    WrapperSelector(
        min_features=4,
        max_features=6,
        keep=["x15"],
        feature_groups=[["x0", "x8", 9]],
        operators={"evaluate": lambda genes: (masks.append(list(genes)) or -genes[0], sum(genes))},
        **SMALL_SEARCH,
    ).fit(*table)
    genes = np.array(masks)  # x8 and x9 share the first gene.
    assert genes.shape[1] == 14
    assert genes[:, -1].all()
    assert set(genes.sum(axis=1) + 2 * genes[:, 0]) <= {4, 5, 6}


def test_selects_grouped_columns_together(table):
    selector = WrapperSelector(feature_groups=[["x1", "x12"]], keep="x15", random_state=0)
    masks = selector.fit(*table).masks_
    assert_array_equal(masks[:, 1], masks[:, 12])
    assert masks[:, 15].all()
    assert {"x1", "x2", "x12", "x15"} <= get_selected_names(selector)


def test_never_selects_constant_columns(table):
    X = table[0].assign(x4=0.1, x5=0.0)
    assert not WrapperSelector(random_state=0).fit(X, table[1]).masks_[:, 4:6].any()


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_receives_groups_through_metadata_routing(table, cv):
    groups = np.arange(210) // 21
    pipeline = make_pipeline(WrapperSelector(cv=cv, **SMALL_SEARCH), GaussianNB())
    with config_context(enable_metadata_routing=True):
        splits = pipeline.fit(*table, groups=groups)[0].splits_
    assert len(splits) == (5 if cv == 5 else 3)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), RidgeClassifier())])
def test_sample_weight_changes_the_selection(estimator):
    X, first = np.random.default_rng(0).normal(size=(200, 6)), np.arange(200) < 100
    y = np.where(first, X[:, 1], X[:, 4]) > 0
    for rows, column in [(first, 1), (~first, 4)]:
        selector = WrapperSelector(estimator, choose=1, **SMALL_SEARCH)
        selector.fit(X, y, sample_weight=np.where(rows, 1, 0.01))
        assert selector.get_support(indices=True) == [column]


def test_evaluates_each_mask_once(table):
    SpyClassifier.fits.clear()
    selector = WrapperSelector(
        SpyClassifier(), cv=2, max_features=2, **SMALL_SEARCH | {"generations": 9}
    ).fit(*table)
    assert len(SpyClassifier.fits) == len(set(SpyClassifier.fits)) == 2 * selector.n_evaluations_
    assert selector.n_evaluations_ < sum(selector.history_.select("nevals"))


def test_never_selects_a_mask_that_failed(table):
    with pytest.warns(FitFailedWarning, match="too wide"):
        selector = WrapperSelector(SpyClassifier(max_columns=2), **SMALL_SEARCH).fit(*table)
    assert selector.objectives_[:, 1].max() <= 2


def test_raises_the_cause_if_every_mask_fails(table):
    with pytest.raises(ArithmeticError, match="too wide"):
        WrapperSelector(SpyClassifier(max_columns=0), **SMALL_SEARCH).fit(*table)


@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier()])
def test_finds_an_interaction(xor_table, estimator):
    selector = WrapperSelector(estimator, max_features=6, **SMALL_SEARCH).fit(*xor_table)
    assert selector.get_support(indices=True).tolist() == [4, 13]
    assert selector.kernel_ == (estimator is None)
    assert selector.interactions_ == [(4, 13)]


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_names_an_interaction_and_selects_no_noise(xor_table, scoring, tmp_path):
    X, y = pd.DataFrame(xor_table[0]).add_prefix("x"), xor_table[1]
    selector = WrapperSelector(scoring=scoring, **SMALL_SEARCH).fit(X, y ^ (X.index % 7 == 0))
    assert get_selected_names(selector) == {"x4", "x13"}
    evofeat.save(selector, tmp_path / "selector.evofeat")
    assert evofeat.load(tmp_path / "selector.evofeat").interactions_ == [("x4", "x13")]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("gametes_2way_1000", "P"), ("gametes_heterogeneity", "P"), ("parity5_5", "Bit [23468]")],
)
def test_selects_the_true_columns_of_real_tables(shared, name, pattern):
    X = pd.read_csv(shared / f"tables/{name}.csv")
    y = X.pop("target")
    selector = WrapperSelector(random_state=0).fit(X, y)
    assert get_selected_names(selector) == set(X.filter(regex=pattern))


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, 1), ({"min_features": 3}, 3), ({"choose": 5}, 5), ({"estimator": GaussianNB()}, 1)],
)
def test_selects_the_fewest_columns_if_nothing_predicts(xor_table, settings, size):
    with pytest.warns(NoSignalWarning):
        selector = WrapperSelector(**settings, **SMALL_SEARCH).fit(xor_table[0], np.arange(400) % 2)
    assert (selector.signal_found_, selector.interactions_) == (False, [])
    assert selector.support_.sum() == size


def test_costs_prefer_a_cheap_duplicate(table):
    costs = dict.fromkeys(table[0], 1.0) | {"x0": 50, "x3": 0.5}
    selector = WrapperSelector(feature_costs=costs, choose=3, **SMALL_SEARCH).fit(*table)
    assert_allclose(selector.objectives_[:, 1], selector.masks_ @ list(costs.values()))
    assert [1, 2, 3] in [np.flatnonzero(mask).tolist() for mask in selector.masks_]
    reordered = pd.Series(costs)[::-1]
    expected = selector.objectives_
    assert_array_equal(
        selector.set_params(feature_costs=reordered).fit(*table).objectives_, expected
    )


@pytest.mark.parametrize(
    "scoring", [make_scorer(accuracy_score), lambda model, X, y: model.score(X, y) - 7]
)
def test_every_scorer_gives_the_shortfall_from_a_perfect_score(table, scoring):
    named, other = (
        WrapperSelector(GaussianNB(), scoring=s, cv=2, **SMALL_SEARCH).fit(*table).objectives_[0]
        for s in ("accuracy", scoring)
    )
    assert_allclose(other, named)


def test_finds_an_oblique_pattern():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 6))
    y = np.sin(6 * (X[:, 1] + X[:, 4])) > 0
    selector = WrapperSelector(**SMALL_SEARCH).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]


def test_uses_the_kernel_only_for_nonlinear_data(table):
    X, y = make_friedman1(600, 15, random_state=0)
    selector = WrapperSelector(task="regression", choose=5, **SMALL_SEARCH).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    assert selector.kernel_
    assert not WrapperSelector(**SMALL_SEARCH).fit(*table).kernel_


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_lowers_max_features_to_exclude_noise(task):
    X, y = np.random.default_rng(0).normal(size=(120, 5000)), np.arange(120) % 2
    X[:, 4990:4994] += 1.5 * y[:, None]
    selector = WrapperSelector(task=task, keep=[7], feature_groups=[[1, 2]], **SMALL_SEARCH).fit(
        X, y
    )
    assert selector.support_[[7, 4990, 4991, 4992, 4993]].all()
    assert selector.support_.sum() <= selector.max_features_ < 16
    assert selector.set_params(choose=40).fit(X, y).support_.sum() == 40


def test_keeps_max_features_for_many_weak_columns():
    X, y = np.random.default_rng(0).normal(size=(200, 100)), np.arange(200) % 2
    assert WrapperSelector(**SMALL_SEARCH).fit(X + 0.3 * y[:, None], y).max_features_ == 32


def test_memory_is_proportional_to_a_wide_table():
    X, y = np.random.default_rng(0).normal(size=(100, 20_000)), np.arange(100) % 2
    X[:, 777] += 4 * y
    selector = WrapperSelector(max_features=8, **SMALL_SEARCH)
    selector.fit(X[:, :1500], y)  # Exclude compilation from the peak.
    tracemalloc.start()
    selector.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * X.nbytes
    assert selector.masks_[:, 777].all()


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_features=1)])
def test_result_is_independent_of_n_jobs(table, estimator):
    one, two = (WrapperSelector(estimator, n_jobs=n, **SMALL_SEARCH).fit(*table) for n in (1, 2))
    assert_array_equal(one.masks_, two.masks_)
    assert_array_equal(one.objectives_, two.objectives_)


def test_resumes_from_checkpoint_after_keyboard_interrupt(table, tmp_path):
    def interrupt(population, log):
        if len(log) == 3:
            raise KeyboardInterrupt

    settings = SMALL_SEARCH | {"generations": 6, "choose": "one-se"}
    selector = WrapperSelector(checkpoint=tmp_path / "search", callbacks=[interrupt], **settings)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(*table)
    assert selector.stop_reason_ == "interrupted"
    assert selector.transform(table[0]).shape[1] == selector.support_.sum() > 0
    selector.set_params(callbacks=None).fit(*table)
    uninterrupted = WrapperSelector(**settings).fit(*table)
    assert selector.history_ == uninterrupted.history_
    assert selector.n_evaluations_ == uninterrupted.n_evaluations_
    assert_array_equal(selector.support_, uninterrupted.support_)


def test_supports_ensembles_pickle_and_save(table, tmp_path):
    X, y = table
    ensemble = ParetoEnsembleClassifier(
        WrapperSelector(min_features=3, **SMALL_SEARCH), GaussianNB()
    )
    assert ensemble.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.8
    evofeat.save(ensemble.selector_, tmp_path / "selector.evofeat")
    pickled = pickle.loads(pickle.dumps(ensemble.selector_))
    for copy in (evofeat.load(tmp_path / "selector.evofeat"), pickled):
        assert_array_equal(copy.transform(X), ensemble.selector_.transform(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"choose": "least"}, "choose must be"),
        ({"choose": 17}, "17 columns were requested"),
        ({"choose": 0}, "exactly 0 columns"),
        ({"choose": 5, "max_features": 4}, "exactly 5 columns"),
        ({"min_features": 5, "max_features": 4}, "max_features must be an integer >= 5"),
        ({"keep": ["x1", "x2"], "max_features": 1}, "keep requires 2 columns"),
        ({"keep": ["age"]}, "'age', which is not a column"),
        ({"keep": [16]}, "X has 16 columns"),
        ({"feature_groups": ["x1", "x2"]}, "list of lists"),
        ({"feature_groups": [[0, 1], [1, 2]]}, "feature_groups must be disjoint"),
        ({"feature_costs": [1, 2]}, "one cost for each of the 16 columns"),
        ({"feature_costs": [-1] * 16}, "finite and >= 0, got -1"),
        ({"feature_costs": {"x0": 1}}, "no cost for the column.* 'x1'"),
        ({"feature_costs": {"age": 1}}, "'age', which is not a column"),
        ({"task": "ranking"}, "task must be"),
        ({"task": "regression"}, "regression requires a numeric y"),
        (
            {"task": "regression", "estimator": GaussianNB()},
            "conflicts with the classification estimator",
        ),
        ({"scoring": "best"}, "scoring"),
        ({"cv": 1}, "cv must be an integer >= 2"),
        ({"cv": 2.5}, "cv must be"),
        ({"cv": GroupKFold()}, "groups"),
    ],
)
def test_names_an_invalid_parameter(table, settings, message):
    with pytest.raises(InputError, match=message):
        WrapperSelector(**settings).fit(*table)


def test_rejects_invalid_targets_and_weights(table):
    X, y = table
    with pytest.raises(InputError, match='task="regression"'):
        WrapperSelector().fit(X, X.x0)
    with pytest.raises(InputError, match="y is constant"):
        WrapperSelector(task="regression").fit(X, np.ones(210))
    with pytest.raises(InputError, match="each lies within one group"):
        WrapperSelector().fit(X, y, groups=y)
    with pytest.raises(InputError, match="does not accept sample_weight"):
        WrapperSelector(KNeighborsClassifier()).fit(X, y, sample_weight=np.ones(210))


def test_internal_value_error_is_not_reported_as_input_error(table, monkeypatch):
    def fail(*args):
        raise ValueError("internal")

    monkeypatch.setattr(Dataset, "_is_scorable", fail)
    with pytest.raises(ValueError, match="internal") as caught:
        WrapperSelector().fit(*table)
    assert caught.type is ValueError
    assert caught.traceback[-1].name == "fail"
