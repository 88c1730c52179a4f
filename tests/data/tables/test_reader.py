"""Every variant of a table file gives the same table, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
from compression import zstd

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from evofeat import InputError
from evofeat.data.tables.formats import is_table_file
from evofeat.data.tables.loader import read_table
from evofeat.data.tables.reader import read_sheet

ROWS = [["id", "f0", "slope", "class"], ["03", 1234.5, -0.25, "sad"], ["10", 98, 0.001, "très gai"]]
CLEAN = "id,f0,slope,class\n03,1234.5,-0.25,sad\n10,98,1e-3,très gai\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
R_TABLE = '"id"|"f0"|"slope"|"class"\n"1"|"03"|1234.5|-0.25|"sad"\n"2"|"10"|98|1e-3|"très gai"\n'
ARFF = """% a comment
@RELATION 'my data'
@attribute id string
@Attribute "f0"\tREAL
@attribute slope numeric % Hz per second
@attribute class{sad, 'très gai'}

@data
"""
VARIANTS = {
    "clean.csv": CLEAN,
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "decimal-commas.csv": EUROPEAN,
    "excel-hint.csv": "sep=;\n" + EUROPEAN,
    "thousands-points.csv": EUROPEAN.replace("1234", "1.234"),
    "thousands-spaces.csv": EUROPEAN.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "thousands-commas.csv": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted-commas.csv": CLEAN.replace("1234.5,-0.25", '"1234,5","-0,25"'),
    "minus-sign.csv": CLEAN.replace("-0", "\N{MINUS SIGN}0"),
    "blank-rows.csv": "\n" + CLEAN.replace("\n", "\n,,,\n \n"),
    "title.csv": "Pitch, by take,,\nExported:,2024\n\n" + CLEAN,
    "two-headers.csv": "who,pitch,pitch,label\n" + CLEAN,
    "comments.csv": "# exported\n" + CLEAN + "# 2 rows\n",
    "code-fence.csv": f"```csv\n{CLEAN}```\n",
    "capitals.csv": CLEAN.replace("id", "ID").replace("class", " CLASS "),
    "padded.csv": CLEAN.replace(",", " , "),
    "trailing-commas.csv": CLEAN.replace("sad", "sad,").replace("gai", "gai,"),
    "row-names.csv": ",id,f0,slope,class\n0,03,1234.5,-0.25,sad\n1,10,98,1e-3,très gai",
    "single-quotes.csv": CLEAN.replace("03", "'03'").replace("sad", "'sad'"),
    "decomposed.csv": CLEAN.replace("è", "e\N{COMBINING GRAVE ACCENT}"),
    "spaces.txt": 'id  f0 slope class\n 03 1234.5\t-0.25 sad \n10 98 1e-3 "très gai"\n',
    "numpy.dat": '# id f0 slope class\n03 1234.5 -0.25 sad\n10 98 1e-3 "très gai"\n',
    "r-tabs.tsv": R_TABLE.replace("|", "\t"),
    "r-spaces.txt": R_TABLE.replace("|", " "),
    "r-commas.csv": R_TABLE.replace("|", ","),
    "gzip.csv.gz": gzip.compress(CLEAN.encode()),
    "bzip2.tsv.bz2": bz2.compress(CLEAN.replace(",", "\t").encode()),
    "lzma.csv.xz": lzma.compress(EUROPEAN.encode()),
    "zstd.csv.zst": zstd.compress(CLEAN.encode()),
    "plain.xlsx": {"data": ROWS},
    "offset.xlsx": {"about": [["Pilot"]], "data": [["Pitch"], [], *([None, *r] for r in ROWS)]},
    "dense.arff": ARFF + "03,1234.5,-0.25,sad % loud\n% gap\n\n\"10\", 98,\t1e-3, 'très gai'\n",
    "spaces.arff": ARFF + "03 1234.5  -0.25 sad\n10, 98 1e-3 'très gai' % quiet\n",
    "weights.arff": ARFF + "03,1234.5,-0.25,sad,{2}\n{0 10,1 98,2 1e-3,3 'très gai'}, {0.5}\n",
    "gzip.arff.gz": gzip.compress(f"{ARFF}03,1234.5,-0.25,sad\n10,98,1e-3,très gai".encode()),
    "sparse.arff": ARFF + "{0 03, 1 1234.5, 2 -0.25}\n{0 '10',1 98,2 1e-3,3 'très gai'}\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_reads_variant_as_reference_table(write_file, name):
    path = write_file(VARIANTS[name], name)
    table = read_table(path, target="class")
    assert is_table_file(path)
    assert table.X.to_dict("list") == {"f0": [1234.5, 98], "slope": [-0.25, 0.001]}
    assert list(table.y) == ["sad", "très gai"]
    assert list(table.ids) == ["03", "10"]


LONG = "a,b,class\n" + "1.5,2.5,x\n" * 300
INVALID_FILES = {
    "word.csv": (LONG + "\n1,about 2,y\n", "row 303, column 'b': 'about 2' is not a number"),
    "power.csv": (LONG + "1,10²,y\n", "row 302, column 'b': '10²' is not a number"),
    "percent.csv": ("a,b,class\n1,5%,x\n2,7%,y\n", "row 2, column 'b': '5%'"),
    "both-marks.csv": (LONG + '1,"2,5",y\n', "row 302, column 'b'.*decimal mark ','"),
    "ambiguous-comma.tsv": ("a\tclass\n1,234\tx\n2,500\ty\n", "row 2, column 'a'.*thousands"),
    "ambiguous-point.csv": ("a;b;class\n0,5;1.234;x\n", "row 2, column 'b'.*thousands"),
    "extra-cell.csv": ("Title\n" + LONG + "1,2,5,y\n", "row 303 has 4 cells"),
    "bare-commas.csv": ("a,b,class\n1,5,2,x\n", "row 2: 'x' is in column 4, which has no name"),
    "bare-commas-in-each-row.csv": ("a,b,class\n7,5,2,x\n3,5,2,y\n9,1,4,x\n", "has no name"),
    "short-row.txt": ("class a b\n" + "x 1 2\ny 3 NA\n" * 3 + "y 4\n", "row 8 has 2 cells"),
    "open-quote.csv": (LONG + '1,2,"y\n3,4,y\n', "quote that opens in row 302"),
    "truncated.csv": (LONG + "1,2", "row 302, column 'class': the label is missing"),
    "header-again.csv": (LONG + LONG, "row 302, column 'a': 'a' is not a number"),
    "header-sorted-down.csv": ("1,2,x\n" + LONG, "data above its header"),
    "totals.csv": ("class,a\nx,1\ny,2\nTotal,3\n", "row 4.*'Total'"),
    "twice.csv": ("a,a,class\n1,2,x\n", "more than one column called 'a'"),
    "cases.csv": ("a,Class,CLASS\n1,x,y\n", "could be any of the columns"),
    "no-header.csv": ("1.5,2.5,x\n3,4,y\n", "needs a header row"),
    "no-rows.csv": ("a,class\n\n", "no rows"),
    "no-numbers.csv": ("id,mood,class\n1,sad,x\n", "no column to use as a feature"),
    "empty.csv": ("", "is empty"),
    "nul.csv": (LONG + "1,2\x005,y\n", "row 302: a NUL"),
    "windows.csv": (CLEAN.encode("cp1252"), "not UTF-8 text.*--encoding"),
    "unicode.txt": (CLEAN.encode("utf-16"), "not UTF-8 text.*--encoding"),
    "table.json": ("{}", "Save it as CSV, xlsx or Parquet"),
    "table.zip": ("", "Extract the table"),
    "no-bom.txt": ("a,class\n1,x".encode("utf-16-le"), "NUL.*--encoding"),
    "truncated.csv.gz": (gzip.compress(LONG.encode())[:-12], "cannot be read"),
    "fake.csv.gz": (CLEAN, "cannot be read"),
    "arff.csv": (ARFF, "is an ARFF file"),
    "no-rows.arff": (ARFF, "no rows"),
    "relational.arff": ("@attribute bag relational\n", "row 1: the type of 'bag' must be"),
    "fake.parquet": (CLEAN, "not a Parquet file"),
    "fake.feather": (CLEAN, "not a Feather file"),
    "fake.xls": (CLEAN, "not a workbook"),
    "empty.xlsx": ({"data": []}, "is empty"),
    "multilabel.txt": ("1,2 1:5\n", "row 1: expected one label"),
    "unsorted.libsvm": ("1 2:5 1:4\n", "not a valid libsvm file"),
    "fake.xlsx": (CLEAN, "not a workbook"),
    "fake.mat": (CLEAN, "not a MATLAB file"),
    "two-tables.xlsx": ({"train": ROWS, "test": ROWS}, r"Name one, as in .*two-tables\.xlsx:train"),
    "short.arff": (ARFF + "03,1,sad\n", "row 9: 3 values for 4 attributes"),
    "quote.arff": (ARFF + "'03,1,2,sad\n", "row 9: the quotes of value 1"),
    "index.arff": (ARFF + "{7 1}\n", "row 9: a sparse row"),
    "fake.arff": (CLEAN, "row 1: expected @relation"),
    "head.arff": (ARFF[:40], "not a complete ARFF file|row 3"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_error_names_cause(write_file, name):
    content, cause = INVALID_FILES[name]
    with pytest.raises(InputError, match=cause):
        read_table(write_file(content, name), target="class")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("name", ["decimal-commas.csv", "r-tabs.tsv", "dense.arff"])
def test_decodes_with_given_encoding(write_file, name, encoding):
    content = VARIANTS[name].encode("utf-8-sig" if encoding == "utf-8" else encoding)
    sheet = read_sheet(write_file(content, name), encoding=encoding)
    assert list(sheet.get_text("id")) == ["03", "10"]
    assert list(sheet.get_text("class")) == ["sad", "très gai"]


@pytest.mark.parametrize("encoding", ["no-such-codec", "base64"])
def test_rejects_unknown_encoding(write_file, encoding):
    with pytest.raises(InputError, match=f"--encoding must name a text encoding, got '{encoding}'"):
        read_sheet(write_file(CLEAN), encoding=encoding)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("table.csv", "x,class\n1,1.1\n2,1.10\n"),
        ("table.xlsx", {"data": [["x", "class"], [1, 1.1], [2, "1.10"]]}),
        ("table.arff", "@attribute x real\n@attribute class {1.1,1.10}\n@data\n1,1.1\n2,1.10\n"),
    ],
)
def test_preserves_spelling_of_text_columns(write_file, name, content):
    sheet = read_sheet(write_file(content, name), is_text=lambda column: column == "class")
    assert list(sheet.get_text("class")) == ["1.1", "1.10"]


def test_keeps_row_of_missing_values(write_file):
    sheet = read_sheet(write_file("a,b\n1,2\n\n?,?\n3,NA\n"), is_text=lambda column: False)
    assert list(sheet.cells.index) == [2, 4, 5]
    np.testing.assert_array_equal(sheet.cells["b"], [2, np.nan, np.nan])


@pytest.mark.parametrize("delimiter", [",", " "])
def test_names_columns_of_headerless_uci_file(write_file, delimiter):
    path = write_file("5.1,3.5,setosa\n7.0,3.2,virginica\n".replace(",", delimiter), "iris.data")
    table = read_table(path, target="x2")
    assert table.X.to_dict("list") == {"x0": [5.1, 7.0], "x1": [3.5, 3.2]}
    assert list(table.y) == ["setosa", "virginica"]


@pytest.mark.parametrize("labels", [["very sad", "very calm"], ["class 1", "class 2"]])
@pytest.mark.parametrize("header", ["class", "emotion label"])
def test_does_not_split_single_column_at_spaces(write_file, header, labels):
    sheet = read_sheet(
        write_file("\n".join([header, *labels * 3]), "labels.txt"), expected=[header]
    )
    assert list(sheet.get_text(header)) == labels * 3


@given(
    arrays(
        float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(width=32, allow_nan=False)
    ),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "\n\n"]),
)
def test_round_trips_numbers_in_any_dialect(tmp_path_factory, values, dialect, quoting, prefix):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect[0], quoting=quoting)
    writer.writerow([*(f"x{i}" for i in range(values.shape[1])), "class"])
    writer.writerows([*(f"{x:.17e}".replace(".", dialect[1]) for x in row), "a"] for row in values)
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(prefix + text.getvalue(), encoding="utf-8", newline="")
    np.testing.assert_allclose(read_table(path).X, values, rtol=1e-15)


def test_corrupted_file_gives_table_or_input_error(write_file):
    rng = np.random.default_rng(0)
    names = ["clean.csv", "title.csv", "spaces.txt", "r-tabs.tsv", "dense.arff", "weights.arff"]
    replacements = ["", *",;\"'\n\r\t{}%?.-e0 "]
    sheets, error_count = [], 0
    for name in names * 60:
        characters = list(VARIANTS[name])
        for index in rng.integers(len(characters), size=rng.integers(1, 6)):
            characters[index] = rng.choice(replacements)
        try:
            sheets.append(read_sheet(write_file("".join(characters), name), expected=["class"]))
        except InputError:
            error_count += 1
    assert min(len(sheets), error_count) > 50
    assert all(len(sheet.cells) and sheet.cells.columns.is_unique for sheet in sheets)
