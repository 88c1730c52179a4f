"""Tests of all features at once, which detect many weak effects that no single test can."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import chdtrc

from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray
from evofeat.problems.selection.effects.sample import Sample, whiten_responses

_N_PERMUTATIONS = 200
_MAX_EXCEEDANCES = 1  # of the permutations, which gives a significance level of 1%
_DECISIVE_Z_SCORE = 10.0  # ends the permutation test early
_PERMUTATIONS_PER_CHECK = 20
_MAX_BATCH_VALUES = 2**22
_REGRESSION_ALPHA = 0.002
_MAX_SYSTEM_SIZE = 1024  # of the linear systems that the regression and ridge tests solve


def has_linear_signal(sample: Sample, responses: FloatArray, rng: np.random.Generator) -> bool:
    """Return whether the features together predict `responses`, at a level of about 2%."""
    whitened = whiten_responses(responses).astype(np.float32)
    if not whitened.size:
        return False
    n_features, n_rows = sample.features.shape
    statistics = [partial(_sum_top_statistics, sample)]
    if n_features <= min(n_rows / 2, _MAX_SYSTEM_SIZE) and sample.sparse_table is None:
        if _run_regression_test(sample, whitened):
            return True
    elif n_rows <= _MAX_SYSTEM_SIZE and sample.sparse_table is None:
        statistics.append(partial(_compute_ridge_fits, _compute_hat_matrix(sample)))
    return any(_run_permutation_test(sample, whitened, compute, rng) for compute in statistics)


def control_false_discoveries(p_values: FloatArray, n_tests: int, rate: float) -> BoolArray:
    """Return the discoveries of the Benjamini-Hochberg procedure, with Storey's null fraction.

    `p_values` may be only the smallest of `n_tests`; the others count as 1.
    """
    n_large = np.count_nonzero(p_values > 0.5) + max(n_tests - len(p_values), 0)
    n_null = min(2 * (int(n_large) + 1), n_tests)
    ordered = np.sort(p_values)
    passed = ordered[ordered <= np.minimum(rate * np.arange(1, len(ordered) + 1) / n_null, 0.5)]
    return np.asarray(p_values <= passed.max(initial=-1))


def _run_regression_test(sample: Sample, responses: Float32Array) -> bool:
    """Test the regression on all features, which detects correlated ones that cancel out."""
    features, (n_rows, n_responses) = sample.features, responses.shape
    gram = features @ features.T + 1e-5 * n_rows * np.eye(len(features))
    covariances = features @ responses
    statistic = np.vdot(covariances, np.linalg.solve(gram, covariances)) / sample.design_effect
    return bool(chdtrc(sample.n_tests * n_responses, statistic) < _REGRESSION_ALPHA)


def _run_permutation_test(
    sample: Sample,
    responses: Float32Array,
    compute_statistics: Callable[[Float32Array], FloatArray],
    rng: np.random.Generator,
) -> bool:
    """Compare the largest standardised statistic with those of permuted `responses`.

    `compute_statistics` maps (n_rows, n_permutations, n_responses) to (n_permutations, n_values).
    The test stops as soon as its result is certain (Besag and Clifford, 1991).
    """
    batch_size = _MAX_BATCH_VALUES // (max(sample.n_tests, len(responses)) * responses.shape[1])
    batch_size = int(np.clip(batch_size, 1, _PERMUTATIONS_PER_CHECK))
    statistics = compute_statistics(responses[:, None])
    while len(statistics) <= _N_PERMUTATIONS:
        orders = [_draw_permutation(sample, rng) for _ in range(batch_size)]
        permuted = responses[np.transpose(orders)]
        statistics = np.vstack([statistics, compute_statistics(permuted - permuted.mean(axis=0))])
        if len(statistics) > _PERMUTATIONS_PER_CHECK:
            null = statistics[1:]
            scales = null.std(axis=0) + 1e-4 * null.mean(axis=0) + 1e-12
            z_scores = ((statistics - null.mean(axis=0)) / scales).max(axis=1)
            if np.count_nonzero(z_scores[1:] >= z_scores[0]) > _MAX_EXCEEDANCES:
                return False
            if z_scores[0] > _DECISIVE_Z_SCORE:
                break
    return True


def _compute_hat_matrix(sample: Sample) -> Float32Array:
    """Return ridge regression's hat matrix, which discounts directions that many features share."""
    kernel = sample.features.T @ sample.features
    penalty = kernel.diagonal().mean() * np.eye(len(kernel), dtype=np.float32)
    return np.asarray(np.linalg.solve(kernel + penalty, kernel))


def _compute_ridge_fits(hat_matrix: Float32Array, responses: Float32Array) -> FloatArray:
    fitted = np.tensordot(hat_matrix, responses, 1)
    return np.asarray(np.einsum("ipr,ipr->p", fitted, responses)[:, None], float)


def _sum_top_statistics(sample: Sample, responses: Float32Array) -> FloatArray:
    """Return the sums of the 1, 4, 16, ... largest marginal statistics."""
    covariances = sample.compute_covariances(responses.reshape(len(responses), -1))
    covariances = covariances.reshape(-1, *responses.shape[1:])
    statistics = np.einsum("fpr,fpr->pf", covariances, covariances)
    sums = np.sort(statistics)[:, ::-1].cumsum(axis=1, dtype=float)
    n_features = sums.shape[1]
    sizes = np.minimum(4 ** np.arange(np.ceil(np.log(n_features) / np.log(4)) + 1), n_features)
    return np.asarray(sums[:, sizes.astype(int) - 1])


def _draw_permutation(sample: Sample, rng: np.random.Generator) -> IndexArray:
    """Permute the rows within their groups, or whole groups if each has one target value."""
    groups, n_rows = sample.groups, len(sample.rows)
    if groups is None:
        return rng.permutation(n_rows)
    first_rows = np.unique(groups, return_index=True)[1]
    if np.array_equal(sample.responses[first_rows[groups]], sample.responses):
        return np.asarray(rng.permutation(first_rows)[groups])
    order = np.empty(n_rows, np.intp)
    order[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(n_rows), groups))
    return order
