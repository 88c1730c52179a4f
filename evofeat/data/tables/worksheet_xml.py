"""A scan of an xlsx worksheet's XML for two facts that calamine does not report.

One is the extent of the values, which is needed before calamine allocates them as a dense array.
The other is the formulas without a computed result, which calamine returns as 0 or as empty.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from evofeat.data.tables import limits

_VALUE_CELL_PATTERN = re.compile(rb'c r="([A-Z]{1,3})\d++"[^>]*+(?<!/)>\s*+<[^/]')
_LAST_VALUE_CELL_PATTERN = re.compile(rb'(?s:.*)c r="[A-Z]{1,3}(\d++)"[^>]*+(?<!/)>\s*+<[^/]')
_FORMULA_CELL_PATTERN = re.compile(
    rb'<c r="([A-Z]{1,3})(\d++)"([^>]*+)>\s*+<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)\s*+(?:<v>([^<]*+))?'
)


def scan_worksheet(archive: ZipFile, title: str, name: str) -> dict[int, list[int]]:
    """Check the size limit of the worksheet `title`, and locate its uncomputed formulas.

    Returns their 1-based row numbers by 0-based column index.
    """
    if "xl/workbook.xml" not in archive.namelist():  # OpenDocument
        return {}
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    # XlsxWriter stores 0 as the result of every formula, and requests a recalculation.
    has_placeholders = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    uncomputed_rows: dict[bytes, list[int]] = {}
    zero_rows: dict[bytes, list[int]] = {}
    has_computed_result = False
    column_count = 0
    for chunk in _read_chunks(archive, _find_member(archive, workbook, title)):
        column_letters = set(_VALUE_CELL_PATTERN.findall(chunk))
        if column_letters and (last_cell := _LAST_VALUE_CELL_PATTERN.match(chunk)):
            column_count = max(column_count, *(_parse_column(c) + 1 for c in column_letters))
            row_count = int(last_cell[1])
            limits.check_shape(name, row_count, column_count, limits.MAX_WORKSHEET_CELLS)
        formulas = _FORMULA_CELL_PATTERN.findall(chunk) if b"<f" in chunk else ()
        for letters, row, attributes, result in formulas:
            if not result and b't="str"' not in attributes:  # a computed "" has the type str
                uncomputed_rows.setdefault(letters, []).append(int(row))
            elif result == b"0":
                zero_rows.setdefault(letters, []).append(int(row))
            else:
                has_computed_result = True
    if has_placeholders and not has_computed_result:
        uncomputed_rows |= zero_rows
    return {_parse_column(letters): rows for letters, rows in uncomputed_rows.items()}


def _find_member(archive: ZipFile, workbook: ElementTree.Element, title: str) -> str:
    """Return the path in `archive` of the worksheet `title`."""
    elements = {element.get("name"): element for element in workbook.iterfind(".//{*}sheet")}
    relationship_ids = [v for key, v in elements[title].items() if key.endswith("}id")]
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    return str(PurePosixPath("/xl", targets[relationship_ids[0]])).lstrip("/")


def _read_chunks(archive: ZipFile, member: str) -> Iterator[bytes]:
    """Yield the content of `member` in chunks that do not split a row."""
    remainder = b""
    with archive.open(member) as file:
        while block := file.read(1 << 22):
            chunk, _, remainder = (remainder + block).rpartition(b"row>")
            yield chunk
    yield remainder


def _parse_column(letters: bytes) -> int:
    """Return the 0-based index of a column reference such as `AB`."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
