"""The job count that fits the available memory, container limits included."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil
from joblib import effective_n_jobs

_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# The limit file, the usage file, and the entry of memory.stat that counts reclaimable page cache.
_CGROUP_V1_NAMES = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
_CGROUP_V2_NAMES = "memory.max", "memory.current", "inactive_file"
# The remainder is a margin for the parent process and for errors in `bytes_per_job`.
_USABLE_FRACTION = 0.8


def limit_jobs_by_memory(n_jobs: int | None, bytes_per_job: float) -> int:
    """Return the number of jobs to run at the same time, which is at least 1.

    Parameters
    ----------
    n_jobs : int or None
        As in joblib. A negative value, such as -1 for all cores, is reduced until the jobs fit
        in 80% of the available memory. A positive value is never reduced.
    bytes_per_job : float
        The estimated peak memory of one job. With 0 there is no limit.
    """
    job_count: int = effective_n_jobs(n_jobs)
    if n_jobs is None or n_jobs > 0 or bytes_per_job <= 0:
        return job_count
    return max(1, min(job_count, int(_USABLE_FRACTION * get_available_memory() / bytes_per_job)))


def get_available_memory() -> int:
    """Return the bytes that can be allocated without swapping or exceeding a cgroup's limit."""
    return max(0, min([int(psutil.virtual_memory().available), *_read_cgroup_headrooms()]))


def _read_cgroup_headrooms() -> Iterator[int]:
    """Yield the unused bytes of each memory limit on this process's cgroup and its ancestors."""
    if not _CGROUP_MEMBERSHIP.exists():
        return
    for line in _CGROUP_MEMBERSHIP.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, names = _CGROUP_ROOT, _CGROUP_V2_NAMES
        elif "memory" in controllers.split(","):
            mount, names = _CGROUP_ROOT / "memory", _CGROUP_V1_NAMES
        else:
            continue
        # A container may mount its own cgroup as the root, so that only the last ancestor exists.
        cgroup = PurePosixPath(path.lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            if (headroom := _read_headroom(mount / ancestor, *names)) is not None:
                yield headroom


def _read_headroom(directory: Path, limit_file: str, usage_file: str, cache_key: str) -> int | None:
    """Return one cgroup's limit minus its unreclaimable usage, or None if it has no limit."""
    try:
        limit = int((directory / limit_file).read_text())  # cgroup v2 writes "max" for no limit
        usage = int((directory / usage_file).read_text())
    except OSError, ValueError:
        return None
    statistics = directory / "memory.stat"
    lines = statistics.read_text().splitlines() if statistics.exists() else []
    return limit - usage + int(dict(map(str.split, lines)).get(cache_key, 0))
