"""Each reader rejects a table over the limits before it parses the cells."""

import gzip
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet
from scipy.io import savemat
from scipy.sparse import csc_array

from evofeat import InputError
from evofeat.data.tables import libsvm, limits
from evofeat.data.tables.reader import read_sheet

CELL_LIMIT_MESSAGE = "limits are 250,000,000 cells"
WIDE_CSV = ",".join(f"x{i}" for i in range(20_000)) + "\n1,1" * 20_000
LARGE_FILES = {
    "wide.csv": WIDE_CSV,
    "wide.csv.gz": gzip.compress(WIDE_CSV.encode()),
    "index.libsvm": "1 99999999999999999999999999:1\n",
    "wide.txt": "1 1:1 1000001:1\n",
    "sparse.arff": "".join(f"@attribute x{i} real\n" for i in range(20_000))
    + "@data\n"
    + "{}\n" * 20_000,
}


@pytest.mark.parametrize("name", LARGE_FILES)
def test_rejects_large_text_file(write_file, monkeypatch, name):
    monkeypatch.setattr(pd, "read_csv", None)
    monkeypatch.setattr(libsvm, "load_svmlight_file", None)
    with pytest.raises(InputError, match=CELL_LIMIT_MESSAGE):
        read_sheet(write_file(LARGE_FILES[name], name))


def test_rejects_large_binary_file(tmp_path):
    savemat(tmp_path / "t.mat", {"X": csc_array((10, 1_000_001))})
    table = pa.table({f"x{i}": pa.nulls(1_000_000) for i in range(251)})
    feather.write_feather(table, tmp_path / "t.feather", chunksize=1_000_000)
    embeddings = pa.ListArray.from_arrays([0] + [20_000] * 20_000, [0.0] * 20_000)
    parquet.write_table(pa.table({"embedding": embeddings}), tmp_path / "t.parquet")
    for name in ("t.mat", "t.feather", "t.parquet"):
        with pytest.raises(InputError, match=CELL_LIMIT_MESSAGE):
            read_sheet(tmp_path / name)


def test_limits_apply_to_decompressed_size(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 10**5)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**5)
    with ZipFile(tmp_path / "t.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(10**6))
    for path in (tmp_path / "t.xlsx", write_file(gzip.compress(b"x,y\n" * 10**5), "t.csv.gz")):
        with pytest.raises(InputError, match="bytes; the limit is 100,000"):
            read_sheet(path)
