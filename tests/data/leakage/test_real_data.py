"""The audit raises no false alarm on real corpora and tables."""

import numpy as np
import pytest

from evofeat import load_corpus
from evofeat.data.study import prepare
from evofeat.data.tables.loader import read_table


@pytest.mark.parametrize(
    ("name", "group_column", "copies"),
    [
        ("bonn", "segment", []),
        ("circor", "subject", []),
        ("emodb", "speaker", []),
        ("fsdd", "speaker", []),
        ("lombardgrid", "speaker", []),
        ("nemo", "speaker", []),
        # These two files have identical samples.
        ("ravdess", "speaker", ["03-01-03-01-02-01-07", "03-01-03-01-02-02-07"]),
        ("sprsound", "subject", []),
    ],
)
def test_corpus_has_no_false_alarm(shared, name, group_column, copies):
    study = prepare(load_corpus(shared / "corpora" / name))
    is_copy = np.bincount(study.duplicates)[study.duplicates] > 1
    assert [study.recordings[index].stem for index in np.flatnonzero(is_copy)] == copies
    assert (study.group_column, study.test, study.warnings) == (group_column, None, [])


@pytest.mark.parametrize(
    "name",
    [
        *("Isolet.mat", "colon.mat", "madelon.mat", "emodb_IS09.arff", "tablets.csv"),
        *("gametes_2way_1000.csv", "gametes_heterogeneity.csv", "parity5_5.csv"),
    ],
)
def test_table_has_no_false_alarm(shared, name):
    table = read_table(shared / "tables" / name)
    has_speakers = name == "emodb_IS09.arff"
    assert list(table.set_aside) == (["name"] if has_speakers else [])
    assert (table.groups is not None) == has_speakers
    assert (table.test, table.warnings, table.notes) == (None, [], [])
    assert len(set(table.duplicates)) == len(table.X)
