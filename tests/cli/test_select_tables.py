"""`select` and `predict` on categorical, sparse, imbalanced and uninformative tables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import evofeat

pytestmark = [
    pytest.mark.usefixtures("skip_plots"),
    pytest.mark.filterwarnings("error::UserWarning"),
]


@pytest.fixture
def run_select(run_command, tmp_path):
    """Return the command's output, and the content of `results.json`."""

    def run(table, *options):
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "table.csv", index=False)
            table = tmp_path / "table.csv"
        budget = "--generations", 3, "--population", 12, "--folds", 2
        output = run_command("select", table, "-o", tmp_path / "out", *budget, *options)
        return output, json.loads((tmp_path / "out" / "results.json").read_bytes())

    return run


@pytest.fixture
def run_predict(run_command, tmp_path):
    def run(frame, *options, status=0):
        frame.to_csv(tmp_path / "new.csv", index=False)
        model = tmp_path / "out" / "model.evofeat"
        return run_command("predict", model, tmp_path / "new.csv", *options, status=status)

    return run


def make_noise(row_count=300, column_count=6, seed=0):
    values = np.random.default_rng(seed).normal(size=(row_count, column_count))
    return pd.DataFrame(values.round(4)).add_prefix("x")


def make_mixed_table(seed=0):
    """`colour` and `x0` determine the class, and `shape` is noise."""
    rng, frame = np.random.default_rng([seed, 1]), make_noise(seed=seed)
    frame["colour"] = rng.choice(["red", "green", "blue", "grey"], len(frame))
    frame["shape"] = rng.choice(["round", "square"], len(frame))
    shift = np.where(frame["colour"].isin(["red", "blue"]), 1, -1)
    frame["class"] = np.where(frame["x0"] + shift > 0, "yes", "no")
    frame.loc[:4, "x0"] = frame.loc[5:9, "colour"] = np.nan
    return frame


@pytest.mark.parametrize("options", [(), ("--judge", "knn", "--classifier", "logistic")])
def test_selects_a_categorical_column_whole(run_select, run_predict, tmp_path, options):
    frame = make_mixed_table()
    _, results = run_select(frame, "--size", 2, *options)
    assert results["columns"] == ["x0", "colour"]
    assert results["scores"]["wrapper"]["uar"] > 0.9
    reduced = pd.read_csv(tmp_path / "out" / "reduced.csv")
    pd.testing.assert_frame_equal(reduced, frame[["x0", "colour", "class"]])

    new = make_mixed_table(1)
    new.loc[10, "colour"] = "mauve"
    output = run_predict(new[["colour", "x0"]].assign(colour=new["colour"].str.upper()))
    labels = output.parse_csv()["label"]
    model = evofeat.load(tmp_path / "out" / "model.evofeat")
    assert labels.tolist() == model.predict(new.drop(columns="class")).tolist()
    assert (labels == new["class"]).mean() > 0.9
    assert "no category 'MAUVE'" in output.stderr
    assert "row 2, column 'x0': the value is missing" in output.stderr


def test_predicts_when_no_categorical_column_is_selected(run_select, run_predict):
    frame = make_mixed_table()
    frame["class"] = np.where(frame["x1"] + frame["x2"] > 0, "yes", "no")
    assert run_select(frame, "--size", 2)[1]["columns"] == ["x1", "x2"]
    labels = run_predict(frame[["x1", "x2"]]).parse_csv()["label"]
    assert (labels == frame["class"]).mean() > 0.9
    assert "'red' is not a number" in run_predict(frame.assign(x1="red"), status=2).stderr


def test_predict_applies_an_ensemble_to_categorical_columns(run_predict, tmp_path):
    frame = make_mixed_table()
    selector = evofeat.WrapperSelector(max_features=2, generations=1, random_state=0)
    model = evofeat.ParetoEnsembleClassifier(selector, evofeat.make_classifier("ridge"))
    X = frame.drop(columns="class")
    evofeat.save(model.fit(X, frame["class"]), tmp_path / "out" / "model.evofeat")
    labels = run_predict(frame[["colour", "x0"]]).parse_csv()["label"]
    assert labels.tolist() == model.predict(X).tolist()


def test_spea_accepts_categorical_columns_and_missing_values(run_select):
    _, results = run_select(make_mixed_table(), "--method", "spea")
    assert {"x0", "colour"} <= set(results["columns"])


