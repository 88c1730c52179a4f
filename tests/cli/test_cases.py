"""The reference inputs in `$EVOFEAT_DATA/cases`, each with its expected result."""

import runpy

import pandas as pd
import pytest

from evofeat import load_corpus

pytestmark = pytest.mark.usefixtures("skip_plots")

MAX_CHANCE_UAR = 0.7  # for two classes that are unrelated to the data, in about 30 to 100 units


@pytest.fixture(scope="module")
def cases(shared):
    if not (shared / "cases").is_dir():
        pytest.skip("EVOFEAT_DATA has no cases directory")
    return shared / "cases"


@pytest.fixture
def run_select(run_command, cases, tmp_path):
    def run(name, *options, status=0):
        target = [] if "--target" in options else ["--target", "class"]
        command = "select", cases / name, *target, "-o", tmp_path / "out", "--json"
        return run_command(*command, "--generations", 2, "--population", 8, *options, status=status)

    return run


@pytest.fixture
def run_fit(run_command, cases, tmp_path):
    def run(name, *options):
        command = "fit", cases / name, "-o", tmp_path / "out", "--generations", 0, "--json"
        return run_command(*command, *options).parse_json()

    return run


@pytest.fixture
def run_info(run_command, cases):
    return lambda name: run_command("info", cases / name, "--json").parse_json()


@pytest.fixture(scope="module")
def audio_model(run_command, manifest, tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    run_command("fit", manifest, "-o", directory, "--method", "mel", "--folds", 0)
    return directory / "model.evofeat"


def get_best_uar(results):
    return max(scores["uar"] for scores in results["scores"].values())


def read_predictions(directory):
    return pd.read_csv(directory / "out" / "predictions.csv")


@pytest.mark.parametrize(
    ("name", "column"), [("repeated_person_id.csv", "person_id"), ("repeated_id.csv", "id")]
)
def test_repeating_identifier_groups_folds(run_select, name, column):
    output = run_select(name)
    assert f"Groups: {column}" in output.stderr
    assert output.parse_json()["protocol"]["groups_disjoint"]
    assert get_best_uar(output.parse_json()) < MAX_CHANCE_UAR


@pytest.mark.parametrize("name", ["row_counter.csv", "duplicate_likert_rows.csv"])
def test_counter_or_duplicate_rows_score_at_chance(run_select, name):
    results = run_select(name).parse_json()
    assert "record_no" not in results["columns"]
    assert get_best_uar(results) < MAX_CHANCE_UAR


def test_near_copy_of_target_is_named(run_select):
    (warning,) = run_select("near_copy_of_target.csv").parse_json()["warnings"]
    assert "'leak'" in warning


def test_plural_speaker_column_groups_folds(run_info):
    assert len(run_info("speakers_plural")["classes_by_group"]) == 6


@pytest.mark.parametrize("options", [[], ["--groups", "file"]])
def test_segments_of_one_file_share_fold(run_fit, tmp_path, options):
    run_fit("segments", *options)
    predictions = read_predictions(tmp_path)
    files = predictions["id"].str.partition(".wav")[0]
    assert predictions["fold"].groupby(files).nunique().tolist() == [1] * 12


def test_transcoded_copies_share_fold(run_fit, tmp_path):
    assert get_best_uar(run_fit("transcoded_copies")) < MAX_CHANCE_UAR
    predictions = read_predictions(tmp_path)
    clips = predictions["id"].str.rpartition(".")[0]
    assert predictions["fold"].groupby(clips).nunique().tolist() == [1] * 30


def test_only_shared_band_is_analysed(run_fit):
    results = run_fit("rate_per_class")
    assert max(results["sample_rates"].values()) <= 8000
    assert get_best_uar(results) < MAX_CHANCE_UAR
    assert any("sample rate" in warning for warning in results["warnings"])


@pytest.mark.parametrize("options", [[], ["--rate", 250_000]])
def test_ultrasonic_classes_are_separated(run_fit, options):
    results = run_fit("ultrasonic", *options)
    assert results["scores"][results["method"]]["uar"] == 1


def test_decimal_class_names_keep_their_spelling(run_select, cases, tmp_path):
    run_select("decimal_class_names.csv", "--folds", 0)
    expected = pd.read_csv(cases / "decimal_class_names.csv", dtype=str)["class"]
    assert expected.nunique() == 6
    assert pd.read_csv(tmp_path / "out" / "reduced.csv", dtype=str)["class"].equals(expected)


def test_split_column_gives_test_set(run_select, cases, tmp_path):
    run_select("split_column.csv")
    expected = pd.read_csv(cases / "split_column.csv").query("split == 'test'").index
    assert set(read_predictions(tmp_path)["id"]) == set(expected)


def test_stray_quote_merges_no_rows(run_info, cases):
    assert run_info("stray_quote")["files"] == 12
    corpus = load_corpus(cases / "stray_quote")
    assert corpus.labels["label"][[path.name for path in corpus.paths].index("c2.wav")] == "calm"


@pytest.mark.parametrize("command", ["predict", "extract"])
@pytest.mark.parametrize(
    ("name", "duration"), [("vbr_loud_start.mp3", 4.05), ("unknown_length.flac", 1.0)]
)
def test_decoded_length_overrides_header(run_command, cases, audio_model, command, name, duration):
    rows = run_command(command, audio_model, cases / name, "--window", 60).parse_csv()
    assert rows["end"].tolist() == pytest.approx([duration], abs=0.01)
    assert len(run_command(command, audio_model, cases / name).parse_csv()) <= 5


def test_truncated_file_is_rejected(run_command, cases, audio_model):
    error = run_command("predict", audio_model, cases / "cut_in_half.mp3", status=2).stderr
    assert "cut off" in error


@pytest.mark.parametrize("options", [[], ["--keep", "flag"]])
def test_feature_with_few_ties_is_not_a_copy_of_target(run_select, options):
    output = run_select("few_ties.csv", "--target", "activity", "--task", "regression", *options)
    assert output.parse_json()["scores"]["all features"]["features"] == 3


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("padded_numeric.arff", [], "60 rows, 3 features"),
        ("weights.arff", [], "60 rows, 3 features"),
        ("spaces.arff", [], "60 rows, 3 features"),
        ("r_write_table.tsv", [], "60 rows, 3 features"),
        ("r_write_table.txt", [], "60 rows, 3 features"),
        ("libsvm.txt", [], "60 rows, 3 features"),
        ("table.parquet", [], "60 rows, 3 features"),
        ("formatted_empty_cells.xlsx", [], "rows, 2 features"),
        ("latin1_comment.arff", ["--encoding", "latin-1"], "60 rows, 3 features"),
    ],
)
def test_reads_table(run_select, name, options, shape):
    assert shape in run_select(name, "--folds", 0, "--classifier", "ridge", *options).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("formulas.xlsx", "column 'ratio'"),
        ("cp1252.csv", "--encoding"),
        ("latin1_comment.arff", "--encoding"),
        ("arff_named.csv", "ARFF"),
    ],
)
def test_error_names_cause(run_select, name, message):
    assert message in run_select(name, status=2).stderr


