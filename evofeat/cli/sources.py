"""Loading of the corpus or table that a command evaluates, with a summary on standard error."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.cli.console import print_message, print_notes, print_warning
from evofeat.data.corpora.label_columns import choose_target
from evofeat.data.corpora.loader import find_corpus
from evofeat.data.label_audit import audit_labels
from evofeat.data.leakage.splits import find_split_column
from evofeat.data.numeric_labels import drop_missing_numbers
from evofeat.data.positive_class import choose_positive_class
from evofeat.data.study import Study, prepare
from evofeat.data.tables.loader import AUTO, read_table
from evofeat.data.tables.table import Table
from evofeat.outputs import StrPath
from evofeat.validation import check_dataset_target


def open_corpus(
    source: str,
    *,
    target: str | None = None,
    groups: str | None = None,
    pattern: str | None = None,
    encoding: str | None = None,
    skip_unusable: bool = False,
    task: Literal["classification", "regression"] = "classification",
    folds: int = 5,
    jobs: int = -1,
    check_inputs: Callable[[Iterable[StrPath]], None] = lambda files: None,
) -> Study:
    """Load and audit a corpus, and print its size, target, groups and notes.

    `check_inputs` is called with the corpus's files before any audio is decoded.
    """
    corpus = find_corpus(source, pattern, encoding=encoding)
    check_inputs([*corpus.label_files, *corpus.paths])
    column = choose_target(corpus, target, find_split_column(corpus.labels))
    if task == "classification" and column is not None:
        check_dataset_target(drop_missing_numbers(corpus.labels[column]), f"The target {column!r}")
    study = prepare(
        corpus,
        target=target,
        groups=groups,
        task=task,
        skip_unusable=skip_unusable,
        n_folds=folds,
        n_jobs=jobs,
    )
    y = pd.Series(study.y)
    if study.is_regression:
        description = f"continuous, {y.min():g} to {y.max():g}"
    else:
        description = f"{y.nunique()} classes"
    minutes = study.durations.sum() / 60
    print_message(f"{study.name}: {len(study.recordings):,} recordings, {minutes:.1f} min")
    print_message(f"Target: {study.target} ({description}), from {study.origin}")
    if study.groups is not None:
        print_message(f"Groups: {study.group_column} ({len(set(study.groups))})")
    print_notes(f"Skipped {failure}" for failure in study.problems)
    _print_findings(study)
    return study


def open_table(
    source: str,
    *,
    target: str | None = None,
    groups: str | None = None,
    pattern: str | None = None,
    encoding: str | None = None,
    labels: str | None = None,
    transpose: bool = False,
    drop: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    is_regression: bool = False,
    folds: int = 5,
) -> Table:
    """Load and audit a table, and print its size, target, groups, excluded columns and notes."""
    table = read_table(
        source,
        target=target or AUTO,
        groups=groups,
        pattern=pattern,
        encoding=encoding,
        labels=labels,
        transpose=transpose,
        drop=drop or (),
        keep=keep or (),
        numeric_target=is_regression,
    )
    assert table.y is not None
    if table.y.nunique() < 2:
        raise InputError(f"The target {table.y.name!r} has only one class or value.")
    if not is_regression:
        check_dataset_target(table.y, f"The target {table.y.name!r}")
        table.notes += audit_labels(table.y, table.groups, folds, table.test)
    print_message(f"{table.name}: {len(table.X):,} rows, {table.X.shape[1]:,} features")
    print_message(f"Target: {table.y.name}, from {table.origin}")
    if table.groups is not None:
        print_message(f"Groups: {table.groups.name} ({table.groups.nunique()})")
    if table.set_aside:
        print_message(table.describe_set_aside())
    _print_findings(table)
    return table


def resolve_positive_class(data: Study | Table, requested_class: str | None) -> Hashable:
    """Return and print the positive class of a binary target; return None for more classes.

    `requested_class` is the value of `--positive`.
    """
    y, spellings = np.asarray(data.y), dict[str, Hashable]()
    if requested_class is not None and isinstance(data, Table) and data.y_text is not None:
        spellings = dict(zip(data.y_text, y.tolist(), strict=True))
    positive = choose_positive_class(y, requested_class, spellings)
    if positive is not None:
        hint = "" if requested_class else "; --positive changes it"
        print_message(f"Positive class: {positive} (sensitivity is its recall{hint})")
    return positive


def _print_findings(source: Study | Table) -> None:
    print_notes(source.notes)
    for warning in source.warnings:
        print_warning(warning)
