"""Whether the estimator inside a selector accepts NaN.

The tags of a `Pipeline`, `ColumnTransformer` or `GridSearchCV` do not answer that, so `fit` tests
the estimator on the data, and the selector's tag is derived from the nested estimators.
"""

from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from evofeat.problems.numerics.array_types import Array
from evofeat.selectors.model_inputs import FitTable
lazy from evofeat.fitting import list_estimators


class MissingValueMixin:
    """Sets the `allow_nan` tag of a selector that passes NaN on to its `estimator`.

    The default model, `estimator=None`, accepts NaN.
    """

    estimator: BaseEstimator | None
    # A model file does not store `estimator`.
    _saved_optional: tuple[str, ...] = ("allows_nan_",)

    def _update_nan_support(self, table: FitTable, y: Array, has_nan: bool) -> bool:
        """Set and return `allows_nan_`, testing `estimator` on `table` if that contains NaN."""
        if self.estimator is not None and has_nan:
            self.allows_nan_ = not table.rejects_nan(self.estimator, y)
        else:
            self.allows_nan_ = self._declares_nan_support()
        return self.allows_nan_

    def _declares_nan_support(self) -> bool:
        return self.estimator is None or declares_nan_support(self.estimator)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = (
            getattr(self, "allows_nan_", False) or self._declares_nan_support()
        )
        return tags


def declares_nan_support(estimator: BaseEstimator) -> bool:
    """Return whether `estimator` contains an imputer, or all its innermost estimators allow NaN."""
    parts = list_estimators(estimator)
    if any(hasattr(part, "missing_values") for part in parts):
        return True
    leaves = [part for part in parts if len(list_estimators(part)) == 1]
    return all(get_tags(leaf).input_tags.allow_nan for leaf in leaves)
