import av
import numpy as np
import pytest
import soundfile

from evofeat.data.audio import AudioError, Segment, ffmpeg, get_duration, read_audio

RATE = 16000


def make_chirp(seconds):
    """Return a signal without repetition, so that any time shift changes the samples."""
    times = np.arange(round(seconds * RATE)) / RATE
    return (0.4 * np.sin(2 * np.pi * (200 + 40 * times) * times)).astype(np.float32)


def encode_file(path, codec, samples, **options):
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def assert_truncation_is_reported(path, kept_fraction=0.5):
    assert get_duration(path) == pytest.approx(8, abs=0.04)
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept_fraction)])
    for read in (read_audio, get_duration):
        with pytest.raises(AudioError, match="cut off"):
            read(path)


@pytest.mark.parametrize(
    ("file_format", "subtype"),
    [
        *[
            (name, None)
            for name in ["WAV", "AIFF", "AU", "CAF", "FLAC", "MP3", "NIST", "RF64", "VOC", "W64"]
        ],
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("WAV", "GSM610"),
    ],
)
@pytest.mark.parametrize("kept_fraction", [0.5, 0.91])
def test_rejects_truncated_file(tmp_path, file_format, subtype, kept_fraction):
    path = tmp_path / "recording"
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 8 * RATE)
    soundfile.write(path, noise, RATE, subtype, format=file_format)
    assert_truncation_is_reported(path, kept_fraction)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.m4a", "aac", {"movflags": "faststart"}), ("a.webm", "libopus", {}), ("a.mp3", "mp3", {})],
)
def test_rejects_truncated_ffmpeg_file(tmp_path, name, codec, options):
    assert_truncation_is_reported(encode_file(tmp_path / name, codec, make_chirp(8), **options))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.m4a", "aac"),
        ("a.m4a", "alac"),
        ("a.webm", "libopus"),
        ("a.wv", "wavpack"),
    ],
)
def test_decodes_ffmpeg_formats(tmp_path, name, codec):
    expected = make_chirp(1)
    samples, _ = read_audio(encode_file(tmp_path / name, codec, expected), RATE)
    assert samples.shape == expected.shape
    assert np.std(samples - expected) < 0.03


def test_mp3_samples_match_libsndfile(write_recordings):
    path = write_recordings("a.mp3", seconds=1, channels=2) / "a.mp3"
    np.testing.assert_allclose(read_audio(path)[0], soundfile.read(path)[0].mean(axis=1), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.m4a", "aac"),
        ("a.aac", "aac"),
        ("a.webm", "libopus"),
        ("a.mp3", "mp3"),
        ("a.mka", "flac"),
    ],
)
def test_segments_seek_to_exact_frame(tmp_path, monkeypatch, name, codec):
    path = encode_file(tmp_path / name, codec, make_chirp(20))
    expected, rate = read_audio(path)
    assert get_duration(path) == len(expected) / rate
    packets, decode_packet = [], ffmpeg._decode_packet
    monkeypatch.setattr(ffmpeg, "_decode_packet", lambda p: packets.append(p) or decode_packet(p))
    packet_counts = []
    for start, end in [(0, None), (0.5, 1), (7.25, 8), (19, None)]:
        samples, _ = read_audio(Segment(path, start, end))
        stop = None if end is None else end * rate
        np.testing.assert_allclose(samples, expected[round(start * rate) : stop], atol=2e-3)
        packet_counts.append(len(packets))
        packets.clear()
    assert max(packet_counts[1:]) < packet_counts[0] / 2


@pytest.mark.parametrize("is_loud_first", [True, False])
@pytest.mark.parametrize("name", ["a.mp3", "misnamed.wav"])
def test_decodes_all_of_variable_bit_rate_mp3_without_length(tmp_path, name, is_loud_first):
    parts = [np.random.default_rng(0).uniform(-0.9, 0.9, 2 * RATE), np.zeros(2 * RATE)]
    path = tmp_path / name
    soundfile.write(path, np.concatenate(parts[:: 1 if is_loud_first else -1]), RATE, format="MP3")
    with av.open(str(path)) as container:
        first_audio_byte = next(container.demux()).pos
    path.write_bytes(path.read_bytes()[first_audio_byte:])
    assert get_duration(path) == len(read_audio(path)[0]) / RATE == pytest.approx(4.1, abs=0.05)


