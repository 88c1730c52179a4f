"""Checks that reject a stock operator which would corrupt, or fail on, the given individuals."""

from array import array
from collections.abc import Callable, Iterable, Set
from inspect import unwrap
from numbers import Integral
from typing import Any

import numpy as np
from deap import gp, tools

from evofeat.algorithms import batch_operators, operators
from evofeat.algorithms.batching import get_batch_function
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import Population
from evofeat.algorithms.runtime.slots import unwrap_partial

type Operator = Callable[..., object]

# With fewer genes, integer individuals can all be permutations by chance.
_MIN_PERMUTATION_LENGTH = 5


def _get_operators(module: object, names: str) -> tuple[Operator, ...]:
    return tuple(unwrap(getattr(module, name)) for name in names.split())


_TREE_OPERATORS = _get_operators(
    gp,
    "cxOnePoint cxOnePointLeafBiased cxSemantic mutUniform mutNodeReplacement mutEphemeral "
    "mutInsert mutShrink mutSemantic",
)
_VIEW_SWAPPING_CROSSOVERS = _get_operators(
    tools, "cxOnePoint cxTwoPoint cxTwoPoints cxMessyOnePoint cxESTwoPoint cxESTwoPoints"
)
_STRATEGY_OPERATORS = _get_operators(tools, "cxESBlend cxESTwoPoint cxESTwoPoints mutESLogNormal")
_PERMUTATION_CROSSOVERS = _get_operators(
    tools, "cxOrdered cxPartialyMatched cxUniformPartialyMatched"
)
_REORDERING_OPERATORS = _PERMUTATION_CROSSOVERS + _get_operators(
    tools, "mutShuffleIndexes mutInversion"
)
_REAL_OPERATORS = _get_operators(
    tools,
    "cxBlend cxSimulatedBinary cxSimulatedBinaryBounded cxESBlend mutGaussian "
    "mutPolynomialBounded mutESLogNormal",
) + _get_operators(batch_operators, "cross_simulated_binary mutate_polynomial")
_SEQUENCE_OPERATORS = (
    *_VIEW_SWAPPING_CROSSOVERS,
    *_REORDERING_OPERATORS,
    *_REAL_OPERATORS,
    *_get_operators(tools, "cxUniform mutFlipBit mutUniformInt"),
    *_get_operators(operators, "one_point two_point uniform flip_bits"),
    *_get_operators(batch_operators, "cross_uniform mutate_bits"),
)


def check_operator(operator: Operator, individual: Any) -> None:
    """Raise `InputError` if `operator` is a stock operator that does not suit `individual`."""
    function = unwrap(unwrap_partial(operator)[0])
    if reason := _find_incompatibility(function, individual):
        raise InputError(f"{function.__name__} {reason}")


def check_permutation_operators(variation: Iterable[Operator], population: Population) -> None:
    """Raise `InputError` if an undecorated stock operator would make permutations invalid."""
    if len(population[0]) < _MIN_PERMUTATION_LENGTH or not all(map(_is_permutation, population)):
        return
    for operator in variation:
        function = unwrap_partial(operator)[0]
        if get_batch_function(operator):
            function = unwrap(function)
        if function in _SEQUENCE_OPERATORS and function not in _REORDERING_OPERATORS:
            raise InputError(
                f"{function.__name__} duplicates and loses elements of permutations; use "
                "cxOrdered or cxPartialyMatched with mutShuffleIndexes or mutInversion, or "
                "register a repair"
            )


def _find_incompatibility(function: Operator, individual: Any) -> str | None:
    if function in _TREE_OPERATORS:
        if isinstance(individual, gp.PrimitiveTree):
            return None
        return "from deap.gp needs PrimitiveTree individuals; use an operator from deap.tools"
    if function not in _SEQUENCE_OPERATORS:
        return None
    if isinstance(individual, gp.PrimitiveTree):
        return "breaks GP trees; use an operator from deap.gp, such as cxOnePoint or mutUniform"
    if isinstance(individual, Set):
        return (
            "indexes its individuals, which sets do not allow; use an operator written for sets, "
            "or encode each set as a BitString"
        )
    if function in _VIEW_SWAPPING_CROSSOVERS and isinstance(individual, np.ndarray):
        return (
            "swaps views, which corrupts NumPy individuals; use list individuals, or "
            "evofeat.algorithms.one_point or two_point"
        )
    if function in _STRATEGY_OPERATORS and getattr(individual, "strategy", None) is None:
        return "needs a strategy attribute; use cxBlend, two_point or mutGaussian without one"
    if function in _REAL_OPERATORS and _has_integer_storage(individual):
        return "gives real genes, which an integer array cannot store; use a list or a RealVector"
    if function in _PERMUTATION_CROSSOVERS and not _is_permutation(individual):
        return "needs permutations of 0 to n - 1; use two_point or uniform for other genes"
    return None


def _has_integer_storage(individual: Any) -> bool:
    is_typed = isinstance(individual, np.ndarray | bytearray | array)
    return is_typed and np.asarray(individual).dtype.kind in "biu"


def _is_permutation(individual: Any) -> bool:
    if not all(isinstance(gene, Integral) for gene in individual):
        return False
    return sorted(individual) == list(range(len(individual)))
