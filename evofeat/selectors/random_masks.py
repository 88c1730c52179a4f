"""Random subsets, as a control for the other selectors."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from evofeat.problems.numerics.array_types import IndexArray
from evofeat.selectors.base import MAX_SEED, MaskSelector, RandomStateLike, clone_selector
from evofeat.selectors.frames import convert_to_pandas, encode_categories, may_have_categories
from evofeat.selectors.sizes import build_top_k_masks, validate_sizes
lazy from evofeat.fitting import fit_steps


class RandomSelector(MaskSelector):
    """Draw random masks of specified sizes. In `ParetoEnsembleClassifier`, all of them vote.

    Parameters
    ----------
    sizes : int, list of int or selector, default=None
        One mask is drawn per size. A selector is fitted, and the sizes of its masks are used.
        None is one mask of half the columns.
    random_state : int, RandomState or None, default=None
        Seeds the masks, and a selector that has no seed.
    n_jobs : int, default=None
        Passed to a selector whose `n_jobs` is None.

    Attributes
    ----------
    masks_ : bool array of shape (n_masks, n_features)
        The masks, in order of size.
    support_ : bool array of shape (n_features,)
        The mask of median size, or of the size that the selector chose.
    """

    _saved = ("support_", "masks_")

    def __init__(
        self,
        sizes: ArrayLike | BaseEstimator | None = None,
        *,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sizes = sizes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Draw the masks. `y` and `groups` are used only by a selector given as `sizes`.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        """
        values = encode_categories(convert_to_pandas(X))[0] if may_have_categories(X) else X
        validate_data(self, values, y, accept_sparse="csr", ensure_all_finite="allow-nan")
        n_features = self.n_features_in_
        rng = check_random_state(self.random_state)
        if hasattr(self.sizes, "get_support"):
            sizes, support_size = self._fit_sizes(X, y, groups, rng.randint(MAX_SEED))
        else:
            requested = (n_features + 1) // 2 if self.sizes is None else self.sizes
            sizes = validate_sizes(requested, n_features)
            support_size = sizes[len(sizes) // 2]
        self.masks_ = build_top_k_masks(rng.random_sample((len(sizes), n_features)), sizes)
        self.support_ = self.masks_[np.abs(sizes - support_size).argmin()]
        return self

    def _fit_sizes(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, seed: int
    ) -> tuple[IndexArray, int]:
        """Fit the selector in `sizes`; return the sizes of its masks and of its support."""
        selector = clone_selector(self.sizes, seed, self.n_jobs)
        fit_steps([selector], X, y, groups)
        support = selector.get_support()
        return np.sort(np.sum(getattr(selector, "masks_", [support]), axis=1)), support.sum()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
