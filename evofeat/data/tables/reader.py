"""The entry point for reading a table file of any format: feature tables, labels and manifests."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import formats
from evofeat.data.tables.arff import is_arff, read_arff
from evofeat.data.tables.delimited import read_delimited
from evofeat.data.tables.libsvm import is_libsvm, read_libsvm
from evofeat.data.tables.sheet import ReadOptions, Sheet
from evofeat.data.tables.text_streams import open_text, read_sample_lines
lazy from evofeat.data.tables.arrow import read_arrow
lazy from evofeat.data.tables.matlab import read_matlab
lazy from evofeat.data.tables.workbook import read_workbook


def read_sheet(
    source: str | Path,
    *,
    expected: Sequence[str] = (),
    is_text: Callable[[str], bool] = lambda name: True,
    ignored_columns: Collection[str] = (),
    encoding: str | None = None,
    transpose: bool = False,
) -> Sheet:
    """Read a delimited text, workbook, ARFF, libsvm, Parquet, Feather or MATLAB file.

    Parameters
    ----------
    source : str or Path
        The file. `book.xlsx:NAME` selects a worksheet. A text file may be compressed.
    expected : sequence of str, default=()
        Column names that identify the header row and the worksheet.
    is_text : callable, default=all columns
        Receives a column name, and returns whether the cells of a text format keep their exact
        spelling, as the identifier `03` and the label `1.10` must.
    ignored_columns : collection of str, default=()
        Columns that the caller discards, which may therefore contain uncomputed formulas.
    encoding : str or None, default=None
        The encoding of a text file. None is UTF-8, with or without a byte order mark.
    transpose : bool, default=False
        Whether the file has one row per feature and one column per sample.

    Returns
    -------
    Sheet
        At least one row. Unnamed row names, as pandas and R write them, are the column "".
    """
    path, worksheet_title = formats.split_source(source)
    formats.check_file(path)
    options = ReadOptions(expected, is_text, ignored_columns, transpose)
    suffix = formats.get_format_suffix(path)
    if suffix in formats.WORKBOOK_SUFFIXES:
        sheet = read_workbook(path, worksheet_title, options)
    elif suffix in (*formats.PARQUET_SUFFIXES, *formats.FEATHER_SUFFIXES):
        sheet = read_arrow(path, options)
    elif suffix == ".mat":
        sheet = read_matlab(path, transpose)
    else:
        sheet = _read_text_file(path, encoding, options)
    if sheet.cells.index.empty if sheet.sparse else sheet.cells.empty:
        raise InputError(f"{sheet.name} has no rows of data")
    return sheet


def _read_text_file(path: Path, encoding: str | None, options: ReadOptions) -> Sheet:
    name, suffix = str(path), formats.get_format_suffix(path)
    with open_text(path, encoding) as stream:
        lines = read_sample_lines(stream, name)
        if suffix != ".arff" and is_arff(lines):
            raise InputError(f"{name} is an ARFF file. Rename it with the suffix .arff.")
        # libsvm has no customary suffix, so it is recognised by its content.
        if suffix != ".arff" and suffix not in formats.LIBSVM_SUFFIXES and not is_libsvm(lines):
            return read_delimited(stream, name, options, suffix in formats.HEADERLESS_SUFFIXES)
        if options.transpose:
            raise InputError(f"{name}: ARFF and libsvm rows are samples; remove --transpose")
        if suffix == ".arff":
            return read_arff(stream, name, options)
        return read_libsvm(stream, name, options.expected)
