"""Compilation of the built-in blocks in another process, which fills the kernel cache on disk."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy import numpy as np

lazy from evofeat.problems.frontend.blocks import SignalScale, compute_blocks
lazy from evofeat.problems.frontend.toolbox import build_start
lazy from evofeat.problems.numerics.signals import Signal


@contextmanager
def compile_in_background(n_jobs: int) -> Iterator[None]:
    """Compile on another core during the block, if `n_jobs` allows one.

    A kernel that is not ready in time is compiled by its caller, as usual.
    """
    if n_jobs == 1 or os.process_cpu_count() == 1:
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def compile_kernels() -> None:
    """Compute the start's blocks for one signal, in the reverse of the search's order."""
    signals = [Signal(np.sin(np.arange(4096, dtype=np.float32)), 16_000)]
    compute_blocks(reversed(build_start(SignalScale.measure(signals))), signals)


if __name__ == "__main__":
    compile_kernels()
