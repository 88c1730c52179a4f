"""The output rows of `predict`: one for each input row, or one for each group."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
lazy import pandas as pd

from evofeat.inference.rows import RowBatch, RowSource
from evofeat.inference.scores import align_scores, score_classes
from evofeat.problems.numerics.array_types import Array
lazy from evofeat.aggregation import choose_group_classes
lazy from evofeat.fitting import compute_class_scores

_LABEL, _IS_FAR = "label", "far_from_training"


class PredictionRows:
    """An iterable of rows with the columns in `header`: keys, label, and optional columns.

    `with_novelty` adds `far_from_training`; `with_scores` and `with_probabilities` add a column
    for each class. Iteration updates `row_count` and `far_count`, the number of input rows that
    are far from the training data.

    With `group_column`, the name for `RowBatch.groups`, there is one row per group. Its label is
    the decision that `group_scores` evaluates, its numbers are the means over its input rows, and
    it is far from the training data if most of those are.
    """

    def __init__(
        self,
        source: RowSource,
        predictor: BaseEstimator,
        *,
        with_novelty: bool,
        with_scores: bool,
        with_probabilities: bool,
        group_column: str | None,
    ) -> None:
        self._source, self._predictor = source, predictor
        self._is_grouped = group_column is not None
        self._classes = getattr(predictor, "classes_", None)
        self._score_columns = self._name_columns("score") if with_scores else []
        self._probability_columns = self._name_columns("probability") if with_probabilities else []
        self.row_count = self.far_count = 0
        self.header = [
            *(source.key_columns if group_column is None else [group_column, "examples"]),
            _LABEL,
            *[_IS_FAR] * with_novelty,
            *self._score_columns,
            *self._probability_columns,
        ]

    def __iter__(self) -> Iterator[list[object]]:
        if self._is_grouped:
            yield from self._generate_group_rows()
            return
        for batch in self._source:
            columns = [values.tolist() for values in self._predict_batch(batch).values()]
            for key, *cells in zip(batch.keys, *columns, strict=True):
                yield [*key, *cells]

    def _name_columns(self, prefix: str) -> list[str]:
        return [f"{prefix}_{label}" for label in self._predictor.classes_]

    def _predict_batch(self, batch: RowBatch) -> dict[str, Array]:
        """Return the columns that follow the keys, by name."""
        labels = self._predictor.predict(batch.features)
        columns = {_LABEL: labels}
        self.row_count += len(labels)
        if batch.is_far is not None:
            columns[_IS_FAR] = batch.is_far
            self.far_count += int(batch.is_far.sum())
        if self._score_columns:
            scores = score_classes(self._predictor, batch.features, labels)
            columns |= zip(self._score_columns, scores.T, strict=True)
        if self._probability_columns:
            probabilities = self._predictor.predict_proba(batch.features)
            columns |= zip(self._probability_columns, probabilities.T, strict=True)
        return columns

    def _generate_group_rows(self) -> Iterator[list[object]]:
        frames, class_scores, names = [], [], []
        for batch in self._source:
            assert batch.groups is not None
            names += batch.groups
            frames.append(pd.DataFrame(self._predict_batch(batch)))
            if self._classes is not None:
                class_scores.append(compute_class_scores(self._predictor, batch.features))
        if not frames:
            return
        rows, groups = pd.concat(frames, ignore_index=True), np.array(names, dtype=object)
        numeric = rows if self._classes is None else rows.drop(columns=_LABEL)
        by_group = numeric.groupby(groups, sort=False)
        table = by_group.mean()
        if self._classes is not None:
            scores = pd.DataFrame(np.concatenate(class_scores), columns=self._classes)
            labels = choose_group_classes(groups, rows[_LABEL], scores).to_numpy()
            table.insert(0, _LABEL, labels)
            if self._score_columns:
                means = table[self._score_columns].to_numpy(copy=True)
                table[self._score_columns] = align_scores(means, labels, self._classes)
        if _IS_FAR in table:
            table[_IS_FAR] = table[_IS_FAR] > 0.5
        table.insert(0, "examples", by_group.size())
        yield from map(list, table.itertuples(name=None))
