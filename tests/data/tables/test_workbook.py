"""Worksheet selection, cell types, formulas and merged cells of workbooks."""

from datetime import date, timedelta
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from evofeat import InputError
from evofeat.data.tables.reader import read_sheet


@pytest.fixture
def write_workbook(tmp_path):
    """Write `rows`, then apply the byte `replacements` to the XML, as another writer would."""

    def write(rows, merged_ranges=(), replacements=()):
        workbook, source_path, path = Workbook(), tmp_path / "source.xlsx", tmp_path / "book.xlsx"
        for row in rows:
            workbook.active.append(row)
        for merged_range in merged_ranges:
            workbook.active.merge_cells(merged_range)
        workbook.save(source_path)
        with ZipFile(source_path) as source, ZipFile(path, "w") as archive:
            for member in source.namelist():
                content = source.read(member).replace(b"<v></v>", b"<v />").replace(b" />", b"/>")
                for old, new in replacements:
                    content = content.replace(old, new)
                archive.writestr(member, content)
        return path

    return write


def get_columns(sheet):
    return {column: list(sheet.get_text(column)) for column in sheet.cells}


def test_selects_worksheet_by_name(write_file):
    path = write_file({"train": [["x"], [1], [2]], "test": [["x"], [3]]}, "book.xlsx")
    assert get_columns(read_sheet(f"{path}:Test")) == {"x": ["3"]}


def test_formats_each_cell_type(write_workbook):
    row = [3, 0.1, True, date(2024, 5, 1), timedelta(seconds=62.5), "#DIV/0!", 'a\t"b"\nc']
    sheet = read_sheet(write_workbook([[], [None, *"abcdefg"], [None, *row]]))
    expected = ["3", "0.1", "True", "2024-05-01", "62.5", "#DIV/0!", 'a\t"b"\nc']
    assert [cells[0] for cells in get_columns(sheet).values()] == expected
    assert list(sheet.cells.index) == [3]


FORMULA_ROWS = [["x", "ratio", "class"], [2, "=A2/2", "a"], [0, "=A3/2", "b"]]


@pytest.mark.parametrize("result", [b"<v/>", b"", b"<v>0</v>"], ids=["openpyxl", "none", "zero"])
def test_rejects_uncomputed_formula_unless_ignored(write_workbook, result):
    path = write_workbook(FORMULA_ROWS, replacements=[(b"<v/>", result)])
    with pytest.raises(InputError, match="row 2, column 'ratio': the formula has no computed"):
        read_sheet(path)
    assert get_columns(read_sheet(path, ignored_columns=["Ratio"]))["x"] == ["2", "0"]


def test_rejects_uncomputed_formula_in_label_column(write_workbook):
    path = write_workbook([["=TODAY()"], ["x", "class"], [1, "a"], [2, '=IF(A4>1,"b","a")']])
    with pytest.raises(InputError, match="row 4, column 'class'"):
        read_sheet(path, expected=["class"])


def test_reads_computed_formulas_including_zero(write_workbook):
    zeros = (b"<v/>", b"<v>0</v>")
    path = write_workbook(
        FORMULA_ROWS, replacements=[(b"A2/2</f><v/>", b"A2/2</f><v>1</v>"), zeros]
    )
    assert get_columns(read_sheet(path))["ratio"] == ["1", "0"]
    path = write_workbook(FORMULA_ROWS, replacements=[(b'fullCalcOnLoad="1"', b""), zeros])
    assert get_columns(read_sheet(path))["ratio"] == ["0", "0"]


def test_ignores_formatted_empty_cells(write_workbook):
    formatted_row = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    path = write_workbook([["x", "y"], [1, 2]], replacements=[(b"</sheetData>", formatted_row)])
    assert get_columns(read_sheet(path)) == {"x": ["1"], "y": ["2"]}


def test_rejects_distant_value_before_allocating_range(write_workbook):
    distant_row = b'<row r="5000"><c r="XFD5000"><v>1</v></c></row></sheetData>'
    path = write_workbook([["x", "y"], [1, 2]], replacements=[(b"</sheetData>", distant_row)])
    with pytest.raises(InputError, match="5,000 rows of 16,384 columns"):
        read_sheet(path)


@pytest.mark.parametrize("header_ranges", [["A2:A3"], []])
def test_combines_merged_header_and_repeats_merged_labels(write_workbook, header_ranges):
    rows = [
        ["Pilot study"],
        ["class", "pitch", None, "energy", None],
        [None, "mean", "sd", "mean", "sd"],
        ["sad", 1, 2, 3, 4],
        [None, 5, 6, 7, 8],
    ]
    path = write_workbook(rows, ["A1:E1", "B2:C2", "D2:E2", "A4:A5", *header_ranges])
    assert get_columns(read_sheet(path, expected=["class"])) == {
        "class": ["sad", "sad"],
        "pitch mean": ["1", "5"],
        "pitch sd": ["2", "6"],
        "energy mean": ["3", "7"],
        "energy sd": ["4", "8"],
    }


def test_reads_opendocument_spreadsheet(tmp_path):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    rows = "".join(
        f"<table:table-row><table:table-cell {attributes}><text:p>{text}</text:p>"
        "</table:table-cell></table:table-row>"
        for attributes, text in [
            ('office:value-type="string"', "x"),
            ('office:value-type="float" office:value="1.5"', "1,5"),
        ]
    )
    with ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert get_columns(read_sheet(tmp_path / "book.ods")) == {"x": ["1.5"]}
