"""Tests of linear effects: one feature at a time, and stepwise."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import betaincc

from evofeat.problems.numerics.array_types import Array, FloatArray
from evofeat.problems.selection.effects.sample import Sample, whiten_responses

# A feature with less than this fraction of its variance left is collinear with the model.
_COLLINEARITY_TOLERANCE = 1e-4
_LOGISTIC_PENALTY = 0.01
_LOGISTIC_ITERATIONS = 30


class LinearFit(NamedTuple):
    """A least-squares fit of the responses.

    Attributes
    ----------
    features : list of int
        The features that were added, in order.
    basis : array of shape (n_rows, rank)
        An orthonormal basis of the covariates and those features.
    residuals : array of shape (n_rows, n_responses)
    """

    features: list[int]
    basis: FloatArray
    residuals: FloatArray


def compute_marginal_p_values(sample: Sample) -> FloatArray:
    """Return each feature's p-value in an F test, corrected for heteroscedasticity and groups."""
    responses = whiten_responses(sample.responses).astype(np.float32)
    explained = np.square(sample.features @ responses).sum(axis=1) / len(responses)
    fractions = explained / sample.squared_norms.clip(min=1e-6)
    return _compute_p_values(fractions / _compute_inflation(sample, responses), *responses.shape)


def fit_stepwise(sample: Sample, covariates: Array, alpha: float, max_steps: int) -> LinearFit:
    """Add the feature of lowest partial p-value while that is below `alpha`.

    `covariates`, of shape (n_rows, n_covariates), are in the model from the start.
    """
    features, n_rows = sample.features, len(sample.rows)
    basis = orth(covariates - covariates.mean(axis=0), 1e-4) if covariates.size else covariates
    residuals = whiten_responses(sample.responses)
    residuals -= basis @ (basis.T @ residuals)
    inflation = _compute_inflation(sample, whiten_responses(residuals))
    covariances = (features @ residuals.astype(np.float32)).astype(float)
    variances = sample.squared_norms - np.square(features @ basis.astype(np.float32)).sum(axis=1)
    min_variances = _COLLINEARITY_TOLERANCE * sample.squared_norms + 1e-6
    scatter, n_responses = residuals.T @ residuals, residuals.shape[1]
    jitter = 1e-6 * n_rows * np.eye(n_responses)  # An exact fit leaves only rounding errors.
    selected: list[int] = []
    while len(selected) < max_steps and n_responses:
        explained = np.einsum(
            "ij,ij->i", covariances @ np.linalg.inv(scatter + jitter), covariances
        )
        fractions = explained / np.where(variances > min_variances, variances, np.inf) / inflation
        best = int(fractions.argmax())
        if _compute_p_values(fractions[best], n_rows - basis.shape[1], n_responses) >= alpha:
            break
        direction = features[best] - basis @ (features[best] @ basis)
        direction /= np.linalg.norm(direction)
        loadings, coefficients = features @ direction.astype(np.float32), direction @ residuals
        covariances -= np.outer(loadings, coefficients)
        scatter -= np.outer(coefficients, coefficients)
        variances -= np.square(loadings)
        basis = np.column_stack([basis, direction])
        selected.append(best)
    return LinearFit(selected, basis, residuals - basis @ (basis.T @ residuals))


def compute_link_residuals(sample: Sample, fit: LinearFit) -> FloatArray:
    """Return the residuals of `fit` or, for classes, of a logistic model on its basis.

    Class probabilities are not linear in the features, so least-squares residuals would show
    interactions between features whose logits are additive.
    """
    if not sample.is_classification or not fit.basis.size:
        return fit.residuals
    one_hot, n_rows = sample.responses.T.astype(np.float32), len(sample.rows)
    inputs = np.vstack([fit.basis.T * np.sqrt(n_rows), np.ones(n_rows)], dtype=np.float32)

    def compute_log_probabilities(coefficients: FloatArray) -> Array:
        logits = coefficients.reshape(len(one_hot), -1).astype(np.float32) @ inputs
        logits = (logits - logits.max(axis=0)).clip(min=-40)
        return np.asarray(logits - np.log(np.exp(logits).sum(axis=0)))

    def compute_loss(coefficients: FloatArray) -> tuple[float, FloatArray]:
        log_probabilities = compute_log_probabilities(coefficients)
        gradient = ((np.exp(log_probabilities) - one_hot) @ inputs.T).ravel()
        penalty = _LOGISTIC_PENALTY / 2 * coefficients @ coefficients
        loss = penalty - float(np.vdot(one_hot, log_probabilities))
        return float(loss), gradient + _LOGISTIC_PENALTY * coefficients

    start, options = np.zeros(len(one_hot) * len(inputs)), {"maxiter": _LOGISTIC_ITERATIONS}
    solution = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options).x
    return np.asarray((one_hot - np.exp(compute_log_probabilities(solution))).T, float)


def _compute_inflation(sample: Sample, whitened: Array) -> FloatArray:
    """Return the factor, at least 1, by which each feature's statistic exceeds its null variance.

    It is large for a feature whose extreme values coincide with a rare class or with outliers.
    """
    leverages = (np.square(whitened).sum(axis=1) / max(whitened.shape[1], 1)).astype(np.float32)
    weighted_norms = np.einsum("ij,ij,j->i", sample.features, sample.features, leverages)
    ratios = weighted_norms / sample.squared_norms.clip(min=1e-6)
    return np.asarray(ratios.clip(min=1) * sample.design_effect)


def _compute_p_values(fractions: Array, n_rows: int, n_responses: int) -> FloatArray:
    """Return the p-values of the fractions of a feature's variance that the responses explain."""
    if not 0 < n_responses < n_rows - 1:
        return np.ones(np.shape(fractions))
    residual_dof = n_rows - 1 - n_responses
    return np.asarray(betaincc(n_responses / 2, residual_dof / 2, np.clip(fractions, 0, 1.0)))
