"""Pipelines that `select` compares: a column selector, and all features as its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.pipeline import Pipeline, make_pipeline

from evofeat.algorithms.errors import InputError
from evofeat.classifiers import make_classifier, make_regressor
from evofeat.data.column_names import find_column
from evofeat.data.tables.table import Table
from evofeat.evaluation.methods import SearchBudget
from evofeat.problems.numerics.array_types import FloatArray
from evofeat.selectors.spea import SPEASelector
from evofeat.selectors.wrapper import WrapperSelector

ALL_FEATURES = "all features"
IMPUTATION_NOTE = "Missing numbers are replaced by the median of the training rows."


@dataclass(frozen=True)
class SelectionSettings:
    """Settings of a column selection. Raises `InputError` if they are incompatible.

    `size` is the exact number of columns to select, and `keep` names columns that are always
    selected. `judge` names the fitness estimator; None is the wrapper's closed-form default.
    `costs` names the file of feature costs.
    """

    method: Literal["wrapper", "spea"] = "wrapper"
    task: Literal["classification", "regression"] = "classification"
    classifier: str = "rbf"
    judge: str | None = None
    paper: bool = False
    size: int | None = None
    keep: Sequence[str] = ()
    costs: str | None = None
    budget: SearchBudget = field(default_factory=SearchBudget)

    def __post_init__(self) -> None:
        if self.method == "wrapper" and self.paper:
            raise InputError(
                "the method wrapper has no published settings; --paper requires --method spea"
            )
        requires_wrapper = self.size or self.keep or self.costs or self.task == "regression"
        if self.method == "spea" and requires_wrapper:
            raise InputError(
                "--size, --keep, --costs and --task regression require --method wrapper"
            )
        for name in filter(None, (self.classifier, self.judge)):
            self._build_predictor(name)  # Rejects a classifier that has no regression variant.

    def describe_settings(self, table: Table) -> dict[str, object]:
        """Return the settings for `results.json`, without the optional ones that are not set."""
        optional = {
            "size": self.size,
            "keep": self._find_kept_columns(table),
            "costs": self.costs,
            "judge": self.judge,
            "paper": self.paper,
        }
        return {
            "method": self.method,
            "task": self.task,
            "classifier": self.classifier,
            **self.budget.get_params(),
            **{name: value for name, value in optional.items() if value},
        }

    def build_pipelines(
        self,
        table: Table,
        costs: FloatArray | None = None,
        operating_point: Mapping[str, Any] = frozendict(),
    ) -> dict[str, Pipeline]:
        """Return the baseline and the method by name, with the same final estimator.

        `costs` has one value per column, and `operating_point` has the arguments of
        `make_classifier` that fix the decision threshold.
        """
        table.require_finite(allow_missing=True)
        predictor = self._build_predictor(self.classifier, not self.paper, **operating_point)
        pipelines = {
            ALL_FEATURES: make_pipeline(predictor),
            self.method: make_pipeline(self._build_selector(table, costs), predictor),
        }
        self.budget.apply(pipelines.values())
        return pipelines

    def _build_predictor(self, name: str, is_tuned: bool = False, **arguments: Any) -> Pipeline:
        """Return the estimator `name`. If `is_tuned`, it fits its settings on inner folds."""
        # The default kernel is too wide for a high-order interaction among few selected columns.
        if self.task == "regression":
            return make_regressor(name, tune_gamma=is_tuned)
        return make_classifier(name, None, calibrate=is_tuned, tune_gamma=is_tuned, **arguments)

    def _build_selector(
        self, table: Table, costs: FloatArray | None
    ) -> WrapperSelector | SPEASelector:
        selector: WrapperSelector | SPEASelector
        if self.method == "wrapper":
            selector = WrapperSelector(task=self.task)
        else:
            selector = SPEASelector.paper() if self.paper else SPEASelector()
        if self.judge is not None:
            selector.set_params(estimator=self._build_predictor(self.judge))
        if kept_columns := self._find_kept_columns(table):
            # A sparse table reaches the selector without its names.
            selector.set_params(keep=table.X.columns.get_indexer(kept_columns).tolist())
        if costs is not None:
            # The subset of lowest error would be chosen whatever it costs.
            selector.set_params(feature_costs=costs, choose="one-se")
        if self.size is not None:
            if not len(kept_columns) <= self.size <= table.X.shape[1]:
                raise InputError(
                    f"--size must be from {max(len(kept_columns), 1)} to {table.X.shape[1]:,} "
                    f"for {table.name}, --keep columns included, got {self.size}"
                )
            selector.set_params(choose=self.size)
        return selector

    def _find_kept_columns(self, table: Table) -> list[str]:
        return list(
            dict.fromkeys(find_column(table.X.columns, name, table.name) for name in self.keep)
        )
