"""What every loop shares: seeding, evaluation, the logbook, stopping, progress and checkpoints."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from math import inf
from types import TracebackType
from typing import Self, Unpack

import numpy as np
from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import Population, StatisticsLike
from evofeat.algorithms.runtime.checkpoint import Checkpoint, Journal, JournalEntry, hash_genes
from evofeat.algorithms.runtime.options import Options, check_options
from evofeat.algorithms.runtime.progress import show_progress
from evofeat.algorithms.runtime.scoring import assign_fitness, compute_scores
from evofeat.algorithms.runtime.seeding import seeded

# The independent random streams of one generation. Operators use the last and those after it.
_RESAMPLE_STREAM, _EVALUATION_STREAM, _OPERATOR_STREAM = range(3)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a loop.

    Attributes
    ----------
    population : list of individuals
        The last complete generation.
    logbook : Logbook
        The rows up to that generation.
    """

    def __init__(self, population: Population, logbook: Logbook) -> None:
        super().__init__(population, logbook)
        self.population = population
        self.logbook = logbook

    def __str__(self) -> str:
        return f"interrupted after generation {self.logbook[-1]['gen']}"


class _BudgetExceededError(Exception):
    """Raised by `Run.score` to abandon the current generation; `Run.__exit__` suppresses it."""


