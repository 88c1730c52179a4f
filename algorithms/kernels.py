"""Compiled loops of the population-wide operators and of shift-based truncation.

Importing numba takes about a second, so only operators that a user opts into may need this module.
"""

import numpy as np

from evofeat.algorithms.runtime.jit import compile_kernel

# Parents' genes closer than this are not crossed, because the spread factor divides by the gap.
_MIN_GENE_GAP = 1e-14


@compile_kernel
def cross_real_genes(
    first: np.ndarray, second: np.ndarray, draws: np.ndarray, bounds: np.ndarray, eta: float
) -> None:
    """Apply bounded simulated binary crossover in place, with 32 random bits per gene.

    Bit 0 decides whether the gene is crossed, bit 1 which child gets the lower value, and the
    other bits give the quantile of the spread.
    """
    for row in range(first.shape[0]):
        for gene in range(first.shape[1]):
            draw = draws[row, gene]
            lower = min(first[row, gene], second[row, gene])
            upper = max(first[row, gene], second[row, gene])
            gap = upper - lower
            if draw & 1 or gap <= _MIN_GENE_GAP:
                continue
            low, up, quantile = bounds[0, gene], bounds[1, gene], (draw >> 2) / 2**30
            mean = (lower + upper) / 2
            lower = max(low, mean - gap / 2 * _compute_spread(quantile, (lower - low) / gap, eta))
            upper = min(up, mean + gap / 2 * _compute_spread(quantile, (up - upper) / gap, eta))
            first[row, gene], second[row, gene] = (lower, upper) if draw & 2 else (upper, lower)


@compile_kernel
def _compute_spread(quantile: float, margin: float, eta: float) -> float:
    """Return a quantile of the spread factor, truncated for a bound `margin` gaps away."""
    # Beyond this margin, the truncated probability is below the precision of a float.
    is_truncated = margin < 10 or eta < 12
    scaled = quantile * (2 - (1 + 2 * max(margin, 0.0)) ** -(eta + 1) if is_truncated else 2.0)
    spread: float = (scaled if scaled <= 1 else 1 / (2 - scaled)) ** (1 / (eta + 1))
    return spread


@compile_kernel
def mutate_real_genes(
    genes: np.ndarray, draws: np.ndarray, bounds: np.ndarray, eta: float, probability: float
) -> None:
    """Apply bounded polynomial mutation in place, with 32 random bits per gene."""
    threshold = min(probability, 1.0) * 2**32
    for row in range(genes.shape[0]):
        for gene in range(genes.shape[1]):
            value, low, up = genes[row, gene], bounds[0, gene], bounds[1, gene]
            if draws[row, gene] >= threshold or up <= low:
                continue
            # Below the threshold the draw is still uniform. Its sign is the step's direction.
            draw = 2 * (draws[row, gene] + 0.5) / threshold - 1
            margin = min((value - low if draw < 0 else up - value) / (up - low), 1.0)
            base = 1 - min(abs(draw), 1.0) * (1 - (1 - margin) ** (eta + 1))
            step = (1 - base ** (1 / (eta + 1))) * (up - low)
            genes[row, gene] = min(max(value - step if draw < 0 else value + step, low), up)


@compile_kernel
def select_by_rank_and_loss(costs: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of `count` rows: the fronts that fit, and the best of the next."""
    last_rank, free_count = -1, count
    for size in np.bincount(ranks):
        last_rank += 1
        if size >= free_count:
            break
        free_count -= int(size)
    front = np.flatnonzero(ranks == last_rank)
    is_kept = ranks < last_rank
    is_front_kept = _remove_replaceable_points(_scale_objectives(costs, front), free_count)
    for i, row in enumerate(front):
        is_kept[row] = is_front_kept[i]
    return np.flatnonzero(is_kept)


@compile_kernel
def _scale_objectives(costs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `costs[rows].T`, divided by each range without the outer tenths (outliers)."""
    scaled, margin = np.empty((costs.shape[1], len(rows))), len(rows) // 10
    for objective in range(costs.shape[1]):
        for i, row in enumerate(rows):
            scaled[objective, i] = costs[row, objective]
        ordered = np.sort(scaled[objective])
        scale = (ordered[-1 - margin] - ordered[margin]) or (ordered[-1] - ordered[0]) or 1.0
        for i in range(len(rows)):
            scaled[objective, i] /= scale
    return scaled


@compile_kernel
def _remove_replaceable_points(costs: np.ndarray, count: int) -> np.ndarray:
    """Return which `count` points remain after greedily removing the easiest one to replace.

    `costs` has shape (n_objectives, n_points). Among equal points, the first remains.
    """
    size = costs.shape[1]
    # losses[i, j] is the squared distance by which point j is worse than point i.
    losses = np.zeros((size, size))
    substitutes, is_kept = np.empty(size, np.intp), np.ones(size, np.bool_)
    least_losses = np.empty(size)
    for i in range(size):
        for objective in range(costs.shape[0]):
            cost = costs[objective, i]
            for j in range(size):
                losses[i, j] += max(costs[objective, j] - cost, 0.0) ** 2
        substitutes[i], least_losses[i] = _find_substitute(losses[i], is_kept, i)
    for _ in range(size - count):
        removed = _find_substitute(least_losses, is_kept, -1)[0]
        is_kept[removed] = False
        for i in range(size):
            if substitutes[i] == removed and is_kept[i]:
                substitutes[i], least_losses[i] = _find_substitute(losses[i], is_kept, i)
    return is_kept


@compile_kernel
def _find_substitute(losses: np.ndarray, is_kept: np.ndarray, excluded: int) -> tuple[int, float]:
    """Return the last kept index with the least loss, other than `excluded`, and that loss."""
    index, least_loss = -1, np.inf
    for j in range(len(losses)):
        if losses[j] <= least_loss and is_kept[j] and j != excluded:
            index, least_loss = j, losses[j]
    return index, least_loss
