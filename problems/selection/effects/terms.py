"""Tests of non-linear terms: functions of one or more columns that predict the residual."""

from math import comb, log
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from evofeat.problems.numerics.array_types import Float32Array, FloatArray, IndexArray
from evofeat.problems.selection.design import MAX_Z_SCORE, standardise_rows
from evofeat.problems.selection.effects.kernels import assign_cells, compute_cell_statistics
from evofeat.problems.selection.effects.levels import RESOLUTIONS, Levels
from evofeat.problems.selection.effects.sample import Sample

# A term is a grid of cell means at one of the `RESOLUTIONS`, or the product of its columns.
_PRODUCT = len(RESOLUTIONS)
# The level of each order's tests, Bonferroni-corrected over all sets of columns and all forms.
_ALPHA = 0.005
_MIN_ROWS_PER_CELL = 4


class Term(NamedTuple):
    """A significant non-linear function of some columns.

    Attributes
    ----------
    columns : tuple of int
        The columns' indices in the table.
    features : float32 array of shape (n_features, n_table_rows)
        Standardised features that represent the function in a linear model.
    log_p_value : float
        The natural logarithm of its uncorrected p-value.
    """

    columns: tuple[int, ...]
    features: Float32Array
    log_p_value: float


class TermTester:
    """Tests sets of columns, given by their positions in `levels.columns`, against residuals.

    Residuals are float32 of shape (n_responses, n_rows), centred and of unit variance.
    """

    def __init__(self, sample: Sample, levels: Levels) -> None:
        self._sample, self._levels = sample, levels
        is_whole = len(sample.rows) == levels.codes.shape[1]
        self.codes = levels.codes if is_whole else levels.codes.take(sample.rows, axis=1)
        self._n_bins = levels.bins[:, :, -1] + 1.0
        is_screened = sample.sparse_table is not None
        self._n_columns = sample.design.n_columns if is_screened else len(levels.columns)

    def compute_threshold(self, order: int) -> float:
        """Return the log p-value below which a set of `order` columns is significant."""
        return log(_ALPHA) - log((_PRODUCT + 1) * comb(self._n_columns, order))

    def select_terms(
        self, column_sets: IndexArray, residuals: Float32Array, max_terms: int
    ) -> list[Term]:
        """Accept the most significant set, remove its effect from the residuals, and repeat."""
        threshold, terms = self.compute_threshold(column_sets.shape[1]), list[Term]()
        log_p_values = self._test_forms(column_sets, residuals)
        is_current = np.ones(len(column_sets), bool)
        while len(terms) < max_terms and log_p_values.min(initial=0) < threshold:
            index, form = divmod(int(log_p_values.argmin()), _PRODUCT + 1)
            columns = column_sets[index]
            if not is_current[index]:  # Lazy greedy: only the leading set is tested again.
                log_p_values[index] = self._test_forms(columns[None], residuals)[0]
                is_current[index] = True
            elif self._needs_every_column(columns, form, residuals):
                features = self._compute_features(columns, form, residuals)
                table_columns = tuple(self._levels.columns[columns].tolist())
                terms.append(Term(table_columns, features, float(log_p_values[index, form])))
                residuals = self._remove_effect(columns, form, residuals)
                is_current[:] = False
            else:
                log_p_values[index] = 0
        return terms

    def _test_forms(self, column_sets: IndexArray, residuals: Float32Array) -> FloatArray:
        """Return log p-values of shape (n_sets, n_forms); 0 for a grid that is not tested."""
        log_p_values = np.zeros((len(column_sets), _PRODUCT + 1))
        n_cells = self._n_bins[:, column_sets].prod(axis=2)
        is_tested = (np.diff(n_cells, axis=0, prepend=0) > 0) & (
            n_cells * _MIN_ROWS_PER_CELL <= residuals.shape[1]
        )
        is_ordered = ~self._levels.is_categorical[column_sets].any(axis=1)
        for form, tested in enumerate([*is_tested, is_ordered]):
            if tested.any():
                statistics, dof = self._compute_statistics(column_sets[tested], form, residuals)
                log_p_values[tested, form] = _compute_log_p_values(statistics, dof)
        return log_p_values

    def _compute_statistics(
        self, column_sets: IndexArray, form: int, residuals: Float32Array
    ) -> tuple[FloatArray, FloatArray]:
        """Return chi-squared statistics and their degrees of freedom."""
        if form == _PRODUCT:
            products = self._multiply_columns(column_sets, self._sample.features)
            squares = np.square(products)
            variances = np.maximum(squares @ np.square(residuals.T), squares.sum(axis=1)[:, None])
            statistics = (np.square(products @ residuals.T) / variances.clip(min=1e-6)).sum(axis=1)
            dof = np.ones(len(column_sets))
        else:
            bins = self._levels.bins[form]
            statistics, n_cells = compute_cell_statistics(self.codes, bins, column_sets, residuals)
            dof = (n_cells - 1).clip(min=1)
        return statistics / self._sample.design_effect, dof * len(residuals)

    def _needs_every_column(self, columns: IndexArray, form: int, residuals: Float32Array) -> bool:
        """Return whether the set stays significant given each of its subsets of one column less."""
        for index in range(len(columns) if len(columns) > 1 else 0):
            others = np.delete(columns, index)
            remainder = self._remove_effect(others, form, residuals)
            statistic, dof = self._compute_statistics(columns[None], form, remainder)
            if form != _PRODUCT:
                dof = (dof - self._compute_statistics(others[None], form, remainder)[1]).clip(min=1)
            if _compute_log_p_values(statistic, dof)[0] >= self.compute_threshold(1):
                return False
        return True

    def _remove_effect(
        self, columns: IndexArray, form: int, residuals: Float32Array
    ) -> Float32Array:
        if form == _PRODUCT:
            (product,) = self._multiply_columns(columns[None], self._sample.features)
            effects = np.outer(residuals @ product / max(product @ product, 1e-6), product)
        else:
            cells = assign_cells(self.codes, self._levels.bins[form], columns)
            counts = np.bincount(cells)[cells]
            effects = np.array([np.bincount(cells, row)[cells] / counts for row in residuals])
        return np.asarray(residuals - effects, np.float32)

    def _compute_features(
        self, columns: IndexArray, form: int, residuals: Float32Array
    ) -> Float32Array:
        """Return the product, or each row's cell mean without that row, for the whole table."""
        rows = self._sample.rows
        if form == _PRODUCT:
            features = self._multiply_columns(columns[None], self._sample.design.values)
        else:
            cells = assign_cells(self._levels.codes, self._levels.bins[form], columns)
            padded = np.zeros((len(residuals) + 1, len(cells)))
            padded[:-1, rows], padded[-1, rows] = residuals, 1
            *sums, counts = (np.bincount(cells, row)[cells] - row for row in padded)
            features = np.asarray(np.array(sums) / (counts + 1), np.float32)
        weights = np.ones(features.shape[1])
        return standardise_rows(features.astype(float), weights).astype(np.float32)

    def _multiply_columns(self, column_sets: IndexArray, values: Float32Array) -> Float32Array:
        """Return each set's centred product. A single column is squared."""
        first, *others = self._levels.features[column_sets].T
        products = values[first]
        for features in others or [first]:
            products *= values[features]
        products.clip(-2 * MAX_Z_SCORE, 2 * MAX_Z_SCORE, out=products)
        return np.asarray(products - products.mean(axis=1, keepdims=True))


def _compute_log_p_values(statistics: FloatArray, dof: FloatArray) -> FloatArray:
    """Return the log of the chi-squared tail, by Chernoff's bound where the tail underflows."""
    ratios = np.maximum(statistics / dof, 1)
    bounds = dof / 2 * (1 - ratios + np.log(ratios))
    return np.asarray(np.minimum(np.log(chdtrc(dof, statistics).clip(min=1e-300)), bounds))
