"""Majority voting over the masks of a selector's front (Sidorov et al., section 4.2)."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import InputTags, Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray
from evofeat.selectors.base import MAX_SEED, RandomStateLike, clone_selector, validate_fit_data
from evofeat.selectors.frames import (
    convert_to_pandas,
    is_mixed_frame,
    make_frame_if_required,
    may_have_categories,
    take_frame_columns,
)
from evofeat.selectors.missing_values import MissingValueMixin, declares_nan_support
from evofeat.selectors.spea import SPEASelector
lazy from evofeat.algorithms import Interrupted, derive_seed
lazy from evofeat.algorithms.parallel import run_tasks
lazy from evofeat.classifiers import disable_calibration, make_classifier
lazy from evofeat.fitting import clone_with_seed, fit_steps


class ParetoEnsembleClassifier(MissingValueMixin, ClassifierMixin, BaseEstimator):
    """Fit one model per mask of a selector's front, and predict by majority vote.

    This is section 4.2 of Sidorov et al. Ties go to the class of higher summed probability, if
    the models give probabilities, and then to the first class.

    Parameters
    ----------
    selector : selector, default=None
        Any selector that sets `masks_` in `fit`. None is `SPEASelector()`.
    estimator : classifier, default=None
        The model for each mask. None is `make_classifier("mlp")`, the paper's network. `X` may
        contain NaN if both the selector and the estimator accept it.
    random_state : int, RandomState or None, default=None
        Seeds the selector and the models, unless they have their own seeds.
    n_jobs : int, default=None
        The number of models to fit in parallel; -1 uses all cores. The result does not depend
        on it.

    Attributes
    ----------
    selector_ : selector
        The fitted selector.
    masks_ : bool array of shape (n_masks, n_features)
        Its front.
    estimators_ : list of classifiers
        One fitted model per mask.
    classes_ : array of shape (n_classes,)
        The class labels.
    allows_nan_ : bool
        Whether `predict` accepts NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ParetoEnsembleClassifier(SPEASelector(archive_size=5), random_state=0).fit(X, y)
    >>> len(model.estimators_)
    5
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _saved = ("masks_", "estimators_", "classes_")

    def __init__(
        self,
        selector: BaseEstimator | None = None,
        estimator: BaseEstimator | None = None,
        *,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.selector = selector
        self.estimator = estimator
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the selector, then one model per mask.

        If Ctrl-C interrupts the search, the models are fitted on the current front before
        `KeyboardInterrupt` is raised.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        """
        fit_table, y, groups = validate_fit_data(self, X, y, groups)
        table = fit_table.values if fit_table.frame is None else fit_table.frame
        seed = int(check_random_state(self.random_state).randint(MAX_SEED))
        selector = SPEASelector() if self.selector is None else self.selector
        if self.random_state is None and getattr(selector, "checkpoint", None) is not None:
            seed = 0  # A resumed fit must give the selector the same seed.
        selector = clone_selector(selector, seed, self.n_jobs)
        interruption = None
        try:
            fit_steps([selector], X, y, groups)
        except Interrupted as error:
            interruption = error
        if not hasattr(selector, "masks_"):
            raise InputError(
                "selector must set masks_, as SPEASelector and WrapperSelector do, but "
                f"{type(selector).__name__} does not"
            )

        masks = np.asarray(selector.masks_, dtype=bool)
        estimator = make_classifier("mlp", None) if self.estimator is None else self.estimator
        members = [clone_with_seed(estimator, derive_seed(seed, i), 0) for i in range(len(masks))]
        largest_first = np.argsort(-masks.sum(axis=1), kind="stable").tolist()
        names = getattr(self, "feature_names_in_", None)
        data = _TrainingData(members, masks, table, y, groups, names)
        fitted = dict(
            run_tasks(_fit_member, data, largest_first, n_jobs=self.n_jobs, n_long=len(masks))
        )
        self.selector_, self.masks_, self.classes_ = selector, masks, np.unique(y)
        self.estimators_ = [fitted[i] for i in range(len(masks))]
        if interruption:
            raise interruption
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return each class's fraction of the votes, with shape (n_samples, n_classes).

        The models' mean probability counts as one extra vote, which can only break ties.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        """
        check_is_fitted(self)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        settings = {"accept_sparse": "csc", "ensure_all_finite": finite}
        table = convert_to_pandas(X) if (is_mixed := may_have_categories(X)) else X
        table = validate_data(self, table, reset=False, skip_check_array=is_mixed, **settings)
        names = getattr(self, "feature_names_in_", None)
        votes = np.zeros((table.shape[0], len(self.classes_)))
        probabilities = np.zeros_like(votes)
        for mask, member in zip(self.masks_, self.estimators_, strict=True):
            columns = _select_member_input(member, table, names, mask)
            votes += member.predict(columns)[:, None] == self.classes_
            if hasattr(member, "predict_proba"):
                probabilities += member.predict_proba(columns)
            else:
                probabilities += 1 / len(self.classes_)
        return (votes + probabilities / len(self.masks_)) / (len(self.masks_) + 1)

    def predict(self, X: ArrayLike) -> Array:
        """Return the majority class of each row.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def _declares_nan_support(self) -> bool:
        estimator = make_classifier("mlp", None) if self.estimator is None else self.estimator
        return self._get_selector_tags().allow_nan and declares_nan_support(estimator)

    def _get_selector_tags(self) -> InputTags:
        return get_tags(SPEASelector() if self.selector is None else self.selector).input_tags

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._get_selector_tags().sparse
        return tags


class _TrainingData(NamedTuple):
    members: list[BaseEstimator]
    masks: BoolArray
    X: Array
    y: Array
    groups: Array | None
    names: Array | None


def _fit_member(data: _TrainingData, index: int, n_cores: int) -> BaseEstimator:
    disable_calibration(member := data.members[index])
    columns = _select_member_input(member, data.X, data.names, data.masks[index])
    fit_steps([member], columns, data.y, data.groups)
    return member


def _select_member_input(
    member: BaseEstimator, X: Array, names: Array | None, mask: BoolArray
) -> ArrayLike:
    if is_mixed_frame(X):
        return take_frame_columns(X, mask)  # type: ignore[no-any-return]
    columns = X[:, mask]
    if issparse(columns):
        return columns if get_tags(member).input_tags.sparse else columns.toarray()  # type: ignore[attr-defined]
    frame = None if names is None else make_frame_if_required(member, columns, names[mask])
    return columns if frame is None else frame
