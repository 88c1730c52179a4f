import subprocess
import sys

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evofeat import InputError, SPEASelector, compare, make_classifier
from evofeat.algorithms import CheckpointError
from evofeat.evaluation.checkpoint import (
    FINGERPRINT_FILE,
    ComparisonInterrupted,
    has_saved_progress,
)

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 30)) + np.outer(Y, RNG.random(30))


def run_comparison(callback=None, X=X, population_size=10, seed=None, **options):
    search = SPEASelector(
        population_size=population_size,
        generations=9,
        callbacks=callback and [callback],
        random_state=seed,
    )
    pipelines = {"all": make_classifier(), "spea": make_pipeline(search, make_classifier())}
    return compare(pipelines, X, Y, folds=3, refit="spea", **options)


def compare_transformer(function, directory):
    pipeline = make_pipeline(FunctionTransformer(function), make_classifier())
    return compare({"svm": pipeline}, X, Y, folds=3, checkpoint=directory)


def make_failing_callback(generation, error=KeyboardInterrupt):
    """Return a callback that raises `error` in `generation`, counted over all searches."""
    remaining = iter(range(generation, -1, -1))

    def count_down(population, logbook):
        if not next(remaining):
            raise error

    return count_down


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture(scope="module")
def uninterrupted():
    return run_comparison()


@pytest.mark.parametrize(("generation", "done"), [(4, 0), (25, 2)])
def test_interrupt_keeps_best_model_and_resumes_exactly(tmp_path, uninterrupted, generation, done):
    with pytest.raises(ComparisonInterrupted, match=f"{done} of 4 fits") as caught:
        run_comparison(make_failing_callback(generation), checkpoint=tmp_path)
    model = caught.value.final
    length = min(generation + 1, 10)
    assert list(model[0].history_) == list(uninterrupted.final[0].history_)[:length]
    assert (model[0].stop_reason_ == "interrupted") == (length < 10)
    assert model.score(X, Y) > 0.5

    counts = []
    resumed = run_comparison(checkpoint=tmp_path, progress=lambda *pair: counts.append(pair))
    assert (counts[0], counts[-1]) == ((max(done - 1, 0), 4), (4, 4))
    assert resumed.predictions.equals(uninterrupted.predictions)
    assert resumed.chosen == uninterrupted.chosen
    assert np.array_equal(resumed.final[0].masks_, uninterrupted.final[0].masks_)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X + np.eye(90, 30)}, "other data"),
        ({"population_size": 12}, "other settings"),
        ({"random_state": 1}, "other settings"),
        ({"seed": np.random.RandomState(2)}, "other settings"),
        ({"repeats": 2}, "other settings"),
    ],
)
def test_rejects_checkpoint_of_another_run_without_changing_it(tmp_path, change, message):
    options = {"checkpoint": tmp_path, "seed": np.random.RandomState(1)}
    with pytest.raises(ComparisonInterrupted):
        run_comparison(make_failing_callback(0), **options)
    files = read_files(tmp_path)
    with pytest.raises(CheckpointError, match=message):
        run_comparison(**options | change)
    assert read_files(tmp_path) == files


def make_slicer(count):
    return lambda features: features[:, :count]


@pytest.mark.parametrize(
    ("original", "changed"),
    [
        (lambda features: features, lambda features: 0 * features),
        (make_slicer(30), make_slicer(1)),
        (lambda features, n=30: features[:, :n], lambda features, n=1: features[:, :n]),
    ],
    ids=["code", "closure", "default"],
)
def test_rejects_checkpoint_after_function_changes(tmp_path, original, changed):
    first = compare_transformer(original, tmp_path)
    assert compare_transformer(original, tmp_path).predictions.equals(first.predictions)
    with pytest.raises(CheckpointError, match="other settings"):
        compare_transformer(changed, tmp_path)


def test_error_keeps_finished_folds(tmp_path, uninterrupted):
    with pytest.raises(ValueError, match="callback failed"):
        run_comparison(
            make_failing_callback(35, ValueError("callback failed")), checkpoint=tmp_path
        )
    counts = []
    resumed = run_comparison(checkpoint=tmp_path, progress=lambda *pair: counts.append(pair))
    assert counts[0] == (2, 4)
    assert resumed.predictions.equals(uninterrupted.predictions)


def test_run_that_saved_nothing_does_not_block_corrected_run(tmp_path):
    with pytest.raises(IndexError):
        compare_transformer(lambda features: features[:, 99], tmp_path)
    assert not has_saved_progress(tmp_path)
    compare_transformer(np.negative, tmp_path)
    assert has_saved_progress(tmp_path)


@pytest.mark.parametrize("name", [FINGERPRINT_FILE, "method0-fold1.json"])
def test_rejects_damaged_file(tmp_path, name):
    compare_transformer(np.negative, tmp_path)
    (tmp_path / name).write_text("{")
    with pytest.raises(CheckpointError, match=f"{name} is .*damaged"):
        compare_transformer(np.negative, tmp_path)


def test_rejects_folds_without_fingerprint(tmp_path):
    compare_transformer(np.negative, tmp_path)
    (tmp_path / FINGERPRINT_FILE).unlink()
    with pytest.raises(CheckpointError, match="missing"):
        compare_transformer(np.abs, tmp_path)


def test_holds_lock_while_running(tmp_path):
    def start_second_run(done, total):
        compare_transformer(np.abs, tmp_path)

    with pytest.raises(InputError, match="locked by another"):
        run_comparison(checkpoint=tmp_path, progress=start_second_run)


def test_killed_process_releases_lock(tmp_path):
    script = (
        "import sys\n"
        "from evofeat.outputs import lock_directory\n"
        "with lock_directory(sys.argv[1]): input('locked\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as process:
        assert process.stdout.readline().strip() == b"locked"
        with pytest.raises(InputError, match="locked by another"):
            compare_transformer(np.negative, tmp_path)
        process.kill()
    assert compare_transformer(np.negative, tmp_path).summary.loc["svm", "uar"] > 0.5
