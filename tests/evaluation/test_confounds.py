import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from evofeat import InputError, MeanLogSpectrum, compare
from evofeat.report import Subject
from evofeat.report.answer import format_answer

RNG = np.random.default_rng(0)
SPEAKERS = np.arange(96) // 4
Y = SPEAKERS % 2
SEX = np.where((SPEAKERS < 4) == Y, "f", "m")  # matches the class for 20 of 24 speakers
X = RNG.normal(size=(96, 2)) + 2.0 * (SEX == "f")[:, None]
COVARIATES = pd.DataFrame(
    {
        "sex": SEX,
        "age": np.where(SPEAKERS == 5, None, RNG.uniform(20, 80, 24)[SPEAKERS].astype(str)),
        "speaker": SPEAKERS,
        "file": [f"{index}.wav" for index in range(96)],
        "site": "one",
    }
)


def test_finds_column_that_matches_diagnosis():
    result = compare({"lr": LogisticRegression()}, X, Y, SPEAKERS, covariates=COVARIATES)
    confounds = result.by_group.confounds
    assert confounds.index.tolist() == ["sex", "age"]
    assert confounds.loc["sex", "value"] == pytest.approx(20 / 24)
    assert confounds.loc["sex", "p_value"] < 0.05 < confounds.loc["age", "p_value"]
    assert "Possible confound: 'sex' alone gives 83.3%." in format_answer(result, Subject())


def test_breakdown_scores_each_level():
    result = compare({"lr": LogisticRegression()}, X, Y, SPEAKERS, covariates=COVARIATES)
    rows = result.predictions[SEX[result.predictions["row"]] == "f"]
    scores = result.breakdown.loc["sex", "f", "lr"]
    assert scores["uar"] == pytest.approx(balanced_accuracy_score(rows["true"], rows["predicted"]))
    assert scores["count"] == 48
    assert result.by_group.breakdown.xs("age")["count"].sum() == 24
    assert result.by_group.breakdown.loc[("age", "(missing)", "lr"), "count"] == 1


def test_regression_confound_is_r2_of_level_means():
    y = 10.0 * (SEX == "f") + RNG.normal(size=96)
    confounds = compare({"ridge": Ridge()}, X, y, SPEAKERS, covariates=COVARIATES).confounds
    assert confounds.loc["sex", "value"] == pytest.approx(25 / 26, abs=0.02)
    assert confounds.loc["age", "value"] < 0.2


@pytest.mark.parametrize("name", ["duration (s)", "level (dB)"])
def test_measures_duration_and_level_of_recordings(name):
    y, is_duration = np.arange(40) % 2, name == "duration (s)"
    recordings = [
        (
            RNG.normal(
                0, 0.1 + 0.1 * label * (not is_duration), length + 400 * label * is_duration
            ),
            8000,
        )
        for label, length in zip(y, RNG.integers(800, 1000, 40), strict=True)
    ]
    pipeline = make_pipeline(MeanLogSpectrum(), LogisticRegression())
    scores = compare({"mls": pipeline}, recordings, y).confounds["value"]
    assert scores[name] > 0.9 > scores.drop(name).item()


def test_rejects_covariates_of_other_length():
    with pytest.raises(InputError, match="covariates has 95 rows"):
        compare({"lr": LogisticRegression()}, X, Y, covariates=COVARIATES[1:])
