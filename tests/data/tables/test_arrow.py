"""Types, indexes and nested columns of Parquet and Feather files."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from evofeat.data.tables.loader import read_table
from evofeat.data.tables.reader import read_sheet


@pytest.fixture(params=["parquet", "feather"])
def write_frame(request, tmp_path):
    def write(frame):
        path = tmp_path / f"table.{request.param}"
        getattr(frame, f"to_{request.param}")(path)
        return path

    return write


def test_reads_each_column_type(write_frame):
    frame = pd.DataFrame(
        {
            "single": np.float32([0.5, 1.5, 4]),
            "nullable": pd.array([7, None, 2], dtype="Int64"),
            "price": [Decimal("1.25"), Decimal("2.50"), Decimal("0.75")],
            "stored_as_text": ["0.25", "-3", "8"],
            "day": pd.to_datetime(["2024-05-01", "2024-05-02", "2024-05-03"]),
            "class": pd.Categorical(["sad", "calm", "sad"]),
        }
    )
    path = write_frame(frame)
    table = read_table(path)
    expected = [[0.5, 7, 1.25, 0.25], [1.5, np.nan, 2.5, -3], [4, 2, 0.75, 8]]
    np.testing.assert_array_equal(table.X, expected)
    assert list(table.y) == ["sad", "calm", "sad"]
    sheet = read_sheet(path)
    assert list(sheet.declared_types.values()) == ["numeric"] * 3 + ["time", "nominal"]
    assert sheet.categories == {"class": ["calm", "sad"]}


@pytest.mark.parametrize("index_name", [None, "specimen"])
def test_stored_index_is_first_column_and_not_feature(write_frame, index_name):
    frame = pd.DataFrame({"x": [0.5, 1.5, 1]}, pd.Index([40, 7, 19], name=index_name))
    sheet = read_sheet(write_frame(frame))
    assert list(sheet.cells) == [index_name or "", "x"]
    assert list(sheet.non_features) == [index_name or ""]
    assert list(sheet.get_text(index_name or "")) == ["40", "7", "19"]


def test_flattens_structs_and_embeddings(write_frame):
    audio = [{"bytes": b"\xff", "path": "a.wav"}, {"bytes": b"\xfe", "path": "b.wav"}]
    frame = pd.DataFrame({"audio": audio, "embedding": [[1.0, 2], [3, 4]], "tags": [[1], [1, 2]]})
    sheet = read_sheet(write_frame(frame))
    assert sheet.cells.to_dict("list") == {
        "audio.path": ["a.wav", "b.wav"],
        "embedding_0": [1, 3],
        "embedding_1": [2, 4],
    }
    assert ["'audio.bytes'" in sheet.notes[0], "'tags'" in sheet.notes[1]] == [True, True]


def test_transposes_with_index_as_feature_names(write_frame):
    frame = pd.DataFrame({"S0": [0.5, 2], "S1": [1.5, 4]}, ["g0", "g1"])
    sheet = read_sheet(write_frame(frame), is_text=lambda column: False, transpose=True)
    assert list(sheet.get_text("sample")) == ["S0", "S1"]
    assert sheet.cells[["g0", "g1"]].to_numpy().tolist() == [[0.5, 2], [1.5, 4]]
