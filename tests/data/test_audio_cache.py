import numpy as np
import pytest
import soundfile

from evofeat import EvolvedFrontEnd, ModulationCepstra
from evofeat.data.audio import (
    AudioError,
    Segment,
    cache_recordings,
    map_audio,
    mapping,
    read_audio,
)
from evofeat.features import evolved
from evofeat.problems.filterbank.modulation import analysis


@pytest.fixture
def paths(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(12):
        soundfile.write(tmp_path / f"{index:02}.wav", rng.normal(0, 0.1, 3000 + 200 * index), 8000)
    return sorted(tmp_path.iterdir())


def record_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args[0]) or function(*args))
    return calls


def get_lengths(recordings, rate=None, **options):
    return map_audio(lambda samples, _: len(samples), recordings, rate, **options)


def test_estimators_share_one_decoding_and_analysis(paths, monkeypatch):
    decoded = record_calls(monkeypatch, mapping, "decode_recording")
    analysed = record_calls(monkeypatch, analysis, "compute_windowed_spectra")
    with cache_recordings():
        for rows in (slice(8), slice(4, 12)):
            front_end = EvolvedFrontEnd(1, 2, random_state=0, n_jobs=2)
            front_end.fit(paths[rows], [0, 1] * 4).transform(paths)
        ModulationCepstra(8000, generations=0).fit_transform(paths, [0, 1] * 6)
    assert sorted(decoded) == paths
    assert sum(map(len, analysed)) == len(paths)


def test_cache_does_not_change_the_result_of_a_search_on_excerpts(paths, monkeypatch):
    def compute_features():
        front_end = EvolvedFrontEnd(1, 2, random_state=0)
        return np.vstack([front_end.fit_transform(paths, [0, 1] * 6), front_end.transform(paths)])

    monkeypatch.setattr(evolved, "_MAX_SEARCH_SAMPLES", 12 * 4000)
    expected = compute_features()
    with cache_recordings():
        np.testing.assert_array_equal(compute_features(), expected)
        np.testing.assert_array_equal(compute_features(), expected)


def test_cache_tells_rates_segments_and_arrays_apart(paths):
    ramp = np.linspace(-1, 1, 800)
    recordings = [
        paths[0],
        Segment(paths[0], 0.1, 0.2),
        (ramp, 8000),
        (ramp, 4000),
        (ramp[:80], 8000),
    ]
    with cache_recordings():
        assert get_lengths(recordings) == [3000, 800, 800, 800, 80]
        assert get_lengths(recordings, 4000) == [1500, 400, 400, 800, 40]
        with pytest.raises(AudioError, match="too short"):
            get_lengths(recordings, min_duration=0.05)
        read_audio(paths[0])[0][:] = 0
        assert read_audio(paths[0])[0].any()


@pytest.mark.parametrize(("max_bytes", "pass_count"), [(1e7, 2), (1e6, 3)])
def test_cache_ends_with_its_block_or_its_memory(paths, monkeypatch, max_bytes, pass_count):
    decoded = record_calls(monkeypatch, mapping, "decode_recording")
    with cache_recordings(max_bytes):
        get_lengths(paths)
        with cache_recordings():
            get_lengths(paths)
    get_lengths(paths)
    assert len(decoded) == pass_count * len(paths)
