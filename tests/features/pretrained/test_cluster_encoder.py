import pytest
from joblib import parallel_config
from sklearn.pipeline import make_pipeline

from evofeat import EvolvedFrontEnd, compare, make_classifier

distributed = pytest.importorskip("distributed")


def test_cluster_matches_local_result(whisper_directory, make_tones, tmp_path, monkeypatch):
    front_end = EvolvedFrontEnd(1, 2, encoder=whisper_directory, device="cpu")
    pipelines = {"evolved": make_pipeline(front_end, make_classifier(scale=False))}
    recordings, labels, groups = make_tones()

    def run_comparison():
        return compare(pipelines, recordings, labels, groups, folds=2, refit="evolved")

    local = run_comparison()
    monkeypatch.setenv("EVOFEAT_CACHE", str(tmp_path / "worker"))  # The worker encodes by itself.
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
        parallel_config(backend="dask", client=client),
        distributed.get_task_stream(client) as stream,
    ):
        remote = run_comparison()
    assert len(stream.data) == 3
    assert any((tmp_path / "worker").rglob("*.*"))
    assert remote.predictions.equals(local.predictions)
    assert remote.final[0].blocks_ == local.final[0].blocks_
    assert remote.final[0].weights_.tolist() == local.final[0].weights_.tolist()
