"""Operators that process the genes of a whole generation as one array.

Such an operator is an ordinary DEAP operator with a `batch` attribute, which the loops call
instead, as they do for an evaluator.
"""

from array import array
from collections.abc import Callable
from functools import partial, update_wrapper, wraps
from typing import Any

import numpy as np

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import Population
from evofeat.algorithms.runtime.slots import unwrap_partial

type BatchCrossover = Callable[..., tuple[np.ndarray, np.ndarray]]
type BatchMutation = Callable[..., np.ndarray]


def batch_crossover(function: BatchCrossover) -> Callable[..., tuple[Any, Any]]:
    """Turn a function of two gene arrays into a crossover that the loops call once per generation.

    Parameters
    ----------
    function : callable
        Called as `function(first, second, **keywords)` with two arrays of shape
        (n_pairs, n_genes), which it may modify. It returns the children as two such arrays.
    """

    def cross_pair(first: Any, second: Any, **keywords: object) -> tuple[Any, Any]:
        apply_batch_crossover(partial(function, **keywords), [first], [second])
        return first, second

    return _attach_batch_function(cross_pair, function)


def batch_mutation(function: BatchMutation) -> Callable[..., tuple[Any]]:
    """Turn a function of a gene array into a mutation that the loops call once per generation.

    The result can also be registered as `repair`.

    Parameters
    ----------
    function : callable
        Called as `function(genes, **keywords)` with an array of shape (n_individuals, n_genes),
        which it may modify. It returns the mutated array.
    """

    def mutate_individual(individual: Any, **keywords: object) -> tuple[Any]:
        apply_batch_mutation(partial(function, **keywords), [individual])
        return (individual,)

    return _attach_batch_function(mutate_individual, function)


def get_batch_function(operator: Callable[..., object]) -> Callable[..., Any] | None:
    """Return `operator.batch` with the registered keywords; None if it would bypass a decorator."""
    function, keywords = unwrap_partial(operator)
    batch = getattr(function, "batch", None)
    if batch is None or getattr(function, "__wrapped__", batch) is not batch:
        return None
    return partial(batch, **keywords)


def apply_batch_crossover(function: BatchCrossover, first: Population, second: Population) -> None:
    """Cross `first[i]` with `second[i]`, in place."""
    if first:
        genes = stack_genes(first + second)
        children = function(genes[: len(first)], genes[len(first) :])
        _assign_genes(first + second, np.concatenate(children))


def apply_batch_mutation(function: BatchMutation, individuals: Population) -> None:
    """Mutate the individuals in place."""
    if individuals:
        _assign_genes(individuals, function(stack_genes(individuals)))


def stack_genes(individuals: Population) -> np.ndarray:
    """Return a copy of the genes, with shape (n_individuals, n_genes).

    Parameters
    ----------
    individuals : list of individuals
        Sequences of numbers, of equal length. `BitString` and `RealVector` are the fastest.
    """
    if len(lengths := set(map(len, individuals))) > 1:
        raise InputError(
            f"a batch operator needs individuals of equal length, got {min(lengths)} to "
            f"{max(lengths)} genes; use an operator that takes one individual or pair at a time"
        )
    if isinstance(individuals[0], bytearray | array):
        buffer = bytearray().join(individuals)
        return np.frombuffer(buffer, memoryview(individuals[0]).format).reshape(
            len(individuals), -1
        )
    return np.array(individuals)


def _attach_batch_function[Operator: Callable[..., object]](
    operator: Operator, function: Callable[..., object]
) -> Operator:
    """Give `operator` the name and signature of `function`, which becomes its `batch`."""

    @wraps(function)
    def batch(*arrays: np.ndarray, **keywords: object) -> object:
        return function(*arrays, **keywords)

    update_wrapper(operator, batch)
    batch.__qualname__ += ".batch"  # pickle looks it up by name, and `operator` has `function`'s.
    vars(operator)["batch"] = batch
    return operator


def _assign_genes(individuals: Population, genes: np.ndarray) -> None:
    shape = len(individuals), len(individuals[0])
    if np.shape(genes) != shape:
        raise InputError(f"a batch operator must return shape {shape}, got {np.shape(genes)}")
    if not isinstance(individuals[0], bytearray | array):
        for individual, row in zip(individuals, genes.tolist(), strict=True):
            individual[:] = row
        return
    type_code = memoryview(individuals[0]).format
    content = genes.astype(type_code, copy=False).tobytes()
    values = content if isinstance(individuals[0], bytearray) else array(type_code, content)
    size = shape[1]
    for start, individual in zip(range(0, len(values), size), individuals, strict=True):
        individual[:] = values[start : start + size]
