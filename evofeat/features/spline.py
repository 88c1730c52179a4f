"""Cepstra of an evolved filter bank (Vignolo et al.)."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from deap import tools
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evofeat.algorithms import Callback, ClusteredArchive, ea_averaged, ea_spea, seeded
from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.data.audio import Recording, map_signal_batches
from evofeat.features.cepstral import CepstralTransformer
from evofeat.features.mel import MelCepstra, build_mel_baseline
from evofeat.features.training import get_total_duration, sample_recordings
from evofeat.problems.filterbank import Bank, make_toolbox, spline_bank
from evofeat.problems.filterbank.spectra import Spectra, compute_speech_spectra
from evofeat.problems.filterbank.spline.encoding import Gain
from evofeat.problems.numerics.array_types import (
    FloatArray,
)
from evofeat.search import Search

_MAX_SEARCH_SAMPLES = 8 * 3600 * 8000  # 8 hours at 8 kHz, which give at most 2 GB of spectra.
_PEAK_BYTES_PER_SAMPLE = 17  # The spectra exist twice while they are concatenated.


class SplineCepstra(CepstralTransformer):
    """Cepstral statistics from a filter bank optimized by a genetic algorithm.

    Two splines, eight genes in all, give the filters' positions and gains. Each generation is
    scored on a new split, and fitness is the mean of an individual's scores.

    Parameters
    ----------
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses 8,000, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_filters : int, default=26
        Number of triangular filters.
    n_cepstra : int, default=13
        Number of cepstral coefficients, starting at c0.
    variances : bool, default=True
        Whether to append each coefficient's variance, which gives 29 features instead of 16.
    gain : {"log", "energy"}, default="log"
        Whether gains weight each band's log energy or, as in the paper, its energy.
        Standardization cancels a nonzero gain on the energy.
    estimator : classifier, "ridge" or None, default=None
        The fitness classifier. None is a cubic SVM on standardized features. "ridge" is a
        closed-form quadratic classifier, which is faster on thousands of recordings.
    objectives : {"uar", "per_class"}, default="uar"
        Maximize unweighted average recall with `ea_averaged`, or each class's recall with
        `ea_spea`. The latter uses the member of the front with the highest mean recall.
    population_size : int, default=30
        Number of individuals per generation.
    generations : int, default=300
        Maximum number of generations.
    patience : int or None, default=30
        Stop after this many generations without improvement of the best fitness.
    max_time : float, default=None
        Time limit of the search, in seconds.
    callbacks : sequence of callables, default=None
        Each is called as `callback(population, logbook)` after every generation.
    checkpoint : path, default=None
        File from which an interrupted search resumes.
    operators : mapping of str to callable, default=None
        Replacements for the toolbox's operators, by slot name.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Seed of the search.
    n_jobs : int, default=None
        Number of threads. It does not change the result.

    Attributes
    ----------
    sample_rate_ : int
        The analysis rate in Hz.
    bank_ : ndarray of shape (n_filters, n_bins)
        The filter weights.
    frequencies_ : ndarray of shape (n_bins,)
        The frequency of each bin, in Hz.
    peaks_ : ndarray of shape (n_filters,)
        The center frequency of each filter, in Hz.
    band_weights_ : ndarray of shape (n_filters,) or None
        The weights on the log energies. None with `gain="energy"`, whose gains are in `bank_`.
    genes_ : ndarray of shape (8,)
        The parameters of the two splines.
    front_, objectives_ : ndarray
        With `objectives="per_class"`: the front's genes, and their recalls in the search.
    history_ : Logbook
        Search fitness, which is optimistic: it is not an estimate of performance.
    stop_reason_ : str
        The criterion that ended the search.
    """

    _saved = ("genes_",)
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        sample_rate: int | None = None,
        *,
        n_filters: int = 26,
        n_cepstra: int = 13,
        variances: bool = True,
        gain: Gain = "log",
        estimator: BaseEstimator | Literal["ridge"] | None = None,
        objectives: Literal["uar", "per_class"] = "uar",
        population_size: int = 30,
        generations: int = 300,
        patience: int | None = 30,
        max_time: float | None = None,
        callbacks: Sequence[Callback] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        operators: Mapping[str, Callable[..., Any]] | None = None,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.n_filters = n_filters
        self.n_cepstra = n_cepstra
        self.variances = variances
        self.gain = gain
        self.estimator = estimator
        self.objectives = objectives
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.max_time = max_time
        self.callbacks = callbacks
        self.checkpoint = checkpoint
        self.operators = operators
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Return the published settings: 8 kHz, 16 features and gains on band energies.

        `changes` override any constructor parameter.
        """
        return cls(8000, variances=False, gain="energy").set_params(**changes)  # type: ignore[no-any-return]

    def baseline(self) -> MelCepstra:
        """Return MFCC with the same rate, filter count and statistics."""
        return build_mel_baseline(
            self, n_filters=self.n_filters, n_cepstra=self.n_cepstra, variances=self.variances
        )

    @property
    def band_weights_(self) -> FloatArray | None:
        """The weight on each band's log energy."""
        bank = self._build_bank()
        return bank.band_weights if self.gain == "log" else None

    def fit(self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Evolve the bank for class labels `y`, on splits that are disjoint in `groups`."""
        self._check_settings()
        self._fit_sample_rate(X, y)
        framing = self._build_framing()
        max_seconds = _MAX_SEARCH_SAMPLES / self.sample_rate_
        recordings, labels, group_codes = sample_recordings(X, y, groups, max_seconds)
        spectra = Spectra.join(
            map_signal_batches(
                lambda signals: compute_speech_spectra(
                    [samples for samples, _ in signals], framing
                ),
                recordings,
                self.sample_rate_,
                min_duration=self._limit_min_duration(framing.shortest),
                n_jobs=self.n_jobs,
            )
        )
        settings = ("n_filters", "n_cepstra", "variances", "gain", "estimator", "n_jobs")
        with Search(self, spectra.summary, labels, group_codes) as search:
            toolbox = make_toolbox(
                spectra,
                labels,
                group_codes,
                per_class=self.objectives == "per_class",
                seed=search.seed,
                **{name: getattr(self, name) for name in settings},
            )
            with seeded(search.seed):
                population = toolbox.population(self.population_size)
            if self.objectives == "uar":
                population, _ = search.run(ea_averaged, population, toolbox, ngen=self.generations)
                self.genes_ = np.array(tools.selBest(population, 1)[0])
            else:
                archive = ClusteredArchive(self.population_size)
                search.run(ea_spea, population, toolbox, ngen=self.generations, archive=archive)
                self.front_ = np.array(list(archive))
                self.objectives_ = np.array([member.fitness.values for member in archive])
                self.genes_ = self.front_[self.objectives_.mean(axis=1).argmax()]
        return self

    def estimate_memory(self, X: Sequence[Recording], y: ArrayLike | None = None) -> float:
        """Return the approximate peak memory of `fit(X, y)` in bytes, excluding imports."""
        sample_count = get_total_duration(X) * self._choose_sample_rate(X, y)
        return _PEAK_BYTES_PER_SAMPLE * min(sample_count, _MAX_SEARCH_SAMPLES)

    def __sklearn_is_fitted__(self) -> bool:
        return "genes_" in vars(self)

    def _check_settings(self) -> None:
        check_integer("population_size", self.population_size, 2, 100_000)
        check_integer("generations", self.generations, 0)
        check_choice("gain", self.gain, ("log", "energy"))
        check_choice("objectives", self.objectives, ("uar", "per_class"))

    def _build_bank(self) -> Bank:
        check_is_fitted(self)
        return spline_bank(self.genes_.tolist(), self.frequencies_, self.n_filters, self.gain)
