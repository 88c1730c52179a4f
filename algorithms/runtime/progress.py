"""The progress bar of the loops, the commands and downloads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console


@contextmanager
def show_progress(label: str | None, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield `advance(step_count=1)`, which advances a bar on standard error.

    Nothing is shown if `label` is None or standard error is not a terminal.
    """
    if label is None or not sys.stderr.isatty():
        yield lambda step_count=1: None
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, emoji=False),
        redirect_stdout=False,
        speed_estimate_period=1e9,  # seconds; one step may be a search that takes minutes
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda step_count=1: bar.advance(task, step_count)
