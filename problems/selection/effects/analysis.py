"""The analysis that precedes a search: which columns predict the target, alone or together."""

from dataclasses import dataclass

import numpy as np

from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray
from evofeat.problems.selection.design import MAX_Z_SCORE, drop_repeated_indices
from evofeat.problems.selection.effects.global_tests import (
    control_false_discoveries,
    has_linear_signal,
)
from evofeat.problems.selection.effects.levels import Levels
from evofeat.problems.selection.effects.linear import (
    LinearFit,
    compute_link_residuals,
    compute_marginal_p_values,
    fit_stepwise,
)
from evofeat.problems.selection.effects.sample import Sample, whiten_responses
from evofeat.problems.selection.effects.screening import InteractionScreen
from evofeat.problems.selection.effects.terms import Term, TermTester

# The expected number of noise columns that pass as linear effects.
_EXPECTED_FALSE_COLUMNS = 0.1
_SIGNAL_ALPHA = 0.005  # the level, over all features, at which one effect proves a signal
# With more significant columns than this, the signal is dense: others are likely to help too.
_MAX_SPARSE_COLUMNS = 48
_DIFFUSE_SIGNAL_FDR = 0.5  # applies if the columns predict together, but none is significant
# With fewer rows, the test of the residual has little power. The signal then also counts as dense
# if many more columns pass at this false discovery rate than are significant.
_MIN_RESIDUAL_TEST_ROWS = 200
_NEARLY_SIGNIFICANT_FDR = 0.25
_MAX_BORDERLINE_COLUMNS = 2
_MAX_ORDER = 8
_MAX_TERMS_PER_ORDER = 24
_MAX_RESPONSES = 3  # principal components of the class residuals that terms are tested against
_MIN_ROWS_PER_CORNER = 4  # of the 2**order corners that an interaction distinguishes
_MIN_TERM_ROWS = 32


@dataclass(frozen=True)
class Effects:
    """The significant effects in a table.

    Attributes
    ----------
    terms : list of Term
        The non-linear effects of single columns, and the interactions.
    significant : bool array of shape (n_columns,)
        The columns that have a linear effect or are in a term.
    has_signal : bool
        Whether any test rejects that the target is independent of the table.
    is_complete : bool
        Whether the `significant` columns are few, and the others do not predict their residual.
    """

    terms: list[Term]
    significant: BoolArray
    has_signal: bool
    is_complete: bool

    def list_interactions(self, mask: BoolArray) -> list[tuple[int, ...]]:
        """Return the interactions within `mask`, strongest first.

        One is omitted if it is part of a stronger one, or if it only joins stronger ones.
        """
        interactions: list[tuple[int, ...]] = []
        for columns, *_ in sorted(self.terms, key=lambda term: term.log_p_value):
            listed = {*other for other in interactions if {*other} < {*columns}}
            is_new = listed != {*columns} and not any({*columns} <= {*o} for o in interactions)
            if len(columns) > 1 and is_new and mask[[*columns]].all():
                interactions.append(columns)
        return interactions


def find_effects(sample: Sample, rng: np.random.Generator) -> Effects:
    """Test for linear effects, then for terms of increasing order in what those leave."""
    owners, p_values = sample.design.owners, compute_marginal_p_values(sample)
    terms, fit = _find_terms(sample, np.argsort(p_values, kind="stable"), rng)
    significant = np.zeros(sample.design.n_columns, bool)
    significant[owners[p_values < _EXPECTED_FALSE_COLUMNS / sample.n_tests]] = True
    significant[owners[fit.features]] = True
    significant[[*term.columns for term in terms]] = True
    has_signal = bool(terms) or _has_signal(sample, p_values, rng)
    n_significant = np.count_nonzero(significant)
    is_dense = n_significant >= _MAX_SPARSE_COLUMNS
    if is_small := len(sample.rows) / sample.design_effect < _MIN_RESIDUAL_TEST_ROWS:
        nearly = control_false_discoveries(p_values, sample.n_tests, _NEARLY_SIGNIFICANT_FDR)
        is_dense |= len(np.unique(owners[nearly])) > 2 * n_significant + 2
    is_complete = not has_signal or not (is_dense or has_linear_signal(sample, fit.residuals, rng))
    if not (is_complete or is_dense or is_small):
        # The remaining signal may be in a few columns that narrowly missed significance.
        max_steps = len(fit.features) + _MAX_BORDERLINE_COLUMNS
        fit = fit_stepwise(sample, _stack_features(sample, terms), 1 / sample.n_tests, max_steps)
        significant[owners[fit.features]] = True
        is_complete = not has_linear_signal(sample, fit.residuals, rng)
    return Effects(terms, significant, has_signal, is_complete)


