"""Output files: atomic writes, overwrite checks, directory locks, and CSV and JSON encoding."""

import csv
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

lazy import filelock
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError

type StrPath = str | os.PathLike[str]

LOCK_FILE = ".evofeat.lock"

_LOCK_TIMEOUT_SECONDS = 0.5  # a killed process may take this long to close its files
_FORMULA_PATTERN = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def check_output_paths(*paths: StrPath, overwrite: bool = False) -> None:
    """Raise `InputError` if a path is a directory, or exists and `overwrite` is false."""
    for path in map(Path, paths):
        if path.is_dir():
            raise InputError(f"{path} is a directory, expected a file name")
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} already exists; choose another name, or replace it with --overwrite "
                "(overwrite=True in Python)"
            )


def check_inputs_preserved(outputs: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `InputError` if replacing or deleting the `outputs` would affect one of the `inputs`.

    Files are compared by device and inode, so links and relative paths are detected. An output
    that is a directory stands for every file below it.
    """
    files = [file for path in map(Path, outputs) for file in (path, *path.rglob("*"))]
    outputs_by_id = {_get_file_id(file): file for file in files if file.is_file()}
    for path in inputs if outputs_by_id else ():
        if (output := outputs_by_id.get(_get_file_id(path))) is not None:
            raise InputError(
                f"the output {output} would replace the input {os.fspath(path)}; "
                "choose another --output"
            )


def _get_file_id(path: StrPath) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError, ValueError:  # The reader of the file reports the cause.
        return None
    return status.st_dev, status.st_ino


@contextmanager
def lock_directory(directory: StrPath) -> Iterator[None]:
    """Create `directory` and hold an exclusive lock on it; raise `InputError` if it is locked.

    The operating system releases the lock if the process is killed. On a normal exit the lock
    file is deleted, as are the directories created here if they are empty.
    """
    path = Path(directory)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, expected a directory")
    created = list(takewhile(lambda parent: not parent.exists(), (path, *path.parents)))
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / LOCK_FILE, timeout=_LOCK_TIMEOUT_SECONDS)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{path} is locked by another evofeat run; wait for that run to end, "
            "or choose another directory"
        ) from None
    try:
        yield
    finally:
        # Unlink before releasing: filelock retries if the file that it has locked is unlinked.
        with suppress(OSError):
            (path / LOCK_FILE).unlink()
        lock.release()
        with suppress(OSError):
            for parent in created:
                parent.rmdir()


@contextmanager
def atomic_write(
    path: StrPath, *, text: bool = False, overwrite: bool = False
) -> Iterator[IO[Any]]:
    """Open a temporary file that is flushed to disk and renamed to `path` when the block ends.

    Missing parent directories are created. With `text`, the file takes strings and stores UTF-8.
    """
    check_output_paths(path, overwrite=overwrite)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file, so it cannot be replaced")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _get_temporary_path(target, uuid.uuid4().hex)
    try:
        with (
            temporary_path.open("x", encoding="utf-8", errors="backslashreplace", newline="")
            if text
            else temporary_path.open("xb")
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        # Another process may have created `path` during the write.
        check_output_paths(path, overwrite=overwrite)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(path: Path) -> None:
    """Delete the temporary files that killed `atomic_write` calls for `path` left behind."""
    for temporary_path in path.parent.glob(_get_temporary_path(path, "*").name):
        temporary_path.unlink()


def _get_temporary_path(path: Path, token: str) -> Path:
    return path.with_name(f".{path.name[:40]}.{token}.partial")  # within a 255-byte name limit


def write_text(path: StrPath, text: str, *, overwrite: bool = False) -> None:
    """Write `text` atomically as UTF-8."""
    with atomic_write(path, text=True, overwrite=overwrite) as file:
        file.write(text)


def write_json(path: StrPath, value: object, *, overwrite: bool = False) -> None:
    """Write `format_json(value)` atomically."""
    write_text(path, format_json(value) + "\n", overwrite=overwrite)


def write_csv(
    path: StrPath,
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    *,
    overwrite: bool = False,
) -> None:
    """Write a CSV file atomically, in the format of `stream_csv`."""
    with atomic_write(path, text=True, overwrite=overwrite) as file:
        stream_csv(file, header, rows)


def write_frame(path: StrPath, frame: pd.DataFrame, *, overwrite: bool = False) -> None:
    """Write a DataFrame without its index, as `write_csv` does."""
    rows = frame.itertuples(index=False, name=None)
    write_csv(path, list(frame.columns), rows, overwrite=overwrite)


def stream_csv(file: IO[str], header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV rows to `file`. Text that a spreadsheet would evaluate gets a leading `'`."""
    line_writer = _LineFeedWriter(file)
    writer = csv.writer(line_writer)
    writer.writerow(map(_escape_cell, header))
    for row in rows:
        has_numbers = len(row) > 1 and isinstance(row[-1], NumberCells)
        line_writer.ending = f",{row[-1]}\n" if has_numbers else "\n"
        writer.writerow(map(_escape_cell, row[:-1] if has_numbers else row))


class NumberCells(str):
    """Numbers that are already formatted as CSV. As the last item of a row, it is several cells."""


def format_number_rows(matrix: NDArray[Any]) -> list[NumberCells]:
    """Return each row of `matrix` in the shortest text that identifies its values; NaN is empty.

    Arrow does this ten times faster than the `csv` module, and without the GIL.
    """
    cells = pa.array(matrix.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
    rows = pa.ListArray.from_arrays(range(0, len(cells) + 1, matrix.shape[1]), cells)
    return list(map(NumberCells, pc.binary_join(rows, ",").to_pylist()))


class _LineFeedWriter:
    """Ends rows with LF. With LF as its `lineterminator`, `csv` does not quote a CR in a cell."""

    def __init__(self, file: IO[str]) -> None:
        self.file, self.ending = file, "\n"

    def write(self, row: str) -> None:
        self.file.write(row.removesuffix("\r\n") + self.ending)


def _escape_cell(value: object) -> object:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str):
        is_formula = _FORMULA_PATTERN.match(value) and not _NUMBER_PATTERN.fullmatch(value)
        return f"'{value}" if is_formula else value
    return "" if isinstance(value, float) and math.isnan(value) else value


def format_json(value: object) -> str:
    """Return strict JSON: arrays become lists, paths strings, and NaN and infinity null."""
    return json.dumps(_convert_to_builtins(value), indent=2, allow_nan=False)


def _convert_to_builtins(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_to_builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_builtins(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
