"""Self-adaptive crossover and mutation (Sidorov et al., section 4.1, equations 3 to 5)."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from math import isclose, ldexp
from typing import Any, Self

from evofeat.algorithms.compatibility import check_operator
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.operators import one_point, two_point, uniform
from evofeat.algorithms.protocols import Crossover, Population
from evofeat.algorithms.variation import cross_pairs, draw_flags

CROSSOVERS: Mapping[str, Crossover] = frozendict(
    one_point=one_point, two_point=two_point, uniform=uniform
)
"""The three crossovers of Sidorov et al., by name."""


def decaying_mutation_rate(t: int, floor: float = 1 / 240, boost: float = 0.11375) -> float:
    """Return the per-gene mutation probability `floor + boost / 2**t` (Sidorov et al., eq. 5).

    Parameters
    ----------
    t : int
        The generation number, which is 0 for the first offspring.
    floor : float, default=1/240
        The limit for large `t`.
    boost : float, default=0.11375
        The excess over `floor` at `t` = 0.

    Examples
    --------
    >>> round(decaying_mutation_rate(1), 6)
    0.061042
    """
    return floor + ldexp(boost, -t)


def compute_success_rate(
    member_count: int, archive_size: int, quota: int, population_size: int
) -> float:
    """Return a crossover's `b_j = (p_j / |P|) * (N / n_j)` (Sidorov et al., equation 4).

    `member_count` (p_j) of the archive's `archive_size` (|P|) members came from the crossover,
    which produced `quota` (n_j) of `population_size` (N) offspring.
    """
    if not quota or not archive_size:
        return 0.0
    return member_count / archive_size * population_size / quota


def compute_operator_fitness(success_rates: Sequence[float]) -> float:
    """Return a crossover's `q_j = sum((T - l) / (l + 1) * b_j)` (Sidorov et al., equation 3).

    `success_rates` holds b_j for the last T generations, oldest first; the latest has l = 0.
    """
    period = len(success_rates)
    return sum((period - lag) / (lag + 1) * rate for lag, rate in enumerate(success_rates[::-1]))


class CrossoverScheduler:
    """Crossovers that compete for quotas of the offspring, by their children's share of an archive.

    In each generation, call `breed` with the parents, and later `update` with the archive. The
    scheduler is also a plain crossover, which draws an operator in proportion to the quotas.
    Each child's `origin` attribute is the name of its operator.

    Parameters
    ----------
    crossovers : mapping of name to crossover, or sequence of crossovers, default=CROSSOVERS
    size : int, default=100
        The number of offspring, which is the sum of the quotas. The loops set it.
    period : int, default=5
        The number of generations between reallocations: the paper's time of adaptation, T.
    penalty : int, default=None
        The quota that moves from the weaker to the stronger operator of each pair. None means 5%
        of `size`, and at least 1.
    social_card : int, default=None
        The minimum quota of an operator. None means 10% of `size`, and at least 1.

    Attributes
    ----------
    quotas : dict of name to int
        The number of offspring that each operator produces.
    scores : dict of name to float
        The operator fitness (equation 3) that decided the last reallocation.
    """

    def __init__(
        self,
        crossovers: Mapping[str, Crossover] | Sequence[Crossover] = CROSSOVERS,
        size: int = 100,
        *,
        period: int = 5,
        penalty: int | None = None,
        social_card: int | None = None,
    ) -> None:
        self.crossovers: dict[str, Crossover] = (
            dict(crossovers) if isinstance(crossovers, Mapping) else _name_crossovers(crossovers)
        )
        if not self.crossovers:
            raise InputError("crossovers must contain at least one crossover")
        for name, value, minimum in [
            ("period", period, 1),
            ("penalty", penalty, 0),
            ("social_card", social_card, 0),
        ]:
            if value is not None and (value < minimum or value != int(value)):
                raise InputError(f"{name} must be an integer >= {minimum}, got {value}")
        self.period, self.penalty, self.social_card = period, penalty, social_card
        self.reset(size)

    def __repr__(self) -> str:
        return (
            f"CrossoverScheduler({list(self.crossovers)}, period={self.period}, "
            f"penalty={self.penalty}, social_card={self.social_card})"
        )

    def reset(self, size: int) -> None:
        """Make the quotas equal, and discard the recorded success rates.

        Parameters
        ----------
        size : int
            The number of offspring.
        """
        quota, remainder = divmod(size, len(self.crossovers))
        if (self.social_card or 0) > quota:
            raise InputError(
                f"social_card must be <= {quota} for {len(self.crossovers)} crossovers and "
                f"{size} offspring, got {self.social_card}"
            )
        self.size = size
        self.quotas = {name: quota + (i < remainder) for i, name in enumerate(self.crossovers)}
        self.scores = dict.fromkeys(self.crossovers, 0.0)
        self._success_rates: list[dict[str, float]] = []
        self._child_counts = Counter[str]()  # the children of plain calls since the last update

    def copy(self, size: int) -> Self:
        """Return a reset copy, so that a run never modifies the caller's scheduler.

        Parameters
        ----------
        size : int
            The number of offspring.
        """
        scheduler = copy(self)
        scheduler.reset(size)
        return scheduler

    def get_quota_columns(self) -> dict[str, int]:
        """Return the logbook's `quota_<crossover>` columns."""
        return {f"quota_{name}": quota for name, quota in self.quotas.items()}

    def __call__(self, first: Any, second: Any) -> tuple[Any, Any]:
        """Cross two individuals in place, with an operator drawn in proportion to the quotas.

        Parameters
        ----------
        first, second : individual
        """
        (name,) = random.choices(list(self.quotas), list(self.quotas.values()))
        check_operator(self.crossovers[name], first)
        first, second = self.crossovers[name](first, second)
        first.origin = second.origin = name
        self._child_counts[name] += 2
        return first, second

    def breed(
        self, parents: Population, clone: Callable[[Any], Any], cxpb: float = 1.0
    ) -> Population:
        """Return one child per parent, in order. Each operator produces exactly its quota.

        The children still have their parents' fitness.

        Parameters
        ----------
        parents : list of individuals
            `size` individuals. Those at indices 0 and 1 are mates, then 2 and 3, and so on.
        clone : callable
            Copies an individual.
        cxpb : float, default=1.0
            The probability that a pair is crossed. Otherwise its children have no `origin`.
        """
        if len(parents) != self.size:
            raise InputError(f"expected {self.size} parents, the sum of quotas, got {len(parents)}")
        offspring: Population = []
        for name, quota in self.quotas.items():
            check_operator(self.crossovers[name], parents[0])
            # If a quota ends inside a pair, the next operator produces the second child.
            start, stop = len(offspring), len(offspring) + quota
            mates = parents[start - start % 2 : stop + stop % 2] if quota else []
            if start % 2:
                mates[:2] = mates[1::-1]
            children = list(map(clone, [*mates, *parents[: len(mates) % 2]]))
            flags = list(draw_flags(cxpb, len(children) // 2))
            cross_pairs(children, self.crossovers[name], flags)
            for is_crossed, first, second in zip(flags, children[::2], children[1::2], strict=True):
                first.origin = second.origin = name if is_crossed else None
            del children[1 : 1 + start % 2]
            offspring += children[:quota]
        return offspring

    def update(self, archive: Iterable[object]) -> None:
        """Record each operator's success rate, and reallocate the quotas every `period` calls.

        Parameters
        ----------
        archive : iterable of individuals
            The archive after it was updated with this generation's offspring.
        """
        counts = Counter(getattr(member, "origin", None) for member in archive)
        # Plain calls meet the quotas only on average, so their actual children are counted.
        child_counts, self._child_counts = self._child_counts or Counter(self.quotas), Counter()
        self._success_rates.append(
            {
                name: compute_success_rate(
                    counts[name], counts.total(), child_counts[name], child_counts.total()
                )
                for name in self.quotas
            }
        )
        if len(self._success_rates) == self.period:
            self.scores = {
                name: compute_operator_fitness([rates[name] for rates in self._success_rates])
                for name in self.quotas
            }
            self._success_rates = []
            self._reallocate_quotas()

    def _reallocate_quotas(self) -> None:
        """Move `penalty` from the weaker to the stronger of each pair, down to the social card."""
        penalty = max(1, self.size // 20) if self.penalty is None else int(self.penalty)
        min_quota = max(1, self.size // 10) if self.social_card is None else int(self.social_card)
        scores = self.scores
        for loser in sorted(scores, key=lambda name: scores[name]):
            for winner in sorted(scores, key=lambda name: -scores[name]):
                if scores[winner] > scores[loser] and not isclose(scores[winner], scores[loser]):
                    transfer = min(penalty, max(0, self.quotas[loser] - min_quota))
                    self.quotas[loser] -= transfer
                    self.quotas[winner] += transfer


def _name_crossovers(crossovers: Sequence[Crossover]) -> dict[str, Crossover]:
    """Name each crossover after its function, and append the index to a duplicate name."""
    named: dict[str, Crossover] = {}
    for i, crossover in enumerate(crossovers):
        name = getattr(getattr(crossover, "func", crossover), "__name__", type(crossover).__name__)
        named[f"{name}_{i}" if name in named else name] = crossover
    return named
