"""Feature extraction gives the same result on worker processes as on threads."""

import numpy as np
import pytest

import evofeat
from evofeat.algorithms.parallel import processes
from evofeat.data import audio

RECORDINGS = [(x, 16000) for x in np.random.default_rng(0).normal(0, 0.1, (9, 4000))]


@pytest.fixture
def force_processes(monkeypatch):
    monkeypatch.setattr(processes, "_PROCESS_THRESHOLD_SECONDS", 0)
    monkeypatch.setattr(audio.mapping, "BATCH_SIZE", 1)


@pytest.mark.parametrize(
    "front_end",
    [
        evofeat.ModulationCepstra(generations=0),
        evofeat.MelCepstra(),
        evofeat.IS09Features(),
        evofeat.MeanLogSpectrum(),
        evofeat.OpenSmileFeatures("IS09"),
    ],
    ids=lambda front_end: type(front_end).__name__,
)
def test_processes_give_same_features_and_report_bad_recordings(force_processes, front_end):
    expected = front_end.fit(RECORDINGS, np.arange(9) % 2).transform(RECORDINGS)
    np.testing.assert_array_equal(front_end.set_params(n_jobs=2).transform(RECORDINGS), expected)
    with pytest.raises(audio.AudioError, match="recording 9: silent"):
        front_end.transform([*RECORDINGS, (np.zeros(4000), 16000)])
