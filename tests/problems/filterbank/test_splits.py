import numpy as np
import pytest

from evofeat.problems.filterbank.splits import draw_split, encode_labels
from evofeat.problems.numerics.folds import draw_folds

LABELS = np.repeat([0, 1, 2], [60, 30, 10])
GROUPS = np.arange(100) % 10


def test_split_is_stratified_with_balanced_training_rows():
    split = draw_split(LABELS, None, np.random.default_rng(0))
    assert np.bincount(LABELS[split.test]).tolist() == [12, 6, 2]
    assert np.bincount(LABELS[split.train], split.counts).tolist() == [26, 26, 26]
    assert not set(split.train) & set(split.test)


@pytest.mark.parametrize("seed", range(10))
def test_split_is_group_disjoint_and_trains_on_every_class(seed):
    groups = np.where(LABELS == 2, 0, GROUPS)
    split = draw_split(LABELS, groups, np.random.default_rng(seed))
    assert len(set(groups[split.test])) == 2
    assert not set(groups[split.train]) & set(groups[split.test])
    assert set(LABELS[split.train]) == {0, 1, 2}


def test_folds_partition_rows_and_groups():
    folds = draw_folds(LABELS, GROUPS, 4, np.random.default_rng(0))
    assert sorted(np.concatenate(folds)) == list(range(100))
    assert sorted(len(set(GROUPS[fold])) for fold in folds) == [2, 2, 3, 3]


def test_folds_are_stratified_without_groups():
    folds = draw_folds(LABELS, None, 5, np.random.default_rng(0))
    assert [np.bincount(LABELS[fold]).tolist() for fold in folds] == [[12, 6, 2]] * 5


def test_drops_groups_only_if_no_class_spans_two():
    assert encode_labels(list("aabb"), [1, 1, 2, 2], 4)[1] is None
    assert encode_labels(list("aabb"), [1, 2, 2, 2], 4)[1].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("y", "groups", "cause"),
    [
        (list("aaaa"), None, "every label is 'a'"),
        (list("abcd"), None, "one recording per class"),
        (list("aab"), None, "there are 4 recordings"),
        (["a", "a", None, "b"], None, "y has missing"),
        (list("aabb"), [1, 2, np.nan, 1], "groups has missing"),
    ],
)
def test_rejects_invalid_labels(y, groups, cause):
    with pytest.raises(ValueError, match=cause):
        encode_labels(y, groups, 4)
