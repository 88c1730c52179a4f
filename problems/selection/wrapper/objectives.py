"""DEAP evaluators of a mask's cross-validated error and size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from deap.base import Fitness

from evofeat.problems.numerics.array_types import BoolArray, FloatArray
from evofeat.problems.selection.masks import Mask
from evofeat.problems.selection.wrapper.constraints import Constraints

_MIN_ERROR = 1e-6  # Differences between smaller errors are rounding.


class CrossValidator(Protocol):
    """Computes each mask's error on each split. The mean error uses `split_weights`."""

    split_weights: FloatArray

    def __call__(self, masks: BoolArray) -> FloatArray:
        """Return the errors, of shape (n_masks, n_splits)."""


class WrapperFitness(Fitness):
    """The fitness (error, size or cost), both minimised."""

    weights = (-1.0, -1.0)


@dataclass(frozen=True)
class NoisePenalty:
    """Raises a mask's error by what its columns without a significant effect can gain by chance.

    The best of many noise columns lowers any cross-validated error that the search can see.

    Attributes
    ----------
    is_penalised : bool array of shape (n_columns,)
    rate : float
        The relative increase for each such column.
    is_exponential : bool
        Whether the error decays exponentially with the classes' squared distance, as the smooth
        classification error does. Its chance gain then grows with minus its logarithm.
    """

    is_penalised: BoolArray
    rate: float
    is_exponential: bool

    def __call__(self, errors: FloatArray, masks: BoolArray) -> FloatArray:
        """Return the penalised errors."""
        counts = np.count_nonzero(masks & self.is_penalised, axis=1)
        exponents = counts * self.rate
        if self.is_exponential:
            exponents *= 1 - np.log(errors.clip(_MIN_ERROR, 1))
        increases = np.maximum(abs(errors), _MIN_ERROR) * np.expm1(exponents.clip(max=10))
        return np.asarray(errors + increases)


class WrapperObjectives:
    """An evaluator of (cross-validated error, total cost) that caches each mask's errors.

    Without `costs`, which has a value for each column, the cost is the number of columns.
    """

    def __init__(
        self,
        validator: CrossValidator,
        constraints: Constraints,
        costs: FloatArray | None = None,
        penalty: NoisePenalty | None = None,
    ) -> None:
        self.validator, self.constraints = validator, constraints
        self._costs, self._penalty = costs, penalty
        self._cache: dict[bytes, FloatArray] = {}

    def __call__(self, genes: Mask) -> tuple[float, ...]:
        """Return one individual's objectives."""
        return tuple(self.batch([genes])[0].tolist())

    def batch(self, individuals: Sequence[Mask]) -> FloatArray:
        """Return the objectives, of shape (n_individuals, 2)."""
        masks = self.constraints.decode_masks(individuals)
        errors = (self.compute_split_errors(masks) * self.validator.split_weights).sum(axis=1)
        if self._penalty is not None:
            errors = self._penalty(errors, masks)
        costs = masks if self._costs is None else masks * self._costs
        return np.column_stack([errors, costs.sum(axis=1)])

    def compute_split_errors(self, masks: BoolArray) -> FloatArray:
        """Return the errors of column masks, of shape (n_masks, n_splits)."""
        keys = make_mask_keys(masks)
        if uncached := {key: index for index, key in enumerate(keys) if key not in self._cache}:
            errors = self.validator(masks[list(uncached.values())])
            self._cache.update(zip(uncached, errors, strict=True))
        return np.array([self._cache[key] for key in keys])


class ErrorFitness(Fitness):
    """The fitness (error,), minimised."""

    weights = (-1.0,)


class ErrorObjective(WrapperObjectives):
    """An evaluator of the cross-validated error alone."""

    def batch(self, individuals: Sequence[Mask]) -> FloatArray:
        """Return the errors, of shape (n_individuals, 1)."""
        return super().batch(individuals)[:, :1]


def make_mask_keys(masks: BoolArray) -> list[bytes]:
    """Return a compact hashable key for each mask."""
    return list(map(bytes, np.packbits(masks, axis=1)))


def compute_standard_error(split_errors: FloatArray, split_weights: FloatArray) -> float:
    """Return the standard error of the weighted mean over splits; 0 for a single split."""
    variance = split_weights @ np.square(split_errors - split_weights @ split_errors)
    return float(np.sqrt(variance / max(len(split_weights) - 1, 1)))
