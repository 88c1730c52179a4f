import numpy as np
import pytest

from evofeat import InputError, compare, make_classifier

Y = np.repeat(["depressed", "healthy"], 150)
X = np.random.default_rng(0).normal(size=(300, 4)) + np.outer(Y == "depressed", [1, 0, 0, 0])


@pytest.mark.parametrize(
    ("of_compare", "of_classifier", "expected"),
    [
        ("depressed", None, "depressed"),
        ("healthy", None, "healthy"),
        (None, "healthy", "healthy"),
        (None, None, "depressed"),
    ],
)
def test_fixed_and_reported_sensitivity_refer_to_one_class(of_compare, of_classifier, expected):
    model = make_classifier(sensitivity=0.9, positive=of_classifier)
    result = compare({"svm": model}, X, Y, positive=of_compare, folds=3)
    assert result.positive == expected
    assert result.recall.loc[expected, "svm"] == pytest.approx(0.9, abs=0.06)
    assert model[-1].positive == of_classifier


def test_rejects_conflicting_positive_classes():
    model = make_classifier(sensitivity=0.9, positive="healthy")
    with pytest.raises(InputError, match="'depressed' and the pipeline 'svm' has positive='heal"):
        compare({"svm": model}, X, Y, positive="depressed")
