"""Manifests: tables that list recordings and their labels."""

from itertools import product
from pathlib import Path

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import FILE_COLUMN_NAMES, find_column_by_names, normalise_text
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.files import resolve_paths
from evofeat.data.corpora.times import find_time_columns, read_segments
from evofeat.data.patterns import remove_audio_suffix
from evofeat.data.tables.formats import split_source
from evofeat.data.tables.reader import read_sheet
from evofeat.data.tables.sheet import Sheet
from evofeat.formatting import format_items

_MANIFEST_STEMS = ("manifest", "metadata", "labels", "validated")  # the last is Common Voice's
_MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")


def find_manifest(directory: Path, encoding: str | None) -> Path | None:
    """Return the table in `directory` that has a conventional name and lists files."""
    files = {path.name.lower(): path for path in directory.iterdir()}
    for stem, suffix in product(_MANIFEST_STEMS, _MANIFEST_SUFFIXES):
        # A metadata.csv may describe only the speakers.
        if (path := files.get(stem + suffix)) and (
            stem == "manifest"
            or _find_file_column(read_sheet(path, expected=FILE_COLUMN_NAMES, encoding=encoding))
        ):
            return path
    return None


def read_manifest(source: str | Path, encoding: str | None) -> Corpus:
    """Read one recording per row. Labels are text, and their column names are in lower case."""
    path = split_source(source)[0]
    sheet = read_sheet(source, expected=FILE_COLUMN_NAMES, encoding=encoding)
    if (file_column := _find_file_column(sheet)) is None:
        raise InputError(
            f"{sheet.name} needs a column called 'file' with the paths of the recordings. "
            f"Its columns are {format_items(sheet.cells)}."
        )
    names = sheet.get_text(file_column)
    if (names == "").any():
        raise sheet.make_cell_error((names == "").idxmax(), file_column, "the file name is missing")

    non_label_columns = {file_column, *find_time_columns(list(sheet.cells)), ""}
    values = {}
    for column in (column for column in sheet.cells if column not in non_label_columns):
        if (name := normalise_text(column)) in values:
            raise InputError(f"{sheet.name} has more than one column called {name!r}")
        values[name] = list(sheet.get_text(column))
    labels = pd.DataFrame(values, index=range(len(names)), dtype=object)
    paths, path_notes = resolve_paths(list(names), path, labels.to_numpy().tolist())
    recordings, time_notes = read_segments(sheet, paths)
    has_generic_name = path.name.lower().partition(".")[0] in _MANIFEST_STEMS
    return Corpus(
        path.resolve().parent.name if has_generic_name else path.resolve().stem,
        recordings,
        labels,
        f"the manifest {source}",
        [*sheet.notes, *path_notes, *time_notes],
        label_files=[path],
    )


def _find_file_column(sheet: Sheet) -> str | None:
    """Return the column of paths, identified by audio extensions in its cells and by its name."""
    columns = list(sheet.cells.columns)
    if any(map(_has_audio_suffix, columns)):
        raise InputError(f"{sheet.name} needs a header row, such as: file,speaker,emotion")
    audio_columns = [
        column for column in columns if any(map(_has_audio_suffix, sheet.get_text(column).head(5)))
    ]
    if len(audio_columns) == 1:
        return str(audio_columns[0])
    return find_column_by_names(audio_columns, FILE_COLUMN_NAMES) or find_column_by_names(
        columns, FILE_COLUMN_NAMES
    )


def _has_audio_suffix(name: str) -> bool:
    return remove_audio_suffix(name) != name
