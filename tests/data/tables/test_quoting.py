"""An unbalanced quote never merges rows, and a quoted multi-line cell is still one cell."""

import pytest

from evofeat import InputError
from evofeat.data.tables.reader import read_sheet

STRAY_QUOTES = [
    {2: '"Come in, he said.', 7: '"Not now, she said.'},
    {2: '"Come in', 7: 'he said."'},  # valid under RFC 4180
    {2: '"Come in', 3: 'he said."'},
    {2: '"Never closed'},
    {350: '"Below the sampled lines', 380: 'closed"'},
    {399: '"In the last row'},
]


def format_manifest(sentences, delimiter):
    rows = [(f"c{i}.wav", sentences.get(i, "Good day."), f"label{i % 3}") for i in range(400)]
    return "".join(delimiter.join(row) + "\n" for row in [("path", "sentence", "label"), *rows])


@pytest.mark.parametrize("sentences", STRAY_QUOTES)
def test_reads_stray_quote_in_tsv_as_text(write_file, sentences):
    sheet = read_sheet(write_file(format_manifest(sentences, "\t"), "validated.tsv"))
    assert list(sheet.get_text("label")) == [f"label{i % 3}" for i in range(400)]
    assert {i: sheet.get_text("sentence").iloc[i] for i in sentences} == sentences


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize("sentences", STRAY_QUOTES)
def test_rejects_stray_quote_in_csv(write_file, sentences, delimiter):
    with pytest.raises(InputError, match=f"quote that opens in row {min(sentences) + 2} "):
        read_sheet(write_file(format_manifest(sentences, delimiter)))


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize("text", ["one\ntwo", "one, two\n\nthree, four", 'say "hi"\nand go'])
def test_keeps_quoted_multiline_cell(write_file, delimiter, text):
    quoted = '"' + text.replace('"', '""') + '"'
    sheet = read_sheet(write_file(format_manifest({5: quoted}, delimiter)))
    assert len(sheet.cells) == 400
    assert sheet.get_text("sentence").iloc[5] == text
