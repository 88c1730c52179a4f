"""Tables with one row per feature."""

import pytest

from evofeat import InputError
from evofeat.data.tables import transposition
from evofeat.data.tables.reader import read_sheet

GENES = "gene,S0,S1,S2\nclass,1.1,1.10,1.1\ng0,0.5,1.5,2.5\ng1,4,5,6\n"
VARIANTS = {
    "plain.csv": GENES,
    "title.csv": "Expression\n\n" + GENES.replace("\ng0", "\n\n\n\ng0"),
    "decimal-commas.csv": GENES.replace(",", ";").replace(".5", ",5"),
    "r.tsv": GENES.replace("gene,", "").replace(",", "\t"),
    "pandas.csv": GENES.replace("gene", ""),
    "annotated.csv": "gene,symbol,S0,S1,S2\nclass,,1.1,1.10,1.1\ng0,A,0.5,1.5,2.5\ng1,B,4,5,6\n",
    "book.xlsx": {"data": [line.split(",") for line in GENES.splitlines()]},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_header_becomes_sample_column(write_file, monkeypatch, name):
    monkeypatch.setattr(transposition, "_BLOCK_CELLS", 8)
    sheet = read_sheet(
        write_file(VARIANTS[name], name), expected=["class"], is_text="class".__eq__, transpose=True
    )
    assert list(sheet.get_text("sample")) == ["S0", "S1", "S2"]
    assert list(sheet.get_text("class")) == ["1.1", "1.10", "1.1"]
    assert list(sheet.cells["g1"]) == [4, 5, 6]
    assert [text.replace(",", ".") for text in sheet.get_text("g0")] == ["0.5", "1.5", "2.5"]


def test_header_of_labels_keeps_its_name(write_file):
    sheet = read_sheet(write_file("class,a,b,a\ng0,1,2,3\ng1,4,5,6\n"), transpose=True)
    assert list(sheet.get_text("class")) == ["a", "b", "a"]


@pytest.mark.parametrize("header", ['"S0","S1"', ",S0,S1"])
def test_header_without_first_name_precedes_label_row(write_file, header):
    sheet = read_sheet(write_file(f"{header}\nclass,a,b\ng0,1,2\n"), transpose=True)
    assert list(sheet.get_text("sample")) == ["S0", "S1"]


def test_first_row_of_numbers_is_feature(write_file):
    sheet = read_sheet(write_file("g0,0.5,1.5\ng1,4,5\nclass,a,b\n"), transpose=True)
    assert list(sheet.cells) == ["g0", "g1", "class"]


def test_rejects_row_wider_than_header(write_file):
    with pytest.raises(InputError, match="'g2' has 5 cells, but the header has 4"):
        read_sheet(write_file(GENES + "g2,1,2,3,4\n"), transpose=True)
