import numpy as np
import soundfile

from evofeat import MelCepstra
from evofeat.inference.streaming import FeatureStream
from evofeat.inference.windows import plan_windows


def list_rows(stream):
    """Return (window, features) pairs. The batch boundaries depend on the number of cores."""
    return [row for batch in stream for row in zip(*batch, strict=True)]


def test_worker_processes_preserve_order_silent_windows_and_failures(tmp_path, monkeypatch):
    monkeypatch.setattr("evofeat.algorithms.parallel.processes._PROCESS_THRESHOLD_SECONDS", 0)
    monkeypatch.setattr("evofeat.inference.streaming._BATCH_SIZE", 2)
    noise, silence = np.random.default_rng(0).normal(0, 0.1, 36000), np.zeros(8000)
    paths = [tmp_path / "pause.wav", tmp_path / "silent.wav"]
    soundfile.write(paths[0], np.r_[noise, silence, noise], 16000)
    soundfile.write(paths[1], silence, 16000)
    windowing = plan_windows(None, 0.25, None)
    serial, parallel = (FeatureStream(MelCepstra(), paths, windowing, n_jobs) for n_jobs in (1, 2))
    np.testing.assert_equal(list_rows(parallel), list_rows(serial))
    assert parallel.silent_window_count == 2
    assert [(failure.index, failure.cause) for failure in parallel.failures] == [(1, "silent")]
