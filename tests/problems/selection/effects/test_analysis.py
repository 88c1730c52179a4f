import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_classif

from evofeat.problems.selection.effects.analysis import find_effects
from evofeat.problems.selection.effects.global_tests import control_false_discoveries
from evofeat.problems.selection.effects.linear import compute_marginal_p_values
from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw_sample(X, y, groups=None):
    is_classification = y.dtype.kind != "f"
    splits = make_inner_splits(y, is_classification=is_classification)
    dataset = Dataset(X.astype(float), y, splits, is_classification, groups=groups)
    return dataset.draw_sample(np.random.default_rng(0))


def analyse(X, y, groups=None):
    return find_effects(draw_sample(X, y, groups), np.random.default_rng(0))


def list_interactions(X, y):
    return analyse(X, y).list_interactions(np.ones(X.shape[1], bool))


def test_marginal_p_values_match_anova_for_balanced_classes(rng):
    X, y = rng.normal(size=(90, 20)), np.arange(90) % 3
    assert_allclose(compute_marginal_p_values(draw_sample(X, y)), f_classif(X, y)[1], rtol=1e-3)


def test_discoveries_match_benjamini_hochberg_if_most_tests_are_null():
    p_values = np.r_[np.geomspace(1e-6, 0.05, 20), np.linspace(0.1, 1, 380)]
    expected = false_discovery_control(p_values) <= 0.05
    assert_array_equal(control_false_discoveries(p_values, 400, 0.05), expected)


@pytest.mark.parametrize(("order", "n_columns"), [(2, 1000), (3, 100), (4, 30), (6, 20)])
def test_finds_noisy_parity(rng, order, n_columns):
    X, columns = rng.normal(size=(800, n_columns)), tuple(range(1, 3 * order, 3))
    y = ((X[:, columns] > 0).sum(axis=1) + (rng.random(800) < 0.15)) % 2
    effects = analyse(X, y)
    assert effects.list_interactions(effects.significant) == [columns]
    assert effects.is_complete


def test_finds_a_weak_product_beside_strong_main_effects(rng):
    X = rng.normal(size=(600, 200))
    y = 10 * X[:, :3].sum(axis=1) + X[:, 0] * X[:, 50] + rng.normal(size=600)
    assert list_interactions(X, y) == [(0, 50)]


def test_extends_a_pair_on_a_table_too_wide_to_scan_triples(rng):
    X = rng.choice([-1, 1], (800, 600))
    y = X[:, 5] * X[:, 9] * (1 + 0.7 * X[:, 400]) + rng.normal(size=800)
    assert list_interactions(X, y) == [(5, 9), (5, 9, 400)]


def test_separates_heterogeneous_pairs(rng):
    X = rng.integers(2, size=(1000, 30))
    y = np.where(rng.random(1000) < 0.5, X[:, 0] ^ X[:, 1], X[:, 2] ^ X[:, 3])
    assert sorted(list_interactions(X, y)) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    "make_target",
    [
        lambda X, noise: X[:, :4].sum(axis=1) > 1,
        lambda X, noise: np.digitize(X[:, :3].sum(axis=1) + noise, [-1, 1]),
        lambda X, noise: X[:, 0] ** 2 + np.sin(2 * X[:, 1]) + X[:, 2] + noise / 3,
        lambda X, noise: X[:, 0] + noise * np.exp(X[:, 1] / 2),
    ],
    ids=["threshold", "ordinal", "additive", "heteroscedastic"],
)
def test_reports_no_interaction_between_additive_effects(rng, make_target):
    X = rng.normal(size=(1500, 12))
    assert list_interactions(X, make_target(X, rng.normal(size=1500))) == []


def test_rarely_finds_a_signal_in_skewed_noise(rng):
    tables = [(rng.lognormal(size=(150, 40)), rng.random(150) < 0.1) for _ in range(15)]
    assert sum(analyse(X, y).has_signal for X, y in tables) <= 1


def test_group_differences_are_not_a_signal(rng):
    groups = np.arange(400) // 20
    X = rng.normal(size=(20, 30))[groups] + rng.normal(size=(400, 30))
    assert analyse(X, groups % 2).has_signal
    assert not analyse(X, groups % 2, groups).has_signal


def test_repeated_rows_are_not_a_signal(rng):
    X, y = rng.normal(size=(60, 20)), np.arange(60) % 2
    assert not analyse(X.repeat(5, axis=0), y.repeat(5)).has_signal


def test_detects_weak_effects_that_are_significant_only_together(rng):
    y = np.arange(100) % 2
    effects = analyse(rng.normal(size=(100, 1000)) + 0.12 * y[:, None], y)
    assert effects.significant.sum() <= 2
    assert effects.has_signal
    assert not effects.is_complete
