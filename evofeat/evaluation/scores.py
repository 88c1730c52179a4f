"""Scores, intervals and differences of held-out predictions, as data frames."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from evofeat.evaluation import metrics
from evofeat.evaluation.calibration import compute_calibration_error
from evofeat.evaluation.folds import Protocol
from evofeat.evaluation.intervals import Interval, compute_difference_interval, compute_intervals
from evofeat.problems.numerics.array_types import Array


class HeldOutScores(ABC):
    """The tables of a `Comparison` that depend only on its predictions."""

    protocol: Protocol
    is_classification: bool
    positive: Hashable
    seed: int

    @property
    @abstractmethod
    def predictions(self) -> pd.DataFrame:
        """One row per method, repeat and scored unit."""

    @property
    def metric(self) -> str:
        """The name of the primary score: "uar", or "r2" for regression."""
        return "uar" if self.is_classification else "r2"

    @cached_property
    def per_repeat(self) -> pd.DataFrame:
        """Scores pooled over the folds, by method and repeat."""
        return self._compute_scores_by(self.predictions, "repeat")

    @cached_property
    def per_fold(self) -> pd.DataFrame:
        """Scores by method, repeat and fold. A cross-corpus fold has its test corpus's name."""
        return self._compute_scores_by(self.predictions, "repeat", "fold")

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """By method and score: its `value`, its 95% interval from `low` to `high`, and `p_value`.

        The scores are `uar`, with `sensitivity`, `specificity` and `auc` for a binary target, or
        `r2` and `ccc`. `p_value` is that of a one-sided test against chance, where a score has a
        chance level. Groups are resampled, and with fewer than five the bounds are NaN.
        """
        intervals: dict[tuple[str, str], Interval] = {}
        for name, rows in self.predictions.groupby("method", sort=False):
            repeats = [part.sort_values("row") for _, part in rows.groupby("repeat")]
            by_score = compute_intervals(
                repeats,
                self._get_units(repeats[0]),
                is_classification=self.is_classification,
                positive=self.positive,
                is_cross_validated=self.protocol.name != "test-set",
                seed=self.seed,
            )
            intervals |= {(name, score): interval for score, interval in by_score.items()}
        index = pd.MultiIndex.from_tuples(intervals, names=["method", "score"])
        return pd.DataFrame(list(intervals.values()), index)

    def difference(self, method: str, other: str) -> dict[str, float]:
        """Return the primary score of `method` minus that of `other`.

        The keys are `difference`, the bounds `low` and `high` of its 95% interval, and for
        classification `pr_better`. The interval is a paired bootstrap over groups or, without
        groups, over examples with their duplicates. It is NaN for fewer than five of them. Under
        cross-validation its variance is doubled, as in `intervals`.
        """
        first, second = self._average_over_repeats(method), self._average_over_repeats(other)
        examples = self.get_predictions(method).drop_duplicates("row").sort_values("row")
        difference, low, high, _ = compute_difference_interval(
            examples["true"].to_numpy(),
            (first - second).to_numpy(),
            self._get_units(examples),
            is_classification=self.is_classification,
            is_cross_validated=self.protocol.name != "test-set",
            seed=self.seed,
        )
        result = {"difference": difference, "low": low, "high": high}
        if self.is_classification:
            uars = self.per_repeat["uar"].groupby("method").mean()
            result["pr_better"] = metrics.compute_pr_better(uars[method], uars[other], len(first))
        return result

    @cached_property
    def recall(self) -> pd.DataFrame:
        """Recall by class (rows) and method (columns)."""
        return pd.DataFrame(
            {
                name: metrics.compute_recalls(rows["true"], rows["predicted"])
                for name, rows in self.predictions.groupby("method", sort=False)
            }
        ).rename_axis("class")

    @cached_property
    def per_group(self) -> pd.DataFrame:
        """UAR, or mean absolute error, by group (rows) and method (columns)."""
        methods = self.predictions["method"].unique()
        if "group" not in self.predictions:
            return pd.DataFrame(columns=methods)
        rows = self.predictions.assign(value=self._score_rows(self.predictions, power=1))
        keys = ["group", "method", "true"] if self.is_classification else ["group", "method"]
        means = rows.groupby(keys)["value"].mean().groupby(["group", "method"]).mean()
        return means.unstack()[methods].rename_axis(columns=None)

    def confusion(self, method: str, *, normalise: bool = False) -> pd.DataFrame:
        """Return the confusion matrix of `method`, with the true classes as rows.

        With `normalise`, each row sums to 1.
        """
        rows = self.get_predictions(method)
        counts = rows.groupby(["true", "predicted"]).size().unstack(fill_value=0)
        counts = counts.reindex(columns=counts.columns.union(counts.index), fill_value=0)
        counts = counts.rename_axis(columns="predicted")
        return counts.div(counts.sum(axis=1), axis=0) if normalise else counts

    def get_predictions(self, method: str) -> pd.DataFrame:
        """Return the rows of `predictions` for `method`."""
        rows = self.predictions[self.predictions["method"] == method]
        if rows.empty:
            methods = self.predictions["method"].unique().tolist()
            raise KeyError(f"method must be one of {methods}, got {method!r}")
        return rows

    def _compute_scores_by(self, predictions: pd.DataFrame, *keys: str) -> pd.DataFrame:
        def compute_scores(rows: pd.DataFrame) -> dict[str, float]:
            if not self.is_classification:
                return metrics.compute_regression_scores(rows["true"], rows["predicted"])
            scores = metrics.compute_classification_scores(
                rows["true"], rows["predicted"], self.positive, rows.get("score")
            )
            return scores | {"ece": compute_calibration_error(rows)}

        names = ["method", *keys]
        grouped = predictions.groupby(names, sort=False, observed=True)
        scores = {key: compute_scores(rows) for key, rows in grouped}
        table = pd.DataFrame(scores.values(), pd.MultiIndex.from_tuples(scores, names=names))
        return table.drop(columns="ece") if "ece" in table and table["ece"].isna().all() else table

    def _get_units(self, rows: pd.DataFrame) -> Array:
        """Return the cluster of each of `rows`: its group, or else its set of duplicates."""
        return np.asarray(rows.get("group", self.protocol.duplicates[rows["row"]]))

    def _score_rows(self, rows: pd.DataFrame, power: int) -> pd.Series:
        """Return 1 or 0 for a correct or wrong class, or the absolute error raised to `power`."""
        if self.is_classification:
            return (rows["true"] == rows["predicted"]).astype(float)
        return (rows["true"] - rows["predicted"]).abs() ** power

    def _average_over_repeats(self, method: str) -> pd.Series:
        """Return each test example's accuracy or mean squared error, indexed by row."""
        rows = self.get_predictions(method)
        return self._score_rows(rows, power=2).groupby(rows["row"]).mean()
