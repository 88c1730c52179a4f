"""The reader of Parquet and Feather (Arrow IPC) files, through pyarrow."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.dataset as ds

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits
from evofeat.data.tables.delimited import assign_column_names, read_converted
from evofeat.data.tables.formats import PARQUET_SUFFIXES
from evofeat.data.tables.sheet import ReadOptions, Sheet
from evofeat.data.tables.text_streams import open_text_buffer


def read_arrow(path: Path, options: ReadOptions) -> Sheet:
    """Read a Parquet or Feather file with its declared types.

    A stored pandas index becomes the first columns, the fields of a struct become `name.field`,
    and a numeric list column of constant length becomes `name_0`, `name_1`, ...
    """
    table, index_names = _load_table(path)
    sheet = Sheet(str(path), pd.DataFrame())
    header: list[str] = []
    arrays = []
    columns = zip(table.column_names, table.columns, strict=True)
    for stored_name, stored_array in sorted(columns, key=lambda item: item[0] not in index_names):
        for name, array in _flatten_column(stored_name, stored_array, sheet):
            name = "" if name == "__index_level_0__" and not header else name
            if stored_name in index_names:
                sheet.non_features[name] = "the index"
            header.append(name)
            arrays.append(_convert_column(name, array, sheet))
    sheet.cells = pa.table(arrays, names=list(map(str, range(len(arrays))))).to_pandas()
    sheet.cells.columns = range(len(arrays))
    sheet.cells.index = pd.RangeIndex(1, len(sheet.cells) + 1)
    assign_column_names(sheet, header)
    for name, column_type in sheet.declared_types.items():
        if column_type == "time":
            sheet.cells[name] = sheet.cells[name].astype("str")
    if not options.transpose:
        return sheet
    with open_text_buffer() as buffer:
        sheet.cells.to_csv(buffer, sep="\t", index=False)
        return read_converted(buffer, sheet.name, options)


def _load_table(path: Path) -> tuple[pa.Table, list[str]]:
    """Check the size limits against the metadata, and return the table and its index columns."""
    is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
    try:
        dataset = ds.dataset(path, format="parquet" if is_parquet else "ipc")
        row_count, column_count = dataset.count_rows(), len(dataset.schema)
        limits.check_shape(str(path), row_count, column_count)
        if list_names := [field.name for field in dataset.schema if _is_numeric_list(field.type)]:
            for array in dataset.head(1, columns=list_names, batch_size=64).columns:
                column_count += len(pc.list_flatten(array)) - 1
            limits.check_shape(str(path), row_count, column_count)
        table = dataset.to_table()
        table.validate(full=True)
        index_columns = (table.schema.pandas_metadata or {}).get("index_columns", ())
        # A RangeIndex is a dictionary in the metadata, not a column.
        return table, [name for name in index_columns if isinstance(name, str)]
    except limits.SizeLimitError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        format_name = "Parquet" if is_parquet else "Feather"
        raise InputError(f"{path} is damaged or not a {format_name} file ({error})") from None


def _is_numeric(data_type: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(check(data_type) for check in checks)


def _is_numeric_list(data_type: pa.DataType) -> bool:
    list_types = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    return isinstance(data_type, list_types) and _is_numeric(data_type.value_type)


def _flatten_column(
    name: str, array: pa.ChunkedArray, sheet: Sheet
) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """Yield the scalar columns in `array`, and note in `sheet` a column that has none."""
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _flatten_column(f"{name}.{field.name}", child, sheet)
    elif (
        _is_numeric_list(array.type)
        and len(lengths := pc.list_value_length(array).drop_null().unique()) == 1
    ):
        for index in range(lengths[0].as_py()):
            yield f"{name}_{index}", pc.list_element(array, index)
    elif pa.types.is_nested(array.type) or array.type in (pa.binary(), pa.large_binary()):
        sheet.notes.append(f"{sheet.name}: the column {name!r} of type {array.type} is ignored.")
    else:
        yield name, array


def _convert_column(name: str, array: pa.ChunkedArray, sheet: Sheet) -> pa.ChunkedArray:
    """Record the declared type of `array` in `sheet`, and return it as numbers or text."""
    if pa.types.is_dictionary(array.type):
        sheet.declared_types[name] = "nominal"
        sheet.categories[name] = list(map(str, array.combine_chunks().dictionary.to_pylist()))
        return array.cast(array.type.value_type)
    # Strings stay undeclared: converters from CSV often store every column as a string.
    if pa.types.is_temporal(array.type):
        sheet.declared_types[name] = "time"
    elif _is_numeric(array.type):
        sheet.declared_types[name] = "numeric"
    return array.cast(pa.float64()) if pa.types.is_decimal(array.type) else array
