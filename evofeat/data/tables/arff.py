"""The reader of dense and sparse ARFF, as Weka, OpenML and openSMILE write it.

SciPy's reader is not used because it rejects string attributes and sparse rows.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import IO

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits
from evofeat.data.tables.delimited import assign_column_names, parse_cells
from evofeat.data.tables.layout import Dialect
from evofeat.data.tables.sheet import ColumnType, ReadOptions, Sheet
from evofeat.data.tables.text_streams import iterate_lines, open_text_buffer

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE_PATTERN = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_CATEGORIES_PATTERN = re.compile(rf"\{{((?:{_QUOTED}|[^}}])*+)\}}")
_COMMA_VALUE_PATTERN = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,\t%]*+) *+(,|\t|%.*|$)")
_SPACE_VALUE_PATTERN = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,\s%]*+)\s*+(,|%.*|$|(?<=\s))")
_SPARSE_ENTRY_PATTERN = re.compile(
    rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,}}]++)\s*+(,|\}}\s*(?:%.*)?$)"
)
_WEIGHT_PATTERN = re.compile(r"\{\s*([\d.]+(?:[eE][-+]?\d+)?)\s*\}\s*(?:%.*)?")
_INTEGER_PATTERN = re.compile(r"0|-?[1-9]\d{0,14}")
_SPECIAL_CHARACTERS = "'\"%{\t"
_TYPES: frozendict[str, ColumnType] = frozendict(
    numeric="numeric", real="numeric", integer="numeric", string="text", date="time"
)


@dataclass(frozen=True)
class _Attribute:
    name: str
    column_type: ColumnType
    categories: list[str]

    @property
    def is_text(self) -> bool:
        """Whether parsing the values as numbers could change their spelling."""
        if self.column_type == "nominal":
            return not all(map(_INTEGER_PATTERN.fullmatch, self.categories))
        return self.column_type != "numeric"


def is_arff(lines: list[str]) -> bool:
    """Return whether `lines`, the first lines of a file, start an ARFF header."""
    statements = (line.strip().lower() for line in lines)
    return next((s for s in statements if s and s[0] != "%"), "").startswith("@relation")


def read_arff(stream: IO[str], name: str, options: ReadOptions) -> Sheet:
    """Read an ARFF file with its declared types. Instance weights are reported, not applied."""
    statements = _iterate_statements(stream, name)
    attributes = _parse_header(statements, name)
    # Counted in a separate pass, because expanding sparse rows up to the limit takes seconds.
    line_numbers = []
    for line_number, _ in statements:
        line_numbers.append(line_number)
        limits.check_shape(name, len(line_numbers), len(attributes))
    first_line_number = min(line_numbers, default=inf)
    statements = (
        item for item in _iterate_statements(stream, name) if item[0] >= first_line_number
    )
    text_indices = [i for i, a in enumerate(attributes) if a.is_text or options.is_text(a.name)]
    with open_text_buffer() as buffer:
        weights = _write_csv(statements, attributes, buffer, name)
        buffer.seek(0)
        cells = parse_cells(buffer, name, Dialect(","), ".", len(attributes), text_indices)
    cells.index = pd.Index(line_numbers)
    sheet = Sheet(
        name,
        cells,
        ".",
        declared_types={attribute.name: attribute.column_type for attribute in attributes},
        categories={a.name: a.categories for a in attributes if a.column_type == "nominal"},
    )
    assign_column_names(sheet, [attribute.name for attribute in attributes])
    if len(weights) > 1:
        sheet.notes.append(f"{name}: the instance weights are ignored; all rows count equally.")
    return sheet


def _iterate_statements(stream: IO[str], name: str) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line that is not blank or a comment."""
    for line_number, line in enumerate(iterate_lines(stream, name), 1):
        if (statement := line.strip()) and statement[0] != "%":
            yield line_number, statement