class Run:
    """One run of a loop, as a context manager that iterates over generation numbers from 0.

    In each generation, apply the operators inside `seeded()`, then call `score`, then `record`.

    Parameters
    ----------
    toolbox : Toolbox
        Provides `evaluate`, `map` and, optionally, `resample`.
    length : int
        The maximum number of generations, the initial one included.
    stats : Statistics, default=None
        Adds columns to the logbook, as in DEAP's `eaSimple`.
    **options
        See `Options`.

    Attributes
    ----------
    generation : int
        The number of the current generation.
    logbook : Logbook
        Its `stop_reason` is "generations", "patience", "time", "evaluations", "callback" or
        "interrupted", and its `weights` are those of the fitness.
    """

    def __init__(
        self,
        toolbox: Toolbox,
        length: int,
        stats: StatisticsLike | None = None,
        **options: Unpack[Options],
    ) -> None:
        check_options(options)
        self.generation = -1
        self.logbook = Logbook()
        self.logbook.stop_reason = "generations"
        self._toolbox, self._length, self._stats, self._options = toolbox, length, stats, options
        self._seed = options.get("seed")
        self._max_evaluations = options.get("max_evaluations") or inf
        self._journal: Journal | None = None
        self._exit_stack = ExitStack()
        self._population: Population = []
        self._generation_evaluations = self._total_evaluations = 0
        self._best_quality, self._best_generation = -inf, 0
        self._elapsed_seconds = 0.0
        self._has_valid_score = False

    def __enter__(self) -> Self:
        checkpoint = self._options.get("checkpoint")
        if checkpoint is not None and self._seed is not None:
            if not isinstance(checkpoint, Checkpoint):
                checkpoint = Checkpoint(checkpoint)
            self._journal = Journal(checkpoint, self._seed)
        label = self._options.get("progress") or None
        progress = show_progress("Evolving" if label is True else label, self._length)
        self._advance_progress = self._exit_stack.enter_context(progress)
        self._start_time = time.monotonic()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self._exit_stack.close()
        if isinstance(error, KeyboardInterrupt) and self.logbook:
            self.logbook.stop_reason = "interrupted"
            raise Interrupted(self._population, self.logbook) from None
        is_complete = error is None or isinstance(error, _BudgetExceededError)
        if is_complete and self._total_evaluations and not self._has_valid_score:
            raise ValueError("every evaluation gave NaN, so there is no best individual")
        return is_complete

    def __iter__(self) -> Iterator[int]:
        while self.start_generation():
            yield self.generation

    def start_generation(self) -> bool:
        """Start the next generation and return True, or return False if a stopping rule applies.

        Iterating over the run calls this. It also calls the toolbox's `resample`, if any.
        """
        if self.generation >= 0 and (reason := self._get_stop_reason()):
            self.logbook.stop_reason = reason
            return False
        if self._length <= 0:
            return False
        self.generation += 1
        self._generation_evaluations = 0
        if hasattr(self._toolbox, "resample"):
            with seeded(self._seed, self.generation, _RESAMPLE_STREAM):
                self._toolbox.resample(self.generation)
        return True

    def seeded(self, stream: int = 0) -> AbstractContextManager[None]:
        """Return a context in which the global generators are seeded for this generation.

        Parameters
        ----------
        stream : int, default=0
            Each value gives an independent sequence.
        """
        return seeded(self._seed, self.generation, _OPERATOR_STREAM + stream)

    def score(self, individuals: Population) -> None:
        """Evaluate the individuals, or replay their recorded scores, and set their fitness.

        If that would exceed `max_evaluations`, nothing is evaluated and the `with` block ends.

        Parameters
        ----------
        individuals : list of individuals
        """
        if not individuals:
            return
        self._check_budget(len(individuals))
        if self._journal is None:
            scores = self._compute_scores(individuals)
        else:
            scores = self._replay_or_compute_scores(self._journal, individuals)
        assign_fitness(individuals, scores)
        self._has_valid_score = self._has_valid_score or not np.isnan(scores).any(axis=1).all()
        self._generation_evaluations += len(individuals)
        self._total_evaluations += len(individuals)

    def record(self, population: Population, quality: float, **columns: object) -> None:
        """Add this generation's row to the logbook.

        Parameters
        ----------
        population : list of individuals
        quality : float
            The value that `patience` monitors. Higher is better.
        **columns
            The row's values besides `gen`, `nevals` and those of `stats`.
        """
        statistics = {} if self._stats is None else self._stats.compile(population)
        if quality > self._best_quality:
            self._best_quality, self._best_generation = quality, self.generation
        self._population = list(population)
        self.logbook.weights = population[0].fitness.weights if population else None
        self.logbook.header = ["gen", "nevals", *(columns | statistics)]
        self.logbook.record(gen=self.generation, nevals=self._generation_evaluations, **statistics)
        # `record` would copy the loop's own columns into each chapter of a `MultiStatistics`.
        row = self.logbook[-1]
        self.logbook[-1] = {"gen": row["gen"], "nevals": row["nevals"]} | columns | row
        self._advance_progress()

    def _check_budget(self, evaluation_count: int) -> None:
        required_count = self._total_evaluations + evaluation_count
        if required_count <= self._max_evaluations:
            return
        if not self.logbook:
            raise InputError(
                f"max_evaluations must be >= {required_count} to evaluate the first generation, "
                f"got {self._max_evaluations}"
            )
        self.logbook.stop_reason = "evaluations"
        raise _BudgetExceededError

    def _compute_scores(self, individuals: Population) -> np.ndarray:
        stream = self.generation, _EVALUATION_STREAM, self._generation_evaluations
        scores = compute_scores(self._toolbox, individuals, self._seed, *stream)
        self._elapsed_seconds = time.monotonic() - self._start_time
        return scores

    def _replay_or_compute_scores(self, journal: Journal, individuals: Population) -> np.ndarray:
        genes = hash_genes(individuals)
        entry = journal.pop_entry(genes)
        if entry is None:
            scores = self._compute_scores(individuals)
            journal.append_entry(JournalEntry(genes, scores, self._elapsed_seconds))
            return scores
        if journal.checkpoint.recheck and not self._total_evaluations:
            scores = self._compute_scores(individuals)
            if scores.shape != entry.scores.shape or not np.allclose(
                scores, entry.scores, rtol=1e-9, atol=0, equal_nan=True
            ):
                raise journal.create_mismatch_error()
        # `max_time` includes time elapsed before resuming, so the clock is replayed too.
        self._elapsed_seconds = entry.seconds
        self._start_time = time.monotonic() - entry.seconds
        return entry.scores

    def _get_stop_reason(self) -> str | None:
        callbacks = self._options.get("callbacks") or ()
        # A list, so that every callback is called even after one has asked to stop.
        stop_requests = [callback(self._population, self.logbook) for callback in callbacks]
        if any(stop_requests):
            return "callback"
        if self.generation == self._length - 1:
            return "generations"
        if self.generation - self._best_generation >= (self._options.get("patience") or inf):
            return "patience"
        if self._elapsed_seconds >= (self._options.get("max_time") or inf):
            return "time"
        expected_count = max(self._generation_evaluations, len(self._population))
        if self._total_evaluations + expected_count > self._max_evaluations:
            return "evaluations"
        if self._journal is not None and self._journal.is_finished:
            return "interrupted"
        return None
