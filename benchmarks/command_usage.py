"""Measurement of the time and memory of an `evofeat` command and its worker processes."""

import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile

import pandas as pd
import psutil

_POLL_SECONDS = 0.25


def measure_python(*arguments, cwd, environment=frozendict(), with_memory=False):
    """Run Python, and return its elapsed and CPU seconds, and optionally its peak memory.

    Memory is the sum of the proportional set sizes (Linux), so shared pages count once.
    """
    command, peak_bytes = [sys.executable, *map(str, arguments)], 0
    start_time, start_cpu_time = time.perf_counter(), _get_child_cpu_time()
    with TemporaryFile("w+") as log:
        options = {"cwd": cwd, "env": {**os.environ, **environment}, "stdout": log, "stderr": log}
        with subprocess.Popen(command, **options) as process:
            while with_memory and process.poll() is None:
                peak_bytes = max(peak_bytes, _sum_memory(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{log.read()[-2000:]}")
    usage = {
        "seconds": time.perf_counter() - start_time,
        "CPU seconds": _get_child_cpu_time() - start_cpu_time,
    }
    return usage | ({"peak GB": peak_bytes / 1e9} if with_memory else {})


def measure_command(*arguments, **options):
    """Return `measure_python` of `evofeat ARGUMENTS`."""
    return measure_python("-m", "evofeat", *arguments, **options)


def compute_medians(cases, round_count):
    """Return the median of each case's measurements, one row per case. Rounds are interleaved."""
    rows = [{"case": name, **case()} for _ in range(round_count) for name, case in cases.items()]
    return pd.DataFrame(rows).groupby("case", sort=False).median().rename_axis(None)


def _get_child_cpu_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _sum_memory(pid):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return sum(p.memory_full_info().pss for p in (parent, *parent.children(recursive=True)))
    return 0
