import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

from evofeat import InputError
from evofeat.data.audio import (
    AudioError,
    Segment,
    get_duration,
    get_recording_duration,
    map_audio,
    read_audio,
    try_audio,
)
from evofeat.data.audio.lengths import MAX_DURATION


def make_tone(rate, frequency=440):
    return 0.5 * np.sin(2 * np.pi * frequency * np.arange(rate) / rate)


def count_samples(samples, rate):
    return len(samples)


@pytest.mark.parametrize(
    ("rate", "channels", "file_format"),
    [
        (8000, 1, "WAV"),
        (500_000, 1, "WAV"),
        (250_000, 2, "FLAC"),
        (96000, 1, "FLAC"),
        (44100, 2, "WAV"),
        (24000, 6, "AIFF"),
    ],
)
def test_decodes_any_rate_channel_count_and_format(tmp_path, rate, channels, file_format):
    path = tmp_path / "misnamed.wav"
    soundfile.write(path, np.tile(make_tone(rate)[:, None], channels), rate, format=file_format)
    samples, new_rate = read_audio(path, 16000)
    assert (new_rate, samples.dtype, samples.shape) == (16000, np.float32, (16000,))
    np.testing.assert_allclose(samples[400:-400], make_tone(16000)[400:-400], atol=1e-3)


def test_resampling_suppresses_aliasing():
    samples, _ = read_audio((make_tone(16000, 6000), 16000), 8000)
    assert np.abs(samples[400:-400]).max() < 1e-4


def test_files_and_pairs_match_soundfile(write_recordings):
    path = write_recordings("a.wav", channels=2) / "a.wav"
    expected = soundfile.read(path, dtype="float32")[0].mean(axis=1)
    for recording in (path, str(path), soundfile.read(path), soundfile.read(path, dtype="int16")):
        np.testing.assert_array_equal(read_audio(recording)[0], expected)


def test_skips_padding_chunk(write_recordings, write_file):
    path = write_recordings("a.wav") / "a.wav"
    whole = path.read_bytes()
    size = (len(whole) + 4).to_bytes(4, "little")
    padded = write_file(
        b"RIFF" + size + whole[8:36] + b"PAD \4\0\0\0\0\0\0\0" + whole[36:], "pad.wav"
    )
    np.testing.assert_array_equal(read_audio(padded)[0], read_audio(path)[0])


def test_accepts_placeholder_size_of_piped_wav(write_recordings, write_file):
    whole = (write_recordings("a.wav") / "a.wav").read_bytes()
    assert len(read_audio(write_file(whole[:40] + b"\xff" * 4 + whole[44:], "piped.wav"))[0]) == 800


def test_segment_equals_slice_of_file(write_recordings):
    path = write_recordings("a.flac", seconds=1) / "a.flac"
    whole, _ = read_audio(path)
    assert get_duration(path) == 1
    np.testing.assert_array_equal(read_audio(Segment(path, 0.25, 0.5))[0], whole[2000:4000])
    np.testing.assert_array_equal(read_audio(Segment(path, 0.75))[0], whole[6000:])
    np.testing.assert_array_equal(read_audio(Segment(path, 0.75, 1.01))[0], whole[6000:])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_reports_all_unusable_recordings(write_recordings, write_file, n_jobs):
    directory = write_recordings("good.wav")
    write_recordings("short.wav", seconds=0.01)
    write_recordings("none.wav", seconds=0)
    soundfile.write(directory / "silent.wav", np.zeros(800), 8000)
    soundfile.write(directory / "nan.wav", [0.1, np.nan] * 400, 8000, subtype="FLOAT")
    causes = {
        directory / "missing.wav": "no such file",
        write_file(b"", "empty.wav"): "empty",
        write_file(b"\0\0\0\x20ftypM4A " + bytes(200), "phone.m4a"): "not a supported audio format",
        write_file(bytes(200), "bare.raw"): "not a supported audio format",
        write_file((directory / "good.wav").read_bytes()[:1000], "cut.wav"): "cut off",
        directory / "none.wav": "no samples",
        directory / "short.wav": "too short",
        directory / "silent.wav": "silent",
        directory / "nan.wav": "not finite",
        Segment(directory / "good.wav", 0.05, 3): "outside the file",
    }
    with pytest.raises(AudioError) as caught:
        map_audio(
            count_samples, [directory / "good.wav", *causes], 8000, min_duration=0.03, n_jobs=n_jobs
        )
    lines = str(pickle.loads(pickle.dumps(caught.value))).splitlines()[1:]
    for line, (recording, cause) in zip(lines, causes.items(), strict=True):
        assert cause in line.removeprefix(f"  {recording}: ")
        assert str(recording) in line


def test_failure_has_index_of_its_recording():
    cancelling = np.column_stack([make_tone(800), -make_tone(800)])
    X = [(make_tone(800), 800), (cancelling, 800), (cancelling.T, 800)]
    good, cancelled, transposed = try_audio(count_samples, X, None)
    assert good == 800
    assert (cancelled.index, cancelled.cause) == (1, "silent once mixed: its channels cancel")
    assert "(frames, channels)" in transposed.cause


def test_rejects_long_file_but_reads_its_segments(tmp_path):
    path = tmp_path / "long.wav"
    soundfile.write(path, np.resize([0.1, -0.1], round(10 * MAX_DURATION) + 10), 10)
    with pytest.raises(AudioError, match=r"too long.*3,600 s"):
        read_audio(path, 16000)
    assert len(read_audio(Segment(path, 3590, 3600))[0]) == 100


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((3, 800)), "without a sample rate"),
        ([make_tone(800)], "without a sample rate"),
        (make_tone(800), "without a sample rate"),
        ("a.wav", "in a list"),
        ((make_tone(800), 800), "in a list"),
        ([(800, make_tone(800))], "in that order"),
        ([], "no recordings"),
    ],
)
def test_rejects_invalid_recording_sequence(X, message):
    with pytest.raises(InputError, match=message):
        map_audio(count_samples, X, 8000)


def test_accepts_paths_in_any_container(write_recordings):
    paths = [str(write_recordings("a.wav", "b.wav") / name) for name in ("a.wav", "b.wav")]
    for X in (tuple(paths), np.array(paths), pd.Series(paths, [7, 3]), pd.DataFrame(paths)):
        assert map_audio(count_samples, X, 8000) == [800, 800]


def test_reads_unusual_wav_layouts(shared):
    paths = sorted((shared / "formats/wav").glob("*.wav"))
    assert map_audio(count_samples, paths, None) == [soundfile.info(path).frames for path in paths]


def test_import_loads_no_heavy_library():
    code = (
        "import sys, evofeat.data.audio;"
        "sys.exit(bool({'av', 'pandas', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("rate", "seconds"), [(50, 2), (174, 1), (500_000, 0.002)])
def test_accepts_quiet_recordings_at_extreme_rates(tmp_path, rate, seconds):
    expected = np.random.default_rng(0).normal(0, 1e-9, round(rate * seconds)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", expected, rate, subtype="FLOAT")
    samples, decoded_rate = read_audio(tmp_path / "a.wav")
    assert decoded_rate == rate
    np.testing.assert_array_equal(samples, expected)


def test_gets_duration_of_each_recording_type(write_recordings):
    path = write_recordings("a.wav", seconds=2) / "a.wav"
    recordings = [path, Segment(path, 0.5), Segment(path, 0.5, 0.75), (np.ones((400, 2)), 100)]
    assert [get_recording_duration(recording) for recording in recordings] == [2, 1.5, 0.25, 4]
