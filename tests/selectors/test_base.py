import numpy as np
import pytest

from evofeat import (
    GainRatioSelector,
    GASelector,
    InputError,
    ParetoEnsembleClassifier,
    SPEASelector,
    WrapperSelector,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
CONTINUOUS_TARGETS = {
    "floats": RNG.normal(size=120),
    "text": RNG.normal(size=120).round(3).astype(str),
    "integers": RNG.integers(200, 2000, 120),
    "half points": RNG.integers(2, 11, 120) / 2,
}


@pytest.mark.parametrize("target", CONTINUOUS_TARGETS)
@pytest.mark.parametrize(
    "selector_class",
    [GainRatioSelector, GASelector, ParetoEnsembleClassifier, SPEASelector, WrapperSelector],
)
def test_rejects_a_continuous_target_as_classes(selector_class, target):
    with pytest.raises(InputError, match="--task regression"):
        selector_class().fit(X, CONTINUOUS_TARGETS[target])


def test_accepts_many_integer_classes():
    y = np.arange(120) % 30
    table = np.column_stack([X, y + RNG.normal(0, 0.01, 120)])
    selector = WrapperSelector(choose=1, generations=0, random_state=0).fit(table, y)
    assert selector.get_support(indices=True).tolist() == [4]
