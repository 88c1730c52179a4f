"""Multi-objective wrapper selection: cross-validated error against subset size."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils import Tags

from evofeat.algorithms.errors import InputError, check_choice, check_integer
from evofeat.selectors.base import (
    Callbacks,
    CheckpointPath,
    InnerCV,
    MaskSelector,
    Operators,
    RandomStateLike,
    Scoring,
    validate_fit_data,
    warn_about_no_signal,
)
from evofeat.selectors.missing_values import MissingValueMixin
lazy from evofeat.algorithms import ClusteredArchive, ea_spea, prune_by_shifted_distance, seeded
lazy from evofeat.algorithms.parallel import limit_blas_threads
lazy from evofeat.problems.selection.effects.analysis import Effects, find_effects
lazy from evofeat.problems.selection.wrapper.archive import (
    ArchiveStatistics,
    SubsetArchive,
    choose_subset,
)
lazy from evofeat.problems.selection.wrapper.nonlinear import AdaptiveValidator
lazy from evofeat.problems.selection.wrapper.problem import WrapperProblem, build_wrapper_problem
lazy from evofeat.problems.selection.wrapper.toolbox import make_wrapper_toolbox
lazy from evofeat.search import Search
lazy from evofeat.selectors.constraints import make_constraints, resolve_costs, resolve_kept_columns
lazy from evofeat.selectors.cross_validation import (
    make_dataset,
    make_validator,
    warn_about_failures,
)
lazy from evofeat.validation import TASKS

type Columns = str | int | Iterable[str | int]


class WrapperSelector(MissingValueMixin, MaskSelector):
    """Evolve the Pareto front of cross-validated error against size, and select one subset.

    Hypothesis tests first find the columns that predict `y`, alone or in interactions. The search,
    `ea_spea`, starts from those and from feature rankings, and keeps interacting columns together.

    Parameters
    ----------
    estimator : classifier or regressor, default=None
        The model that scores the masks. None is a much faster closed-form model, which is linear or
        non-linear depending on the mask. `X` may contain NaN unless the estimator rejects it.
    task : {"classification", "regression"}, default=None
        None is the estimator's type, or classification without an estimator.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is the class-balanced error, or 1 - R².
    cv : int, splitter or list of splits, default=5
        The inner splits. An integer gives stratified, shuffled folds that keep `groups` whole.
    min_features : int, default=1
        The minimum subset size.
    max_features : int, default=None
        The maximum subset size. None is `choose` if that is an integer, and otherwise a quarter
        of the columns, clipped to 32 to 256. The default model lowers it if the other columns are
        noise.
    keep : list of column names or indices, default=None
        Columns that every subset must contain. They count towards its size.
    feature_groups : list of lists of column names or indices, default=None
        The columns of each list are selected together or not at all.
    feature_costs : array of shape (n_features,) or mapping, default=None
        A cost >= 0 for every column, in order or by name. The second objective is then the total
        cost. None counts the columns.
    choose : {"best", "one-se"} or int, default="best"
        The subset that `transform` uses: the one of lowest error, the smallest or cheapest within
        one standard error of that, or the best with exactly this many columns.
    population_size : int, default=50
        The number of masks per generation.
    generations : int, default=40
        The maximum number of generations. 0 selects from the initial population.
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
    support_ : bool array of shape (n_features,)
        The selected subset.
    masks_ : bool array of shape (n_masks, n_features)
        The front, by size or cost. It includes a size given as `choose`, even if dominated.
    objectives_ : array of shape (n_masks, 2)
        Each mask's error, and its size or cost. For every scorer the error is the score of perfect
        predictions minus the mask's score. The search minimised it, so it is optimistic.
    interactions_ : list of tuples
        The significant interactions among the selected columns, strongest first. Each has column
        names if `X` had them, and otherwise indices.
    signal_found_ : bool
        Whether `X` predicts `y` significantly. If not, `fit` issues a `NoSignalWarning` and, unless
        `choose` is an integer, selects the fewest columns allowed.
    max_features_ : int
        The maximum size that was searched.
    n_evaluations_ : int
        The number of distinct masks evaluated.
    kernel_ : bool
        Whether the default model scored the selected subset with non-linear terms or a kernel.
    allows_nan_ : bool
        Whether `transform` accepts NaN.
    splits_ : list of (training rows, held-out rows)
        The inner splits.
    history_ : Logbook
        One record per generation.
    stop_reason_ : str
        The condition that ended the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> WrapperSelector(choose=3, random_state=0).fit_transform(X, y).shape
    (178, 3)
    """

    _saved = ("support_", "masks_", "objectives_")
    _saved_optional = (*MissingValueMixin._saved_optional, "interactions_", "signal_found_")

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        task: str | None = None,
        scoring: Scoring = None,
        cv: InnerCV = 5,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Columns | None = None,
        feature_groups: Iterable[Columns] | Mapping[str, Columns] | None = None,
        feature_costs: ArrayLike | Mapping[str, float] | None = None,
        choose: str | int = "best",
        population_size: int = 50,
        generations: int = 40,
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
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.keep = keep
        self.feature_groups = feature_groups
        self.feature_costs = feature_costs
        self.choose = choose
        self.population_size = population_size
        self.generations = generations
        self.max_time = max_time
        self.patience = patience
        self.callbacks = callbacks
        self.checkpoint = checkpoint
        self.operators = operators
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Search the subsets of the columns of `X`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The features. A pandas or polars frame may have categorical and text columns.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        sample_weight : array of shape (n_samples,), default=None
            Non-negative row weights, used for fitting and for scoring.
        """
        check_integer("population_size", self.population_size, 2)
        check_integer("generations", self.generations, 0)
        is_classification = self._resolve_task() == "classification"
        table, y, groups = validate_fit_data(
            self, X, y, groups, is_classification=is_classification
        )
        costs = resolve_costs(self)
        size = int(self.choose) if isinstance(self.choose, Integral) else None
        is_default_evaluator = "evaluate" not in (self.operators or {})
        with Search(self, table.values, y, groups, sample_weight) as search, limit_blas_threads():
            seed, rng = search.seed, np.random.default_rng(search.seed)
            dataset = make_dataset(
                table,
                y,
                groups,
                cv=self.cv,
                is_classification=is_classification,
                sample_weight=sample_weight,
                required=resolve_kept_columns(self),
                seed=seed,
            )
            constraints = make_constraints(self, dataset.design.varying)
            effects = find_effects(dataset.draw_sample(rng), rng)
            dataset = dataset.add_terms(effects.terms)
            validator = make_validator(self, table, dataset, seed)
            problem = build_wrapper_problem(
                dataset,
                constraints,
                validator,
                effects,
                size=size,
                costs=costs,
                excludes_noise=self.estimator is None and size is None and is_default_evaluator,
                seed=seed,
            )
            archive = self._evolve_front(search, problem)
            rule = self.choose
            if not problem.has_signal and size is None and is_default_evaluator:
                rule = min(archive.best_by_size)
            front, selected_index = choose_subset(archive, rule, problem.objectives)
            self.masks_ = constraints.decode_masks(front)
            self.objectives_ = np.array([member.fitness.values for member in front])
            self.support_ = self.masks_[selected_index]
            self.n_evaluations_, self.splits_ = len(archive.mask_keys), list(dataset.splits)
            self._describe_selection(problem, effects)
            warn_about_failures(validator)
            if not self.signal_found_:
                warn_about_no_signal()
        return self

    def _evolve_front(self, search: Search, problem: WrapperProblem) -> SubsetArchive:
        toolbox = make_wrapper_toolbox(problem)
        with seeded(search.seed):
            population = toolbox.population(self.population_size)
        archive = SubsetArchive(problem.objectives.constraints)
        search.run(
            ea_spea,
            population,
            toolbox,
            ngen=self.generations,
            stats=ArchiveStatistics(archive),
            archive=ClusteredArchive(prune=prune_by_shifted_distance),
            halloffame=archive,
        )
        return archive

    def _describe_selection(self, problem: WrapperProblem, effects: Effects) -> None:
        """Set `max_features_`, `signal_found_`, `interactions_` and `kernel_`."""
        support, validator = self.support_, problem.objectives.validator
        self.max_features_ = problem.objectives.constraints.max_size
        self.signal_found_ = problem.has_signal
        names = getattr(self, "feature_names_in_", range(len(support)))
        self.interactions_ = [
            tuple(names[column] for column in columns)
            for columns in effects.list_interactions(support)
        ]
        self.kernel_ = self.estimator is None and (
            any(support[[*term.columns]].all() for term in effects.terms)
            or (isinstance(validator, AdaptiveValidator) and validator.uses_kernel(support))
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _resolve_task(self) -> str:
        check_choice("task", self.task, (*TASKS, None))
        estimator, task = self.estimator, self.task
        if estimator is None:
            return task or "classification"
        if is_classifier(estimator) or is_regressor(estimator):
            task = "classification" if is_classifier(estimator) else "regression"
        if task is None:
            raise InputError(f"estimator must be a classifier or a regressor, got {estimator!r}")
        if self.task not in (None, task):
            raise InputError(
                f"task={self.task!r} conflicts with the {task} estimator {estimator!r}"
            )
        return task
