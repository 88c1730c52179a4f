import pytest

from evofeat import InputError, load_corpus
from evofeat.data.audio import Segment


def test_reads_labelled_regions(write_recordings, write_file):
    directory = write_recordings("ann.wav", "bob.wav", "eve.wav")
    write_file(
        "0.0\t0.9\tcalm\n\\\t100.0\t900.0\n1.0\t1.0\tclick\n1.0\t1.9\tvery angry\n", "ann.txt"
    )
    write_file("0,5\t1,5\tcalm\r\n", "bob.txt")
    corpus = load_corpus(directory, pattern="{speaker}")
    assert corpus.recordings == [
        Segment(directory / "ann.wav", 0, 0.9),
        Segment(directory / "ann.wav", 1, 1.9),
        Segment(directory / "bob.wav", 0.5, 1.5),
    ]
    assert corpus.labels.to_dict("list") == {
        "speaker": ["ann", "ann", "bob"],
        "label": ["calm", "very angry", "calm"],
    }
    assert "Point labels" in corpus.notes[0]
    assert "'eve.wav'" in corpus.notes[1]


def test_ignores_transcripts(write_recordings, write_file):
    directory = write_recordings("calm/1.wav", "sad/1.wav")
    write_file("0 800 Good day.\n", "calm/1.txt")
    write_file("Good day.\n", "sad/1.txt")
    assert list(load_corpus(directory).labels["label"]) == ["calm", "sad"]


def test_rejects_invalid_line(write_recordings, write_file):
    write_file("0\t1\tcalm\n3\t2\tsad\n", "a.txt")
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        load_corpus(write_recordings("a.wav"))
