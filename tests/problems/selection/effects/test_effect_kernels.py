import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from evofeat.problems.selection.effects.kernels import (
    assign_levels,
    compute_cell_statistics,
    find_top_products,
    pack_splits,
)

RNG = np.random.default_rng(0)


def test_levels_are_values_or_quantiles_and_separate_a_frequent_value():
    values = np.array([[5, 1, 1, 3] * 3, range(12), [0] * 9 + [1, 2, 3]], np.float32)
    codes, _ = assign_levels(values, np.sort(values), 3)
    assert codes.tolist() == [[2, 0, 0, 1] * 3, [0] * 4 + [1] * 4 + [2] * 4, [0] * 9 + [1] * 3]


def test_top_products_match_a_direct_computation():
    bits = (RNG.random((128, 600)) < RNG.uniform(0.1, 0.9, 600)).astype(np.uint8)
    weights = np.array([-2, -0.5, 1, 1.5], np.float32)
    words = pack_splits(bits, np.full(600, 0b10, np.uint32), np.arange(128))
    found = find_top_products(words, words, np.arange(1, 601), weights, 128, 5)
    scaled = (bits - bits.mean(axis=0)) / np.sqrt(bits.var(axis=0) + 0.02)
    scores = np.triu(abs(scaled.T * weights.repeat(32) @ scaled), 1)
    assert_allclose(np.sort(scores[*found.T]), np.sort(scores, axis=None)[-5:], rtol=1e-5)


def test_cell_statistic_of_balanced_classes_is_pearsons():
    codes, y = RNG.integers(3, size=(2, 400), dtype=np.uint8), np.arange(400) % 2
    bins = np.array([[0, 1, 2]] * 2, np.uint8)
    residuals = np.array([2 * y - 1], np.float32)
    statistics, n_cells = compute_cell_statistics(codes, bins, np.array([[0, 1]]), residuals)
    expected = chi2_contingency(crosstab(3 * codes[0] + codes[1], y).count)
    assert_allclose([statistics[0], n_cells[0] - 1], [expected.statistic, expected.dof], rtol=1e-5)
