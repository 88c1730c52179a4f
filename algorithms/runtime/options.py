"""The keyword options that every loop accepts."""

from collections.abc import Callable, Sequence
from numbers import Real
from os import PathLike
from typing import TypedDict

from deap.tools import Logbook

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import Population
from evofeat.algorithms.runtime.checkpoint import Checkpoint

type Callback = Callable[[Population, Logbook], object]
"""A function that is called after each generation, and returns a true value to stop the run."""


class Options(TypedDict, total=False):
    """The keyword options of every loop. Each is disabled by default.

    Attributes
    ----------
    seed : int
        Makes the run reproducible. The state of the global generators is restored afterwards.
    patience : int
        Stop after this many consecutive generations without improvement.
    max_time : float
        Stop after the first generation that ends later than this many seconds. It includes the
        time elapsed before resuming.
    max_evaluations : int
        Stop before a generation that could exceed this many evaluations in total. It must be
        enough for the first generation.
    callbacks : sequence of callable
        Each is called as `callback(population, logbook)` after every generation, and stops the
        run by returning a true value.
    progress : bool or str
        Show a progress bar, with this label, if standard error is a terminal.
    checkpoint : path-like or Checkpoint
        Record the run in this file, and resume from its contents. Requires `seed`.
    """

    seed: int | None
    patience: int | None
    max_time: float | None
    max_evaluations: int | None
    callbacks: Sequence[Callback] | None
    progress: bool | str
    checkpoint: str | PathLike[str] | Checkpoint | None


def check_options(options: Options) -> None:
    """Raise `TypeError` for an unknown option, and `InputError` for an invalid value."""
    names = Options.__annotations__.keys()
    if unknown := options.keys() - names:
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(names)}")
    for name in ("patience", "max_time", "max_evaluations"):
        value = options.get(name)
        if value is not None and not (isinstance(value, Real) and float(value) > 0):
            raise InputError(f"{name} must be positive or None, got {value!r}")
    if options.get("checkpoint") is not None and options.get("seed") is None:
        raise InputError("checkpoint requires a seed, because resuming replays the run")