def test_decodes_class_names(run_select):
    # Two rows are read, but are too few for a search.
    output = run_select("cp1252.csv", "--encoding", "cp1252", "--folds", 0, status=2)
    assert "2 rows, 2 features" in output.stderr
    assert "Positive class: Ärger" in output.stderr


def test_transposed_table_requires_option(run_select, cases):
    arguments = "genes_in_rows.csv", "--labels", cases / "genes_labels.csv", "--folds", 0
    assert "--transpose" in run_select(*arguments, status=2).stderr
    assert "12 rows, 40 features" in run_select(*arguments, "--transpose").stderr


@pytest.mark.parametrize(
    ("name", "recording_count"),
    [
        ("audformat_parquet", 24),
        ("audformat_splits", 24),
        ("source_times", 12),
        ("audio_subfolder/validated.tsv", 12),
        ("no_extension", 12),
        ("negative_start", 2),
        ("gsm", 2),
        ("kaldi", 12),
    ],
)
def test_reads_every_recording(run_info, name, recording_count):
    summary = run_info(name)
    assert (summary["files"], summary["problems"]) == (recording_count, [])


@pytest.mark.parametrize("name", ["audformat_parquet", "audformat_splits"])
def test_joins_audformat_tables(run_info, name):
    summary = run_info(name)
    assert (summary["target"], summary["groups"]) == ("emotion", "speaker")


def test_audformat_splits_give_test_set(run_fit, tmp_path):
    run_fit("audformat_splits")
    assert read_predictions(tmp_path)["id"].nunique() == 8


def test_ignores_times_of_source_recording_with_note(run_info):
    assert any("times" in note for note in run_info("source_times")["notes"])


def test_reads_segments_of_unseekable_file(run_info):
    durations = run_info("gsm")["durations"]
    assert [durations["shortest"], durations["longest"]] == pytest.approx([0.9, 0.9])


def test_reads_kaldi_speakers(run_info):
    assert len(run_info("kaldi")["labels"]["speaker"]) == 6


def test_reads_audacity_labels(run_info):
    assert run_info("audacity")["labels"]["label"]


def test_selector_accepts_nan_for_nested_imputer(cases):
    namespace = runpy.run_path(str(cases / "nan_nested_pipeline.py"))
    selector = namespace["WrapperSelector"](namespace["model"], generations=1, random_state=0)
    assert selector.fit(namespace["X"], namespace["y"]).get_support()[0]
