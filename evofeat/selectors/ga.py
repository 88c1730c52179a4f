"""The single-objective wrapper GA, a baseline of Sidorov et al. (section 5)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
lazy from deap.tools import selBest

from evofeat.algorithms.errors import check_integer
from evofeat.selectors.base import (
    Callbacks,
    CheckpointPath,
    InnerCV,
    MaskSelector,
    Operators,
    RandomStateLike,
    Scoring,
    validate_fit_data,
)
from evofeat.selectors.missing_values import MissingValueMixin
lazy from evofeat.algorithms import ea_averaged, seeded
lazy from evofeat.problems.selection.wrapper.toolbox import make_ga_toolbox
lazy from evofeat.search import Search
lazy from evofeat.selectors.cross_validation import (
    make_dataset,
    make_validator,
    warn_about_failures,
)


class GASelector(MissingValueMixin, MaskSelector):
    """Minimise cross-validated error with a conventional genetic algorithm.

    It uses uniform initialisation, binary tournaments, uniform crossover, one elite and a bit-flip
    probability of 1 / n_features. Size is not an objective, so it selects about half the columns;
    use `WrapperSelector` for small subsets.

    Parameters
    ----------
    estimator : classifier, default=None
        The model that scores the masks. None is `WrapperSelector`'s closed-form linear model.
        `X` may contain NaN unless the estimator rejects it.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is the class-balanced error.
    cv : int, splitter or list of splits, default=5
        The inner splits. An integer gives stratified, shuffled folds that keep `groups` whole.
    population_size : int, default=20
        The number of masks per generation.
    generations : int, default=30
        The maximum number of generations.
    max_time : float, default=None
        Stop the search after this many seconds.
    patience : int, default=None
        Stop after this many generations without a gain in the best fitness.
    callbacks : sequence of callables, default=None
        Each is called as `callback(population, logbook)` after every generation. A true result
        stops the search.
    checkpoint : str or path, default=None
        A file from which an interrupted `fit` resumes.
    operators : mapping of str to callable, default=None
        Replacements for the operators of `ea_averaged`, by slot name.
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
    allows_nan_ : bool
        Whether `transform` accepts NaN.
    history_ : Logbook
        One record per generation.
    stop_reason_ : str
        The condition that ended the search.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        scoring: Scoring = None,
        cv: InnerCV = 5,
        population_size: int = 20,
        generations: int = 30,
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
        self.scoring = scoring
        self.cv = cv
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

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the subsets of the columns of `X`.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The target.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, stay on one side of every inner split.
        """
        check_integer("population_size", self.population_size, 2)
        check_integer("generations", self.generations, 0)
        table, y, groups = validate_fit_data(self, X, y, groups)
        with Search(self, table.values, y, groups) as search:
            dataset = make_dataset(table, y, groups, cv=self.cv, seed=search.seed)
            validator = make_validator(self, table, dataset, search.seed)
            toolbox = make_ga_toolbox(self.n_features_in_, validator)
            with seeded(search.seed):
                population = toolbox.population(self.population_size)
            population, _ = search.run(
                ea_averaged, population, toolbox, cxpb=1.0, mutpb=1.0, ngen=self.generations
            )
            self.support_ = np.array(selBest(population, 1)[0], dtype=bool)
            warn_about_failures(validator)
        return self
