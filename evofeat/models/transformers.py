"""Frozen replacements for scikit-learn's transformers, which compute from plain arrays.

A loaded model consists of these, so it is independent of the scikit-learn version that fitted it.
"""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data
lazy from sklearn.preprocessing import normalize

from evofeat.algorithms.errors import InputError
from evofeat.preprocessing import Matrix
from evofeat.problems.numerics.array_types import Array


class FrozenStep(BaseEstimator):
    """A fitted step that can be applied, but not fitted again."""

    n_features_in_: int

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> NoReturn:
        """Raise `InputError`. With a no-op, cross-validation would report training scores."""
        raise InputError("A loaded model cannot be fitted again; build a new pipeline instead.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _validate_input(
        self, X: ArrayLike, *, allow_nan: bool = False, allow_sparse: bool = False
    ) -> Matrix:
        return validate_data(
            self,
            X,
            dtype=(np.float64, np.float32),  # as in scikit-learn, so that the rounding is equal
            ensure_all_finite="allow-nan" if allow_nan else True,
            accept_sparse="csr" if allow_sparse else False,
            reset=False,
        )


@dataclass(eq=False)
class OmittedEstimator(FrozenStep):
    """A placeholder for an estimator parameter that only `fit` uses, and that is not stored.

    Its `allow_nan` tag is kept, because the enclosing selector's tag is derived from it.
    """

    name: str
    allow_nan: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_nan
        return tags


@dataclass(eq=False, repr=False)
class Scaler(OneToOneFeatureMixin, TransformerMixin, FrozenStep):
    """Compute (X - `centre`) / `scale` * `factor` + `offset`, and clip it to any `bounds`.

    Four terms reproduce the float32 rounding of each scikit-learn scaler; two would not.
    """

    centre: Array | None = None
    scale: Array | None = None
    factor: Array | None = None
    offset: Array | None = None
    bounds: tuple[float, float] | None = None

    def transform(self, X: ArrayLike) -> Array:
        """Return the scaled features."""
        rows = self._validate_input(X, allow_nan=True)
        terms = self.centre, self.scale, self.factor, self.offset
        for operation, term in zip(
            (np.subtract, np.divide, np.multiply, np.add), terms, strict=True
        ):
            rows = rows if term is None else operation(rows, term.astype(rows.dtype))
        return rows if self.bounds is None else rows.clip(*self.bounds)


@dataclass(eq=False, repr=False)
class RowNormaliser(OneToOneFeatureMixin, TransformerMixin, FrozenStep):
    """Scale each row to unit length in the given `norm`."""

    norm: str

    def transform(self, X: ArrayLike) -> Array:
        """Return the scaled rows."""
        return np.asarray(normalize(self._validate_input(X), norm=self.norm))


@dataclass(eq=False, repr=False)
class ColumnFilter(OneToOneFeatureMixin, TransformerMixin, FrozenStep):
    """Select the columns in the mask `support`, and replace NaN with `fill`, if it is given."""

    support: Array
    fill: Array | None = None

    def transform(self, X: ArrayLike) -> Matrix:
        """Return the selected columns."""
        rows = self._validate_input(X, allow_nan=True, allow_sparse=self.fill is None)
        if self.fill is not None:
            rows = np.where(np.isnan(rows), self.fill.astype(rows.dtype), rows)
        return rows[:, self.support]

    def get_support(self, indices: bool = False) -> Array:
        """Return the mask of the selected columns, or their indices."""
        return np.flatnonzero(self.support) if indices else self.support

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the selected columns."""
        return np.asarray(super().get_feature_names_out(input_features)[self.support])


@dataclass(eq=False, repr=False)
class Projection(TransformerMixin, FrozenStep):
    """Subtract `centre` and multiply by `matrix`, of shape (n_features, n_components)."""

    centre: Array
    matrix: Array
    names: Array

    def transform(self, X: ArrayLike) -> Array:
        """Return the components."""
        return np.asarray((self._validate_input(X) - self.centre) @ self.matrix)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the components."""
        return self.names
