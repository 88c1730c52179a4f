"""Filter selection by the self-adaptive SPEA of Sidorov et al. (section 4.1)."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
lazy from deap.base import Toolbox

from evofeat.algorithms.errors import InputError, check_choice, check_integer
from evofeat.problems.numerics.array_types import Array, BoolArray, IndexArray
from evofeat.selectors.base import (
    Callbacks,
    CheckpointPath,
    InnerCV,
    MaskSelector,
    Operators,
    RandomStateLike,
    validate_fit_data,
    warn_about_no_signal,
)
from evofeat.selectors.missing_values import MissingValueMixin
from evofeat.selectors.model_inputs import FitTable
lazy from evofeat.algorithms import (
    ClusteredArchive,
    Population,
    best_front,
    decaying_mutation_rate,
    ea_spea,
    hypervolume,
    prune_by_shifted_distance,
    seeded,
)
lazy from evofeat.algorithms.parallel import limit_blas_threads
lazy from evofeat.classifiers import make_classifier
lazy from evofeat.problems.selection import as_masks, make_toolbox
lazy from evofeat.problems.selection.design import restore_numeric_columns
lazy from evofeat.problems.selection.effects.analysis import find_marginal_effects
lazy from evofeat.problems.selection.filter.front import BufferedFront, insert_mask, sort_by_size
lazy from evofeat.problems.selection.wrapper.dataset import Dataset
lazy from evofeat.search import Search
lazy from evofeat.selectors.cross_validation import (
    find_best_mask,
    make_dataset,
    make_validator,
    warn_about_failures,
)

_PAPER_MUTATION_RATE = (1 / 240, 0.11375)  # the constants of equation 5
# More held-out rows than this cost time and rarely change the selected mask.
_TARGET_HELD_OUT_ROWS = 1000


class SPEASelector(MissingValueMixin, MaskSelector):
    """Evolve the front of intra-class (IA) against inter-class (IE) distance, and select a mask.

    The search is fast because it fits no classifier. `SPEASelector.paper()` has the published
    settings, which differ from the defaults.

    Parameters
    ----------
    estimator : classifier, default=None
        `transform` uses the mask of the front on which this has the lowest error in `cv`. None is
        a closed-form ridge discriminant. `X` may contain NaN unless the estimator rejects it.
    max_fdr : float or None, default=0.05
        Before one mask is selected, the columns that F tests do not find at this false discovery
        rate are removed from each mask in which they exceed that fraction. None compares the masks
        as they are, as published.
    population_size : int, default=100
        The number of masks per generation.
    generations : int, default=100
        The maximum number of generations.
    archive_size : int, default=30
        The capacity of SPEA's archive, and the maximum size of the front.
    init : {"ranked", "uniform"}, default="ranked"
        Start from the top-ranked features at all sizes, or from random masks of about half.
    mutation : {"ranked", "flip"}, default="ranked"
        "flip" only flips bits. "ranked" also rebuilds masks from the features that rank best at
        them, and mates masks of similar size.
    front : {"hypervolume", "archive"}, default="hypervolume"
        Return the evaluated masks that maximise hypervolume, or SPEA's final clustered archive.
    standardise : bool, default=True
        Scale each feature to unit variance. Otherwise high-variance features dominate IA and IE.
    mutation_rate : (floor, boost), default=None
        In generation t, a bit flips with probability `floor + boost / 2**t` (equation 5). With
        `mutation="ranked"` that is the probability of re-ranking a mask, and on average at most one
        bit per mask flips. None is `(max(1 / 240, 1 / n_features), 0.11375)`.
    cv : int, splitter or list of splits, default=None
        The inner splits. None holds out a fifth of the rows or `groups`: once for an `estimator`,
        and for the default model until 1,000 rows have been held out.
    max_time : float, default=None
        Stop the search after this many seconds.
    patience : int, default=None
        Stop after this many generations without a gain in hypervolume.
    callbacks : sequence of callables, default=None
        Each is called as `callback(population, logbook)` after every generation. A true result
        stops the search.
    checkpoint : str or path, default=None
        A file from which an interrupted `fit` resumes.
    operators : mapping of str to callable, default=None
        Replacements for the operators of `ea_spea`, by slot name.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int, RandomState or None, default=None
        Seeds the inner splits, the search and an `estimator` that has no seed.
    n_jobs : int, default=None
        The number of cores; -1 uses all. The result does not depend on it.

    Attributes
    ----------
    masks_ : bool array of shape (n_masks, n_features)
        The front, in order of size.
    objectives_ : array of shape (n_masks, 2)
        Each mask's (IA, IE).
    hypervolume_ : float
        The front's hypervolume, with each criterion divided by its value for all features.
    support_ : bool array of shape (n_features,)
        The selected mask.
    signal_found_ : bool or None
        Whether any columns predict `y` significantly; None if `max_fdr` is None. If False, `fit`
        issues a `NoSignalWarning` and selects one column.
    allows_nan_ : bool
        Whether `transform` accepts NaN.
    splits_ : list of (training rows, held-out rows)
        The inner splits that selected `support_`.
    history_ : Logbook
        One record per generation.
    stop_reason_ : str
        The condition that ended the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> SPEASelector(archive_size=5, random_state=0).fit(X, y).masks_.shape
    (5, 13)
    """

    _saved = ("support_", "masks_", "objectives_")
    _saved_optional = (*MissingValueMixin._saved_optional, "signal_found_")

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        max_fdr: float | None = 0.05,
        population_size: int = 100,
        generations: int = 100,
        archive_size: int = 30,
        init: str = "ranked",
        mutation: str = "ranked",
        front: str = "hypervolume",
        standardise: bool = True,
        mutation_rate: tuple[float, float] | None = None,
        cv: InnerCV = None,
        max_time: float | None = None,
        patience: int | None = None,
        callbacks: Callbacks = None,
        checkpoint: CheckpointPath = None,
        operators: Operators = None,
        verbose: bool = False,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.max_fdr = max_fdr
        self.population_size = population_size
        self.generations = generations
        self.archive_size = archive_size
        self.init = init
        self.mutation = mutation
        self.front = front
        self.standardise = standardise
        self.mutation_rate = mutation_rate
        self.cv = cv
        self.max_time = max_time
        self.patience = patience
        self.callbacks = callbacks
        self.checkpoint = checkpoint
        self.operators = operators
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the published method: uniform start, unscaled features, SPEA's archive, an MLP.

        Parameters
        ----------
        **overrides
            Constructor parameters that replace the published settings.
        """
        published: dict[str, Any] = {
            "estimator": make_classifier("mlp", None),
            "max_fdr": None,
            "init": "uniform",
            "mutation": "flip",
            "front": "archive",
            "standardise": False,
            "mutation_rate": _PAPER_MUTATION_RATE,
        }
        return cls(**published | overrides)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the subsets of the columns of `X`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The features. A pandas or polars frame may have categorical and text columns.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        """
        table, y, groups = validate_fit_data(self, X, y, groups)
        check_integer("population_size", self.population_size, 2)
        check_integer("generations", self.generations, 0)
        check_integer("archive_size", self.archive_size, 1)
        check_choice("front", self.front, ("hypervolume", "archive"))
        if self.max_fdr is not None and not (
            isinstance(self.max_fdr, Real) and 0 < self.max_fdr < 1
        ):
            raise InputError(f"max_fdr must be between 0 and 1, or None, got {self.max_fdr!r}")
        with Search(self, table.values, y, groups) as search, limit_blas_threads():
            dataset = self._make_dataset(table, y, groups, search.seed)
            columns, toolbox = self._make_toolbox(dataset)
            bounds = {"reference": toolbox.criteria.reference, "ideal": toolbox.criteria.ideal}
            if "evaluate" in (self.operators or {}):
                bounds = dict.fromkeys(bounds)
            front = self._evolve_front(search, toolbox, bounds)
            candidates = self._list_candidates(dataset, front, columns, search.seed)
            if self.estimator is None:  # Its Gram matrices need only the candidates' columns.
                used = candidates.any(axis=0)
                dataset = dataset.replace_design(dataset.design.restrict_columns(used))
            validator = make_validator(self, table, dataset, search.seed)
            self.support_ = candidates[find_best_mask(candidates, validator)]
            front = insert_mask(front, self.support_[columns], toolbox.criteria, self.archive_size)
            self.masks_ = self._expand_masks(front, columns)
            self.objectives_ = np.array([mask.fitness.values for mask in front])
            self.hypervolume_, self.splits_ = hypervolume(front, **bounds), list(dataset.splits)
            warn_about_failures(validator)
            if self.signal_found_ is False:
                warn_about_no_signal()
        return self

    def _make_toolbox(self, dataset: Dataset) -> tuple[IndexArray, Toolbox]:
        """Return the columns that the masks' bits stand for, and the toolbox."""
        columns, owners, X = np.arange(self.n_features_in_), None, dataset.X
        if issparse(X) or dataset.categorical or np.isnan(X).any():
            columns, owners = np.unique_inverse(dataset.design.owners)
            X = restore_numeric_columns(dataset.design, X, dataset.categorical)
        toolbox = make_toolbox(
            X,
            dataset.y,
            init=self.init,
            mutation=self.mutation,
            standardise=self.standardise,
            n_jobs=self.n_jobs,
            owners=owners,
        )
        return columns, toolbox

    def _list_candidates(
        self, dataset: Dataset, front: Population, columns: IndexArray, seed: int
    ) -> BoolArray:
        """Return the masks to select from, in order of size, and set `signal_found_`."""
        masks, self.signal_found_ = self._expand_masks(front, columns), None
        if self.max_fdr is None or "evaluate" in (self.operators or {}):
            return masks
        rng = np.random.default_rng(seed)
        significant, self.signal_found_ = find_marginal_effects(
            dataset.draw_sample(rng), self.max_fdr, rng
        )
        is_noisy = (masks & ~significant).sum(axis=1) > self.max_fdr * masks.sum(axis=1)
        if is_noisy.any():
            masks = np.vstack([masks[~is_noisy], masks[is_noisy] & significant, significant])
        distinct = {mask.tobytes(): mask for mask in masks}
        return np.array(sorted(filter(np.any, distinct.values()), key=np.count_nonzero))

    def _expand_masks(self, front: Population, columns: IndexArray) -> BoolArray:
        masks = np.zeros((len(front), self.n_features_in_), bool)
        masks[:, columns] = as_masks(front)
        return masks

    def _evolve_front(self, search: Search, toolbox: Toolbox, bounds: dict[str, Any]) -> Population:
        """Run steps 1 to 5 of section 4.1, and return the front in order of size."""
        mutation_schedule = self._make_mutation_schedule(len(toolbox.criteria.varying))
        with seeded(search.seed):
            population = toolbox.population(self.population_size)
        archive, nondominated = ClusteredArchive(self.archive_size), None
        if self.front == "hypervolume":  # The archive then only guides selection.
            archive = ClusteredArchive(self.archive_size, prune=prune_by_shifted_distance)
            nondominated = BufferedFront()
        search.run(
            ea_spea,
            population,
            toolbox,
            self.generations,
            archive=archive,
            halloffame=nondominated,
            mutation_rate=mutation_schedule,
            **bounds,
        )
        front = best_front(nondominated or archive, self.archive_size, bounds["reference"])
        return sort_by_size(front)

    def _make_mutation_schedule(self, n_features: int) -> Callable[[int], float]:
        """Return equation 5 with the constants of `mutation_rate`."""
        rate = self.mutation_rate
        if rate is None:
            # The paper's floor suits 384 features; a narrow table's masks would rarely mutate.
            floor, boost = _PAPER_MUTATION_RATE
            rate = max(floor, 1 / n_features), boost
        if np.shape(rate) != (2,) or not all(isinstance(r, Real) and 0 <= r <= 1 for r in rate):
            raise InputError(f"mutation_rate must be (floor, boost), each 0 to 1, got {rate!r}")
        return partial(decaying_mutation_rate, floor=rate[0], boost=rate[1])

    def _make_dataset(self, table: FitTable, y: Array, groups: Array | None, seed: int) -> Dataset:
        if self.cv is not None:
            return make_dataset(table, y, groups, cv=self.cv, seed=seed)
        splits = make_dataset(table, y, groups, seed=seed).splits
        n_held_out = np.cumsum([len(test) for _, test in splits])
        n_splits = 1
        if self.estimator is None:
            n_splits += int((n_held_out < _TARGET_HELD_OUT_ROWS).sum())
        return make_dataset(table, y, groups, cv=splits[:n_splits])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
