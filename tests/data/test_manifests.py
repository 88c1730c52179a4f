import csv
import io
from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat import InputError, load_corpus
from evofeat.data.audio import Segment


@pytest.mark.parametrize(
    "content",
    [
        "file,speaker,emotion\nwav/a.wav,03,sad\nwav/b.wav,10,none\n",
        "\ufeffFILE;Speaker; Emotion \r\nwav\\a.wav; 03;sad\r\n;;\r\nwav\\b.wav;10;none \r\n\r\n",
        "Study 4, all takes\n\nspeaker\temotion\tpath\n03\tsad\twav/a.wav\n10\tnone\twav/b.wav",
        ",clip,speaker,emotion\n0,wav/a.wav,03,sad\n1,wav/b.wav,10,none\n",
        {
            "about": [["Recorded in May"]],
            "takes": [
                ["File name", "speaker", "emotion"],
                ["wav/a.wav", "03", "sad"],
                [],
                ["wav/b.wav", 10, "none"],
            ],
        },
    ],
)
def test_reads_manifest_variants(tmp_path, write_file, content):
    corpus = load_corpus(write_file(content, "m.xlsx" if isinstance(content, dict) else "m.csv"))
    assert corpus.recordings == [tmp_path / "wav/a.wav", tmp_path / "wav/b.wav"]
    assert corpus.labels.to_dict("list") == {"speaker": ["03", "10"], "emotion": ["sad", "none"]}


def test_finds_manifest_and_reports_unlisted_files(write_recordings, write_file):
    write_file("file,mood\na.wav,sad\n", "manifest.csv")
    corpus = load_corpus(write_recordings("a.wav", "b.wav"))
    assert list(corpus.labels["mood"]) == ["sad"]
    assert "'b.wav'" in corpus.notes[0]


def test_adds_speakers_from_file_names(write_file):
    manifest = write_file("file,emotion\n03a01Fa.wav,high\n08a01Ta.wav,low\n")
    labels = load_corpus(manifest).labels
    assert (list(labels["emotion"]), list(labels["speaker"])) == (["high", "low"], ["03", "08"])
    assert list(load_corpus(manifest, pattern="{who:1}{}").labels["who"]) == ["0", "0"]


def test_parses_each_time_notation(tmp_path, write_file):
    text = "file;start;end\na.wav;1,250;1:02,5\na.wav;0 days 00:00:01.25;01:00:00\na.wav;2;\n"
    path = tmp_path / "a.wav"
    assert load_corpus(write_file(text + "a.wav;0 days;NaT\n")).recordings == [
        Segment(path, 1.25, 62.5),
        Segment(path, 1.25, 3600),
        Segment(path, 2, None),
        path,
    ]
    workbook = write_file(
        {"s": [["file", "start", "end"], ["a.wav", 1.25, time(0, 1, 2)]]}, "m.xlsx"
    )
    assert load_corpus(workbook).recordings == [Segment(path, 1.25, 62)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("who,mood\nann,sad\n", "column called 'file'.*'who', 'mood'"),
        ("a.wav,sad\nb.wav,calm\n", "needs a header row"),
        ("file,mood\na.wav,sad\n\n,calm\n", "row 4, column 'file': the file name is missing"),
        ("file,mood,Mood\na.wav,sad,calm\n", "more than one column called 'mood'"),
        ("file,start,end\na.wav,2,1\n", "row 2, column 'end': the end, 1 s, is not after"),
        ("file,start,end\na.wav,soon,1\n", "row 2, column 'start': 'soon' is not a time"),
        ("file,start,end\na.wav,-1,1\n", "row 2, column 'start'"),
    ],
)
def test_reports_location_of_invalid_cell(write_file, text, cause):
    with pytest.raises(InputError, match=cause):
        load_corpus(write_file(text))


cell_texts = st.from_regex(r'[a-z0-9é語][a-z0-9,;"|\t]{0,5}[0-9é語]', fullmatch=True)


