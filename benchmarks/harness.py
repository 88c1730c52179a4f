"""Options, timers and output shared by the benchmarks."""

import argparse
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    value: Any


def build_parser(description: str) -> argparse.ArgumentParser:
    """Return a parser that has `--data`, and print what the figures are measured on."""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "numba"))
    print(f"{platform.machine()}, {os.cpu_count()} cores,", end=" ")
    print(f"Python {platform.python_version()}, {libraries}")
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds corpora/ and tables/")
    return parser


def time_job(job: Callable[[], Any], repeats: int = 1) -> Timing:
    """Return the fastest of `repeats` runs. CPU time covers all threads of this process."""

    def time_once() -> Timing:
        wall, cpu = time.perf_counter(), time.process_time()
        value = job()
        return Timing(time.perf_counter() - wall, time.process_time() - cpu, value)

    return min((time_once() for _ in range(repeats)), key=lambda timing: timing.wall)


def time_interleaved(jobs: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, Timing]:
    """Return each job's median run. Jobs are interleaved, so that load affects all equally."""
    runs = [{name: time_job(job) for name, job in jobs.items()} for _ in range(rounds)]
    return {
        name: sorted((run[name] for run in runs), key=lambda timing: timing.wall)[rounds // 2]
        for name in jobs
    }


def run_python(*arguments: Any, cwd: Any = None) -> Timing:
    """Time a new Python process. CPU time covers its workers too."""
    command = [sys.executable, *map(str, arguments)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timing = time_job(lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True))
    return Timing(timing.wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, None)


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)
