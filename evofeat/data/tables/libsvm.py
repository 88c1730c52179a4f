"""The reader of the sparse libsvm (SVMlight) format, through scikit-learn."""

import re
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import IO

import pandas as pd
lazy from scipy.sparse import csr_array
lazy from sklearn.datasets import load_svmlight_file

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits
from evofeat.data.tables.sheet import Sheet, SparseColumns
from evofeat.data.tables.text_streams import iterate_lines

_LABEL_NAMES = ("label", "class", "target", "y")
_ROW_PATTERN = re.compile(r"[-+]?[\d.][\d.,eE+-]*+(\s++qid:\d++)?+(\s++\d++:[^\s:,;]++)*+")


def _strip_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def is_libsvm(lines: list[str]) -> bool:
    """Return whether `lines`, the first lines of a file, have the form `label index:value ...`."""
    rows = list(filter(None, map(_strip_comment, lines)))[:8]
    return all(map(_ROW_PATTERN.fullmatch, rows)) and any(":" in row for row in rows)


def read_libsvm(stream: IO[str], name: str, expected: Sequence[str]) -> Sheet:
    """Read a libsvm file as sparse features, and the columns `label` and, if present, `query_id`.

    A feature is named by its index in the file (`x1`, `x2`, ...), so that the names agree between
    a training file and a test file, whether indices start at 0 or at 1. The format does not
    name the label, so it is `class`, `target` or `y` instead if that name is `expected`.
    """
    with SpooledTemporaryFile(1 << 24) as buffer:
        line_numbers = _copy_rows(stream, buffer, name)
        buffer.seek(0)
        try:
            X, y, query_ids = load_svmlight_file(buffer, zero_based=True, query_id=True)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{name} is not a valid libsvm file: {error}") from None
    if len(query_ids) not in (0, len(y)):
        raise InputError(f"{name}: only {len(query_ids):,} of {len(y):,} rows have a qid")
    first_index = int(X.indices.all())  # 1 unless the file uses index 0
    names = [f"x{index}" for index in range(first_index, X.shape[1])]
    label_name = next((column for column in expected if column.lower() in _LABEL_NAMES), "label")
    labels = pd.DataFrame(
        {label_name: [repr(v).removesuffix(".0") for v in y.tolist()]}, line_numbers
    )
    if len(query_ids):
        labels["query_id"] = query_ids.astype(str)
    return Sheet(
        name,
        labels,
        ".",
        non_features=dict.fromkeys(labels, "not a libsvm feature"),
        sparse=SparseColumns(csr_array(X[:, first_index:]), pd.Index(names)),
    )


def _copy_rows(stream: IO[str], output: IO[bytes], name: str) -> list[int]:
    """Copy the data rows to `output`, checking the size limits, and return their line numbers."""
    line_numbers: list[int] = []
    column_count = value_count = 0
    for line_number, line in enumerate(iterate_lines(stream, name), 1):
        if not (row := _strip_comment(line)):
            continue
        if "," in (label := row.split(maxsplit=1)[0]):
            raise InputError(f"{name}, row {line_number}: expected one label, got {label[:40]!r}")
        last_index = row.rsplit(maxsplit=1)[-1].rpartition(":")[0]  # indices are ascending
        if last_index.isdecimal():
            column_count = max(column_count, int(last_index[:20]))
        line_numbers.append(line_number)
        value_count += row.count(":")
        limits.check_sparse_shape(name, len(line_numbers), column_count, value_count)
        output.write(row.encode() + b"\n")
    return line_numbers
