"""Features from an ensemble of filter banks over frequency and modulation frequency."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from deap.base import Toolbox
from deap.tools import Logbook
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evofeat.algorithms import Callback, derive_seed, ea_strategy, register_operators
from evofeat.algorithms.errors import check_integer
from evofeat.algorithms.parallel import get_dask_client, run_tasks
from evofeat.data.audio import Recording, compute_feature_batches, map_signal_batches
from evofeat.features.base import ResamplingTransformer
from evofeat.features.mel import MelCepstra, build_mel_baseline
from evofeat.features.training import get_total_duration, sample_recordings
from evofeat.problems.filterbank.kernels import Dynamics, Filters
from evofeat.problems.filterbank.modulation import contours, encoding, pitch
from evofeat.problems.filterbank.modulation.analysis import (
    get_centred_framing,
    get_summary_names,
    load_windowed_spectra,
)
from evofeat.problems.filterbank.modulation.toolbox import CentroidHistory, make_modulation_toolbox
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.numerics.array_types import (
    Array,
    FloatArray,
)
from evofeat.problems.numerics.signals import Signal
lazy from evofeat.search import Search

WINDOWS = tuple(encoding.MEMBERS)
_MAX_SEARCH_SECONDS = 4 * 3600  # Duration times bank count, which gives under 1 GB of spectra.
_PEAK_BYTES_PER_BANK_SECOND = 100_000
_MIN_DURATION = 0.030  # Seconds.


class ModulationCepstra(ResamplingTransformer):
    """Spectral, pitch and voicing dynamics, from an ensemble of evolved filter banks.

    Each bank has its own frame length. Splines define its filters over frequency and over
    modulation frequency, and further genes weight the frames. CMA-ES optimizes the genes for
    class separation on held-out groups, with an L2 penalty towards the initial mel bank.

    Parameters
    ----------
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses 16,000, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_banks : int, default=3
        Number of banks, at most 8. They share `max_time` equally.
    population_size : int, default=12
        Number of individuals per generation.
    generations : int, default=16
        Number of generations per bank. 0 gives the initial banks.
    patience : int, default=None
        Stop a bank's search after this many generations without improvement.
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
    banks_ : list of ModulationBank
        Each has `matrix`, `frequencies`, `peaks`, `band_weights`, `floor`, `window`,
        `modulation_matrix`, `modulation_frequencies` and `emphasis`.
    genes_ : ndarray of shape (n_banks, n_genes)
        The parameters of each bank.
    history_ : Logbook
        Search fitness of each `member`. It is optimistic: not an estimate of performance.
    stop_reason_ : str
        The criterion that ended the last search.
    """

    _saved = ("genes_",)
    _releases_gil = True  # So the folds of a comparison run on threads, and share the recordings.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        sample_rate: int | None = None,
        *,
        n_banks: int = 3,
        population_size: int = 12,
        generations: int = 16,
        patience: int | None = None,
        max_time: float | None = None,
        callbacks: Sequence[Callback] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        operators: Mapping[str, Callable[..., Any]] | None = None,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.n_banks = n_banks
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

    def baseline(self) -> MelCepstra:
        """Return MFCC means and variances with the same rate and filter count."""
        return build_mel_baseline(self, n_filters=encoding.N_FILTERS, n_cepstra=20)

    @property
    def banks_(self) -> list[encoding.ModulationBank]:
        """The fitted banks."""
        check_is_fitted(self)
        return [
            encoding.modulation_bank(genes, get_centred_framing(self.sample_rate_, window))
            for genes, window in zip(self.genes_, WINDOWS, strict=False)
        ]

    def fit(self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Evolve the banks for class labels `y`, on held-out `groups` or else stratified folds."""
        self._fit(X, y, groups)
        return self

    def fit_transform(
        self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None = None
    ) -> FloatArray:
        """Fit, and return the features of `X`, reusing the search's spectra if it held all."""
        members = self._fit(X, y, groups)
        if members and len(members[0]) == len(X):
            return _compute_features(members, self._pack_banks())
        return self.transform(X)

    def transform(self, X: Sequence[Recording]) -> FloatArray:
        """Return (recordings, features): the bank-independent columns, then each bank's."""
        packed = self._pack_banks()

        def compute_rows(signals: list[Signal]) -> FloatArray:
            windows = zip(*_analyse_signals(len(packed), signals), strict=True)
            return _compute_features([Spectra.join(parts) for parts in windows], packed)

        return compute_feature_batches(
            compute_rows,
            X,
            self.sample_rate_,
            min_duration=self._get_min_duration(),
            n_jobs=self.n_jobs,
        )

    def export(self) -> dict[str, Array]:
        """Return arrays for `numpy.savez` that define the banks' features in plain NumPy.

        Each key ends in its bank's number, except `combs` and `pitches` of the pitch tracker.
        """
        combs = pitch.build_combs(get_centred_framing(self.sample_rate_, pitch.WINDOW))
        arrays: dict[str, Array] = {"combs": combs.copy(), "pitches": pitch.OCTAVES.copy()}
        for number, bank in enumerate(self.banks_, 1):
            arrays |= {
                f"taper{number}": bank.framing.taper.copy(),
                f"matrix{number}": bank.matrix,
                f"floor{number}": np.asarray(bank.floor),
                f"projection{number}": bank.projection(contours.N_CEPSTRA),
                f"emphasis{number}": bank.emphasis,
                f"lags{number}": bank.modulation_matrix @ contours.build_lag_spectrum(),
            }
        return arrays

    def estimate_memory(self, X: Sequence[Recording], y: ArrayLike | None = None) -> float:
        """Return the approximate peak memory of `fit(X, y)` in bytes, excluding imports."""
        bank_seconds = min(get_total_duration(X) * self.n_banks, _MAX_SEARCH_SECONDS)
        return _PEAK_BYTES_PER_BANK_SECOND * bank_seconds

    def __sklearn_is_fitted__(self) -> bool:
        return "genes_" in vars(self)

    def _fit(self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None) -> list[Spectra]:
        """Fit, and return the spectra that each bank was evolved on."""
        check_integer("n_banks", self.n_banks, 1, len(WINDOWS))
        check_integer("population_size", self.population_size, 4, 10_000)
        check_integer("generations", self.generations, 0)
        self._fit_sample_rate(X, y)
        recordings, labels, group_codes = sample_recordings(
            X, y, groups, _MAX_SEARCH_SECONDS / self.n_banks
        )
        genes, history = np.zeros((self.n_banks, encoding.N_GENES)), Logbook()
        if not self.generations:
            # No search runs, but its parameters are still validated.
            Search(self)
            register_operators(Toolbox(), self.operators or {}, ea_strategy)
            self.genes_, self.history_, self.stop_reason_ = genes, history, "generations"
            return []
        members = self._compute_spectra(recordings)
        with Search(self, members[0].summary, labels, group_codes) as search:
            evolve = partial(self._evolve_bank, search, labels, group_codes)
            for member, (member_genes, logbook) in self._run_members(evolve, members):
                genes[member], self.stop_reason_ = member_genes, logbook.stop_reason
                history.extend({"member": member, **row} for row in logbook)
                if search.interrupted:
                    break
            self.genes_, self.history_ = genes, history
        return members

    def _compute_spectra(self, X: Sequence[Recording]) -> list[Spectra]:
        batches = map_signal_batches(
            partial(_analyse_signals, self.n_banks),
            X,
            self.sample_rate_,
            min_duration=self._get_min_duration(),
            n_jobs=self.n_jobs,
        )
        windows = list(zip(*chain.from_iterable(batches), strict=True))
        del batches  # Each window's parts are then freed as soon as they are joined.
        return [Spectra.join(windows.pop(0)) for _ in range(self.n_banks)]

    def _get_min_duration(self) -> float:
        return max(self._limit_min_duration(_MIN_DURATION), 2 / self.sample_rate_)

    def _run_members[Result](
        self, evolve: Callable[..., Result], members: list[Spectra]
    ) -> Iterable[tuple[int, Result]]:
        """Run the searches sequentially on all cores, or concurrently on a Dask cluster."""
        member_indices = range(len(members))
        if get_dask_client() is None:
            return ((number, evolve(members, number, self.n_jobs)) for number in member_indices)
        return sorted(run_tasks(evolve, members, member_indices, n_jobs=1, n_long=len(members)))

    def _evolve_bank(
        self,
        search: Search,
        y: ArrayLike,
        groups: ArrayLike | None,
        members: list[Spectra],
        member: int,
        n_jobs: int | None,
    ) -> tuple[FloatArray, Logbook]:
        toolbox = make_modulation_toolbox(
            members[member],
            y,
            groups,
            population_size=self.population_size,
            seed=derive_seed(search.seed, member),
            n_jobs=n_jobs,
        )
        centroids = CentroidHistory()
        _, logbook = search.run(
            ea_strategy,
            toolbox,
            ngen=self.generations,
            member=member,
            max_time=self.max_time and self.max_time / self.n_banks,
            callbacks=[centroids, *(self.callbacks or ())],
        )
        return centroids.compute_mean(), logbook

    def _pack_banks(self) -> list[tuple[Filters, Dynamics]]:
        return [contours.pack_modulation_banks([bank]) for bank in self.banks_]

    def _get_feature_names(self) -> list[str]:
        check_is_fitted(self)
        names, members = contours.get_contour_names(), range(1, len(self.genes_) + 1)
        return [
            *get_summary_names(),
            *(f"bank{member}_{name}" for member in members for name in names),
        ]


def _analyse_signals(bank_count: int, signals: list[Signal]) -> list[tuple[Spectra, ...]]:
    return load_windowed_spectra(signals, signals[0][1], WINDOWS[:bank_count])


def _compute_features(members: list[Spectra], packed: list[tuple[Filters, Dynamics]]) -> FloatArray:
    parts = [
        contours.compute_contour_features(s, *p)[0] for s, p in zip(members, packed, strict=True)
    ]
    return np.concatenate([members[0].summary, *parts], axis=1)
