"""The connection between an estimator's search parameters and a loop."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from numbers import Integral
from os import PathLike
from types import TracebackType
from typing import Any, Protocol, Self

from deap.base import Toolbox
from deap.tools import Logbook
from numpy.random import RandomState
from sklearn.utils import check_random_state

from evofeat.algorithms import (
    Callback,
    Checkpoint,
    Interrupted,
    Options,
    Population,
    derive_seed,
    joblib_map,
    register_operators,
)
from evofeat.algorithms.errors import check_integer
from evofeat.algorithms.runtime.options import check_options
from evofeat.algorithms.runtime.slots import supports_batch
from evofeat.fingerprint import compute_data_fingerprint, compute_fingerprint, get_result_parameters

type Loop = Callable[..., tuple[Population, Logbook]]


class SearchEstimator(Protocol):
    """The parameters that `Search` reads from an estimator, and the attributes that it sets."""

    history_: Logbook
    stop_reason_: str

    @property
    def random_state(self) -> int | RandomState | None:
        """The source of the seed."""

    @property
    def patience(self) -> int | None:
        """The loop's `patience`."""

    @property
    def max_time(self) -> float | None:
        """The loop's `max_time`."""

    @property
    def callbacks(self) -> Sequence[Callback] | None:
        """The loop's `callbacks`."""

    @property
    def checkpoint(self) -> str | PathLike[str] | Checkpoint | None:
        """The file to record the search in."""

    @property
    def operators(self) -> Mapping[str, Callable[..., Any]] | None:
        """Replacements for the toolbox's operators, by slot."""

    @property
    def verbose(self) -> int:
        """Whether to show a progress bar."""

    @property
    def n_jobs(self) -> int | None:
        """The number of workers for a replaced `evaluate`."""


class Search:
    """Runs loops with an estimator's seed, stopping rules, operators and checkpoint.

    On Ctrl-C, `run` returns the last complete generation, so that the `with` block can finish
    fitting from it. The interruption is raised when the block ends.

    Parameters
    ----------
    estimator : estimator
        Has the parameters `random_state`, `max_time`, `patience`, `callbacks`, `checkpoint`,
        `operators`, `verbose` and `n_jobs`. Its `history_` and `stop_reason_` are set.
    *data : array-like or None
        Everything that the scores depend on. A checkpoint of different data is rejected.

    Attributes
    ----------
    seed : int
        The seed from which all the fit's random numbers derive.

    Examples
    --------
    ```python
    with Search(self, X, y, groups) as search:
        toolbox = make_toolbox(X, y, seed=search.seed)
        with seeded(search.seed):
            population = toolbox.population(30)
        population, _ = search.run(ea_averaged, population, toolbox, ngen=100)
        self.best_ = tools.selBest(population, 1)[0]
    ```
    """

    def __init__(self, estimator: SearchEstimator, *data: object) -> None:
        check_options({"patience": estimator.patience, "max_time": estimator.max_time})
        self._estimator = estimator
        self._interruption: Interrupted | None = None
        self._fingerprint = ""
        if estimator.checkpoint is not None:
            parameters = get_result_parameters(estimator)
            parameters.pop("generations", None)  # so that a finished search can be extended
            data_fingerprint = compute_data_fingerprint(*data)
            self._fingerprint = compute_fingerprint(type(estimator), parameters, data_fingerprint)
        self.seed = self._choose_seed()

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C has ended a run."""
        return self._interruption is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None and self._interruption is not None:
            self._estimator.stop_reason_ = "interrupted"
            raise self._interruption

    def run(
        self, loop: Loop, *args: object, member: int | None = None, **settings: object
    ) -> tuple[Population, Logbook]:
        """Return `loop(*args, **settings)`, run with the estimator's operators and options.

        Parameters
        ----------
        loop : callable
            `ea_averaged`, `ea_spea` or `ea_strategy`.
        *args
            The loop's positional arguments.
        member : int, default=None
            The index of this search among several in one fit. Each has its own seed and
            checkpoint file.
        **settings
            The loop's keyword arguments. They override the estimator's options.
        """
        self._register_operators(signature(loop).bind(*args, **settings).arguments["toolbox"], loop)
        try:
            population, logbook = loop(*args, **{**self._build_options(member), **settings})
        except Interrupted as interruption:
            self._interruption = interruption
            population, logbook = interruption.population, interruption.logbook
        self._estimator.history_, self._estimator.stop_reason_ = logbook, logbook.stop_reason
        return population, logbook

    def _choose_seed(self) -> int:
        random_state = self._estimator.random_state
        if isinstance(random_state, Integral):
            check_integer("random_state", random_state, 0, 2**32 - 1)
            return int(random_state)
        if self._fingerprint:  # Resuming must choose the same seed.
            if random_state is None:
                return int(self._fingerprint[:8], 16)
            random_state = deepcopy(random_state)
        return int(check_random_state(random_state).randint(2**31 - 1))

    def _register_operators(self, toolbox: Toolbox, loop: Loop) -> None:
        operators = self._estimator.operators or {}
        register_operators(toolbox, operators, loop)
        needs_map = "evaluate" in operators and not supports_batch(operators["evaluate"])
        if needs_map and "map" not in operators:
            toolbox.register("map", joblib_map, n_jobs=self._estimator.n_jobs)

    def _build_options(self, member: int | None) -> Options:
        estimator = self._estimator
        checkpoint = estimator.checkpoint
        if checkpoint is not None:
            if not isinstance(checkpoint, Checkpoint):
                checkpoint = Checkpoint(checkpoint)
            path = checkpoint.path if member is None else f"{checkpoint.path}.{member}"
            fingerprint = self._fingerprint + checkpoint.fingerprint
            checkpoint = replace(checkpoint, path=path, fingerprint=fingerprint)
        return Options(
            seed=self.seed if member is None else derive_seed(self.seed, member),
            patience=estimator.patience,
            max_time=estimator.max_time,
            callbacks=estimator.callbacks,
            progress=bool(estimator.verbose) and type(estimator).__name__,
            checkpoint=checkpoint,
        )
