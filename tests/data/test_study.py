import pytest
import soundfile

from evofeat import InputError
from evofeat.data.audio import AudioError, Segment
from evofeat.data.corpora.loader import find_corpus
from evofeat.data.leakage import audit_leakage
from evofeat.data.study import prepare


@pytest.fixture
def write_manifest(write_recordings, write_file):
    """Write a manifest from rows such as "a ann sad", and a recording for each row."""

    def write(header, *rows):
        lines = [row.replace(" ", ".wav ", 1).replace(" ", ",") for row in rows]
        write_recordings(*{line.split(",")[0] for line in lines}, seconds=1)
        return write_file("\n".join([header.replace(" ", ","), *lines]), "manifest.csv")

    return write


def load_study(source, pattern=None, **options):
    return prepare(find_corpus(source, pattern), **options)


def join_notes(source, **options):
    return "\n".join(load_study(source, **options).notes)


def test_chooses_target_and_groups(write_manifest):
    source = write_manifest("file Subject_ID mood", "a 03 sad", "b 03 calm", "c 10 Sad", "d 10 sad")
    study = load_study(source)
    assert list(study.y) == ["sad", "calm", "sad", "sad"]
    assert list(study.groups) == ["03", "03", "10", "10"]
    by_speaker = load_study(source, target="subject id")
    assert by_speaker.groups is None
    assert list(by_speaker.speakers) == list(by_speaker.y)
    assert "may be shared" in join_notes(source, groups="none")


@pytest.mark.parametrize("column", ["speakers", "PatientNumber", "donor", "session", "id"])
def test_groups_by_repeating_identifier(write_manifest, column):
    rows = [f"c{i} {i // 2} {'xy'[i % 2]}" for i in range(12)]
    study = load_study(write_manifest(f"file {column} mood", *rows))
    assert study.target == "mood"
    assert list(study.groups) == [str(i // 2) for i in range(12)]


def test_groups_by_subject_code_in_file_names(write_recordings):
    names = [f"{'xy'[s % 2]}/phon_S{s}_{take}.wav" for s in range(6) for take in (1, 2)]
    study = load_study(write_recordings(*names))
    assert list(study.groups) == [path.stem.split("_")[1] for path in study.recordings]


def test_segments_are_grouped_by_file_unless_speakers_are_known(write_manifest):
    rows = [f"r{i // 2} {i % 2 / 2} {i % 2 / 2 + 0.5} {'xy'[i // 4]} s{i % 2}" for i in range(8)]
    expected = [f"r{i // 2}.wav" for i in range(8)]
    study = load_study(write_manifest("file start end label remark", *rows))
    assert (study.group_column, list(study.groups)) == ("file", expected)
    assert list(audit_leakage(study.recordings, study.y).groups) == expected
    source = write_manifest("file start end label speaker", *rows)
    assert load_study(source).group_column == "speaker"
    assert list(load_study(source, groups="file").groups) == expected


def test_warns_if_each_class_is_cut_from_one_file(write_recordings):
    root = write_recordings("a.wav", "b.wav", seconds=1)
    segments = [Segment(root / f"{n}.wav", t / 4, t / 4 + 0.25) for n in "ab" for t in range(4)]
    audit = audit_leakage(segments, list("xxxxyyyy"))
    assert audit.groups is None
    assert "single 'file'" in audit.warnings[0]


def test_warns_if_the_sample_rate_predicts_the_class(write_recordings):
    write_recordings(*(f"x/{name}.wav" for name in "abcdef"), rate=8000)
    study = load_study(write_recordings(*(f"y/{name}.wav" for name in "ghijkl"), rate=16000))
    assert "predicts the class ('x' is mostly 8000 Hz, 'y' is mostly 16000 Hz)" in study.warnings[0]
    assert study.summary()["warnings"] == study.warnings


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--target: 'mood', 'room'"),
        ({"target": "moods"}, "Did you mean 'mood'"),
        ({"target": "mood", "groups": "mood"}, "both the target and the groups"),
    ],
)
def test_rejects_ambiguous_target(write_manifest, options, cause):
    source = write_manifest("file mood room", "a sad 1", "b sad 2", "c calm 1")
    with pytest.raises(InputError, match=cause):
        load_study(source, **options).y  # noqa: B018


def test_speakers_are_not_groups_if_the_target_renames_them(write_manifest):
    rows = ("03a01Fa spk3", "03a02Fa spk3", "08a01Fa spk8", "08a02Fa spk8")
    study = load_study(write_manifest("file label", *rows))
    assert (study.groups, study.warnings) == (None, [])


def test_corpus_without_labels_is_a_problem(write_recordings):
    study = load_study(write_recordings("a.wav", "b.wav"))
    (problem,) = study.summary()["problems"]
    assert "no labels. They are read from a manifest" in problem["cause"]
    with pytest.raises(InputError, match=r"no labels.*--pattern"):
        study.y  # noqa: B018


