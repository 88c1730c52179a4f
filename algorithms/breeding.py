"""Crossover and mutation of the multi-objective loops, and the check of any loop's variation."""

from annotationlib import Format
from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from numbers import Real

from deap.base import Toolbox

from evofeat.algorithms.compatibility import check_operator, check_permutation_operators
from evofeat.algorithms.errors import InputError, check_probability
from evofeat.algorithms.protocols import Archive, Population
from evofeat.algorithms.runtime.slots import get_operator, unwrap_partial
from evofeat.algorithms.schedules import CrossoverScheduler
from evofeat.algorithms.variation import (
    draw_flags,
    mutate_offspring,
    repair_and_invalidate_offspring,
)

type MutationRate = Callable[[int], float] | float | None
"""A schedule or a constant for the mutation's `indpb`, or None to keep the registered value."""


class Breeder:
    """Produces one run's offspring. The parameters are those of `ea_spea`."""

    def __init__(
        self,
        toolbox: Toolbox,
        population: Population,
        cxpb: float,
        mutpb: float,
        mutation_rate: MutationRate,
    ) -> None:
        check_variation(toolbox, population, cxpb, mutpb)
        self._toolbox, self._cxpb, self._mutpb = toolbox, cxpb, mutpb
        mate = get_operator(toolbox, "mate")
        scheduler = mate if isinstance(mate, CrossoverScheduler) else CrossoverScheduler([mate])
        self._scheduler = scheduler.copy(len(population))
        self._mutate = get_operator(toolbox, "mutate")
        self._mutation_rate = _resolve_mutation_rate(self._mutate, mutation_rate)
        self._rate: float | None = 0.0

    def get_columns(self) -> dict[str, float | None]:
        """Return the mutation rate and the quotas that produced the current generation."""
        return {"mutation_rate": self._rate, **self._scheduler.get_quota_columns()}

    def adapt_operators(self, generation: int, archive: Archive) -> None:
        """Update the quotas (equations 3 and 4) and the rate (equation 5) for `generation`."""
        if generation > 1 and len(self._scheduler.quotas) > 1:  # Generation 0 had no crossover.
            self._scheduler.update(archive)
        rate = self._mutation_rate
        if rate is None:
            self._rate = unwrap_partial(self._mutate)[1].get("indpb")
        else:
            self._rate = rate(generation - 1) if callable(rate) else rate

    def breed_offspring(self, parents: Population) -> Population:
        """Return one crossed, mutated and repaired child per parent (step 4)."""
        offspring = self._scheduler.breed(parents, self._toolbox.clone, self._cxpb)
        mutate = self._mutate
        if self._mutation_rate is not None:
            mutate = partial(mutate, indpb=self._rate)
        try:
            mutate_offspring(offspring, mutate, draw_flags(self._mutpb, len(offspring)))
        except TypeError as error:
            if "unexpected keyword argument 'indpb'" not in str(error):
                raise
            raise InputError(
                "mutate forwards indpb to a function without that parameter; pass "
                "mutation_rate=None, or use functools.wraps in its decorator"
            ) from error
        return repair_and_invalidate_offspring(offspring, parents, self._toolbox)


def check_variation(toolbox: Toolbox, population: Population, cxpb: float, mutpb: float) -> None:
    """Raise `InputError`, before anything is evaluated, if `population` cannot be varied."""
    check_probability("cxpb", cxpb)
    check_probability("mutpb", mutpb)
    if not population:
        raise InputError("population must contain at least one individual")
    mate = get_operator(toolbox, "mate")
    crossovers = mate.crossovers.values() if isinstance(mate, CrossoverScheduler) else [mate]
    mutate = get_operator(toolbox, "mutate")
    operators = [*(crossovers if cxpb else ()), *([mutate] if mutpb else ())]
    for operator in operators:
        check_operator(operator, population[0])
    if not hasattr(toolbox, "repair"):
        check_permutation_operators(operators, population)


def _resolve_mutation_rate(mutate: Callable[..., object], rate: MutationRate) -> MutationRate:
    """Return `rate`, or None for a schedule if `mutate` has no parameter to receive it."""
    if rate is not None and not callable(rate):
        check_probability("mutation_rate", rate)
    parameters = signature(mutate, annotation_format=Format.FORWARDREF).parameters.values()
    if any(each.name == "indpb" or each.kind is Parameter.VAR_KEYWORD for each in parameters):
        return rate
    if isinstance(rate, Real):
        raise InputError(
            f"mutation_rate={rate} sets indpb, which mutate does not take; use mutpb={rate} to "
            "mutate that fraction of the children"
        )
    return None
