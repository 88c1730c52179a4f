import io

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve

from evofeat.data.leakage import audit_leakage, duplicate_audio

RATE = 16000
TIME = np.arange(RATE) / RATE


def make_vowel(seed):
    """Return one second of a pitched sound; seeds differ only in jitter and noise."""
    generator = np.random.default_rng(seed)
    pitch = 140 + generator.normal(size=RATE).cumsum() / 10
    phase = 2 * np.pi * pitch.cumsum() / RATE
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 20))
    return (voice / 5 + generator.normal(size=RATE) / 50) * np.hanning(RATE) ** 0.5


def transcode(samples, container, subtype, rate):
    buffer = io.BytesIO()
    delayed = np.pad(-0.4 * soxr.resample(samples, RATE, rate), (rate // 23, rate // 10))
    soundfile.write(buffer, delayed, rate, subtype, format=container)
    buffer.seek(0)
    return soundfile.read(buffer)


def find_ids(recordings):
    return list(audit_leakage(recordings).duplicates)


@pytest.mark.parametrize(
    "codec",
    [("MP3", None, 22050), ("OGG", "VORBIS", 44100), ("OGG", "OPUS", 48000), ("WAV", "ULAW", 8000)],
)
def test_matches_copies_with_another_codec_rate_gain_and_delay(codec):
    originals = [make_vowel(seed) for seed in range(6)]
    copies = [transcode(samples, *codec) for samples in originals]
    assert find_ids([(samples, RATE) for samples in originals] + copies) == [*range(6)] * 2


def test_many_copies_form_one_cluster():
    samples = make_vowel(0)
    assert find_ids([(samples / gain, RATE) for gain in range(1, 15)]) == [0] * 14


@pytest.mark.parametrize("noise_level", [0, 0.001, 0.1])
def test_equal_tones_are_not_copies(noise_level):
    generator = np.random.default_rng(0)
    tones = [
        np.sin(2 * np.pi * 440 * TIME + phase) / 2 + noise_level * generator.normal(size=RATE)
        for phase in range(6)
    ]
    assert find_ids([(tone, RATE) for tone in tones]) == [*range(6)]


def test_shared_background_noise_is_not_a_copy():
    noise = np.random.default_rng(0).normal(size=RATE) / 50
    tones = [np.sin(2 * np.pi * frequency * TIME) / 2 + noise for frequency in (300, 500, 2000)]
    assert find_ids([(tone, RATE) for tone in tones]) == [0, 1, 2]


def test_low_rate_copy_is_matched_but_a_neighbouring_channel_is_not():
    signal, noise = np.random.default_rng(0).normal(size=(2, 3000)) / 10
    copy = soxr.resample(signal, 200, 128) / 2
    assert find_ids([(signal, 200), (copy, 128), (signal + 0.4 * noise, 200)]) == [0, 0, 1]


def test_comparison_count_is_linear_if_all_signatures_are_similar(monkeypatch):
    generator = np.random.default_rng(0)
    room = generator.normal(size=400)
    recordings = [(fftconvolve(generator.normal(size=4000), room), 8000) for _ in range(30)]
    results = []
    compare = duplicate_audio.is_same_waveform

    def record_comparison(*arguments):
        results.append(compare(*arguments))
        return results[-1]

    monkeypatch.setattr(duplicate_audio, "_MAX_BIT_ERROR_RATE", 1.0)
    monkeypatch.setattr(duplicate_audio, "is_same_waveform", record_comparison)
    assert find_ids(recordings) == [*range(30)]
    assert 20 < len(results) <= 30


@pytest.mark.parametrize(("length", "rate"), [(2, 8000), (3, 500000), (5, 50)])
def test_accepts_tiny_recordings(length, rate):
    samples = np.random.default_rng(0).normal(size=(3, length)) / 10
    assert find_ids([(row, rate) for row in samples]) == [0, 1, 2]
