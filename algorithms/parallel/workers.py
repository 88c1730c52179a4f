"""The initializer and the error that all kinds of worker process share."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

_POLL_INTERVAL_SECONDS = 0.1


class WorkerError(OSError):
    """A worker process died, and its task could not be run on another."""


def start_parent_monitor(parent_pid: int) -> None:
    """Make this worker ignore Ctrl-C, which the parent handles, and exit when the parent does.

    An orphaned worker would otherwise continue to write checkpoints.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_process, args=(parent_pid,), daemon=True).start()


def _exit_after_process(pid: int) -> None:
    # `os.getppid` is the fork server's pid under forkserver, and never changes on Windows.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_INTERVAL_SECONDS)
    os._exit(1)
