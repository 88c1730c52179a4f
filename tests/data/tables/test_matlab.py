"""The variables of MATLAB files."""

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from evofeat import InputError
from evofeat.data.tables.loader import read_table
from evofeat.data.tables.reader import read_sheet

X = np.array([[0, 1.5], [2, 0], [7, 3]])


def test_reads_vectors_as_label_columns(tmp_path):
    path = tmp_path / "t.mat"
    moods = np.array(["sad", "v1.0", "sad"], dtype=object)
    savemat(path, {"X": csc_array(X), "Y": [[-1.0], [1], [1]], "mood": moods, "subject": [4, 4, 5]})
    table = read_table(path)
    np.testing.assert_array_equal(table.X, X)
    assert (list(table.y), list(table.groups)) == ([-1, 1, 1], ["4", "4", "5"])
    assert list(read_table(path, target="mood").y) == list(moods)
    assert read_table(path, target=None).X.shape == (3, 2)


def test_samples_in_columns_require_transpose(tmp_path):
    path = tmp_path / "t.mat"
    savemat(path, {"X": X.T, "Y": [1, 2, 3]})
    with pytest.raises(InputError, match=r"each of the 2 rows.*--transpose"):
        read_sheet(path)
    sheet = read_sheet(path, transpose=True)
    np.testing.assert_array_equal(sheet.cells[["x0", "x1"]], X)
    assert list(sheet.get_text("Y")) == ["1", "2", "3"]
