"""Constraints on a subset: its size, its required columns and its feature groups."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import BoolArray, IndexArray
from evofeat.problems.selection.design import drop_repeated_indices
from evofeat.problems.selection.masks import Mask, as_masks


class Constraints:
    """The feasible subsets, and the mapping between genes and columns.

    An individual has one gene per feature group and one per ungrouped column. Genes are ordered
    by their first column, so without groups a gene's index is its column's index.

    Parameters
    ----------
    n_features : int
    min_size, max_size : int
        Inclusive bounds on the number of columns, required columns included.
    keep : sequence of int, default=()
        The columns that every subset must contain.
    groups : sequence of sequences of int, default=()
        Sets of columns that are selected together.

    Attributes
    ----------
    column_genes : int array of shape (n_features,)
        Each column's gene index.
    gene_sizes : int array of shape (n_genes,)
        Each gene's number of columns.
    required : bool array of shape (n_genes,)
    """

    def __init__(
        self,
        n_features: int,
        min_size: int,
        max_size: int,
        keep: Sequence[int] = (),
        groups: Sequence[Sequence[int]] = (),
    ) -> None:
        grouped_columns = [*set(group) for group in groups]
        if len(set(grouped_columns)) < len(grouped_columns):
            raise InputError("feature_groups must be disjoint, but a column is in two groups")
        first_columns = np.arange(n_features)
        for group in filter(len, groups):
            first_columns[list(group)] = min(group)
        _, self.column_genes, self.gene_sizes = np.unique(
            first_columns, return_inverse=True, return_counts=True
        )
        self.n_genes = len(self.gene_sizes)
        self.required = np.isin(np.arange(self.n_genes), self.column_genes[list(keep)])
        self.min_size, self.max_size = min_size, max_size
        self.is_grouped = self.n_genes < n_features
        if (n_required := self.gene_sizes[self.required].sum()) > max_size:
            raise InputError(f"keep requires {n_required} columns, but max_features is {max_size}")
        if min_size > min(max_size, n_features):
            raise InputError(f"no subset of {n_features} columns has {min_size} to {max_size}")
        self.find_feasible_size(min_size)  # Raises if the groups make every size infeasible.

    def decode_masks(self, individuals: Sequence[Mask]) -> BoolArray:
        """Return the individuals' column masks, of shape (n_individuals, n_features)."""
        genes = as_masks(individuals)
        return genes[:, self.column_genes] if self.is_grouped else genes

    def count_columns(self, genes: Mask) -> int:
        """Return the number of columns that `genes` selects."""
        if isinstance(genes, bytearray) and not self.is_grouped:
            return genes.count(1)
        return int(self.gene_sizes @ np.asarray(genes))

    def find_feasible_size(self, size: int) -> int:
        """Return the largest feasible size <= `size`, or else the smallest feasible size."""
        return self.count_columns(self.build_top_ranked_mask(np.arange(self.n_genes), size))

    def limit_size(self, size: int) -> Self:
        """Return a copy whose `max_size` is `find_feasible_size(size)`."""
        limited = copy(self)
        limited.max_size = self.find_feasible_size(size)
        return limited

    def rank_genes(self, column_ranking: IndexArray) -> IndexArray:
        """Convert a ranking of columns to one of genes, each ranked by its best column."""
        return drop_repeated_indices(self.column_genes[column_ranking])

    def find_genes(self, mask: BoolArray) -> BoolArray:
        """Return the genes that are required, or that have a column in the column `mask`."""
        return np.asarray(self.required | (np.bincount(self.column_genes, mask) > 0))

    def build_top_ranked_mask(self, ranking: IndexArray, size: int) -> BoolArray:
        """Return feasible genes: the required ones, then the best of `ranking` that fit `size`.

        `ranking` lists every gene. The result exceeds `size` only if no smaller one is feasible.
        """
        genes = self.required.copy()
        candidates = ranking[~genes[ranking]]
        candidate_sizes, n_required = self.gene_sizes[candidates], int(self.gene_sizes @ genes)
        capacity = max(min(size, self.max_size), self.min_size, n_required) - n_required
        if not self.is_grouped:
            genes[candidates[:capacity]] = True
            return genes
        # Subset sum: bit s of reachable[i] is set if a subset of candidates[i:] has s columns.
        min_total, max_total = max(self.min_size - n_required, 0), self.max_size - n_required
        reachable, size_bits = [1], (2 << max_total) - 1
        for gene_size in candidate_sizes[::-1].tolist():
            reachable.append((reachable[-1] | reachable[-1] << gene_size) & size_bits)
        reachable.reverse()
        totals = [*range(capacity, min_total - 1, -1), *range(capacity + 1, max_total + 1)]
        remaining = next((total for total in totals if reachable[0] >> total & 1), None)
        if remaining is None:
            raise InputError(
                f"no combination of feature_groups has {self.min_size} to {self.max_size} columns"
            )
        for gene, gene_size, reachable_after in zip(
            candidates.tolist(), candidate_sizes.tolist(), reachable[1:], strict=True
        ):
            if gene_size <= remaining and reachable_after >> remaining - gene_size & 1:
                genes[gene], remaining = True, remaining - gene_size
        return genes