@given(st.lists(st.tuples(cell_texts, cell_texts), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_reads_back_csv_module_output(tmp_path_factory, rows, delimiter):
    rows = [(f"{name}.wav", label.replace("\t", " ")) for name, label in rows]
    rows = [(name, " ".join(label.split())) for name, label in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("file", "label"), *rows])
    path = tmp_path_factory.mktemp("manifest") / "written.csv"
    path.write_text(text.getvalue(), encoding="utf-8", newline="")
    corpus = load_corpus(path)
    assert [(p.name, y) for p, y in zip(corpus.paths, corpus.labels["label"], strict=True)] == rows


@given(st.lists(st.sampled_from(["file", "start", "end", "a.wav", "1", "0:", *',,,;"\n\n\r é\0'])))
def test_arbitrary_trailing_text_preserves_valid_rows_or_names_file(tmp_path_factory, tokens):
    path = tmp_path_factory.mktemp("manifest") / "any.csv"
    valid_rows = "file,label\n" + "b.wav,calm\nc.wav,sad\n" * 20
    path.write_text(valid_rows + "".join(tokens), encoding="utf-8", newline="")
    try:
        corpus = load_corpus(path)
    except InputError as error:
        assert "".join(tokens).strip()  # only the appended text can be at fault
        assert "any.csv" in str(error)  # noqa: PT017
    else:
        assert len(corpus.labels) == len(corpus.paths)
        assert list(corpus.labels["label"][:40]) == ["calm", "sad"] * 20


@pytest.mark.parametrize(
    ("columns", "cells", "start", "end"),
    [
        ("start,end", "-0.02,0.1", 0, 0.1),
        ("start_ms,end_ms", "250,1500", 0.25, 1.5),
        ("start_ms,end_ms", '"1,250",1500', 1.25, 1.5),
        ("start,end", '"1,200.5","1.300,5"', 1200.5, 1300.5),
        ("start,duration", "1,0.5", 1, 1.5),
        ("offset,duration", "1,0.5", 1, 1.5),
        ("onset,offset", "1,2", 1, 2),
        ("Begin Time (s),End Time (s)", "1,2", 1, 2),
    ],
)
def test_reads_time_columns(tmp_path, write_file, columns, cells, start, end):
    corpus = load_corpus(write_file(f"file,label,{columns}\na.wav,sad,{cells}\n"))
    assert corpus.recordings == [Segment(tmp_path / "a.wav", start, end)]
    assert list(corpus.labels) == ["label"]


def test_reads_whole_clips_if_times_refer_to_their_source(write_recordings, write_file):
    directory = write_recordings("a.wav", "b.wav", "c.wav", seconds=2)
    text = "file,start,end\na.wav,0,2\nb.wav,10:05.1,10:07.1\nc.wav,1,3.1\n"
    corpus = load_corpus(write_file(text))
    assert corpus.recordings == [directory / name for name in ("a.wav", "b.wav", "c.wav")]
    assert "read whole" in corpus.notes[0]


def test_keeps_times_in_unknown_unit_so_that_reading_fails(write_recordings, write_file):
    directory = write_recordings("a.wav", seconds=2)
    corpus = load_corpus(write_file("file,start,end\na.wav,200,900\n"))
    assert corpus.recordings == [Segment(directory / "a.wav", 200, 900)]


@pytest.mark.parametrize(
    ("manifest", "names", "files", "other_files"),
    [
        ("m.csv", "a b.1", "a.wav b.1.flac", "old/a.wav"),
        ("m.csv", "zo\u00e9.wav b", "zoe\u0301.wav b.wav", ""),
        ("m.csv", "a.mp3 b.mp3", "a.wav b.wav", ""),
        ("m.csv", "a.wav b", "clips/a.wav clips/b.wav", ""),
        ("m.csv", "a.wav b.wav", "fold1/a.wav fold2/b.wav", ""),
        ("m.csv", "1.wav 1.wav", "calm/1.wav sad/1.wav", ""),
        ("m.csv", "/old/x/wav/a.wav /old/x/wav/b.wav", "wav/a.wav wav/b.wav", "other/a.wav"),
        ("m.csv", r"D:\old\a.wav D:\old\b.wav", "a.wav b.wav", ""),
        ("test.csv", "a.wav b.wav", "test/a.wav test/b.wav", "train/a.wav"),
        ("meta/m.csv", "a.wav b.wav", "audio/a.wav audio/b.wav", ""),
    ],
)
def test_resolves_inexact_paths(write_recordings, write_file, manifest, names, files, other_files):
    directory = write_recordings(*files.split(), *other_files.split())
    corpus = load_corpus(
        write_file("file,label\n{},calm\n{},sad\n".format(*names.split()), manifest)
    )
    assert corpus.recordings == [directory / file for file in files.split()]
    assert "matched to files by name" in corpus.notes[0]


@pytest.mark.parametrize("names", [("a.wav", "b.wav"), ("test/b.wav", "test/c.wav")])
def test_does_not_replace_missing_file_by_namesake(write_recordings, write_file, names):
    directory = write_recordings("a.wav", "train/b.wav", "train/c.wav")
    corpus = load_corpus(write_file("file,label\n{},calm\n{},sad\n".format(*names)))
    assert corpus.recordings == [directory / name for name in names]


def test_rejects_ambiguous_path(write_recordings, write_file):
    write_recordings("x/a.wav", "y/a.wav")
    with pytest.raises(InputError, match=r"more than one file: 'x/a.wav', 'y/a.wav'"):
        load_corpus(write_file("file,label\na.wav,calm\n"))


def test_reads_common_voice_directory_with_stray_quote(write_recordings, write_file):
    directory = write_recordings("clips/a.wav", "clips/b.wav", "clips/c.wav")
    rows = 'a.wav\t"Come in.\tcalm\nb.wav\tNo.\tangry\nc.wav\tGo."\tsad\n'
    manifest = write_file("path\tsentence\tlabel\n" + rows, "validated.tsv")
    corpus = load_corpus(directory)
    assert list(corpus.labels["label"]) == ["calm", "angry", "sad"]
    assert corpus.paths[0] == directory / "clips/a.wav"
    assert corpus.label_files == [manifest]


def test_passes_encoding_to_reader(tmp_path, write_file):
    write_file("file,label\na.wav,müde\n".encode("cp1252"), "metadata.csv")
    with pytest.raises(InputError, match="--encoding"):
        load_corpus(tmp_path)
    assert list(load_corpus(tmp_path, encoding="cp1252").labels["label"]) == ["müde"]