def test_predict_gives_one_row_per_value_of_a_column(run_select, run_predict):
    frame = make_mixed_table()
    run_select(frame, "--folds", 0)
    rows = run_predict(frame.assign(ward="w" + frame["class"]), "--by", "ward").parse_csv()
    assert dict(zip(rows["ward"], rows["label"], strict=True)) == {"wyes": "yes", "wno": "no"}


def test_names_an_interaction_in_terminal_report_and_record(run_select, tmp_path):
    frame = make_noise(400, 40)
    frame["class"] = frame["x7"] * frame["x21"] > 0
    output, results = run_select(frame)
    assert (results["interactions"], results["signal_found"]) == ([["x7", "x21"]], True)
    assert "Interaction: x7 x x21" in output.stdout
    assert "x7 x x21" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_final_classifier_learns_a_five_way_interaction(run_select):
    bits = pd.DataFrame(np.indices([2] * 9).reshape(9, -1).T).add_prefix("x")
    _, results = run_select(bits.assign(label=bits.iloc[:, 2:7].sum(axis=1) % 2))
    assert results["columns"] == ["x2", "x3", "x4", "x5", "x6"]
    assert results["scores"]["wrapper"]["uar"] > 0.95


def test_says_that_nothing_predicts_and_keeps_one_column(run_select, tmp_path):
    output, results = run_select(make_noise(200, 50).assign(label=["a", "b"] * 100))
    assert (results["signal_found"], len(results["columns"])) == (False, 1)
    assert "No column predicts the target" in output.stdout
    assert "No column predicts" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_costs_prefer_the_cheaper_of_two_equivalent_columns(run_select, tmp_path):
    frame = make_noise()
    frame["scan"], frame["swab"] = frame["x0"], frame["x0"] + 0.02 * frame.pop("x5")
    frame["class"] = frame.pop("x0") + frame["x1"] + 0.5 * frame.pop("x4") > 0
    (tmp_path / "costs.csv").write_text("column,cost\nScan,400\nswab,2.5\n*,10\n")
    output, results = run_select(frame, "--costs", tmp_path / "costs.csv")
    assert (results["columns"], results["cost"]) == (["x1", "swab"], 12.5)
    assert "at a cost of 12.5 out of 432.5" in output.stdout
    front = pd.read_csv(tmp_path / "out" / "front.csv")
    assert front.loc[front["chosen"], "cost"].tolist() == [12.5]
    assert front["cost"].is_monotonic_increasing
    assert front["search_error"].is_monotonic_decreasing
    assert (front["search_error"] >= 0).all()


@pytest.fixture
def imbalanced_table():
    frame = make_noise(1000, 8)
    risk = frame["x0"] + frame["x1"] + np.random.default_rng(1).normal(0, 2, len(frame))
    return frame.assign(label=np.where(risk > risk.quantile(0.9), "ill", "well"))


def test_baseline_keeps_minority_recall_on_an_imbalanced_table(run_select, imbalanced_table):
    scores = run_select(imbalanced_table)[1]["scores"]
    assert scores["all features"]["sensitivity"] > 0.5
    assert abs(scores["wrapper"]["uar"] - scores["all features"]["uar"]) < 0.1


def test_sensitivity_sets_the_threshold_of_method_and_baseline(run_select, imbalanced_table):
    _, results = run_select(imbalanced_table, "--sensitivity", 0.9, "--positive", "ill")
    assert results["settings"]["sensitivity"] == 0.9
    for scores in results["scores"].values():
        assert scores["sensitivity"] == pytest.approx(0.9, abs=0.08)


def test_sparse_file_keeps_its_column_names(run_command, run_select, tmp_path, monkeypatch):
    monkeypatch.setattr("evofeat.data.sparse_frames._MAX_DENSE_CELL_COUNT", 0)
    X = sparse.random_array((400, 600), density=0.02, format="lil", rng=0)
    X[:, [4, 8]] = np.random.default_rng(0).uniform(size=(400, 2))
    X[0, -1] = 1
    y = (X[:, [4, 8]].toarray().sum(axis=1) > 1).astype(int)
    dump_svmlight_file(X.tocsr(), y, path := str(tmp_path / "table.svm"), zero_based=False)
    _, results = run_select(path, "--size", 3, "--keep", "x2", "--drop", "x1")
    assert results["columns"] == ["x2", "x5", "x9"]
    assert [row["folds"] for row in results["stability"]] == [2, 2, 2]
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out" / "reduced.csv").iloc[:, :3], X[:, [1, 4, 8]].toarray()
    )
    rows = run_command("predict", tmp_path / "out" / "model.evofeat", path).parse_csv()
    assert (rows["label"] == y).mean() > 0.9