def test_rejects_unusable_and_unlabelled_recordings_unless_skipped(write_manifest, write_file):
    rows = ("a 1 x", "b 1 y", "c 2 ?", "d  x", "e 2 y", "f 2 x")
    source = write_manifest("file speaker class", *rows)
    write_file(b"", "a.wav")
    write_file(b"", "e.wav").unlink()
    with pytest.raises(AudioError, match="--skip-unusable") as caught:
        load_study(source)
    assert [(problem.name[-5:], problem.cause) for problem in caught.value.problems] == [
        ("a.wav", "the file is empty"),
        ("c.wav", "it has no class"),
        ("d.wav", "it has no speaker"),
        ("e.wav", "no such file"),
    ]
    study = load_study(source, skip_unusable=True)
    assert [path.name for path in study.recordings] == ["b.wav", "f.wav"]
    assert (list(study.y), len(study.problems)) == (["y", "x"], 4)


def test_minimum_duration_scales_with_ultrasonic_rates(write_recordings):
    write_recordings("x/call.wav", seconds=0.02, rate=250000)
    study = load_study(write_recordings("y/click.wav", seconds=0.02), skip_unusable=True)
    assert [path.name for path in study.recordings] == ["call.wav"]
    assert study.problems[0].cause == "too short (0.02 s; the minimum is 0.05 s)"


def test_copies_share_an_id_and_conflicting_labels_are_noted(write_manifest, tmp_path):
    source = write_manifest("file speaker class", "a ann x", "b ann y", "c bob y", "d bob x")
    soundfile.write(tmp_path / "c.wav", *soundfile.read(tmp_path / "a.wav"), format="MP3")
    study = load_study(source)
    assert list(study.duplicates) == [0, 1, 0, 2]
    for expected in ("a.wav = c.wav", "more than one class", "more than one speaker"):
        assert expected in "\n".join(study.notes)


def test_overlapping_segments_share_an_id_but_adjacent_ones_do_not(write_manifest):
    rows = ("a 0 0.5 x", "a 0.1 0.2 x", "a 0.4 0.7 x", "a 0.7 1 y", "b 0 0.5 y")
    study = load_study(write_manifest("file start end class", *rows))
    assert list(study.duplicates) == [0, 0, 0, 1, 2]


def test_given_split_excludes_training_copies_of_test_recordings(write_manifest, tmp_path):
    rows = ("a ann x train", "b ann y Train", "c bob x dev", "d ann y TEST", "e eve z test")
    source = write_manifest("file speaker class set", *rows)
    (tmp_path / "a.wav").write_bytes((tmp_path / "e.wav").read_bytes())
    study = load_study(source)
    assert [path.stem for path in study.recordings] == list("bcde")
    assert list(study.test) == [False, False, True, True]
    assert len(study.y) == len(study.durations) == len(study.duplicates) == 4
    assert "test set has the same sound" in study.problems[0].cause
    warning = study.warnings[0]
    assert "same groups in training and test" in warning
    assert warning.endswith("'ann'.")
    assert "Classes in the test set that training lacks: 'z'." in study.notes


def test_notes_classes_and_groups_too_small_for_the_folds(write_manifest):
    rows = [f"{i} {'3' if i < 3 else '03'} common" for i in range(6)] + ["r eve rare"]
    notes = join_notes(write_manifest("file speaker class", *rows))
    assert "too small to evaluate in 5 folds: 'rare'." in notes
    assert "Too few values of 'speaker' for 5 folds: there are 3." in notes
    assert "while that speaker is held out: 'rare'." in notes
    assert "have a single class" in notes
    assert "may be the same: '03', '3'." in notes


def test_summary_has_counts_rates_durations_and_problems(write_recordings, write_file):
    root = write_recordings("sad/ann_1.wav", "sad/bob_1.wav", "calm/ann_1.wav", seconds=2)
    write_recordings("sad/ann_2.wav", rate=96000, channels=2, seconds=0.14)
    write_file("text", "sad/bob_2.wav")
    summary = load_study(root, "{speaker}_{}", skip_unusable=True).summary()
    assert summary["files"] == 4
    assert summary["labels"] == {"speaker": {"ann": 3, "bob": 1}, "label": {"calm": 1, "sad": 3}}
    assert summary["classes_by_group"]["bob"] == {"calm": 0, "sad": 1}
    assert summary["rates"] == {"8000": 3, "96000": 1}
    assert summary["durations"]["total"] == pytest.approx(6.14)
    assert [problem["file"] for problem in summary["problems"]] == [str(root / "sad/bob_2.wav")]
    for expected in ("rates are mixed", "ten times shorter"):
        assert expected in "\n".join(summary["notes"])
