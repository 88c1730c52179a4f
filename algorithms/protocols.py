"""Structural types for the objects that the loops accept, whether DEAP's, ours or the user's."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from deap.base import Fitness
from numpy.typing import ArrayLike


class IndividualLike(Protocol):
    """A container of genes with a `fitness`: a list, array, set or tree."""

    fitness: Fitness

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...


class Genes(Protocol):
    """A mutable sequence of genes that supports slices."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Any: ...

    def __setitem__(self, index: Any, value: Any, /) -> None: ...


# `list` is invariant, so a list of `BitString` would not be a `list[IndividualLike]`.
type Population = list[Any]
"""A list of individuals of one class."""

type Crossover = Callable[[Any, Any], tuple[Any, Any]]
"""A function that crosses two individuals in place and returns them."""

type Selection = Callable[[Population, int], Population]
"""A function that returns `k` of the individuals."""

type Survival = Callable[[Population, Population], Population]
"""A function of the parents and the offspring that returns the next population."""


class Evaluator(Protocol):
    """The toolbox's `evaluate`."""

    def __call__(self, individual: Any, /) -> Sequence[float]:
        """Return one value per objective."""


class BatchEvaluator(Evaluator, Protocol):
    """An evaluator that can also evaluate a whole generation in one call."""

    def batch(self, individuals: Population, /) -> ArrayLike:
        """Return values of shape (n_individuals, n_objectives)."""


class Archive(Protocol):
    """The interface of DEAP's `HallOfFame` and `ParetoFront`, and of `ClusteredArchive`."""

    def update(self, population: Population, /) -> None:
        """Add copies of the individuals that qualify."""

    def remove(self, index: int, /) -> None:
        """Remove the member at `index`."""

    def clear(self) -> None:
        """Remove every member."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> IndividualLike: ...

    def __iter__(self) -> Iterator[IndividualLike]: ...


class StatisticsLike(Protocol):
    """The interface of DEAP's `Statistics` and `MultiStatistics`."""

    def compile(self, population: Population, /) -> dict[str, Any]:
        """Return logbook columns for the population."""
