import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat import InputError
from evofeat.outputs import (
    atomic_write,
    check_inputs_preserved,
    format_json,
    format_number_rows,
    lock_directory,
    stream_csv,
    write_frame,
    write_text,
)


def round_trip_csv(*cells):
    file = io.StringIO(newline="")
    stream_csv(file, cells, [cells])
    header, row = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert header == row
    return row


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1+2"])
def test_escapes_formula(text):
    assert round_trip_csv(text) == [f"'{text}"]


def test_keeps_numbers_and_plain_text():
    cells = -1.5, np.float64(0.1), "-1", "+2.5e-3", "03", "a=b", np.nan, None
    assert round_trip_csv(*cells) == ["-1.5", "0.1", "-1", "+2.5e-3", "03", "a=b", "", ""]


def test_escapes_formula_in_path():
    assert round_trip_csv(Path("=x.wav")) == ["'=x.wav"]


@given(st.text('=a,;"\r\n '))
def test_quotes_delimiters_and_line_breaks(text):
    first, last = round_trip_csv(text, "end")
    assert (first.removeprefix("'"), last) == (text, "end")


def test_write_frame_keeps_precision(tmp_path):
    frame = pd.DataFrame({"x": [1 / 3, -1e-300], "name": ["é", "b"]})
    write_frame(tmp_path / "new" / "t.csv", frame)
    saved = pd.read_csv(tmp_path / "new" / "t.csv")
    pd.testing.assert_frame_equal(saved, frame, check_exact=True)


def test_failed_write_keeps_existing_file_and_leaves_no_other(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "a", "earlier")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_text(tmp_path / "a", "later", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_keeps_file_created_during_write(tmp_path):
    with pytest.raises(InputError, match="already exists"), atomic_write(tmp_path / "a"):
        (tmp_path / "a").write_text("concurrent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["concurrent"]


def test_formats_strict_json():
    value = {np.str_("a"): np.array([[1.5, np.nan]]), 2: (np.int64(3), Path("p"), np.inf)}
    assert json.loads(format_json(value)) == {"a": [[1.5, None]], "2": [3, "p", None]}


def test_lock_is_exclusive_through_links_and_reusable(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with lock_directory(tmp_path / "out"):
        (tmp_path / "out" / "result").touch()
        with pytest.raises(InputError, match="is locked"), lock_directory(tmp_path / "link"):
            pass
    with lock_directory(tmp_path / "link"):
        pass
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["result"]


def test_lock_removes_only_empty_directories_that_it_created(tmp_path):
    with lock_directory(tmp_path / "a" / "b"):
        assert (tmp_path / "a" / "b").is_dir()
    assert list(tmp_path.iterdir()) == []


def test_detects_input_below_output_directory(tmp_path):
    write_text(tmp_path / "out" / "nested" / "input", "")
    write_text(tmp_path / "other", "")
    check_inputs_preserved([tmp_path / "out"], [tmp_path / "other", tmp_path / "missing"])
    with pytest.raises(InputError, match="would replace the input"):
        check_inputs_preserved([tmp_path / "out"], [tmp_path / "out" / "nested" / "input"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_formatted_numbers_round_trip_after_escaped_keys(dtype):
    matrix = np.array([[1 / 3, -1e-20, 0], [np.nan, np.inf, 2.5e30]], dtype)
    file = io.StringIO()
    stream_csv(file, "kabc", zip(["=1,2", ""], format_number_rows(matrix), strict=True))
    keys, *columns = zip(*list(csv.reader(io.StringIO(file.getvalue())))[1:], strict=True)
    assert keys == ("'=1,2", "")
    values = [[float(cell or "nan") for cell in column] for column in columns]
    np.testing.assert_array_equal(np.array(values, dtype).T, matrix)
    assert not columns[0][1]
