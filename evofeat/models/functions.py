"""The functions that fitted predictors compute, from rows to an (n_rows, n_outputs) array."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit
lazy from sklearn.neighbors import KNeighborsRegressor

from evofeat.classifiers.kernels import SupportVectors
from evofeat.problems.numerics.array_types import Array

_ACTIVATIONS: frozendict[str, Callable[[Array], Array]] = frozendict(
    {
        "identity": lambda values: values,
        "logistic": expit,
        "relu": lambda values: np.maximum(values, 0),
        "tanh": np.tanh,
    }
)


@dataclass(eq=False)
class Network:
    """Dense layers, with `activation` between them. A linear model is one layer."""

    weights: list[Array]
    biases: list[Array]
    activation: str = "identity"

    def __call__(self, rows: Array) -> Array:
        """Return the last layer's outputs."""
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = (_ACTIVATIONS[self.activation](rows) if depth else rows) @ weights + bias
        return rows


@dataclass(eq=False)
class Neighbours:
    """The mean of the nearest training rows' `targets`: values, or one-hot classes."""

    points: Array
    targets: Array
    settings: dict[str, object]

    def __call__(self, rows: Array) -> Array:
        """Return the mean target of each row's neighbours."""
        return np.asarray(self._index.predict(rows))

    @cached_property
    def _index(self) -> KNeighborsRegressor:
        return KNeighborsRegressor(**self.settings).fit(self.points, self.targets)


@dataclass(eq=False)
class Trees:
    """Decision trees in one table of nodes. A leaf has -1 for its children."""

    roots: Array
    left: Array
    right: Array
    feature: Array
    threshold: Array
    missing_left: Array
    values: Array

    def __post_init__(self) -> None:
        split_nodes = np.flatnonzero(self.left >= 0)
        if np.any(np.minimum(self.left[split_nodes], self.right[split_nodes]) <= split_nodes):
            raise ValueError("a tree has a cycle")

    def __call__(self, rows: Array) -> Array:
        """Return the mean of the leaves that each row reaches."""
        rows = rows.astype(np.float32)  # the precision at which the splits were chosen
        total = sum(self._find_leaf_values(rows, root) for root in self.roots)
        return np.asarray(total / len(self.roots))

    def _find_leaf_values(self, rows: Array, root: int) -> Array:
        nodes = np.full(len(rows), root)
        while len(active := np.flatnonzero(self.left[nodes] >= 0)):
            current = nodes[active]
            value = rows[active, self.feature[current]]
            go_left = np.where(
                np.isnan(value), self.missing_left[current], value <= self.threshold[current]
            )
            nodes[active] = np.where(go_left, self.left[current], self.right[current])
        return np.asarray(self.values[nodes])


type Function = Network | SupportVectors | Neighbours | Trees
