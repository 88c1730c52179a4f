import pytest

from evofeat import InputError
from evofeat.data.positive_class import choose_positive_class


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("depressed", "healthy"),
        ("Present", "absent"),
        ("Yes", "no"),
        (1, 0),
        (1, -1),
        ("1", "-1"),
        (True, False),
        ("+", "-"),
        ("patient", "control"),
        ("case", "control"),
        ("AD", "HC"),
        ("abnormal", "normal"),
        ("unhealthy", "healthy"),
        ("not healthy", "healthy"),
        ("cold", "no_cold"),
        ("Demented", "Nondemented"),
        ("C", "NC"),
        ("covid", "covid-free"),
        ("asthma", "HealthyControl"),
        ("COPD patient", "healthy patient"),
        ("angry", "neutral"),
        ("negative", "neutral"),
        ("cancer", "no finding"),
        ("dog", "cat"),
    ],
)
def test_defaults_to_class_that_denotes_condition(positive, negative):
    assert choose_positive_class([negative, positive, negative]) == positive


def test_accepts_label_or_its_text():
    assert choose_positive_class(["depressed", "healthy"], "healthy") == "healthy"
    assert choose_positive_class([0, 1], "0") == 0
    assert choose_positive_class(["no_cold", "cold"], "No cold") == "no_cold"
    assert choose_positive_class([1, 2], "+1", {"+1": 1}) == 1


def test_multiclass_target_has_no_positive_class():
    assert choose_positive_class(["a", "b", "c"]) is None


@pytest.mark.parametrize(
    ("y", "positive", "message"),
    [
        (["a", "b"], "z", "no class 'z'"),
        ([0, 1], -1, "no class '-1'"),
        (["a", "b", "z"], "z", "one of exactly two classes, got 'z'"),
    ],
)
def test_rejects_invalid_positive_class(y, positive, message):
    with pytest.raises(InputError, match=message):
        choose_positive_class(y, positive)
