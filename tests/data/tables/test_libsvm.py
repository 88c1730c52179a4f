"""Feature names, labels and query identifiers of libsvm files."""

import bz2

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from evofeat.data.tables.loader import read_table
from evofeat.data.tables.reader import read_sheet


@pytest.mark.parametrize("zero_based", [True, False])
def test_round_trips_scikit_learn_file(tmp_path, zero_based):
    X, y = np.array([[0.5, 0, 2], [0, 0, 0], [0, -7, 1e-3]]), [1, -1, 1]
    path = tmp_path / "train.txt"
    dump_svmlight_file(X, y, str(path), zero_based=zero_based, comment="written by a test")
    table = read_table(path, target="class")
    np.testing.assert_array_equal(table.X, X)
    assert list(table.X) == (["x0", "x1", "x2"] if zero_based else ["x1", "x2", "x3"])
    assert list(table.y) == y


def test_reads_query_ids_and_comments_from_compressed_file(write_file):
    content = b"# ranking\r\n2 qid:7 1:0.5 3:2 # doc 9:9\r\n\r\n0.5 qid:8\t2:4\r\n"
    sheet = read_sheet(write_file(bz2.compress(content), "letor.bz2"))
    assert sheet.cells.to_dict("index") == {
        2: {"label": "2", "query_id": "7"},
        4: {"label": "0.5", "query_id": "8"},
    }
    assert list(sheet.sparse.names) == ["x1", "x2", "x3"]
    assert sheet.sparse.matrix.toarray().tolist() == [[0.5, 0, 2], [0, 4, 0]]
    assert set(sheet.non_features) == {"label", "query_id"}
