import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, StratifiedKFold

from evofeat.algorithms.errors import InputError
from evofeat.evaluation.folds import make_folds

Y = np.tile(["a", "b", "c"], 40)
SPEAKERS = np.repeat([f"{n:02}" for n in range(8)], [9, 12, 15, 18, 21, 15, 15, 15])


def list_test_rows(protocol, repeat=0):
    return [fold.test.tolist() for fold in protocol.folds if fold.repeat == repeat]


def test_first_repeat_matches_scikit_learn_and_later_repeats_differ():
    grouped = make_folds(Y, SPEAKERS, repeats=3, seed=1)
    assert list_test_rows(grouped) == [t.tolist() for _, t in GroupKFold(5).split(Y, Y, SPEAKERS)]
    assert len({str(sorted(list_test_rows(grouped, repeat))) for repeat in range(3)}) == 3
    assert grouped.disjoint
    assert grouped.describe() == "5 speaker-disjoint folds, repeated 3 times"
    mixed = make_folds(Y, SPEAKERS, protocol="mixed", seed=7)
    splitter = StratifiedKFold(5, shuffle=True, random_state=7)
    assert list_test_rows(mixed) == [test.tolist() for _, test in splitter.split(Y, Y)]
    assert not mixed.disjoint


def test_folds_are_named_after_held_out_group_or_corpus():
    leave_one_out = make_folds(Y, SPEAKERS, protocol="leave-one-out")
    assert [set(SPEAKERS[fold.test]) for fold in leave_one_out.folds] == [
        {fold.name} for fold in leave_one_out.folds
    ]
    cross_corpus = make_folds(Y, corpora=np.repeat(["x", "y"], 60))
    assert [fold.name for fold in cross_corpus.folds] == ["x", "y"]
    assert list_test_rows(cross_corpus) == [list(range(60)), list(range(60, 120))]


@pytest.mark.parametrize(("start", "disjoint"), [(105, True), (100, False)])
def test_reports_whether_test_set_is_group_disjoint(start, disjoint):
    protocol = make_folds(Y, SPEAKERS, test=np.arange(120) >= start)
    assert protocol.disjoint is disjoint
    assert list_test_rows(protocol) == [list(range(start, 120))]


@given(st.integers(0, 1000), st.sampled_from(["speakers", "mixed", "leave-one-out"]))
def test_tests_each_row_once_and_never_trains_on_its_duplicate(seed, name):
    duplicates = np.random.default_rng(seed).integers(150, size=120)
    protocol = make_folds(Y, SPEAKERS, protocol=name, duplicates=duplicates, repeats=2, seed=seed)
    assert sorted(np.concatenate(list_test_rows(protocol, 1))) == list(range(120))
    for fold in protocol.folds:
        assert not set(duplicates[fold.train]) & set(duplicates[fold.test])
    assert "duplicate another" in protocol.notes[-1]


def test_stratifies_groups_when_group_k_fold_omits_a_class():
    speakers = np.repeat(np.arange(4), [4, 3, 2, 1])
    y = np.array(["ill", "well", "well", "ill"])[speakers]
    assert any(len(set(y[train])) == 1 for train, _ in GroupKFold(2).split(y, y, speakers))
    protocol = make_folds(y, speakers, folds=2)
    assert protocol.disjoint
    assert all(len(set(y[fold.train])) == 2 for fold in protocol.folds)


def test_notes_report_few_groups_and_untrained_classes():
    y = np.array([*Y[:35], "rare"])
    notes = " ".join(make_folds(y, SPEAKERS[:36]).notes)
    assert "only 3 groups" in notes
    assert "rare" in notes
    assert "rare" in " ".join(make_folds(y).notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"protocol": "speakers"}, "two or more speakers"),
        ({"protocol": "loso"}, "protocol must be one of"),
        ({"folds": 1}, "folds must be an integer >= 2, got 1"),
        ({"test": np.zeros(120, bool)}, "no test rows"),
        ({"test": np.ones(120, bool)}, "no training rows"),
        ({"test": Y != "a"}, "only the class 'a'"),
        ({"test": Y == "a", "protocol": "mixed"}, "mutually exclusive; got protocol and test"),
    ],
)
def test_rejects_invalid_settings(settings, message):
    with pytest.raises(InputError, match=message):
        make_folds(Y, **settings)


def test_stratifies_classes_smaller_than_fold_count():
    y = np.repeat(["common", "rare"], [17, 3])
    test_sets = list_test_rows(make_folds(y))
    assert [len(rows) for rows in test_sets] == [4] * 5
    assert sorted(np.count_nonzero(y[rows] == "rare") for rows in test_sets) == [0, 0, 1, 1, 1]
