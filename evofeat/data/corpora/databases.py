"""audformat databases: a `db.yaml` header, and tables in Parquet or CSV files."""

import shutil
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
lazy import audformat
lazy import yaml

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import (
    SPEAKER_COLUMN_NAMES,
    SPLIT_VALUES,
    TARGET_COLUMN_NAMES,
    find_column_by_names,
    normalise_text,
)
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.files import resolve_paths
from evofeat.data.corpora.times import make_recording
from evofeat.formatting import format_items

HEADER_NAME = "db.yaml"

_TABLE_SUFFIXES = (".parquet", ".csv")


@dataclass(eq=False)
class _Annotation:
    """One table, or the concatenation of tables that differ only in their rows.

    `labels` has text values and a segmented index. `splits` has an entry per row, or is empty.
    """

    files: list[Path]
    labels: pd.DataFrame
    splits: list[str] = field(default_factory=list)

    def can_append(self, other: _Annotation) -> bool:
        if set(self.labels) != set(other.labels) or bool(self.splits) != bool(other.splits):
            return False
        is_new_split = bool(self.splits) and other.splits[0] not in self.splits
        return is_new_split or not other.labels.index.isin(self.labels.index).any()

    def append(self, other: _Annotation) -> None:
        self.files += other.files
        self.labels = pd.concat([self.labels, other.labels])
        self.splits += other.splits


def is_database_file(path: Path) -> bool:
    """Return whether `path` is the header or a table of a database."""
    is_table = path.name.startswith("db.") and path.suffix in _TABLE_SUFFIXES
    return (is_table or path.name == HEADER_NAME) and path.with_name(HEADER_NAME).is_file()


def read_database(path: Path) -> Corpus:
    """Read the rows of the table at `path`, or of the main table if `path` is the header.

    The other tables add their columns, since folds need the speakers that are stored there.
    """
    header = path.with_name(HEADER_NAME)
    tables, label_files = _load_tables(header)
    selected = next((table for table in tables if table.files[0].stem == path.stem), None)
    annotations: list[_Annotation] = []
    for table in (table for table in tables if table is not selected):
        if existing := next((other for other in annotations if other.can_append(table)), None):
            existing.append(table)
        else:
            annotations.append(table)
    if selected is None and (path != header or not annotations):
        raise InputError(f"{path} contains no table of audio files")
    annotations.sort(key=_compute_priority, reverse=True)
    main = selected or annotations.pop(0)

    index, notes = main.labels.index, []
    labels = main.labels.reset_index(drop=True)
    splits = main.splits
    for other in annotations:
        row_indices = _match_rows(index, other.labels.index)
        matched = other.labels.reset_index(drop=True).reindex(row_indices)
        for column in matched.columns.difference(labels.columns, sort=False):
            if matched[column].notna().any():
                labels[column] = matched[column].to_numpy()
                sources = ", ".join(file.name for file in other.files)
                notes.append(f"The column {column!r} comes from {sources}.")
        if not splits and other.splits and min(row_indices) >= 0:
            splits = [other.splits[row] for row in row_indices]
    if selected is None and len(set(splits)) > 1 and "split" not in labels:
        labels["split"] = splits

    paths, path_notes = resolve_paths(list(index.get_level_values("file")), header)
    starts, ends = (
        [None if pd.isna(time) else time.total_seconds() for time in index.get_level_values(level)]
        for level in ("start", "end")
    )
    return Corpus(
        header.resolve().parent.name,
        list(map(make_recording, paths, starts, ends, strict=True)),
        labels,
        f"the audformat table{'s' * (len(main.files) > 1)} "
        + format_items(file.name for file in main.files),
        notes + path_notes,
        label_files=label_files,
    )


def _load_tables(header: Path) -> tuple[list[_Annotation], list[Path]]:
    """Return the non-empty tables of audio files, and every file that was read.

    `audformat.Database.load` is not used: its YAML loader, and the pickled tables that it
    prefers, can execute code.
    """
    tables, files = [], [header]
    try:
        database = audformat.Database.load_header_from_yaml(yaml.safe_load(header.read_bytes()))
        # Schemes take their labels from miscellaneous tables, so those are loaded first.
        for table_id in (*database.misc_tables, *sorted(database.tables)):
            candidates = (header.with_name(f"db.{table_id}{suffix}") for suffix in _TABLE_SUFFIXES)
            if (file := next(filter(Path.is_file, candidates), None)) is None:
                raise FileNotFoundError(f"the table {table_id!r} has no Parquet or CSV file")
            files.append(file)
            table = database[table_id]
            _load_table(table, file)
            if table_id in database.tables and len(table):
                frame = table.get(as_segmented=True).rename(columns=normalise_text)
                split = table.split.type if table.split else None
                names = [split] if split else table_id.lower().split(".")
                splits = [SPLIT_VALUES[name] for name in names if name in SPLIT_VALUES][:1]
                labels = frame.astype("string").astype(object).where(frame.notna(), None)
                tables.append(_Annotation([file], labels, splits * len(frame)))
    except Exception as error:  # audformat, PyYAML and pyarrow share no base class
        raise InputError(
            f"{files[-1]} cannot be read as part of an audformat database "
            f"({type(error).__name__}: {error})"
        ) from error
    return tables, files


def _load_table(table: audformat.Table | audformat.MiscTable, file: Path) -> None:
    """Load `file` from a temporary directory, where no pickled copy can take precedence."""
    with TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The inplace keyword")  # audformat's use of pandas
        shutil.copyfile(file, Path(directory, f"table{file.suffix}"))
        table.load(str(Path(directory, "table")))


def _compute_priority(annotation: _Annotation) -> tuple[bool, bool, int, bool]:
    """Rank by a target column, then by the lack of a speaker column, row count and splits."""
    has_target = find_column_by_names(annotation.labels, TARGET_COLUMN_NAMES) is not None
    has_speaker = find_column_by_names(annotation.labels, SPEAKER_COLUMN_NAMES) is not None
    is_annotation = has_target or not (has_speaker or annotation.labels.columns.empty)
    return has_target, is_annotation, len(annotation.labels), bool(annotation.splits)


def _match_rows(index: pd.Index, other_index: pd.Index) -> list[int]:
    """Return, for each segment, the row of `other_index` with it or its whole file, or -1."""
    rows = {
        (file, start, None if pd.isna(end) else end): row
        for row, (file, start, end) in enumerate(other_index)
    }
    zero = pd.Timedelta(0)
    return [
        rows.get((file, start, end), rows.get((file, zero, None), -1)) for file, start, end in index
    ]