@pytest.mark.parametrize("declared_count", [0, RATE], ids=["unknown", "understated"])
def test_decodes_all_of_flac_with_wrong_length(tmp_path, declared_count):
    path = tmp_path / "a.flac"
    soundfile.write(path, make_chirp(5), RATE)
    expected, _ = read_audio(path)
    content = path.read_bytes()
    path.write_bytes(content[:22] + declared_count.to_bytes(4) + content[26:])
    assert get_duration(path) == 5
    np.testing.assert_array_equal(read_audio(path)[0], expected)
    np.testing.assert_array_equal(read_audio(Segment(path, 4))[0], expected[4 * RATE :])


@pytest.mark.parametrize("declared_size", [0, 8000])
def test_decodes_samples_after_declared_end_of_wav(write_recordings, declared_size):
    path = write_recordings("a.wav", seconds=2, channels=2) / "a.wav"
    expected, _ = read_audio(path)
    content = bytearray(path.read_bytes())
    content[4:8] = (36 + declared_size).to_bytes(4, "little")
    content[40:44] = declared_size.to_bytes(4, "little")
    path.write_bytes(content)
    assert get_duration(path) == 2
    np.testing.assert_array_equal(read_audio(path)[0], expected)


@pytest.mark.parametrize("trailer", [b"ID3\3" + b"\x90" * 5000, bytes(5000)], ids=["tag", "zeros"])
def test_ignores_trailer_of_wav(write_recordings, trailer):
    path = write_recordings("a.wav") / "a.wav"
    path.write_bytes(path.read_bytes() + trailer)
    assert len(read_audio(path)[0]) == 800


@pytest.mark.parametrize("suffix", ["ogg", "mp3"])
def test_decodes_all_of_concatenated_files(write_recordings, write_file, suffix):
    names = f"a.{suffix}", f"b.{suffix}"
    directory = write_recordings(*names, seconds=4, rate=RATE)
    path = write_file(b"".join((directory / name).read_bytes() for name in names), f"c.{suffix}")
    expected, _ = read_audio(path)
    assert get_duration(path) == len(expected) / RATE == pytest.approx(8, abs=0.3)
    np.testing.assert_allclose(read_audio(Segment(path, 7))[0], expected[7 * RATE :], atol=1e-4)


def test_reads_segment_of_codec_without_seeking(write_recordings):
    path = write_recordings("a.wav", seconds=10, subtype="GSM610") / "a.wav"
    expected, _ = soundfile.read(path, 80000, dtype="float32")
    np.testing.assert_array_equal(read_audio(Segment(path, 9, 9.9))[0], expected[72000:79200])


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile a.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_does_not_open_files_that_a_playlist_references(
    write_recordings, write_file, monkeypatch, name, playlist
):
    monkeypatch.chdir(write_recordings("a.mp3", seconds=1))
    with pytest.raises(AudioError, match="not a supported audio format"):
        read_audio(write_file(playlist, name))


def test_does_not_interpret_path_as_protocol(write_recordings, monkeypatch):
    monkeypatch.chdir(write_recordings("a.mp3", seconds=1))
    with pytest.raises(AudioError, match="no such file"):
        read_audio("concat:a.mp3|a.mp3")


def test_rejects_long_file_while_decoding(write_recordings, monkeypatch):
    path = write_recordings("a.mp3", seconds=3) / "a.mp3"
    monkeypatch.setattr("evofeat.data.audio.lengths.MAX_DURATION", 1)
    with pytest.raises(AudioError, match=r"too long \(at least 1 s"):
        read_audio(path)
    assert len(read_audio(Segment(path, 2, 2.5))[0]) == 4000
