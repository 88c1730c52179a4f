"""Variation that is guided by feature rankings, and that keeps interacting columns together."""

from bisect import bisect
from collections.abc import Sequence
from random import choice, random

import numpy as np

from evofeat.algorithms.protocols import Crossover
from evofeat.problems.numerics.array_types import FloatArray
from evofeat.problems.selection.masks import Mask
from evofeat.problems.selection.wrapper.constraints import Constraints

_MAX_DRAWS = 8  # attempts to draw a gene that is not yet set
_LINK_MUTATION_PROBABILITY = 0.15

type Links = Sequence[Sequence[int]]
"""Sets of genes whose columns interact."""


def cross_linked(
    crossover: Crossover, links: Links, first: Mask, second: Mask
) -> tuple[Mask, Mask]:
    """Apply `crossover`, then move each link of a parent that it has split into one child."""
    inherited = [link for link in links if _has_link(first, link) or _has_link(second, link)]
    first, second = crossover(first, second)
    for link in inherited:
        if not (_has_link(first, link) or _has_link(second, link)):
            receiver, donor = (first, second) if random() < 0.5 else (second, first)
            for gene in link:
                if not receiver[gene]:
                    receiver[gene], donor[gene] = 1, 0
    return first, second


def _has_link(genes: Mask, link: Sequence[int]) -> bool:
    return all(map(genes.__getitem__, link))


class RankGuidedOperators:
    """Operators that add well-ranked genes and drop poorly ranked ones.

    On a wide table, uniform bit flips would seldom find a useful column.

    Parameters
    ----------
    constraints : Constraints
    ranks : array of shape (n_genes,)
        0 is the best rank. A gene of infinite rank is added only to reach `min_size`.
    links : Links, default=()
        Mutation also adds or drops one of these whole, because part of one does not predict.
    """

    def __init__(self, constraints: Constraints, ranks: FloatArray, links: Links = ()) -> None:
        self.constraints = constraints
        self._ranks, self._links = ranks, links
        self._required = np.flatnonzero(constraints.required).tolist()
        self._cumulative_weights = np.cumsum((ranks + constraints.max_size / 2) ** -1.5).tolist()

    def mutate(self, genes: Mask, indpb: float) -> tuple[Mask]:
        """Add, drop or swap a gene in place, `1 + indpb * n_set_genes` times on average."""
        if self._links and random() < _LINK_MUTATION_PROBABILITY:
            is_added = not _has_link(genes, link := choice(self._links))
            for gene in link:
                genes[gene] = int(is_added)
            return (genes,)
        selected = np.asarray(genes).nonzero()[0].tolist()
        for _ in range(1 + int(indpb * len(selected) + random())):
            draw = random()  # The thirds of [0, 1) drop, swap and add.
            if draw < 2 / 3 and selected:
                genes[self._pop_low_ranked_gene(selected)] = 0
            if draw > 1 / 3:
                self._add_gene(genes)
        return (genes,)

    def repair(self, genes: Mask) -> Mask:
        """Make `genes` satisfy the constraints, in place."""
        constraints = self.constraints
        min_size, max_size = constraints.min_size, constraints.max_size
        for gene in self._required:
            genes[gene] = 1
        size = constraints.count_columns(genes)
        if size > max_size:
            removable = (np.asarray(genes) > constraints.required).nonzero()[0].tolist()
            while size > max_size:
                genes[gene := self._pop_low_ranked_gene(removable)] = 0
                size -= int(constraints.gene_sizes[gene])
        for _ in range(min_size - size):
            size += self._add_gene(genes) if size < min_size else 0
        if not min_size <= size <= max_size:
            ranking = np.lexsort((self._ranks, np.asarray(genes) == 0))
            genes[:] = constraints.build_top_ranked_mask(ranking, min_size).tolist()
        return genes

    def _add_gene(self, genes: Mask) -> int:
        """Set a gene drawn by rank, and return the number of columns added, which may be 0."""
        weights = self._cumulative_weights
        for _ in range(_MAX_DRAWS):
            gene = bisect(weights, random() * weights[-1], hi=len(weights) - 1)
            if not genes[gene]:
                genes[gene] = 1
                return int(self.constraints.gene_sizes[gene])
        return 0

    def _pop_low_ranked_gene(self, candidates: list[int]) -> int:
        """Remove and return the worse-ranked of two random `candidates`."""
        first, second = int(random() * len(candidates)), int(random() * len(candidates))
        is_first_worse = self._ranks[candidates[first]] > self._ranks[candidates[second]]
        return candidates.pop(first if is_first_worse else second)
