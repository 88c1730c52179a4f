import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from evofeat import compare, make_classifier
from evofeat.evaluation.calibration import compute_calibration_error

RNG = np.random.default_rng(0)
CODES, GROUPS = np.arange(90) % 3, np.arange(90) // 9
Y = np.array(["a", "b", "c"])[CODES]
X = RNG.normal(size=(90, 3)) + 2 * np.eye(3)[CODES]
COLUMNS = ["probability_a", "probability_b", "probability_c"]


def test_probability_columns_match_scikit_learn():
    result = compare({"ridge": RidgeClassifier(), "lr": LogisticRegression()}, X, Y, GROUPS)
    expected = cross_val_predict(
        LogisticRegression(), X, Y, groups=GROUPS, cv=GroupKFold(5), method="predict_proba"
    )
    actual = result.get_predictions("lr").sort_values("row")[COLUMNS]
    assert actual.to_numpy() == pytest.approx(expected)
    assert result.get_predictions("ridge")[COLUMNS].isna().all(axis=None)
    assert result.summary["ece"].isna().tolist() == [True, False]


def test_untrained_class_has_zero_probability():
    result = compare({"lr": LogisticRegression()}, X, Y, test=(Y == "a") | (GROUPS == 0))
    assert (result.predictions["probability_a"] == 0).all()
    assert result.predictions[COLUMNS].sum(axis=1).to_numpy() == pytest.approx(1)


def test_calibration_error_matches_worked_value():
    first = np.array([0.95, 0.95, 0.95, 0.05, 0.65])
    rows = pd.DataFrame(
        {"true": [0, 0, 1, 1, 0], "probability_0": first, "probability_1": 1 - first}
    )
    assert compute_calibration_error(rows) == pytest.approx((4 * 0.2 + 0.35) / 5)


def test_method_has_difference_from_each_baseline():
    pipelines = {"dummy": DummyClassifier(), "ridge": RidgeClassifier(), "lr": LogisticRegression()}
    result = compare(pipelines, X, Y, GROUPS, baseline={"lr": ["dummy", "ridge"]})
    assert result.baselines == {"lr": "dummy"}
    expected = {"baseline": "ridge", **result.difference("lr", "ridge")}
    assert result.other_differences.loc["lr"].to_dict() == expected


def test_every_export_has_each_cross_corpus_direction(tmp_path):
    corpora = np.where(GROUPS < 4, "first", "second")
    result = compare({"lr": LogisticRegression()}, X, Y, GROUPS, corpora=corpora)
    result.to_csv(tmp_path / "scores.csv")
    (row,) = pd.read_csv(tmp_path / "scores.csv").to_dict("records")
    for corpus in ("first", "second"):
        uar = compare(result.pipelines, X, Y, test=corpora == corpus).summary.loc["lr", "uar"]
        assert row[f"uar_on_{corpus}"] == pytest.approx(uar)
        assert f"lr & {corpus} & {100 * uar:.1f} &" in result.to_latex()
        assert f"{corpus} |  {100 * uar:.1f} |" in result.to_markdown()


@pytest.mark.parametrize("container", ["polars", "sparse frame", "sparse matrix"])
def test_selected_columns_keep_their_names(container, tmp_path):
    frame = pd.DataFrame(
        np.column_stack([RNG.random(90), (Y == "a") * RNG.random(90)]), None, ["x1", "x2"]
    )
    if container == "polars":
        table = pytest.importorskip("polars").from_pandas(frame)
    elif container == "sparse frame":
        table = frame.astype(pd.SparseDtype(float, 0))
    else:
        table = sparse.coo_matrix(frame)
    pipelines = {"m": make_pipeline(SelectKBest(chi2, k=1), LogisticRegression())}
    result = compare(pipelines, table, Y, folds=2, refit="m", checkpoint=tmp_path, n_jobs=1)
    expected = ["x1"] if container == "sparse matrix" else ["x2"]  # scikit-learn counts from x0.
    assert result.chosen["m"] == [expected] * 2
    assert result.selected_features == expected


def test_accepts_categorical_columns(tmp_path):
    levels = pd.Categorical(np.where(RNG.random(90) < 0.2, None, Y))
    table = pd.DataFrame({"noise": RNG.normal(size=90), "level": levels})
    result = compare({"svm": make_classifier()}, table, Y, GROUPS, checkpoint=tmp_path)
    assert result.summary.loc["svm", "uar"] > 0.75
