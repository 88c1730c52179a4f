"""Declared types, instance weights and row numbers of ARFF files."""

import numpy as np
import pandas as pd
from scipy.io import arff

from evofeat.data.tables.loader import read_table
from evofeat.data.tables.reader import read_sheet

HEADER = """@relation t
@attribute count integer
@attribute flag {0, 1}
@attribute grade {1.1, 1.10, 'a, {b}'} % or {c}
@attribute note string
@attribute day date "yyyy-MM-dd"
@data
"""


def test_reports_declared_types(write_file):
    content = HEADER + "00009,1,1.10,007,2024-05-01\n\n?,?,?,?,?\n{0 00190}\n"
    sheet = read_sheet(write_file(content, "t.arff"), is_text=lambda column: False)
    assert list(sheet.declared_types.values()) == ["numeric", "nominal", "nominal", "text", "time"]
    assert sheet.categories == {"flag": ["0", "1"], "grade": ["1.1", "1.10", "a, {b}"]}
    assert list(sheet.cells.index) == [8, 10, 11]
    np.testing.assert_array_equal(sheet.cells[["count", "flag"]], [[9, 1], [np.nan] * 2, [190, 0]])
    assert list(sheet.get_text("grade")) == ["1.10", "?", "1.1"]
    assert sheet.get_text("note").iloc[0] == "007"


def test_reports_only_unequal_instance_weights(write_file):
    row = "1,1,'a, {b}',x,2024-05-01"
    assert not read_sheet(write_file(f"{HEADER}{row},{{2}}\n{row} {{2.0}}", "t.arff")).notes
    sheet = read_sheet(write_file(f"{HEADER}{row},{{2}} % twice\n{row}", "t.arff"))
    assert "instance weights are ignored" in sheet.notes[0]
    assert list(sheet.get_text("day")) == ["2024-05-01"] * 2


def test_agrees_with_scipy(shared):
    expected = pd.DataFrame(arff.loadarff(shared / "formats/arff/iris.arff")[0])
    table = read_table(shared / "formats/arff/iris.arff")
    pd.testing.assert_frame_equal(table.X, expected.iloc[:, :4])
    assert list(table.y) == [label.decode() for label in expected["class"]]