def find_marginal_effects(
    sample: Sample, max_fdr: float, rng: np.random.Generator
) -> tuple[BoolArray, bool]:
    """Return the columns that predict singly at the false discovery rate, and `has_signal`.

    The column of lowest p-value is always included.
    """
    features = np.flatnonzero(sample.squared_norms)
    p_values = compute_marginal_p_values(sample)
    found = [features[p_values[features].argmin()]] if len(features) else []
    if has_signal := _has_signal(sample, p_values, rng):
        for rate in max_fdr, max(max_fdr, _DIFFUSE_SIGNAL_FDR):
            if (
                passed := control_false_discoveries(p_values[features], sample.n_tests, rate)
            ).any():
                found = features[passed].tolist()
                break
    return np.isin(np.arange(sample.design.n_columns), sample.design.owners[found]), has_signal


def _has_signal(sample: Sample, p_values: FloatArray, rng: np.random.Generator) -> bool:
    is_significant = p_values.min() < _SIGNAL_ALPHA / sample.n_tests
    return bool(is_significant) or has_linear_signal(sample, sample.responses, rng)


def _find_terms(
    sample: Sample, feature_ranking: IndexArray, rng: np.random.Generator
) -> tuple[list[Term], LinearFit]:
    """Return the significant terms, and the stepwise linear model that includes them."""
    terms, n_rows = list[Term](), len(sample.rows)
    fit = _fit_linear_effects(sample, terms)
    if n_rows < _MIN_TERM_ROWS:
        return terms, fit
    levels = Levels(sample.design, rng)
    tester = TermTester(sample, levels)
    screen = InteractionScreen(tester.codes, levels.splits, rng)
    residuals, last_found_order = _compute_residuals(sample, fit), 2
    for order in range(1, min(_MAX_ORDER, len(levels.columns)) + 1):
        if not residuals.size or _MIN_ROWS_PER_CORNER * 2**order > n_rows:
            break
        if order > last_found_order + 1 and not screen.is_exhaustive(order):
            continue
        # A statistic is at most the row count per response, and its log p-value about half that.
        if residuals.size / sample.design_effect < -2 * tester.compute_threshold(order):
            continue
        linear_columns = sample.design.owners[[*fit.features, *feature_ranking]]
        columns = np.array([*(*term.columns for term in terms[::-1]), *linear_columns])
        anchors = np.searchsorted(levels.columns, columns[sample.design.varying[columns]])
        column_sets = screen.shortlist(order, residuals, drop_repeated_indices(anchors))
        if order == 1:  # Three splits represent many categories poorly.
            column_sets = np.union1d(column_sets, np.flatnonzero(levels.is_categorical))[:, None]
        if found := tester.select_terms(column_sets, residuals, _MAX_TERMS_PER_ORDER):
            terms += found
            fit = _fit_linear_effects(sample, terms)
            residuals, last_found_order = _compute_residuals(sample, fit), max(order, 2)
    return terms, fit


def _fit_linear_effects(sample: Sample, terms: list[Term]) -> LinearFit:
    alpha = _EXPECTED_FALSE_COLUMNS / sample.n_tests
    return fit_stepwise(sample, _stack_features(sample, terms), alpha, _MAX_SPARSE_COLUMNS)


def _stack_features(sample: Sample, terms: list[Term]) -> FloatArray:
    """Return the terms' features, of shape (n_rows, n_features)."""
    no_features = np.empty((0, sample.design.values.shape[1]))
    return np.vstack([no_features, *(term.features for term in terms)])[:, sample.rows].T


def _compute_residuals(sample: Sample, fit: LinearFit) -> Float32Array:
    """Return the leading components of the residual, with outliers clipped, one per row."""
    components = whiten_responses(compute_link_residuals(sample, fit), _MAX_RESPONSES)
    if components.size:
        components = whiten_responses(components.clip(-MAX_Z_SCORE, MAX_Z_SCORE))
    return np.ascontiguousarray(components.T, np.float32)
