"""Feature rows for the tables that a saved model is applied to."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import RecordingFailure
from evofeat.data.patterns import AUDIO_SUFFIXES
from evofeat.data.sparse_frames import convert_to_csr, is_sparse_frame
from evofeat.data.tables.formats import split_source
from evofeat.data.tables.loader import read_features, read_table
from evofeat.data.tables.table import Table
from evofeat.formatting import format_items
from evofeat.inference.rows import Features, RowBatch
from evofeat.outputs import StrPath
from evofeat.pipelines import apply_transformers, flatten_pipeline
from evofeat.problems.numerics.array_types import IndexArray


class TableRows:
    """A `RowSource` with one batch for each table in `sources`, transformed by `steps`.

    Columns are matched by name, and those that the model's selector drops may be absent.
    `encoding` and `transpose` are as in `load_table`, and `group_column` names each row's group.
    `notify` receives a message about imputed values and unknown categories.
    """

    def __init__(
        self,
        steps: Sequence[BaseEstimator],
        predictor: BaseEstimator,
        sources: Sequence[str],
        *,
        encoding: str | None,
        transpose: bool,
        group_column: str | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.input_files: Sequence[StrPath] = [split_source(source)[0] for source in sources]
        self.failures: list[RecordingFailure] = []
        self._encoding, self._transpose, self._group_column = encoding, transpose, group_column
        first_step = [*steps, predictor][0]
        self._names = getattr(first_step, "feature_names_in_", None)
        self._column_count = first_step.n_features_in_
        # Reading only the selected columns replaces the leading selectors.
        self._steps = list(dropwhile(_is_pure_selector, steps))
        self._next_step = [*self._steps, predictor][0]
        self._passed = self._select_indices(steps[: len(steps) - len(self._steps)])
        selectors = list(takewhile(lambda step: hasattr(step, "get_support"), steps))
        self._required = self._select_indices(selectors)
        consumer = [*steps, predictor][len(selectors)]
        self._categories = _collect_categories(consumer, self._required)
        if hasattr(consumer, "masks_"):  # An ensemble ignores the columns that no member uses.
            self._required = self._required[consumer.masks_.any(axis=0)]
        self._tables = [(source, self._read_table(source)) for source in sources]
        for _, table in self._tables:
            table.require_finite(allow_missing=_accepts_nan(self._next_step))
            for message in self._describe_replacements(table):
                notify(f"Note: {message}")
        has_ids = any(table.ids is not None for _, table in self._tables)
        self.key_columns = ["file", "row", "id"] if has_ids else ["file", "row"]

    def __iter__(self) -> Iterator[RowBatch]:
        for source, table in self._tables:
            ids = [None] * len(table.X) if table.ids is None else table.ids.tolist()
            keys = [
                [source, row_number, row_id][: len(self.key_columns)]
                for row_number, row_id in enumerate(ids, 1)
            ]
            features = apply_transformers(self._steps, self._build_input(table))
            groups = None if table.groups is None else table.groups.tolist()
            yield RowBatch(keys, features, groups=groups)

    def _select_indices(self, selectors: Sequence[BaseEstimator]) -> IndexArray:
        """Return the indices of the input columns that remain after `selectors`."""
        indices = np.arange(self._column_count)
        for selector in selectors:
            indices = indices[selector.get_support()]
        return indices

    def _read_table(self, source: str) -> Table:
        """Return the required columns of `source`."""
        path = split_source(source)[0]
        if path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES:
            raise InputError(f"The model was fitted on a table, and {source} is not a table file.")
        names = self._read_feature_names(source) if self._names is None else self._names
        return read_features(
            source,
            names[self._required].tolist(),
            categories={names[index]: known for index, known in self._categories.items()},
            groups=self._group_column,
            encoding=self._encoding,
            transpose=self._transpose,
        )

    def _read_feature_names(self, source: str) -> pd.Index:
        """Return the features of `source`, which match those of the model by position."""
        names = read_table(
            source,
            groups=self._group_column or "none",
            encoding=self._encoding,
            transpose=self._transpose,
            categorical=bool(self._categories),
        ).X.columns
        if len(names) != self._column_count:
            raise InputError(
                f"{source} has {len(names)} features, but the model was fitted on "
                f"{self._column_count} unnamed features."
            )
        return names

    def _describe_replacements(self, table: Table) -> Iterator[str]:
        if description := table.describe_nonfinite():
            yield f"{description} The model fills in missing values from its training data."
        for index, known in self._categories.items():
            column = table.X.iloc[:, np.searchsorted(self._required, index)]
            if len(unknown := column.cat.categories.difference(known)):
                yield (
                    f"{table.name}, column {column.name!r}: the model has no category "
                    f"{format_items(unknown)}, and treats it as missing."
                )

    def _build_input(self, table: Table) -> Features:
        """Return the input of the first step that is applied, in the form it was fitted on."""
        X = table.X.set_axis(self._required, axis=1)
        if is_sparse_frame(X) and not get_tags(self._next_step).input_tags.sparse:
            X = X.sparse.to_dense()
        if len(self._passed) > len(self._required):  # The model ignores the other columns.
            X = X.reindex(columns=self._passed, fill_value=0.0)
        if (names := getattr(self._next_step, "feature_names_in_", None)) is not None:
            return X.set_axis(names, axis=1)
        return convert_to_csr(X) if is_sparse_frame(X) else X.to_numpy()


def _is_imputer(step: BaseEstimator) -> bool:
    return getattr(step, "fill", None) is not None


def _is_pure_selector(step: BaseEstimator) -> bool:
    return hasattr(step, "get_support") and not _is_imputer(step)


def _accepts_nan(step: BaseEstimator) -> bool:
    return _is_imputer(step) or get_tags(step).input_tags.allow_nan


def _collect_categories(step: BaseEstimator, indices: IndexArray) -> dict[int, list[str]]:
    """Return the training categories of `step`, whose input is the model's columns `indices`."""
    categories = {int(indices[i]): known for i, known in getattr(step, "categories_", {}).items()}
    if hasattr(step, "masks_"):  # Each member of an ensemble encodes its own columns.
        for mask, member in zip(step.masks_, step.estimators_, strict=True):
            categories |= _collect_categories(flatten_pipeline(member)[0], indices[mask])
    return categories
