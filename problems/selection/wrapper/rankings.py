"""Linear rankings of a table's columns, best first. Their top-k prefixes seed the search."""

import numpy as np

from evofeat.problems.numerics.array_types import BoolArray, FloatArray, IndexArray
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.forward import run_forward_selection
from evofeat.problems.selection.wrapper.kernels import solve_from_deviations, solve_from_gram
from evofeat.problems.selection.wrapper.ridge import compute_moments, compute_penalty

# On a wide table, forward selection considers this many columns of highest F statistic.
_MAX_FORWARD_CANDIDATES = 4096
_RETAINED_FRACTION = 0.8  # of the columns, per round of elimination near the target size
_COST_QUANTILES = (0.1, 0.4, 0.75)


def compute_linear_rankings(
    dataset: Dataset, required: IndexArray, size: int, costs: FloatArray | None = None
) -> list[IndexArray]:
    """Return rankings of all columns for subsets of up to `size`; forward selection's is first.

    With `costs`, further rankings start with forward selection among the cheaper columns.
    """
    design, ranker = dataset.design, LinearRanker(dataset, required)
    f_ranking = ranker.rank_by_f_statistic()
    prefixes = [
        # Continuing past `size` ranks the next best columns for mutation.
        ranker.select_forward(2 * size, size),
        ranker.select_forward(size, max(1, size // 4)),
        ranker.rank_by_elimination(size),
        f_ranking,
    ]
    if costs is not None:
        # The limits are quantiles over the useful columns, and over all of them.
        useful_costs = costs[design.rank_columns(prefixes[0])[: max(2, size // 4)]]
        limits = [np.quantile(c, _COST_QUANTILES, method="lower") for c in (useful_costs, costs)]
        for is_cheap in design.expand_masks(costs <= np.c_[np.setdiff1d(limits, costs.max())]):
            prefixes.append(ranker.select_forward(size, size, is_cheap))
    return [design.rank_columns(np.concatenate([prefix, f_ranking])) for prefix in prefixes]


class LinearRanker:
    """Univariate ranking, forward selection and backward elimination for the ridge model.

    The methods return indices of the design's features, which include its non-linear terms.

    Parameters
    ----------
    dataset : Dataset
    required : int array
        Columns that are in every subset. Other columns are ranked by what they add to these.
    rows : int array or slice, default=slice(None)
        The training rows.
    """

    def __init__(
        self, dataset: Dataset, required: IndexArray, rows: IndexArray | slice = slice(None)
    ) -> None:
        self._dataset = dataset
        self._required = np.flatnonzero(np.isin(dataset.design.owners, required))
        weights = dataset.compute_balanced_weights(rows)
        centres, rhs, _ = compute_moments(dataset, dataset.features, weights)
        self._deviations = dataset.features - centres.T.take(dataset.labels, axis=1)
        self._deviations *= np.sqrt(weights).astype(np.float32)
        self._variances = np.einsum("ij,ij->i", self._deviations, self._deviations)
        if dataset.is_classification:
            rhs = rhs[np.bincount(dataset.labels, weights) > 0]
            rhs = rhs - rhs.mean(axis=0)
        self._rhs = rhs
        n_features, n_rows = self._deviations.shape
        # For a tall table, the Gram matrix saves a pass over the rows at every step.
        self._gram = self._deviations @ self._deviations.T if n_features <= n_rows else None

    def rank_by_f_statistic(self) -> IndexArray:
        """Rank all features by their univariate F statistic."""
        ratios = np.square(self._rhs).sum(axis=0) / (self._variances + 1e-6)
        return np.argsort(-ratios, kind="stable")

    def select_forward(
        self, n_steps: int, penalty_size: int, allowed: BoolArray | None = None
    ) -> IndexArray:
        """Select `n_steps` `allowed` features greedily, with the penalty for `penalty_size`.

        Each step minimises the squared error or, for classes, the summed Bhattacharyya bounds of
        all class pairs, which gives most weight to the pairs that overlap most.
        """
        candidates, matrix = self.rank_by_f_statistic(), self._gram
        if allowed is not None:
            candidates = candidates[allowed[candidates]]
        if matrix is None:
            candidates = candidates[: max(_MAX_FORWARD_CANDIDATES, n_steps)]
        candidates = np.union1d(self._required, candidates)
        if matrix is None:
            matrix = self._deviations[candidates]
        elif len(candidates) < len(matrix):
            matrix = matrix[np.ix_(candidates, candidates)]
        selected = run_forward_selection(
            matrix,
            self._gram is not None,
            self._rhs.take(candidates, axis=1),
            self._variances[candidates],
            np.float32(compute_penalty(penalty_size, self._dataset)),
            np.searchsorted(candidates, self._required),
            min(max(n_steps, len(self._required)), len(candidates)),
        )
        return candidates.take(selected)

    def rank_by_elimination(self, size: int) -> IndexArray:
        """Rank all features by recursive elimination, with the ridge penalty for `size` columns.

        Unlike forward selection, this finds correlated columns that are predictive only jointly.
        """
        ranking = np.arange(len(self._variances))
        penalty = np.float32(compute_penalty(size, self._dataset))
        n_active = len(ranking)
        while n_active > 1:
            active = ranking[:n_active]
            rhs = self._rhs.take(active, axis=1)
            if self._gram is None:
                coefficients = solve_from_deviations(self._deviations[active], rhs, penalty)
            else:
                gram = self._gram[active].take(active, axis=1)
                coefficients = solve_from_gram(gram, rhs, penalty)
            if self._dataset.is_classification:
                # Convert to the coefficients of one-hot regression by the Woodbury identity,
                # which gives less weight to classes that are already well separated.
                correction = len(rhs) * np.eye(len(rhs)) + coefficients @ rhs.T
                importances = np.square(np.linalg.solve(correction, coefficients)).sum(axis=0)
            else:
                importances = np.square(coefficients[0])
            importances[np.isin(active, self._required)] = np.inf
            ranking[:n_active] = active[np.argsort(-importances, kind="stable")]
            n_active = int(n_active * (_RETAINED_FRACTION if n_active < 4 * size else 0.5))
        return ranking
