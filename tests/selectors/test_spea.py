import pickle
import signal
import subprocess
import sys
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from deap import tools
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import InputError, SPEASelector, load_table
from evofeat.problems.selection import Criteria
from evofeat.selectors.base import NoSignalWarning

X, y = make_classification(120, 40, n_informative=6, n_classes=3, random_state=0)
GROUPS = np.arange(120) % 6


def make_selector(**settings):
    return SPEASelector(**{"population_size": 16, "generations": 8, "random_state": 0} | settings)


def get_results(selector):
    return selector.masks_.tolist(), selector.support_.tolist(), list(selector.history_)


@parametrize_with_checks([SPEASelector(population_size=6, generations=2)])
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("init", ["ranked", "uniform"])
@pytest.mark.parametrize("seed", range(2))
def test_front_matches_exhaustive_search(init, seed):
    table, labels = load_wine(return_X_y=True)
    table = table[:, :10]
    masks = np.array(list(product([False, True], repeat=10))[1:])
    costs = Criteria(table, labels).batch(masks) * [1, -1]
    is_dominated = (
        (costs[:, None] >= costs).all(axis=2) & (costs[:, None] > costs).any(axis=2)
    ).any(1)
    selector = SPEASelector(max_fdr=None, init=init, archive_size=100, random_state=seed).fit(
        table, labels
    )
    assert sorted(selector.masks_.tolist()) == sorted(masks[~is_dominated].tolist())


@pytest.mark.parametrize("seed", range(3))
def test_improves_the_initial_front_on_emodb(shared, seed):
    table, labels = load_table(shared / "tables/emodb_IS09.arff", target="class", drop=["name"])
    start = SPEASelector(generations=0).fit(table, labels)
    selector = SPEASelector(random_state=seed).fit(table, labels)
    ia, ie = (selector.objectives_ / Criteria(table, labels)(np.ones(384))).T
    assert selector.masks_.shape == (30, 384)
    assert selector.hypervolume_ == pytest.approx(np.diff(ie, prepend=0) @ (1 - ia))
    assert selector.hypervolume_ > max(0.67, start.hypervolume_ + 0.0005)


def test_objectives_match_masks_and_names_are_preserved():
    frame = pd.DataFrame(X).add_prefix("band ")
    selector = pickle.loads(
        pickle.dumps(make_selector().set_output(transform="pandas").fit(frame, y))
    )
    assert selector.objectives_.tolist() == Criteria(X, y).batch(selector.masks_).tolist()
    assert (np.diff(selector.masks_.sum(axis=1)) >= 0).all()
    assert selector.support_.tolist() in selector.masks_.tolist()
    pd.testing.assert_frame_equal(selector.transform(frame), frame.loc[:, selector.support_])


def test_selects_the_mask_of_lowest_inner_error():
    selector = make_selector(estimator=SVC(), archive_size=8, max_fdr=None).fit(X, y, GROUPS)
    ((train, test),) = selector.splits_
    weights = 1 / np.bincount(y)[y[test]]
    accuracies = [
        weights @ (SVC().fit(X[train][:, mask], y[train]).predict(X[test][:, mask]) == y[test])
        for mask in selector.masks_
    ]
    assert (
        selector.support_.tolist() == selector.masks_[np.argmax(np.round(accuracies, 12))].tolist()
    )
    assert not set(GROUPS[train]) & set(GROUPS[test])


def test_finds_informative_features_among_noise():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    table = rng.normal(size=(600, 500))
    table[:, :8] += labels[:, None]
    selector = SPEASelector(generations=20, random_state=0).fit(table[:300], labels[:300])
    model = make_pipeline(SVC()).fit(selector.transform(table[:300]), labels[:300])
    assert selector.masks_[selector.masks_.sum(axis=1) >= 8][:, :8].all()
    assert (
        balanced_accuracy_score(labels[300:], model.predict(selector.transform(table[300:]))) > 0.8
    )


@pytest.mark.parametrize("estimator", [None, SVC()])
def test_selects_no_noise_from_a_wide_table(estimator):
    labels = np.arange(200) % 2
    table = np.random.default_rng(0).normal(size=(200, 2000))
    table[:, :10] += 0.9 * labels[:, None]
    selector = make_selector(estimator=estimator).fit(table, labels)
    assert selector.support_[:10].sum() >= 8
    assert selector.support_[10:].sum() <= 2
    assert selector.support_.tolist() in selector.masks_.tolist()


def test_selects_one_column_if_nothing_predicts():
    with pytest.warns(NoSignalWarning):
        selector = make_selector().fit(X, np.arange(120) % 2)
    assert (selector.signal_found_, selector.support_.sum()) == (False, 1)


def test_uniform_start_reaches_the_whole_front(shared):
    table, labels = load_table(shared / "tables/emodb_IS09.arff", target="class", drop=["name"])
    assert SPEASelector(init="uniform", random_state=0).fit(table, labels).hypervolume_ > 0.65


def test_receives_groups_through_metadata_routing():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(make_selector(), SVC())
        options = {"params": {"groups": GROUPS}, "return_estimator": True, "return_indices": True}
        result = cross_validate(pipeline, X, y, cv=GroupKFold(2), **options)
    for fitted, rows in zip(result["estimator"], result["indices"]["train"], strict=True):
        for train, test in fitted[0].splits_:
            assert not set(GROUPS[rows][train]) & set(GROUPS[rows][test])


