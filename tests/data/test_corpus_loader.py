import pytest

from evofeat import InputError, load_corpus
from evofeat.data.audio import AudioError


def get_labels(corpus, *columns):
    return corpus.labels[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    ("scheme", "files"),
    [
        ("EmoDB", {"wav/03a01Fa.wav": "03 happiness", "wav/16b10Ab.wav": "16 fear"}),
        (
            "RAVDESS",
            {
                "Actor_01/03-01-05-02-01-01-01.wav": "01 anger",
                "Actor_12/03-01-02-01-02-01-12.wav": "12 calm",
            },
        ),
        ("CREMA-D", {"1001_DFA_ANG_XX.wav": "1001 anger", "1040_ITH_SAD_X.wav": "1040 sadness"}),
        ("SAVEE", {"DC/sa01.wav": "DC sadness", "JE/su15.wav": "JE surprise"}),
        ("SAVEE", {"DC_a01.wav": "DC anger", "KL_n30.wav": "KL neutral"}),
        (
            "TESS",
            {
                "OAF_Fear/OAF_back_fear.wav": "OAF fear",
                "OAF_neutral/OA_bite_neutral.wav": "OAF neutral",
                "YAF_fear/YAF_back_fear.wav": "YAF fear",
                "YAF_pleasant_surprised/YAF_bar_ps.wav": "YAF surprise",
            },
        ),
        # The directories are words, not classes.
        ("TESS", {"back/OAF_back_sad.wav": "OAF sadness", "bar/OAF_bar_angry.wav": "OAF anger"}),
        ("nEMO", {"EB0_anger_12.flac": "EB0 anger", "SM0_surprised_6.flac": "SM0 surprise"}),
    ],
)
def test_recognises_naming_schemes(write_recordings, scheme, files):
    corpus = load_corpus(write_recordings(*files))
    assert corpus.origin == f"the {scheme} naming scheme"
    assert get_labels(corpus, "speaker", "emotion") == [value.split() for value in files.values()]


def test_distinguishes_digits_from_numbered_speakers(write_recordings):
    directory = write_recordings(
        "d/0_george_1.wav", "d/7_theo_12.wav", "e/1_angry_1.wav", "e/2_sad_1.wav"
    )
    assert get_labels(load_corpus(directory / "d"), "digit", "speaker") == [
        ["0", "george"],
        ["7", "theo"],
    ]
    assert load_corpus(directory / "e").labels.columns.empty


@pytest.mark.parametrize(
    ("name", "file_count", "speaker_count", "female_count", "class_count"),
    [("emodb", 535, 10, 5, 7), ("ravdess", 1440, 24, 12, 8), ("nemo", 749, 9, 4, 6)],
)
def test_loads_real_corpora(shared, name, file_count, speaker_count, female_count, class_count):
    labels = load_corpus(shared / "corpora" / name).labels
    assert not labels.isna().any(axis=None)
    assert (len(labels), *labels[["speaker", "emotion"]].nunique()) == (
        file_count,
        speaker_count,
        class_count,
    )
    assert labels.query("gender == 'female'")["speaker"].nunique() == female_count


def test_labels_by_subdirectory_and_ignores_other_files(write_recordings, write_file):
    directory = write_recordings("calm/1.WAV", "calm/2.flac", "loud/1.ogg", "loud/.trash/1.wav")
    write_recordings("__MACOSX/loud/1.wav")
    for name in (".DS_Store", "calm/._1.wav", "README.txt", "loud/notes.pdf"):
        write_file("not audio", name)
    write_file("speaker,age\nann,31\n", "metadata.csv")
    (directory / "loud/again").symlink_to(directory)
    corpus = load_corpus(directory)
    assert [path.name for path in corpus.paths] == ["1.WAV", "2.flac", "1.ogg"]
    assert corpus.labels.to_dict("list") == {"label": ["calm", "calm", "loud"]}


def test_reads_split_from_subdirectories(write_recordings):
    corpus = load_corpus(write_recordings("Test/a/1.wav", "train/a/2.wav", "train/b/3.wav"))
    assert get_labels(corpus, "split", "label") == [["Test", "a"], ["train", "a"], ["train", "b"]]


def test_combines_naming_scheme_with_subdirectories(write_recordings):
    corpus = load_corpus(
        write_recordings("high/03a01Fa.wav", "high/08a01Wa.wav", "low/03a01Ta.wav")
    )
    assert get_labels(corpus, "label", "speaker") == [["high", "03"], ["high", "08"], ["low", "03"]]


def test_combines_pattern_with_subdirectories(write_recordings):
    directory = write_recordings("calm/ann_1.wav", "calm/bob_1.wav", "loud/ann_2.wav")
    corpus = load_corpus(directory, pattern="{speaker}_{}")
    assert corpus.labels.to_dict("list") == {
        "speaker": ["ann", "bob", "ann"],
        "label": ["calm", "calm", "loud"],
    }
    assert list(load_corpus(directory, pattern="{style}/{speaker}_{}").labels) == [
        "style",
        "speaker",
    ]


def test_merges_labels_that_differ_in_case(write_recordings):
    directory = write_recordings("S4-1.wav", "s4-2.wav", "s4-3.wav", "s5-1.wav")
    corpus = load_corpus(directory, pattern="{label}-{}")
    assert list(corpus.labels["label"]) == ["s4", "s4", "s4", "s5"]
    assert corpus.notes == ["In 'label', 'S4' is read as 's4'."]


def test_reports_or_skips_unmatched_names(write_recordings, write_file):
    directory = write_recordings("03a01Fa.wav", "08a01Wa.wav", "09a01Wa.wav", "odd.wav")
    write_file(b"", "10a01Wa.wav")
    with pytest.raises(AudioError, match=r"odd\.wav: its name does not match the EmoDB"):
        load_corpus(directory)
    with pytest.warns(UserWarning, match=r"(?s)odd\.wav.*10a01Wa\.wav"):
        corpus = load_corpus(directory, skip_unusable=True)
    assert (
        list(corpus.labels["speaker"]) == ["03", "08", "09"] == [p.name[:2] for p in corpus.paths]
    )


def test_rejects_invalid_source(write_recordings):
    directory = write_recordings("full/a.wav")
    (directory / "empty").mkdir()
    for name, cause in {
        "missing": "no such",
        "empty": "no audio",
        "full/a.wav": "one recording",
    }.items():
        with pytest.raises(InputError, match=cause):
            load_corpus(directory / name)
    with pytest.raises(InputError, match=r"no file name matches.*a\.wav"):
        load_corpus(directory, pattern="{speaker}_{n}")


def test_corpus_without_labels_names_unread_files(write_recordings, write_file):
    write_file("file,mood\na.wav,sad\n", "ratings.csv")
    corpus = load_corpus(write_recordings("a.wav"))
    assert corpus.labels.columns.empty
    assert "No labels were read from 'ratings.csv'" in corpus.notes[0]
