"""The results of a comparison, as data frames."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evofeat.data.group_targets import GroupTargets, find_group_targets
from evofeat.evaluation import export
from evofeat.evaluation.confounds import predict_from_covariate, split_levels
from evofeat.evaluation.folds import Protocol
from evofeat.evaluation.group_targets import aggregate_predictions
from evofeat.evaluation.importance import pool_importance
from evofeat.evaluation.predictions import build_predictions
from evofeat.evaluation.scores import HeldOutScores
from evofeat.evaluation.trials import TrialResult
from evofeat.outputs import StrPath, write_frame


@dataclass(eq=False, repr=False)
class Comparison(HeldOutScores):
    """The held-out results of `compare`. Scores are fractions, averaged over the repeats.

    Attributes
    ----------
    protocol : Protocol
        The folds, their description and notes.
    examples : DataFrame
        Each example's `id`, `true` label, and `group` if groups were used.
    baselines : dict
        The name of each method's baseline.
    other_baselines : dict
        The names of any further baselines of each method.
    positive : label or None
        For a binary target, the class whose recall is the sensitivity.
    final : estimator or None
        The `refit` pipeline, fitted on all examples.
    warnings : list of str
        Properties of the data that may inflate the scores and that no split can correct.
    covariates : DataFrame
        The possible confounds of each example.
    selected_features : list of str or None
        The names of the features that the selector in `final` keeps, if it has one.
    group_targets : GroupTargets or None
        In the result of `by_group`, each group's target and the groups with mixed targets.
    """

    protocol: Protocol
    examples: pd.DataFrame
    pipelines: dict[str, BaseEstimator]
    trial_results: dict[str, list[TrialResult]]
    extraction_seconds: dict[str, float]
    baselines: dict[str, str]
    is_classification: bool
    positive: Hashable
    seed: int
    refit: str | None
    final: BaseEstimator | None
    warnings: list[str] = field(default_factory=list)
    other_baselines: dict[str, list[str]] = field(default_factory=dict)
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    selected_features: list[str] | None = None
    group_targets: GroupTargets | None = None

    def __repr__(self) -> str:
        table = self.to_markdown() if self.protocol.folds else "Comparison: no held-out scores\n"
        return table + "".join(f"\nWarning: {warning}" for warning in self.warnings)

    @property
    def models(self) -> dict[str, list[BaseEstimator | None]]:
        """Each method's fitted pipeline per fold; requires `keep_models=True`."""
        return {name: [fit.model for fit in fits] for name, fits in self.trial_results.items()}

    @property
    def chosen(self) -> dict[str, list[list[str] | None]]:
        """Each method's selected columns per fold; None for a method without a selector."""
        return {
            name: [fit.selected_columns for fit in fits]
            for name, fits in self.trial_results.items()
        }

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per method, repeat and test example or, in `by_group`, test group.

        The columns are `method`, `repeat`, `fold`, `row`, `id`, `group` (if any), `true`,
        `predicted`, for a binary target a `score` that increases with the positive class, and
        `probability_CLASS` for each class if a classifier has `predict_proba`.
        """
        rows, class_scores = build_predictions(
            self.trial_results, self.protocol.folds, self.examples, self.positive
        )
        if self.group_targets is None:
            return rows
        return aggregate_predictions(rows, class_scores, self.group_targets)

    @cached_property
    def by_group(self) -> Self | None:
        """This comparison with one prediction per group, or None if the target varies in them."""
        if self.group_targets is not None or not self.protocol.folds:
            return None
        tested = np.unique(np.concatenate([fold.test for fold in self.protocol.folds]))
        targets = find_group_targets(self.examples.iloc[tested], self.is_classification)
        if targets is None or targets.values.nunique() < 2:
            return None
        return replace(self, group_targets=targets)

    @cached_property
    def by_corpus(self) -> dict[str, Self]:
        """The part of a cross-corpus comparison that tests each corpus; otherwise empty."""
        if self.protocol.name != "cross-corpus":
            return {}
        parts, folds = {}, self.protocol.folds
        for name in dict.fromkeys(fold.name for fold in folds):
            indices = [index for index, fold in enumerate(folds) if fold.name == name]
            parts[name] = replace(
                self,
                protocol=replace(self.protocol, name="test-set", folds=[folds[i] for i in indices]),
                trial_results={m: [t[i] for i in indices] for m, t in self.trial_results.items()},
            )
        return parts

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Scores by method, with the mean number of `features` and the `seconds` per repeat.

        With repeats, `uar_sd` or `r2_sd` is the standard deviation of the primary score.
        """
        by_method = self.per_repeat.groupby("method", sort=False)
        table = by_method.mean()
        repeats = self.protocol.repeats
        if repeats > 1:
            table.insert(1, f"{self.metric}_sd", by_method[self.metric].std())
        table["features"] = [
            np.mean([fit.feature_count for fit in fits]) for fits in self.trial_results.values()
        ]
        table["seconds"] = [
            self.extraction_seconds[name] + sum(fit.seconds for fit in fits) / repeats
            for name, fits in self.trial_results.items()
        ]
        return table

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each method's `baseline`, and the result of `difference(method, baseline)`."""
        return self._compute_differences(list(self.baselines.items()))

    @cached_property
    def other_differences(self) -> pd.DataFrame:
        """As `differences`, with one row for each of `other_baselines`."""
        pairs = [(name, other) for name, names in self.other_baselines.items() for other in names]
        return self._compute_differences(pairs)

    @cached_property
    def confounds(self) -> pd.DataFrame:
        """The primary score of each covariate alone, as in `intervals`, the highest first."""
        if self.covariates.columns.empty:
            return pd.DataFrame(columns=["value", "low", "high", "p_value"])
        y, folds = self.examples["true"].to_numpy(), self.protocol.folds
        results = {
            str(name): predict_from_covariate(values, y, folds, self.is_classification)
            for name, values in self.covariates.items()
        }
        table = replace(self, trial_results=results, positive=None).intervals
        table = table.xs(self.metric, level="score").rename_axis("covariate")
        return table.sort_values("value", ascending=False, kind="stable")

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Scores and the `count` of predictions, by covariate, level and method.

        A continuous covariate is divided into tertiles. A group has the mean of a continuous
        covariate, and its first example's level of any other.
        """
        tables = {}
        for name, values in self.covariates.items():
            if self.group_targets is not None and values.dtype == float:
                values = values.groupby(self.examples["group"]).transform("mean")
            if (levels := split_levels(values)) is not None:
                rows = self.predictions.assign(level=levels.array[self.predictions["row"]])
                rows = rows.sort_values("level", kind="stable")
                scores = self._compute_scores_by(rows, "level", "repeat")
                scores["count"] = rows.groupby(["method", "level", "repeat"], observed=True).size()
                tables[name] = scores.groupby(["level", "method"], sort=False).mean()
        return pd.concat(tables, names=["covariate"]) if tables else pd.DataFrame()

    @cached_property
    def importance(self) -> dict[str, pd.DataFrame]:
        """Each audio method's permutation importance, by `dimension` and group `name`.

        The dimensions are "family", "band" and "time_scale". `low` and `high` bound a group in Hz
        or seconds, and `features` is its mean size. When its values are replaced, `score_drop` is
        the loss of UAR or R², and `margin_drop` the lost fraction of the mean margin.
        """
        y, tables = self.examples["true"].to_numpy(), {}
        for name, fits in self.trial_results.items():
            folds = [fit.importance for fit in fits if fit.importance is not None]
            if folds:
                tables[name] = pool_importance(folds, y, self.is_classification)
        return tables

    @cached_property
    def table(self) -> pd.DataFrame:
        """`summary` joined with `differences` and the primary score's bounds, as in `uar_low`."""
        table = self.summary.join(self.differences) if len(self.differences) else self.summary
        bounds = self.intervals.xs(self.metric, level="score")[["low", "high"]]
        return table.join(bounds.add_prefix(f"{self.metric}_"))

    def stack_tables(self, example: str = "example", group: str = "group") -> pd.DataFrame:
        """Return `table` by group and by example, pooled and for each test corpus.

        The index has the levels "scored by", with the values `group` and `example`, and
        "tested on", where they have more than one value.
        """
        tables = {
            (unit, corpus): part.table
            for unit, level in [(group, self.by_group), (example, self)]
            if level is not None
            for corpus, part in [("all, pooled", level), *level.by_corpus.items()]
        }
        table = pd.concat(tables, names=["scored by", "tested on"])
        is_used = {"method": True, "scored by": self.by_group, "tested on": self.by_corpus}
        table = table.reorder_levels(list(is_used))
        return table.droplevel([name for name, value in is_used.items() if not value])

    def to_csv(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write `table` at full precision, with a `positive` column for a binary target.

        There is one row per method. Scores by group and by corpus are in further columns, named
        as in `group_uar` and `uar_on_CORPUS`.
        """
        tables = [
            self.table if self.positive is None else self.table.assign(positive=self.positive)
        ]
        for prefix, level in [("", self), ("group_", self.by_group)]:
            parts = {} if level is None else {f"_on_{k}": v for k, v in level.by_corpus.items()}
            parts = {"": level} | parts if prefix and level is not None else parts
            for suffix, part in parts.items():
                scores = part.table.drop(columns=["baseline", "seconds"], errors="ignore")
                tables.append(scores.add_prefix(prefix).add_suffix(suffix))
        write_frame(path, pd.concat(tables, axis=1).reset_index(), overwrite=overwrite)

    def to_markdown(self) -> str:
        """Return `stack_tables()` as Markdown, with classification scores as percentages."""
        return export.format_markdown(export.format_scores(self.stack_tables(), self.positive))

    def to_latex(self) -> str:
        """Return `stack_tables()` as a LaTeX tabular, which requires the booktabs package."""
        return export.format_latex(export.format_scores(self.stack_tables(), self.positive))

    def _compute_differences(self, pairs: list[tuple[str, str]]) -> pd.DataFrame:
        rows = [{"baseline": other, **self.difference(name, other)} for name, other in pairs]
        return pd.DataFrame(rows, pd.Index([name for name, _ in pairs], name="method"))
