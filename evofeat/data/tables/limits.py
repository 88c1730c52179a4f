"""Size limits of tables. Each reader checks them before it allocates the cells."""

from evofeat.algorithms.errors import InputError
from evofeat.data.sparse_frames import should_stay_sparse

MAX_FILE_BYTES = 8 * 10**9  # also applies to text after decompression
MAX_WORKBOOK_BYTES = 10**9  # after decompression
MAX_CELLS = 250_000_000  # 2 GB as float64
MAX_WORKSHEET_CELLS = 60_000_000  # calamine allocates 32 bytes per cell of the used range
MAX_SPARSE_VALUES = 100_000_000  # non-zero
MAX_COLUMNS = 1_000_000
MAX_LINE_CHARACTERS = 64_000_000


class SizeLimitError(InputError):
    """A table or its file exceeds a size limit."""


def check_byte_count(name: str, byte_count: int, limit: int) -> None:
    """Raise `SizeLimitError` if `byte_count` exceeds `limit`."""
    if byte_count > limit:
        raise SizeLimitError(f"{name} contains {byte_count:,} bytes; the limit is {limit:,}")


def check_sparse_shape(name: str, row_count: int, column_count: int, value_count: int) -> None:
    """Raise `SizeLimitError` if a table with `value_count` non-zero values exceeds a limit."""
    if column_count > MAX_COLUMNS or not should_stay_sparse(row_count, column_count, value_count):
        check_shape(name, row_count, column_count)
    if value_count > MAX_SPARSE_VALUES:
        raise SizeLimitError(
            f"{name} has at least {value_count:,} non-zero values; the limit is "
            f"{MAX_SPARSE_VALUES:,}"
        )


def check_shape(name: str, row_count: int, column_count: int, max_cells: int = MAX_CELLS) -> None:
    """Raise `SizeLimitError` if a table exceeds `MAX_COLUMNS` columns or `max_cells` cells."""
    if column_count > MAX_COLUMNS or row_count * column_count > max_cells:
        raise SizeLimitError(
            f"{name} is too large: it has at least {row_count:,} rows of {column_count:,} columns, "
            f"and the limits are {max_cells:,} cells and {MAX_COLUMNS:,} columns"
        )
