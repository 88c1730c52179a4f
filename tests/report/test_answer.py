import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from evofeat import compare, make_classifier
from evofeat.report import Subject
from evofeat.report.answer import format_answer


@pytest.mark.parametrize(("effect", "has_evidence"), [(0.8, True), (0, False)])
def test_fixed_sensitivity_tests_auc_against_chance(effect, has_evidence):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 1)) + effect * y[:, None]
    result = compare({"logistic": make_classifier("logistic", sensitivity=0.99)}, X, y)
    text = format_answer(result, Subject())
    assert "That is not significantly above chance" in text
    assert (": above chance" in text.split("The AUC")[1]) == has_evidence
    assert ("no evidence" not in text) == has_evidence


@pytest.mark.parametrize("effect", [1, 10])
def test_one_class_test_set_has_warning_and_no_chance_level(effect):
    y = np.repeat(["a", "b"], 50)
    X = np.random.default_rng(0).normal(size=(100, 2)) + effect * (y == "b")[:, None]
    result = compare({"logistic": LogisticRegression()}, X, y, test=np.arange(100) >= 80)
    assert "chance" not in format_answer(result, Subject())
    assert any("test set lacks: 'a'" in warning for warning in result.warnings)
