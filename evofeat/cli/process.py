"""Interpreter settings and shutdown for a process that runs exactly one command."""

import atexit
import gc
import os
import sys
import warnings
lazy from pathlib import Path

# Files to delete as the process exits. None if the process outlives the command.
_exit_markers: list[Path] | None = None


def configure_process() -> None:
    """Tune garbage collection and warnings, and register the handler that runs last at exit."""
    global _exit_markers
    _exit_markers = []
    # With the defaults, collections during imports and at exit take 25% of a one-file `predict`.
    gc.set_threshold(100_000)
    atexit.register(_finish_process)
    # joblib warns when it replaces a worker whose memory has grown, although no task is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")


def preload_scikit_learn(module_name: str) -> None:
    """Import a module of scikit-learn, with its imports of other libraries made lazy.

    It would otherwise load `scipy.stats` and `scipy.optimize`, which take half of its import time
    and which the default methods do not use. Without `configure_process`, nothing is done.
    """
    if _exit_markers is None:
        return
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(
        lambda importer, name, _: (
            str(importer).startswith("sklearn") and not name.startswith("sklearn")
        )
    )
    sys.set_lazy_imports("all")
    try:
        __import__(module_name)
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)


def remove_marker_at_exit(path: Path) -> None:
    """Delete `path`, the marker of a run that has just succeeded, as late as possible.

    After `configure_process` that is the last action of the process, so the marker remains if the
    process is killed during shutdown. Otherwise it is deleted immediately.
    """
    if _exit_markers is None:
        path.unlink(missing_ok=True)
    else:
        _exit_markers.append(path.absolute())


def _finish_process() -> None:
    gc.freeze()
    if _exit_markers:
        sys.stdout.flush()
        for path in _exit_markers:
            path.unlink(missing_ok=True)
        os._exit(0)  # Threads and other exit handlers have ended; this skips module teardown.
