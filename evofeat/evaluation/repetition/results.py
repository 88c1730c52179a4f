"""The result of repeated searches on one problem."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import moocore
import numpy as np
import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.evaluation.repetition.latex import format_cells, format_table
from evofeat.evaluation.repetition.statistics import (
    compute_friedman_test,
    compute_pairwise_tests,
    compute_quartiles,
)

_MAX_CURVE_POINTS = 200
_MAXIMISED_INDICATORS = frozendict(hypervolume=True, igd_plus=False)


@dataclass(frozen=True)
class Repetition:
    """The result of `repeat` on one problem. Its tables describe the logbook column `metric`.

    Attributes
    ----------
    histories : DataFrame
        One row per generation of each run: `variant`, `seed`, the cumulative `evaluations`, the
        logbook's columns and, for the multi-objective loops, `igd_plus`.
    metric : str
    reference : tuple of float or None
        The reference point of every value in the `hypervolume` column, if a loop logged them.
    maximise : bool or None
        Whether a higher `metric` is better. None means that it follows from the column's name.
    weights : tuple of float or None
        The sign of each objective's weight, if all runs agree.
    fronts : DataFrame
        One row per member of each run's final front: `variant`, `seed`, `objective_1`, and so on.
    true_front : ndarray of shape (n_points, n_objectives) or None
        The known Pareto front.
    """

    histories: pd.DataFrame
    metric: str
    reference: tuple[float, ...] | None = None
    maximise: bool | None = None
    weights: tuple[float, ...] | None = None
    fronts: pd.DataFrame = field(default_factory=pd.DataFrame)
    true_front: np.ndarray | None = None

    def __post_init__(self) -> None:
        columns = self.histories.columns[2:]
        if self.metric not in columns:
            raise InputError(f"no variant logs {self.metric!r}; they log {', '.join(columns)}")

    def with_metric(self, metric: str, maximise: bool | None = None) -> Self:
        """Return the same runs, described by another column.

        Parameters
        ----------
        metric : str
            A column of `histories`, such as "igd_plus".
        maximise : bool, default=None
            As in `repeat`.
        """
        return replace(self, metric=metric, maximise=maximise)

    @property
    def finals(self) -> pd.DataFrame:
        """Each run's final value, with a row per seed and a column per variant."""
        final_rows = self._get_final_rows()
        table = final_rows.pivot(index="seed", columns="variant", values=self.metric)
        return table[final_rows["variant"].unique()]

    @property
    def summary(self) -> pd.DataFrame:
        """The `median`, and the `lower` and `upper` quartiles, of each variant's final values."""
        return compute_quartiles(self.finals.to_numpy()).set_index(self.finals.columns)

    @property
    def indicators(self) -> pd.DataFrame:
        """Each variant's median final `hypervolume` and `igd_plus`, where logged, and `metric`."""
        names = dict.fromkeys([*_MAXIMISED_INDICATORS, self.metric])
        columns = [name for name in names if name in self.histories]
        return self._get_final_rows().groupby("variant", sort=False)[columns].median()

    @property
    def tests(self) -> pd.DataFrame:
        """A two-sided Wilcoxon signed-rank test of each pair's final values, paired by seed.

        `difference` is the median of `first` minus `second`. `higher` and `lower` count the seeds
        on which `first` was higher or lower. `p_holm` is `p` with Holm's correction. `a12` is
        Vargha and Delaney's effect size: the probability that a run of `first` is higher than a
        run of `second`, so that 0.5 means no effect.
        """
        return compute_pairwise_tests(self.finals)

    @property
    def ranks(self) -> pd.DataFrame:
        """The variants' ranks on each seed. The best is 1, and ties share their mean rank."""
        return self.finals.rank(axis=1, ascending=not self.is_maximised, na_option="bottom")

    @property
    def friedman(self) -> pd.Series:
        """Friedman's `statistic` and `p` for `ranks`, and Nemenyi's 5% `critical_difference`."""
        return compute_friedman_test(self.ranks)

    @property
    def is_maximised(self) -> bool:
        """Whether a higher `metric` is better. Raises `InputError` if that is unknown."""
        if self.maximise is not None:
            return self.maximise
        if self.metric in _MAXIMISED_INDICATORS:
            return _MAXIMISED_INDICATORS[self.metric]
        if self.metric in ("best", "mean") and self.weights:
            return self.weights[0] > 0
        raise InputError(
            f"ranks depend on whether a higher {self.metric!r} is better; pass maximise=True or "
            "False to repeat or with_metric"
        )

    @property
    def curves(self) -> pd.DataFrame:
        """Each variant's `median`, and `lower` and `upper` quartiles, against `evaluations`.

        At each budget a run contributes its latest value, even if it has already stopped.
        """
        curves = []
        for variant, rows in self.histories.groupby("variant", sort=False):
            runs = [run for _, run in rows.groupby("seed")]
            grid = np.unique(rows["evaluations"])
            grid = grid[grid >= max(run["evaluations"].iloc[0] for run in runs)]
            point_count = min(len(grid), _MAX_CURVE_POINTS)
            grid = grid[np.linspace(0, len(grid) - 1, point_count).astype(int)]
            values = [
                run[self.metric].to_numpy()[np.searchsorted(run["evaluations"], grid, "right") - 1]
                for run in runs
            ]
            budgets = pd.DataFrame({"variant": variant, "evaluations": grid})
            curves.append(budgets.join(compute_quartiles(np.array(values))))
        return pd.concat(curves, ignore_index=True)

    def compute_attainment(self, percentiles: Sequence[float] = (25, 50, 75)) -> pd.DataFrame:
        """Return each variant's empirical attainment surfaces, for two or three objectives.

        A surface holds the best points that at least `percentile` percent of the runs dominate
        or equal. The columns are `variant`, `percentile`, `objective_1`, and so on.

        Parameters
        ----------
        percentiles : sequence of float, default=(25, 50, 75)
        """
        if self.fronts.empty or len(self.weights or ()) not in (2, 3):
            raise InputError("attainment needs multi-objective loops with two or three objectives")
        signs, objectives = np.array(self.weights), self.fronts.columns[2:]
        surfaces = []
        for variant, rows in self.fronts.groupby("variant", sort=False):
            rows = rows.sort_values("seed")
            costs = -signs * rows[objectives].to_numpy()
            points = moocore.eaf(costs, rows["seed"].to_numpy(), percentiles=percentiles)
            keys = pd.DataFrame({"variant": variant, "percentile": points[:, -1]})
            surfaces.append(keys.join(pd.DataFrame(-signs * points[:, :-1], columns=objectives)))
        return pd.concat(surfaces, ignore_index=True)

    def to_latex(self) -> str:
        """Return a LaTeX table of one row, as `RepetitionSet.to_latex` does, ranked by seed."""
        cells = format_cells(self.summary, self.tests, self.is_maximised)
        return format_table({self.metric: cells}, self.ranks.mean())

    def _get_final_rows(self) -> pd.DataFrame:
        return self.histories.groupby(["variant", "seed"]).tail(1)
