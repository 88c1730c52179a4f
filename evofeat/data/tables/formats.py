"""The file suffixes of the table formats, and the syntax of a table source."""

import re
from pathlib import Path

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
FEATHER_SUFFIXES = (".feather", ".arrow")
LIBSVM_SUFFIXES = (".libsvm", ".svm", ".svmlight")
# The UCI repository stores tables under these suffixes without a header row.
HEADERLESS_SUFFIXES = (".data", ".dat")
BINARY_SUFFIXES = (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *FEATHER_SUFFIXES, ".mat")
COMPRESSION_MODULES = frozendict(
    {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
)
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".arff", *HEADERLESS_SUFFIXES, *LIBSVM_SUFFIXES)
_UNSUPPORTED_SUFFIXES = (
    *(".xlsb", ".numbers", ".json", ".jsonl", ".npy", ".npz", ".pkl", ".h5", ".h5ad", ".hdf5"),
    *(".rds", ".rdata", ".sav", ".dta", ".sas7bdat"),
)
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".7z", ".rar")
_SOURCE_PATTERN = re.compile(
    rf"(.+(?:{'|'.join(map(re.escape, WORKBOOK_SUFFIXES))})):([^/\\]+)", re.I
)


def split_source(source: str | Path) -> tuple[Path, str | None]:
    """Split `book.xlsx:NAME` into the path and the worksheet name, which is otherwise None."""
    match = _SOURCE_PATTERN.fullmatch(str(source))
    path, worksheet_name = match.groups() if match else (source, None)
    return Path(path).expanduser(), worksheet_name


def is_compressed(path: Path) -> bool:
    """Return whether the suffix of `path` is that of a supported compression format."""
    return path.suffix.lower() in COMPRESSION_MODULES


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix that names the table format: ".csv" for `table.CSV.gz`."""
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def is_table_file(source: str | Path) -> bool:
    """Return whether the suffix of `source` is that of a supported table format."""
    path = split_source(source)[0]
    suffix = get_format_suffix(path)
    # The LIBSVM collection names its files like `madelon.bz2`.
    return suffix in (*_TEXT_SUFFIXES, *BINARY_SUFFIXES) or (is_compressed(path) and not suffix)


def check_file(path: Path) -> None:
    """Raise `InputError` if `path` is missing, too large or of an unsupported format."""
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path}: no such file")
    suffix = get_format_suffix(path)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: {suffix} is not supported. Save it as CSV, xlsx or Parquet.")
    if suffix in _ARCHIVE_SUFFIXES or (suffix in BINARY_SUFFIXES and is_compressed(path)):
        raise InputError(f"{path} is an archive. Extract the table from it first.")
    limits.check_byte_count(str(path), path.stat().st_size, limits.MAX_FILE_BYTES)
