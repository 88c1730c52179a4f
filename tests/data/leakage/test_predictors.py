import re

import numpy as np
import pandas as pd
import pytest

from evofeat.data.leakage import audit_leakage
from evofeat.data.leakage.predictors import describe_rate_confound
from evofeat.data.leakage.target import Target

GENERATOR = np.random.default_rng(0)
NOISE = pd.DataFrame(GENERATOR.normal(size=(200, 20))).add_prefix("f")
BINARY = np.arange(200) % 2
FIVE_CLASSES = np.arange(200) % 5
RARE = (np.arange(200) % 25 == 0) * 1
AGE = GENERATOR.normal(50, 10, 200)


def flip(values, count):
    return np.r_[1 - values[:count], values[count:]]


@pytest.mark.parametrize(
    ("y", "column", "score"),
    [
        (BINARY, flip(BINARY, 2), "UAR 99"),
        (BINARY, flip(BINARY, 10), "UAR 9[45]"),
        (BINARY, BINARY + NOISE["f0"] / 10, "UAR 100"),
        (BINARY, np.where(BINARY, np.nan, NOISE["f0"]), "UAR 100"),
        (BINARY, np.array(["no", "yes"])[flip(BINARY, 2)], "UAR 99"),
        (FIVE_CLASSES, FIVE_CLASSES * 3 % 5 + NOISE["f0"] / 20, "UAR 100"),
        (RARE, RARE + NOISE["f0"] / 20, "UAR 100"),
        (AGE, np.exp(-AGE / 10 + NOISE["f0"] / 10), "rank R2 0.99"),
    ],
)
def test_names_a_column_that_nearly_determines_the_target(y, column, score):
    (warning,) = audit_leakage(NOISE.assign(leak=column), y, regression=y is AGE).warnings
    assert re.match(rf"The column 'leak' alone nearly determines the target \({score}\)", warning)


@pytest.mark.parametrize(
    ("y", "column"),
    [
        (BINARY, flip(BINARY, 40)),
        (BINARY, BINARY * 2 + NOISE["f0"]),
        (np.sort(BINARY), np.ones(200)),
        (RARE, np.zeros(200)),
        (AGE, AGE + 6 * NOISE["f0"]),
    ],
)
def test_good_or_constant_feature_gives_no_warning(y, column):
    assert audit_leakage(NOISE.assign(good=column), y, regression=y is AGE).warnings == []


@pytest.mark.parametrize("row_count", [12, 26, 40])
def test_wide_noise_gives_no_warning(row_count):
    X = np.random.default_rng(0).normal(size=(row_count, 5000))
    assert audit_leakage(X, np.arange(row_count) % 2).warnings == []


@pytest.mark.parametrize(
    ("is_high_rate", "y", "is_confounded"),
    [
        (BINARY[:12], BINARY[:12], True),
        (flip(BINARY, 40), BINARY, True),
        (FIVE_CLASSES == 0, FIVE_CLASSES, True),
        (AGE > 50, AGE, True),
        (FIVE_CLASSES < 2, BINARY, False),
        (np.arange(200) == 0, BINARY, False),
        (np.ones(200), BINARY, False),
    ],
)
def test_detects_a_sample_rate_that_predicts_the_target(is_high_rate, y, is_confounded):
    rates = np.where(is_high_rate, 16000, 8000)
    warnings = list(describe_rate_confound(rates, Target.from_values(y, regression=y is AGE)))
    assert ["sample rate predicts" in warning for warning in warnings] == [True] * is_confounded
