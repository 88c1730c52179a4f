import pytest

from evofeat import InputError, load_corpus
from evofeat.data.audio import Segment


def test_reads_utterances_and_labels(write_recordings, write_file):
    directory = write_recordings("a.wav", "with space.wav")
    write_file("u1 a.wav\r\nu2\twith space.wav\r\n\r\n", "wav.scp")
    write_file("u2 08\nu1 03\n", "utt2spk")
    write_file("03 u1\n08 u2\n", "spk2utt")
    write_file("03 m\n08 f\n", "spk2gender")
    write_file("u1 müde\nu2 wach\n".encode("cp1252"), "utt2emo")
    write_file("u1 0.1\nu2 0.1\n", "utt2dur")
    with pytest.raises(InputError, match=r"utt2emo.*--encoding"):
        load_corpus(directory)
    corpus = load_corpus(directory, encoding="cp1252")
    assert corpus.recordings == [directory / "a.wav", directory / "with space.wav"]
    assert corpus.labels.to_dict("list") == {
        "emotion": ["müde", "wach"],
        "speaker": ["03", "08"],
        "gender": ["m", "f"],
    }


def test_reads_segments_with_paths_from_recipe_directory(write_recordings, write_file):
    directory = write_recordings("audio/call.wav")
    write_file("call audio/call.wav\n", "data/train/wav.scp")
    write_file("u1 call 0 1.5\nu2 call 2 -1\n", "data/train/segments")
    write_file("u1 go left\nu2 stop\n", "data/train/text")
    corpus = load_corpus(directory / "data/train")
    path = directory / "audio/call.wav"
    assert corpus.recordings == [Segment(path, 0, 1.5), Segment(path, 2)]
    assert corpus.labels.to_dict("list") == {"text": ["go left", "stop"]}


def test_does_not_run_commands(tmp_path, write_file):
    write_file(f"u1 touch {tmp_path / 'marker'} |\n", "wav.scp")
    with pytest.raises(InputError, match="Commands are not run"):
        load_corpus(tmp_path)
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    "segments",
    ["u1 other 0 1", "u1 call 2 1", "u1 call 0", "u1 call 0 inf", "u1 call 0 1\nu1 call 1 2"],
)
def test_rejects_invalid_segment(tmp_path, write_file, segments):
    write_file("call call.wav\n", "wav.scp")
    write_file(segments, "segments")
    with pytest.raises(InputError, match=r"segments.*'u1'"):
        load_corpus(tmp_path)
