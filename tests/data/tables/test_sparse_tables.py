"""Large sparse files stay sparse, and pass through the same audit as dense tables."""

import numpy as np
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from evofeat import InputError, load_table
from evofeat.data.leakage import audit_leakage
from evofeat.data.sparse_frames import convert_to_csr, is_sparse_frame
from evofeat.data.tables import limits
from evofeat.data.tables.loader import read_features, read_table

SHAPE = (2600, 4000)
Y = np.arange(SHAPE[0]) % 3


@pytest.fixture
def matrix():
    X = sparse.random_array(SHAPE, density=0.003, format="lil", rng=0)
    X[0, 0] = X[0, -1] = 1
    return X


@pytest.fixture
def write_libsvm(tmp_path):
    def write(X, y=Y):
        dump_svmlight_file(X.tocsr(), y, path := str(tmp_path / "table.svm"), zero_based=False)
        return path

    return write


def test_libsvm_file_loads_as_a_sparse_frame(write_libsvm, matrix):
    X, y = load_table(write_libsvm(matrix), drop=["x2"])
    assert is_sparse_frame(X)
    assert list(X.columns[:2]) == ["x1", "x3"]
    assert abs(convert_to_csr(X) - matrix.tocsr()[:, np.arange(SHAPE[1]) != 1]).max() < 1e-15
    assert list(y) == list(Y)


def test_sparse_matlab_matrix_loads_as_a_sparse_frame(tmp_path, matrix):
    io.savemat(path := tmp_path / "table.mat", {"X": matrix.tocsc(), "Y": Y})
    table = read_table(path)
    assert is_sparse_frame(table.X)
    assert (table.matrix != matrix).nnz == 0


def test_audit_finds_counters_copies_and_duplicate_rows(write_libsvm, matrix):
    matrix[:, 5] = (Y == 2)[:, None]
    matrix[:, 6] = np.where(np.arange(SHAPE[0]) < 30, 0, Y)[:, None]
    matrix[300:360] = matrix[600:660]
    matrix[:, 7] = np.arange(SHAPE[0])[:, None]
    table = read_table(write_libsvm(matrix))
    assert table.set_aside == {"x6": "a copy of the target", "x8": "row numbers"}
    assert "'x7' alone nearly determines the target" in table.warnings[0]
    np.testing.assert_array_equal(table.duplicates[300:360], table.duplicates[600:660])
    assert len(set(table.duplicates)) == SHAPE[0] - 60

    audit = audit_leakage(matrix.tocsr(), Y)
    assert "Identifier columns are used as features: 7." in audit.warnings[0]
    np.testing.assert_array_equal(audit.duplicates, table.duplicates)


def test_chance_repeats_of_very_sparse_rows_are_not_copies():
    X = sparse.random_array((1000, 200), density=0.005, format="csr", rng=0) != 0
    audit = audit_leakage(X, np.arange(1000) % 2)
    assert (len(set(audit.duplicates)), audit.warnings) == (1000, [])


def test_locates_an_infinite_value(write_file):
    table = read_table(write_file("1 1:2\n0 1:3 4:inf\n", "table.svm"))
    with pytest.raises(InputError, match="row 2, column 'x4': the value is infinite"):
        table.require_finite(allow_missing=True)


def test_read_features_rejects_names_that_a_sparse_file_cannot_have(write_file):
    with pytest.raises(InputError, match="lacks columns that the model needs: 'age'"):
        read_features(write_file("1 1:2\n", "table.svm"), ["x1", "age"])


def test_rejects_too_many_nonzero_values(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPARSE_VALUES", 2)
    with pytest.raises(InputError, match="3 non-zero values; the limit is 2"):
        read_table(write_file("1 1:2\n0 1:3 4:1\n", "table.svm"))
