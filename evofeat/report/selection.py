"""The result of a column selection as CSV tables, JSON values and a report section."""

import math

import numpy as np
import pandas as pd

from evofeat.data.sparse_frames import is_sparse_frame
from evofeat.data.tables.table import Table
from evofeat.evaluation.results import Comparison
from evofeat.pipelines import flatten_pipeline
from evofeat.report.sections import Section, make_dot_plot
from evofeat.report.svg import Plot
from evofeat.selectors.stability import NEAR_DUPLICATE_CORRELATION, stability

SELECTION_FILES = ("columns.csv", "reduced.csv", "front.csv", "stability.csv")

_OBJECTIVE_NAMES = frozendict(wrapper=("search_error",), spea=("ia", "ie"))
_MAX_REPORT_ROWS = 500
_MAX_LISTED_INTERACTIONS = 10
_MAX_LISTED_NAMES = 3  # in the report and the terminal; the files list all


class Selection:
    """The columns that `comparison.final` selected on all of `table`, and those of each fold."""

    def __init__(self, table: Table, comparison: Comparison, method: str) -> None:
        self.table = table
        selector = flatten_pipeline(comparison.final)[0]
        names, support = table.X.columns.to_numpy(), selector.get_support()
        self.columns: list[str] = names[support].tolist()
        self.is_signal_found: bool | None = selector.signal_found_
        self.interactions: list[list[str]] = [
            [column if isinstance(column, str) else names[column] for column in interaction]
            for interaction in getattr(selector, "interactions_", [])
        ]
        self.costs = getattr(selector, "feature_costs", None)
        self.cost = None if self.costs is None else float(self.costs[support].sum())
        objective_names = _OBJECTIVE_NAMES[method] + (() if self.cost is None else ("cost",))
        columns_by_fold = [columns or [] for columns in comparison.chosen.get(method, [])]
        self.fold_count = len(columns_by_fold)
        self._columns_by_fold = list(map(set, columns_by_fold))
        self.stability = stability(table.X, self.columns, columns_by_fold)
        self.front = pd.DataFrame(
            {
                "size": selector.masks_.sum(axis=1),
                **dict(zip(objective_names, selector.objectives_.T, strict=False)),
                "chosen": (selector.masks_ == support).all(axis=1),
                "columns": [names[mask].tolist() for mask in selector.masks_],
            }
        )

    def build_files(self) -> dict[str, pd.DataFrame]:
        """Return the content of each of `SELECTION_FILES`, by file name."""
        table = self.table
        features = table.X[self.columns]
        features = features.sparse.to_dense() if is_sparse_frame(features) else features
        parts = [table.ids, table.groups, table.split, features, table.y_text]
        reduced = pd.concat(
            [part.reset_index(drop=True) for part in parts if part is not None], axis=1
        )
        frames = (
            pd.DataFrame({"column": self.columns}),
            reduced.loc[:, ~reduced.columns.duplicated()],  # The identifier may be the group.
            self.front.assign(columns=self.front["columns"].str.join("; ")),
            self.stability.assign(near_duplicates=self.stability["near_duplicates"].str.join("; ")),
        )
        return dict(zip(SELECTION_FILES, frames, strict=True))

    def build_record(self) -> dict[str, object]:
        """Return the keys that `select` adds to `results.json`."""
        return {
            "columns": self.columns,
            "interactions": self.interactions,
            "signal_found": self.is_signal_found,
            **({} if self.cost is None else {"cost": self.cost}),
            "front": self.front.to_dict("records"),
            "stability": self.stability.to_dict("records"),
        }

    def build_sections(self) -> list[Section]:
        """Return the report sections on the selected columns, their interactions and costs."""
        sections = [self._build_column_section()]
        if self.interactions:
            text = (
                "The columns of each row predict the target together better than their separate "
                "effects do. The strongest interaction is first."
            )
            rows = self._format_interaction_rows()[:_MAX_REPORT_ROWS]
            sections.append(Section("Interactions", text, table=rows))
        if self.cost is not None:
            text = (
                "The lowest search error found at each cost. The search minimised these errors, "
                "so they are optimistic."
            )
            sections.append(Section("Error against cost", text, table=self._format_front_rows()))
        return sections

    def _build_column_section(self) -> Section:
        text = (
            f"{self.format_summary()} Near-duplicates have a correlation of "
            f"{NEAR_DUPLICATE_CORRELATION} or more, of either sign."
        )
        if len(self.stability) > _MAX_REPORT_ROWS:
            text += f" The first {_MAX_REPORT_ROWS} are listed here, and all in stability.csv."
        plots = [self._build_stability_plot()] if self.fold_count else []
        rows = self._format_rows(self.stability[:_MAX_REPORT_ROWS])
        return Section("The chosen columns", text, plots, rows)

    def format_summary(self) -> str:
        """Return the number of selected columns, their cost, and how far the folds agree."""
        text = f"Chose {len(self.columns):,} of {self.table.X.shape[1]:,} columns"
        if self.costs is not None:
            text += f", at a cost of {self.cost:,.10g} out of {self.costs.sum():,.10g}"
        text += "."
        if self.is_signal_found is False:
            text = (
                "No column predicts the target significantly, alone or together with others. "
                f"{text} That is the fewest allowed, and not a finding."
            )
        if self.fold_count > 1:
            counts = self.stability["folds"]
            text += (
                f" The {self.fold_count} folds chose {(counts > 0).sum():,} in total, "
                f"{(counts == self.fold_count).sum():,} of them in every fold."
            )
        return text

    def format_interactions(self) -> list[str]:
        """Return a line for each of the strongest interactions."""
        lines = [f"Interaction: {' x '.join(columns)}" for columns in self.interactions]
        if (omitted_count := len(lines) - _MAX_LISTED_INTERACTIONS) > 0:
            lines[_MAX_LISTED_INTERACTIONS:] = [f"results.json lists {omitted_count:,} more."]
        return lines

    def format_selected_columns(self) -> pd.DataFrame:
        """Return a display row for each selected column, the most stable first."""
        return self._format_rows(self.stability[self.stability["chosen"]]).drop(columns="Chosen")

    def _build_stability_plot(self) -> Plot:
        counts = self.stability.loc[self.stability["chosen"], ["folds", "folds_or_duplicate"]]
        thresholds = range(self.fold_count, 0, -math.ceil(self.fold_count / 10))
        fractions = pd.DataFrame(
            {f"{count} of {self.fold_count}": (counts >= count).mean() for count in thresholds}
        )
        return make_dot_plot(
            fractions.T.set_axis(["the column", "the column or a near-duplicate"], axis=1),
            "Chosen columns that at least this many folds also chose (%)",
        )

    def _format_interaction_rows(self) -> pd.DataFrame:
        rows = pd.DataFrame({"Columns": [" x ".join(columns) for columns in self.interactions]})
        if self.fold_count:
            rows[f"Folds that chose all of them (of {self.fold_count})"] = [
                sum(chosen.issuperset(columns) for chosen in self._columns_by_fold)
                for columns in self.interactions
            ]
        return rows

    def _format_front_rows(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "Cost": self.front["cost"].map("{:,.10g}".format),
                "Search error": self.front["search_error"].map("{:.3f}".format),
                "Chosen": np.where(self.front["chosen"], "yes", ""),
                "Columns": self.front["columns"].map(_format_names),
            }
        )

    def _format_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        cells = {"Column": rows["column"], "Chosen": np.where(rows["chosen"], "yes", "")}
        if self.fold_count:
            cells[f"Folds (of {self.fold_count})"] = rows["folds"]
            cells["Or a near-duplicate"] = rows["folds_or_duplicate"]
        cells["Near-duplicates"] = rows["near_duplicates"].map(_format_names)
        return pd.DataFrame(cells)


def _format_names(names: list[str]) -> str:
    text = ", ".join(names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
