import os
import threading

import numpy as np
import pytest
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evofeat import (
    EvolvedFrontEnd,
    MelCepstra,
    ModulationCepstra,
    SPEASelector,
    compare,
    make_classifier,
)
from evofeat.algorithms.parallel import WorkerError
from evofeat.evaluation.checkpoint import ComparisonInterrupted
from evofeat.evaluation.memory import estimate_job_memory
from evofeat.evaluation.trials import Trial

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 30)) + np.outer(Y, RNG.random(30))


def test_worker_crash_raises_worker_error():
    parent_pid = os.getpid()

    def exit_in_worker(features):
        return features if os.getpid() == parent_pid else os._exit(1)

    pipeline = make_pipeline(FunctionTransformer(exit_in_worker), SPEASelector(), make_classifier())
    with pytest.raises(WorkerError, match="worker process died"):
        compare({"spea": pipeline}, X, Y, n_jobs=2)


def test_low_memory_runs_searches_serially_on_all_cores(monkeypatch):
    monkeypatch.setattr("evofeat.algorithms.parallel.memory.get_available_memory", lambda: 4e8)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 4)
    calls, fit = [], SPEASelector.fit

    def record_fit(self, *args, **kwargs):
        calls.append(self.n_jobs)  # A call in a worker process would not be recorded.
        return fit(self, *args, **kwargs)

    monkeypatch.setattr(SPEASelector, "fit", record_fit)
    pipeline = make_pipeline(SPEASelector(population_size=6, generations=1), make_classifier())
    compare({"spea": pipeline}, X, Y, folds=3, n_jobs=-1)
    assert calls == [4, 4, 4]


def estimate_gigabytes(first_step, X):
    trial = Trial("final", make_pipeline(first_step, make_classifier()), None, X)
    return estimate_job_memory([trial], np.arange(len(X)) % 2) / 1e9


def test_memory_estimate_scales_with_audio_duration(tmp_path):
    soundfile.write(path := tmp_path / "noise.wav", RNG.normal(0, 0.1, 160_000), 16_000)
    ten_minutes, two_hours = [path] * 60, [path] * 720
    assert estimate_gigabytes(ModulationCepstra(16_000), two_hours) == pytest.approx(1.7, abs=0.3)
    assert estimate_gigabytes(ModulationCepstra(16_000), ten_minutes) < 0.6
    assert estimate_gigabytes(MelCepstra(), two_hours) < 0.3


def test_memory_estimate_scales_with_table_size():
    table = np.broadcast_to(0.0, (50_000, 1000))  # 0.4 GB if materialised
    assert 3 * 0.4 < estimate_gigabytes(SPEASelector(), table) < 6 * 0.4


def compare_front_end(front_end, **options):
    rng, y = np.random.default_rng(0), np.arange(36) % 2
    recordings = [(np.convolve(rng.normal(size=2000), [1, label / 4]), 8000) for label in y]
    pipelines = {"search": make_pipeline(front_end, make_classifier(scale=False))}
    return compare(pipelines, recordings, y, np.arange(36) // 6, folds=3, refit="search", **options)


@pytest.mark.parametrize("front_end_type", [EvolvedFrontEnd, ModulationCepstra])
def test_front_end_folds_run_in_this_process_with_the_serial_result(front_end_type):
    threads = set()
    callbacks = [lambda *_: threads.add(threading.current_thread())]
    front_end = front_end_type(generations=2, population_size=4, callbacks=callbacks)
    parallel = compare_front_end(front_end, n_jobs=2)
    assert len(threads - {threading.main_thread()}) == 2
    assert parallel.predictions.equals(compare_front_end(front_end).predictions)


def test_interrupt_of_threaded_folds_returns_the_best_model_so_far(tmp_path):
    is_searching = threading.Event()

    def interrupt_while_searching(done, total):
        if done:
            is_searching.wait(60)
            raise KeyboardInterrupt

    def continue_final_search(population, logbook):
        """End each fold's search at once. The final search starts on the first thread."""
        if threading.current_thread().name.endswith("_0"):
            is_searching.set()
            return False
        return True

    front_end = EvolvedFrontEnd(10**6, 2, callbacks=[continue_final_search])
    with pytest.raises(ComparisonInterrupted) as raised:
        compare_front_end(
            front_end, checkpoint=tmp_path, progress=interrupt_while_searching, n_jobs=2
        )
    assert raised.value.final[0].stop_reason_ == "interrupted"
