"""The result of repeated searches on several problems."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from evofeat.evaluation.repetition.latex import format_cells, format_table
from evofeat.evaluation.repetition.results import Repetition
from evofeat.evaluation.repetition.statistics import compute_friedman_test


@dataclass(frozen=True, eq=False)
class RepetitionSet(Mapping[str, Repetition]):
    """The result of `repeat` on several problems: a mapping of problem name to `Repetition`.

    Attributes
    ----------
    repetitions : mapping of str to Repetition
    """

    repetitions: Mapping[str, Repetition]

    def __getitem__(self, problem: str) -> Repetition:
        return self.repetitions[problem]

    def __iter__(self) -> Iterator[str]:
        return iter(self.repetitions)

    def __len__(self) -> int:
        return len(self.repetitions)

    def with_metric(self, metric: str, maximise: bool | None = None) -> RepetitionSet:
        """Return the same runs, described by another column.

        Parameters
        ----------
        metric : str
            A column of `histories`, such as "igd_plus".
        maximise : bool, default=None
            As in `repeat`.
        """
        return RepetitionSet(
            {name: each.with_metric(metric, maximise) for name, each in self.items()}
        )

    @property
    def histories(self) -> pd.DataFrame:
        """Every `Repetition.histories`, with a `problem` column."""
        return self._concatenate_tables("histories").reset_index("problem").reset_index(drop=True)

    @property
    def finals(self) -> pd.DataFrame:
        """Every `Repetition.finals`, indexed by problem and seed."""
        return self._concatenate_tables("finals")

    @property
    def summary(self) -> pd.DataFrame:
        """Every `Repetition.summary`, indexed by problem and variant."""
        return self._concatenate_tables("summary")

    @property
    def indicators(self) -> pd.DataFrame:
        """Every `Repetition.indicators`, indexed by problem and variant."""
        return self._concatenate_tables("indicators")

    @property
    def tests(self) -> pd.DataFrame:
        """Every `Repetition.tests`, with a `problem` column. Holm's correction is per problem."""
        return self._concatenate_tables("tests").reset_index("problem").reset_index(drop=True)

    @property
    def ranks(self) -> pd.DataFrame:
        """The rank of each variant's median on each problem. The best is 1."""
        rows = {
            name: each.summary["median"].rank(ascending=not each.is_maximised, na_option="bottom")
            for name, each in self.items()
        }
        return pd.DataFrame(rows).T.rename_axis("problem")

    @property
    def friedman(self) -> pd.Series:
        """Friedman's `statistic` and `p` for `ranks`, and Nemenyi's 5% `critical_difference`.

        Two variants differ if their mean ranks differ by more than `critical_difference`. `p` is
        the chi-squared approximation, which is coarse for fewer than about ten problems.
        """
        return compute_friedman_test(self.ranks)

    def to_latex(self) -> str:
        """Return a LaTeX `tabular` with a row per problem. It needs the booktabs package.

        A cell holds the median, in bold if it is the best, and the interquartile range. Its mark
        says whether the variant is significantly better (+) or worse (-) than the first variant,
        by `p_holm` at 5%. The last row holds the mean ranks.
        """
        rows = {
            name: format_cells(each.summary, each.tests, each.is_maximised)
            for name, each in self.items()
        }
        return format_table(rows, self.ranks.mean())

    def _concatenate_tables(self, attribute: str) -> pd.DataFrame:
        tables = {name: getattr(each, attribute) for name, each in self.items()}
        return pd.concat(tables, names=["problem"])