def _parse_header(statements: Iterator[tuple[int, str]], name: str) -> list[_Attribute]:
    """Consume `statements` up to `@data`, and return the attributes."""
    attributes: list[_Attribute] = []
    for line_number, statement in statements:
        if statement.lower().startswith("@data") and attributes:
            return attributes
        if not statement.lower().startswith(("@relation", "@data")):
            try:
                attributes.append(_parse_attribute(statement))
            except ValueError as error:
                raise InputError(f"{name}, row {line_number}: {error}") from None
            limits.check_shape(name, 0, len(attributes))
    raise InputError(f"{name} is not a complete ARFF file: it lacks @attribute or @data lines")


def _parse_attribute(statement: str) -> _Attribute:
    if not (match := _ATTRIBUTE_PATTERN.match(statement)):
        raise ValueError(f"expected @relation, @attribute or @data, got {statement[:40]!r}")
    name = _unquote_value(match[1])
    if nominal := _CATEGORIES_PATTERN.match(match[2]):
        categories = _split_values(nominal[1], _COMMA_VALUE_PATTERN)
        return _Attribute(name, "nominal", categories)
    type_name = re.split(r"\W", match[2].lower(), maxsplit=1)[0]
    if type_name not in _TYPES:
        raise ValueError(
            f"the type of {name!r} must be {', '.join(_TYPES)} or {{value, ...}}, "
            f"got {match[2][:40]!r}"
        )
    return _Attribute(name, _TYPES[type_name], [])


def _write_csv(
    statements: Iterator[tuple[int, str]], attributes: list[_Attribute], output: IO[str], name: str
) -> set[str]:
    """Write the data rows as CSV, and return their distinct instance weights."""
    # A sparse row omits zeros; the zero of a nominal attribute is its first value.
    defaults = [a.categories[0] if a.categories else "0" for a in attributes]
    writer = csv.writer(output)
    weights = set()
    for line_number, statement in statements:
        row, weight = _split_weight(statement)
        weights.add(weight)
        try:
            if row.count(",") == len(attributes) - 1 and not any(
                c in row for c in _SPECIAL_CHARACTERS
            ):
                output.write(row + "\n")
            elif row.startswith("{"):
                writer.writerow(_parse_sparse_row(row, defaults))
            else:
                writer.writerow(_parse_dense_row(row, len(attributes)))
        except ValueError as error:
            raise InputError(f"{name}, row {line_number}: {error}") from None
    return weights


def _split_weight(statement: str) -> tuple[str, str]:
    """Split a data line into its values and its trailing `{weight}`, which defaults to 1."""
    start = statement.rfind("{")
    if (
        start > 0
        and statement[start - 1] in ", \t}"
        and (match := _WEIGHT_PATTERN.fullmatch(statement, start))
    ):
        return statement[:start].rstrip().removesuffix(",").rstrip(), match[1].removesuffix(".0")
    return statement, "1"


def _unquote_value(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(['\"\\%])", r"\1", value[1:-1]) if value[:1] in ("'", '"') else value


def _split_values(text: str, pattern: re.Pattern[str]) -> list[str]:
    values, offset = [], 0
    while match := pattern.match(text, offset):
        values.append(_unquote_value(match[1]))
        offset = match.end()
        if offset == len(text) and match[2] not in (",", "\t"):
            return values
    raise ValueError(f"the quotes of value {len(values) + 1} are unbalanced")


def _parse_dense_row(row: str, width: int) -> list[str]:
    """Split `row` at commas and tabs, or else, as Weka also allows, at spaces."""
    if "," in row or "\t" in row:
        try:
            # Tried first because some writers leave a value with a space unquoted.
            if len(values := _split_values(row, _COMMA_VALUE_PATTERN)) == width:
                return values
        except ValueError:
            pass
    if len(values := _split_values(row, _SPACE_VALUE_PATTERN)) != width:
        raise ValueError(f"{len(values)} values for {width} attributes")
    return values


def _parse_sparse_row(row: str, defaults: list[str]) -> list[str]:
    values, offset = defaults.copy(), 1
    if row[1:].partition("%")[0].strip() == "}":
        return values
    while (match := _SPARSE_ENTRY_PATTERN.match(row, offset)) and int(match[1]) < len(values):
        values[int(match[1])] = _unquote_value(match[2])
        if match[3] != ",":
            return values
        offset = match.end()
    raise ValueError(f"a sparse row must be {{index value, ...}} with indices < {len(defaults)}")