def test_paper_settings_select_about_half_the_features():
    selector = SPEASelector.paper(generations=2, archive_size=3, random_state=0)
    wide = np.tile(X, 5)
    assert (np.abs(selector.fit(wide, y).masks_.mean(axis=1) - 0.5) < 0.2).all()
    assert selector.history_[1]["mutation_rate"] == pytest.approx(0.1179166667)
    assert selector.objectives_.tolist() == Criteria(wide, y, False).batch(selector.masks_).tolist()
    assert selector.hypervolume_ == pytest.approx(selector.history_[-1]["hypervolume"])


def test_never_selects_constant_columns():
    table = np.column_stack([np.full(120, 0.1), X[:, :4], np.zeros(120)])
    for init in "ranked", "uniform":
        masks = make_selector(init=init).fit(table, y).masks_
        assert masks.any(axis=1).all()
        assert not masks[:, [0, -1]].any()


def test_accepts_one_feature_and_a_singleton_class():
    labels = np.append(y[1:], 9)
    assert make_selector().fit(X[:, :1], labels).masks_.tolist() == [[True]]
    assert make_selector(estimator=SVC()).fit(X, labels).transform(X).shape[1] > 0


def test_smallest_mask_is_a_perfectly_separating_column():
    selector = make_selector().fit(np.column_stack([X[:, :3], y]), y)
    assert selector.masks_[0].tolist() == [False, False, False, True]
    assert selector.objectives_[0, 0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_reports_the_position_of_a_non_finite_value(value, cause):
    frame = pd.DataFrame(X).add_prefix("f")
    frame.loc[7, "f3"] = value
    with pytest.raises(InputError, match=f"{cause}, first in column 'f3' at row 7"):
        make_selector(estimator=SVC()).fit(frame, y)


def test_rejects_one_class_and_constant_tables():
    with pytest.raises(InputError, match="only one class"):
        make_selector().fit(X, np.zeros(120, int))
    with pytest.raises(InputError, match="constant"):
        make_selector().fit(np.ones_like(X), y)


@pytest.mark.parametrize(
    "setting",
    [
        {"init": "random"},
        {"front": "all"},
        {"mutation": "swap"},
        {"max_fdr": 5},
        {"population_size": 1},
        {"generations": 2.5},
        {"mutation_rate": 0.1},
        {"patience": 0},
        {"random_state": -1},
        {"operators": {"generate": print}},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_names_an_invalid_parameter(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_selector(**setting).fit(X, y)


@pytest.mark.parametrize("shape", [(10_000, 200), (100, 20_000)])
def test_memory_is_proportional_to_the_table(shape):
    table = np.random.default_rng(0).normal(size=shape)
    make_selector().fit(X, y)  # Exclude imports and compilation from the peak.
    tracemalloc.start()
    make_selector(generations=2).fit(table, np.arange(shape[0]) % 4)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * table.nbytes


def test_custom_operators_are_independent_of_n_jobs():
    def evaluate(mask):
        return sum(mask), sum(i * bit for i, bit in enumerate(mask))

    selector = make_selector(
        operators={"evaluate": evaluate, "mate": tools.cxTwoPoint}, estimator=SVC()
    )
    serial, parallel = (clone(selector).set_params(n_jobs=n).fit(X, y) for n in (1, 2))
    assert get_results(serial) == get_results(parallel)
    assert serial.objectives_[:, 0].tolist() == serial.masks_.sum(axis=1).tolist()
    assert serial.history_[-1]["quota_cxTwoPoint"] == 16


def test_resumes_from_checkpoint_after_keyboard_interrupt(tmp_path):
    def interrupt(population, logbook):
        if len(logbook) == 4:
            raise KeyboardInterrupt

    selector = make_selector(callbacks=[interrupt], checkpoint=tmp_path / "search")
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y)
    assert selector.stop_reason_ == "interrupted"
    assert get_results(selector) == get_results(make_selector(generations=3).fit(X, y))
    selector.set_params(callbacks=None, n_jobs=2).fit(np.asfortranarray(X), list(y))
    assert (get_results(selector), selector.stop_reason_) == (
        get_results(make_selector().fit(X, y)),
        "generations",
    )


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_resumes_from_checkpoint_after_sigkill(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=y)
    script = """
import os, signal, numpy, evofeat
kill = lambda population, logbook: len(logbook) == 5 and os.kill(os.getpid(), signal.SIGKILL)
selector = evofeat.SPEASelector(population_size=16, generations=8, random_state=0)
selector.set_params(checkpoint="search", callbacks=[kill]).fit(**numpy.load("data.npz"))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert len((tmp_path / "search").read_text().splitlines()) == 1 + 5
    assert get_results(make_selector(checkpoint=tmp_path / "search").fit(X, y)) == get_results(
        make_selector().fit(X, y)
    )


def test_resumes_from_checkpoint_without_a_seed(tmp_path):
    selector = make_selector(random_state=None, init="uniform", checkpoint=tmp_path / "search")
    assert get_results(selector.fit(X, y)) == get_results(clone(selector).fit(X, y))


def test_rejects_a_checkpoint_of_other_data_or_settings(tmp_path):
    selector = make_selector(checkpoint=tmp_path / "search", estimator=SVC()).fit(X, y)
    perturbed = X.copy()
    perturbed[0, 0] += 1e-12
    for other, data in [
        (selector, (perturbed, y)),
        (selector, (X, y, GROUPS)),
        (clone(selector).set_params(archive_size=29), (X, y)),
        (clone(selector).set_params(estimator__C=2), (X, y)),
    ]:
        with pytest.raises(InputError, match="other data or settings"):
            other.fit(*data)
