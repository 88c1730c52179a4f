import numpy as np
import pytest

from evofeat.data.leakage.counters import find_counters
from evofeat.data.leakage.target import Target

GENERATOR = np.random.default_rng(0)
INDICES = np.arange(100.0)
COUNTERS = {
    "offset": INDICES + 1001,
    "step": INDICES * 10,
    "descending": -INDICES,
    "gaps": GENERATOR.integers(1, 500, 100).cumsum(),
    "fractional step": INDICES * 0.02,
    "shuffled": GENERATOR.permutation(INDICES + 501),
    "restarting": np.r_[np.arange(70), np.arange(30)],
    "blocks": np.r_[2001:2051, 1001:1051],
    "missing": np.where(INDICES == 7, np.nan, INDICES),
}
FEATURES = {
    "hour": INDICES % 24,
    "sorted measurement": np.sort(GENERATOR.normal(size=100)),
    "sorted age": np.sort(GENERATOR.integers(20, 50, 100)),
    "distinct counts": GENERATOR.choice(10**6, 100, replace=False),
    "constant": np.ones(100),
    "infinite": np.full(100, np.inf),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_detects_counter(name):
    assert find_counters(COUNTERS[name].astype(float)[:, None]) == {0: "row numbers"}


@pytest.mark.parametrize("name", FEATURES)
def test_feature_is_not_a_counter(name):
    target = Target.from_values(FEATURES["sorted age"] > 35, regression=False)
    assert find_counters(FEATURES[name].astype(float)[:, None], target) == {}


def test_wide_table_of_small_integers_has_no_counter():
    values = np.random.default_rng(0).integers(0, 12, (12, 20000)).astype(float)
    assert find_counters(values) == {}
