"""`select`, and `predict` with the model that it saves."""

import json

import numpy as np
import pandas as pd
import pytest

import evofeat

pytestmark = pytest.mark.usefixtures("skip_plots")

SMALL_BUDGET = ("--generations", 3, "--population", 12)


@pytest.fixture(scope="module")
def run_select(run_command):
    def run(frame, directory, *options, target="state"):
        frame.to_csv(directory / "table.csv", index=False)
        command = "select", directory / "table.csv", "--target", target, "-o", directory / "out"
        return run_command(*command, *SMALL_BUDGET, *options, "--json").parse_json()

    return run


@pytest.fixture(scope="module")
def run_predict(run_command):
    def run(frame, directory, *options, status=0):
        frame.to_csv(directory / "new.csv", index=False)
        model = directory / "out" / "model.evofeat"
        return run_command("predict", model, directory / "new.csv", *options, status=status)

    return run


def make_patients(seed=0):
    """`pulse` and `=tremor` determine the state, `echo` is close to `pulse`, the rest is noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(150, 10)).round(4)).add_prefix("noise")
    pulse, tremor = rng.normal(size=(2, 150)).round(4)
    frame.insert(0, "id", [f"{index:04}" for index in range(150)])
    frame.insert(1, "subject", [f"s{index // 10}" for index in range(150)])
    frame = frame.assign(pulse=pulse, echo=pulse + rng.normal(0, 0.05, 150), **{"=tremor": tremor})
    return frame.assign(state=np.where(pulse + tremor > 0.3, "ill", "well"))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("selected")


@pytest.fixture(scope="module")
def results(run_select, directory):
    """The result of selecting two columns into `directory / "out"`."""
    return run_select(make_patients(), directory, "--size", 2, "--positive", "ill")


def test_selects_informative_columns_and_scores_baseline(results):
    assert set(results["columns"]) in ({"pulse", "=tremor"}, {"echo", "=tremor"})
    assert results["protocol"]["groups_disjoint"]
    selected, baseline = (results["scores"][name] for name in ("wrapper", "all features"))
    assert (selected["features"], baseline["features"]) == (2, 13)
    assert selected["uar"] > 0.9


def test_reports_sensitivity_specificity_and_auc(results, directory):
    rows = pd.read_csv(directory / "out" / "predictions.csv").query("method == 'wrapper'")
    recall = (rows["true"] == rows["predicted"]).groupby(rows["true"]).mean()
    scores = results["scores"]["wrapper"]
    assert [scores["sensitivity"], scores["specificity"]] == pytest.approx(recall[["ill", "well"]])
    assert scores["auc"] > 0.95


def test_stability_counts_folds_and_lists_near_duplicates(results):
    rows = {row["column"]: row for row in results["stability"]}
    chosen, duplicate = ("pulse", "echo") if "pulse" in results["columns"] else ("echo", "pulse")
    assert rows["=tremor"]["folds"] == rows[chosen]["folds_or_duplicate"] == 5
    assert rows[chosen]["near_duplicates"] == [duplicate]
    assert sum(row["folds"] for row in rows.values()) == 5 * 2


def test_files_are_consistent_and_escape_formulas(results, directory):
    output = directory / "out"
    escaped_columns = [name.replace("=", "'=") for name in results["columns"]]
    assert pd.read_csv(output / "columns.csv")["column"].tolist() == escaped_columns
    reduced = pd.read_csv(output / "reduced.csv", dtype={"id": str})
    expected = make_patients()[["id", "subject", *results["columns"], "state"]]
    pd.testing.assert_frame_equal(reduced, expected.rename(columns={"=tremor": "'=tremor"}))
    front = pd.read_csv(output / "front.csv")
    assert front.loc[front["chosen"], "size"].tolist() == [2]
    assert json.loads((output / "results.json").read_bytes()) == results
    assert "The chosen columns" in (output / "report.html").read_text(encoding="utf-8")
    assert len(list(output.iterdir())) == 8


def test_predict_requires_only_selected_columns_in_any_order(run_predict, results, directory):
    frame = make_patients(1)
    rows = run_predict(frame[[*results["columns"][::-1], "id"]], directory, "--scores").parse_csv()
    model = evofeat.load(directory / "out" / "model.evofeat")
    assert rows["label"].tolist() == model.predict(frame.iloc[:, 2:-1]).tolist()
    assert (rows["label"] == frame["state"]).mean() > 0.9
    assert rows["id"].tolist() == frame["id"].tolist()
    assert ((rows["score_ill"] > rows["score_well"]) == (rows["label"] == "ill")).all()


@pytest.mark.usefixtures("results")
def test_predict_rejects_invalid_input(run_command, run_predict, directory):
    frame, model = make_patients(), directory / "out" / "model.evofeat"
    assert "'=tremor'" in run_predict(frame.drop(columns="=tremor"), directory, status=2).stderr
    overwrite_input = "-o", directory / "new.csv", "--overwrite"
    assert "replace the input" in run_predict(frame, directory, *overwrite_input, status=2).stderr
    frame.loc[4, "=tremor"] = np.inf
    assert "row 6" in run_predict(frame, directory, status=2).stderr
    for command in ("predict", "extract"):
        assert "fitted on a table" in run_command(command, model, "voice.wav", status=2).stderr


def test_prints_target_groups_excluded_columns_and_small_classes(run_command, tmp_path):
    frame = make_patients().assign(comment="none")
    frame.loc[:1, "state"] = "rare"
    frame.to_csv(tmp_path / "table.csv", index=False)
    command = "select", tmp_path / "table.csv", "--target", "state", "-o", tmp_path / "out"
    messages = run_command(*command, *SMALL_BUDGET).stderr
    for expected in ("Target: state", "Groups: subject (15)", "'id' (identifier)", "'rare'"):
        assert expected in messages


def test_applies_keep_and_drop_without_folds(run_select, tmp_path):
    options = "--keep", "NOISE3", "--drop", "pulse", "--size", 3, "--folds", 0
    results = run_select(make_patients(), tmp_path, *options)
    assert results["columns"] == ["noise3", "echo", "=tremor"]
    assert results["scores"] == {}


def test_scores_random_labels_at_chance(run_select, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 400))).add_prefix("x")
    results = run_select(frame.assign(state=["a", "b"] * 50), tmp_path, "--size", 10)
    assert results["scores"]["wrapper"]["uar"] < 0.65


@pytest.mark.parametrize("has_identifier", [True, False])
def test_repeated_subjects_or_rows_share_a_fold(run_select, tmp_path, has_identifier):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(30), 4)
    frame = pd.DataFrame(rng.normal(size=(30, 6))[subjects]).add_prefix("x")
    if has_identifier:
        frame = (frame + rng.normal(0, 0.05, frame.shape)).assign(animal_id=subjects)
    run_select(frame.assign(state=np.where(subjects % 2, "a", "b")), tmp_path)
    rows = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert (rows["fold"].groupby(subjects[rows["id"]]).nunique() == 1).all()


def test_uses_split_column_unless_protocol_is_given(run_select, tmp_path):
    frame = make_patients().assign(split=["train"] * 110 + ["test"] * 40)
    run_select(frame, tmp_path)
    assert set(pd.read_csv(tmp_path / "out" / "predictions.csv")["id"]) == set(range(110, 150))
    assert pd.read_csv(tmp_path / "out" / "reduced.csv")["split"].equals(frame["split"])
    results = run_select(frame, tmp_path, "--protocol", "speakers", "--folds", 2, "--overwrite")
    assert results["protocol"]["folds"] == 2


@pytest.mark.parametrize("classes", [["1.1", "1.10", "2.0"], ["01", "1", "002"]])
def test_keeps_spelling_of_class_labels(run_select, run_predict, tmp_path, classes):
    frame = make_patients().assign(state=classes * 50)
    run_select(frame, tmp_path, "--folds", 0)
    reduced = pd.read_csv(tmp_path / "out" / "reduced.csv", dtype=str)
    assert reduced["state"].tolist() == classes * 50
    predictions = run_predict(frame, tmp_path, "--json").parse_json()["predictions"]
    assert {row["label"] for row in predictions} <= set(classes)


def test_keeps_signed_class_labels(run_select, tmp_path):
    frame = make_patients().assign(state=["+1", "-1"] * 75)
    assert run_select(frame, tmp_path, "--positive", "+1", "--folds", 2)["positive"] == 1
    assert pd.read_csv(tmp_path / "out" / "reduced.csv", dtype=str)["state"].equals(frame["state"])


def test_prints_audit_warning_beside_score(run_command, tmp_path):
    frame = make_patients()
    frame["treated"] = (frame["state"] == "ill").astype(int) ^ (frame.index == 7)
    frame.to_csv(tmp_path / "table.csv", index=False)
    command = "select", tmp_path / "table.csv", "--target", "state", "-o", tmp_path / "out"
    output = run_command(*command, *SMALL_BUDGET).stdout
    assert output.index("UAR") < output.index("Warning: The column 'treated'")
    assert output.index("Warning: ") < output.index("Chose ")


def test_reads_transposed_table_in_given_encoding(run_command, tmp_path):
    frame = make_patients().set_index("id").rename(columns={"pulse": "größe"})
    table, labels = tmp_path / "table.csv", tmp_path / "labels.csv"
    frame[["größe", "=tremor", "noise0"]].T.to_csv(table, index_label="gene", encoding="cp1252")
    frame["state"].replace("ill", "übel").to_csv(labels, encoding="cp1252")
    reading = "--transpose", "--encoding", "cp1252"
    options = "--labels", labels, "--target", "state", "--size", 2, "--folds", 0, "--json"
    output = run_command("select", table, "-o", tmp_path / "out", *reading, *options, *SMALL_BUDGET)
    assert output.parse_json()["columns"] == ["größe", "=tremor"]
    rows = run_command("predict", tmp_path / "out" / "model.evofeat", table, *reading).parse_csv()
    assert ((rows["label"] == "übel").to_numpy() == (frame["state"] == "ill")).mean() > 0.9


def test_regression_imputes_missing_values(run_select, run_predict, tmp_path):
    frame = make_patients().drop(columns=["state", "echo"])
    frame["age"] = (60 + 8 * frame["pulse"] + 5 * frame["=tremor"]).round()
    frame.loc[[3, 50], "pulse"] = np.nan
    options = "--task", "regression", "--classifier", "ridge", "--keep", "pulse"
    results = run_select(frame, tmp_path, *options, target="age")
    assert results["scores"]["wrapper"]["r2"] > 0.9
    assert any("median" in note for note in results["notes"])
    predictions = run_predict(frame[results["columns"]], tmp_path).parse_csv()["label"]
    assert predictions.notna().all()
    assert (predictions - frame["age"]).abs().median() < 1


def test_paper_method_with_labels_from_second_file(run_select, tmp_path):
    frame = make_patients()
    frame[["id", "state"]][::-1].to_csv(tmp_path / "labels.csv", index=False)
    options = "--paper", "--labels", tmp_path / "labels.csv", "--folds", 2
    results = run_select(frame.drop(columns="state"), tmp_path, *options)
    assert (results["method"], results["settings"]["classifier"]) == ("spea", "mlp")
    assert {"ia", "ie"} < set(results["front"][0])
    assert results["scores"]["spea"]["uar"] > 0.7


def test_nonlinear_fitness_estimator_finds_interaction(run_select, tmp_path):
    frame = make_patients().drop(columns=["echo", *(f"noise{index}" for index in range(3, 10))])
    frame["state"] = np.where(frame["pulse"] * frame["=tremor"] > 0, "ill", "well")
    results = run_select(frame, tmp_path, "--judge", "knn", "--generations", 20, "--folds", 0)
    assert results["columns"] == ["pulse", "=tremor"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size", 99], "--size must be from 1 to 13"),
        (["--size", 1, "--keep", "pulse", "--keep", "echo"], "--size must be from 2"),
        (["--keep", "puls"], "Did you mean 'pulse'"),
        (["--method", "spea", "--size", 2], "require --method wrapper"),
        (["--method", "spea", "--costs", "costs.csv"], "require --method wrapper"),
        (["--task", "regression", "--sensitivity", 0.9], "cannot be combined"),
        (["--method", "wrapper", "--paper"], "--method spea"),
        (["--positive", "sick"], "no class 'sick'"),
        (["--target", "pulse"], "--task regression"),
        (["--task", "regression"], "'state'"),
        (["--task", "regression", "--classifier", "cubic"], "'cubic'"),
        (["--task", "regression", "--positive", "ill"], "requires --task classification"),
    ],
)
def test_invalid_options_exit_2_and_write_nothing(run_command, tmp_path, options, message):
    make_patients().to_csv(tmp_path / "table.csv", index=False)
    command = "select", tmp_path / "table.csv", "--target", "state", "-o", tmp_path / "out"
    assert message in run_command(*command, *options, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_groups_opensmile_table_by_pattern(run_command, shared, tmp_path):
    table = shared / "tables" / "emodb_IS09.arff"
    options = "--target", "class", "--pattern", "{speaker:2}{rest}", "--groups", "speaker"
    output = run_command("select", table, *options, "-o", tmp_path, *SMALL_BUDGET)
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert len(results["per_group"]["wrapper"]) == 10
    assert results["scores"]["wrapper"]["uar"] > 0.6
    assert results["stability"][0]["column"] in output.stdout
    assert "'name'" in output.stderr
