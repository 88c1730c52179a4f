from types import SimpleNamespace

import pytest

from evofeat.algorithms.parallel import get_available_memory, limit_jobs_by_memory, memory


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """Simulate a host with 8 cores and 10,000 available bytes."""
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=10_000))
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 8)

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write_files


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({}, 10_000, id="no cgroups"),
        pytest.param(
            {"membership": "0::/", "memory.max": "max", "memory.current": 5},
            10_000,
            id="v2 unlimited",
        ),
        pytest.param(
            {
                "membership": "0::/",
                "memory.max": 4000,
                "memory.current": 3000,
                "memory.stat": "anon 1000\ninactive_file 1500",
            },
            2500,
            id="v2 container with page cache",
        ),
        pytest.param(
            {
                "membership": "0::/job/step",
                "job/memory.max": 2000,
                "job/memory.current": 500,
                "job/step/memory.max": 9000,
                "job/step/memory.current": 100,
            },
            1500,
            id="v2 limit on ancestor",
        ),
        pytest.param(
            {
                "membership": "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n0::/",
                "memory/memory.limit_in_bytes": 3000,
                "memory/memory.usage_in_bytes": 1000,
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200",
            },
            2200,
            id="v1 container mounted as root",
        ),
        pytest.param(
            {"membership": "0::/", "memory.max": 100, "memory.current": 101}, 0, id="over limit"
        ),
    ],
)
def test_available_memory_respects_cgroup_limits(write_cgroups, files, expected):
    write_cgroups(files)
    assert get_available_memory() == expected


@pytest.mark.parametrize(
    ("n_jobs", "bytes_per_job", "expected"),
    [
        (-1, 0, 8),
        (-1, 100, 8),
        (-2, 100, 7),
        (-1, 2100, 3),
        (-1, 1e9, 1),
        (6, 1e9, 6),
        (None, 1, 1),
    ],
)
def test_only_negative_job_counts_are_limited(write_cgroups, n_jobs, bytes_per_job, expected):
    assert limit_jobs_by_memory(n_jobs, bytes_per_job) == expected
