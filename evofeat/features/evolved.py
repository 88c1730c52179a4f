"""A front end that is evolved as a whole: a weighted set of feature blocks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
lazy import pandas as pd
lazy from deap.base import Toolbox
lazy from deap.tools import Logbook

from evofeat.algorithms.errors import InputError, check_integer
from evofeat.data.audio import (
    Recording,
    compute_feature_batches,
    validate_recordings,
)
from evofeat.features.signals import (
    MIN_SAMPLE_COUNT,
    SharedRateTransformer,
    cut_excerpt,
    decode_batches,
    sample_search_rows,
)
from evofeat.problems.frontend.blocks import (
    Block,
    SignalScale,
    compute_blocks,
)
from evofeat.problems.frontend.distances import CLIP_LIMIT, fit_standardisation
from evofeat.problems.numerics.array_types import Array, BoolArray, Float32Array, IndexArray
from evofeat.problems.numerics.signals import Signal
lazy from evofeat.algorithms import Callback, ea_averaged, register_operators, seeded
lazy from evofeat.features.pretrained.block import (
    EncoderBlock,
    build_encoder_blocks,
    build_loader,
    join_starts,
)
lazy from evofeat.features.pretrained.layer_selection import LayerSelector
lazy from evofeat.features.pretrained.reference import resolve_encoder
lazy from evofeat.features.pretrained.statistics import check_device
lazy from evofeat.features.pretrained.transformer import PretrainedFeatures
lazy from evofeat.features.training import get_total_duration
lazy from evofeat.problems.frontend import toolbox as front_end
lazy from evofeat.problems.frontend.operators import normalise_genes
lazy from evofeat.search import Search
lazy from evofeat.validation import check_class_target

_MAX_SEARCH_ROWS = 1500  # An evaluation's time is cubic in this.
_MAX_SEARCH_SAMPLES = 128_000_000  # Over all recordings; longer ones are searched by excerpt.
_PEAK_BYTES_PER_ENCODER_UNIT = 64  # For each row, layer and unit.
_MIN_REUSED_FRACTION = 0.1  # Fewer rows are computed again, because merging copies all others.
_PEAK_BYTES_PER_SAMPLE, _PEAK_BYTES_PER_ROW_PAIR = 14, 250


class EvolvedFrontEnd(SharedRateTransformer):
    """Features for any signal and target, evolved as a weighted set of blocks.

    The block types are filter banks, dilated convolutions, prosody and modulation banks, all at
    the recordings' own rate and time scale. The search starts from a fixed design, and keeps it
    unless held-out groups give clear evidence for a change.

    `transform` returns standardised and weighted columns. Follow it with
    `make_classifier(scale=False)`, because a scaler would undo the weights.

    Parameters
    ----------
    generations : int, default=10
        0 gives the start, without a search. So does a `y` with one recording per class.
    population_size : int, default=8
    task : {"classification", "regression"}, default="classification"
    encoder : str or path, default=None
        A pretrained speech encoder whose layers become blocks too: a Hugging Face name or a
        directory, as for `PretrainedFeatures`. It needs the `pretrained` extra.
    device : str, default="auto"
        Where the encoder runs: "cpu", "cuda", "cuda:N" or "mps". "auto" uses a GPU if there is one.
    sample_rate : int, default=None
        The analysis rate in Hz. None is the highest rate whose band all recordings share.
    block_types : sequence of Block subclasses, default=None
        None is `evofeat.problems.frontend.BLOCK_TYPES`, the four built-in types.
    patience : int, default=None
        Stop after this many generations without a better fitness.
    max_time : float, default=None
        Stop after the first generation that ends later than this many seconds.
    callbacks : sequence of callables, default=None
        Called as `callback(population, logbook)` after each generation; a true result stops.
    checkpoint : path, default=None
        A file in which to record the search, and from which to resume it.
    operators : mapping of slot to callable, default=None
        Replacements for the operators of `make_front_end_toolbox`.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, default=None
    n_jobs : int, default=None
        The number of cores. It never changes a result.

    Attributes
    ----------
    blocks_ : list of Block
        The resolved blocks, heaviest first.
    weights_ : ndarray of shape (n_blocks,)
        Each block's share of the total variance of the output. They sum to 1.
    kept_start_ : bool
        Whether the result is the start of the search. With an `encoder` and `generations` > 0,
        the start already has layers and an encoder weight that were chosen on held-out groups.
    sample_rate_ : int
    history_ : Logbook
        Search fitness, the gain over the start. It is not an estimate of performance.
    stop_reason_ : str

    Examples
    --------
    ```python
    model = make_pipeline(EvolvedFrontEnd(), make_classifier(scale=False))
    model.fit(paths, labels, evolvedfrontend__groups=speakers)
    ```
    """

    _saved = ("blocks_", "weights_", "mean_", "inverse_deviation_")
    _releases_gil = True  # So the folds of a comparison run on threads, and share the recordings.
    _saved_optional = (*SharedRateTransformer._saved_optional, "kept_start_")
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        generations: int = 10,
        population_size: int = 8,
        task: Literal["classification", "regression"] = "classification",
        encoder: str | PathLike[str] | None = None,
        *,
        device: str = "auto",
        sample_rate: int | None = None,
        block_types: Sequence[type[Block]] | None = None,
        patience: int | None = None,
        max_time: float | None = None,
        callbacks: Sequence[Callback] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        operators: Mapping[str, Callable[..., Any]] | None = None,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.generations = generations
        self.population_size = population_size
        self.task = task
        self.encoder = encoder
        self.device = device
        self.sample_rate = sample_rate
        self.block_types = block_types
        self.patience = patience
        self.max_time = max_time
        self.callbacks = callbacks
        self.checkpoint = checkpoint
        self.operators = operators
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def last_layer_baseline(self) -> PretrainedFeatures:
        """Return a transformer of the mean of `encoder`'s last layer. It reads the same cache."""
        if self.encoder is None:
            raise InputError("last_layer_baseline needs an encoder, got encoder=None")
        return PretrainedFeatures(
            self.encoder,
            [-1],
            self.device,
            pooling="mean",
            sample_rate=self._chosen_rate if self.sample_rate is None else self.sample_rate,
            verbose=self.verbose,
            n_jobs=self.n_jobs,
        )

    def precompute(self, X: Sequence[Recording], y: ArrayLike | None = None) -> None:
        """Encode `X` into the disk cache, so that parallel fits on its subsets only read it.

        The estimator is unchanged. `y` only informs the choice of the sample rate. Without an
        `encoder`, nothing is done.
        """
        if self.encoder is not None:
            baseline = self.last_layer_baseline().set_params(sample_rate=self.sample_rate)
            baseline.precompute(X, y)

    def fit(self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Evolve the front end for `y`, on held-out `groups` or else stratified folds."""
        self._fit(X, y, groups, returns_features=False)
        return self

    def fit_transform(
        self, X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None = None
    ) -> Float32Array:
        """Fit, and return the features of `X`, reusing those that the search computed."""
        return self._weight_columns(self._fit(X, y, groups, returns_features=True))

    def transform(self, X: Sequence[Recording]) -> Float32Array:
        """Return (recordings, features): standardised, clipped and weighted columns."""
        check_is_fitted(self)
        return self._weight_columns(self._compute_rows(X))

    def describe_features(self) -> pd.DataFrame:
        """Return one row for each output column, indexed by its name.

        The columns are `family`, `block` (an index into `blocks_`), and, where they apply,
        `low_frequency` and `high_frequency` in Hz and `time_scale` in seconds.
        """
        rows = [
            (block.family, index, *column[1:])
            for index, block in enumerate(self.blocks_)
            for column in block.describe_columns()
        ]
        names = ["family", "block", "low_frequency", "high_frequency", "time_scale"]
        table = pd.DataFrame(rows, self._get_feature_names(), names)
        return table.astype(dict.fromkeys(names[2:], float))

    def estimate_memory(self, X: Sequence[Recording], y: ArrayLike | None = None) -> float:
        """Return the approximate peak memory of `fit(X, y)` in bytes, excluding imports."""
        sample_count = get_total_duration(X) * self._choose_sample_rate(X, y)
        encoder = None if self.encoder is None else resolve_encoder(self.encoder)
        unit_count = encoder.layer_count * encoder.width if encoder else 0
        return (
            _PEAK_BYTES_PER_SAMPLE * min(sample_count, _MAX_SEARCH_SAMPLES)
            + _PEAK_BYTES_PER_ROW_PAIR * min(len(X), _MAX_SEARCH_ROWS) ** 2
            + _PEAK_BYTES_PER_ENCODER_UNIT * len(X) * unit_count
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "mean_" in vars(self)

    def _fit(
        self,
        X: Sequence[Recording],
        y: ArrayLike,
        groups: ArrayLike | None,
        *,
        returns_features: bool,
    ) -> Float32Array:
        """Fit, and return the raw features of all of `X`, or else only of the search's sample."""
        check_integer("generations", self.generations, 0)
        check_integer("population_size", self.population_size, 2, 10_000)
        check_device(self.device)
        recordings = validate_recordings(X)
        if self.task == "classification":
            check_class_target(y)
        target, codes = front_end.encode_target(
            y, groups, len(recordings), self.task, requires_split=False
        )
        self._fit_sample_rate(recordings, y)
        encoder_blocks = self._build_encoder_blocks()
        rows = sample_search_rows(target, _MAX_SEARCH_ROWS)
        max_length = _MAX_SEARCH_SAMPLES // len(rows)
        # The encoder reads whole recordings, so that its results serve every fold and `transform`.
        batches = self._iterate_signals([recordings[row] for row in rows], encoder_blocks)
        signals = [cut_excerpt(signal, max_length) for batch in batches for signal in batch]
        checksums = np.array([(len(samples), samples.std()) for samples, _ in signals])
        weight_hashes = {block.encoder.weight_hash for block in encoder_blocks}
        with Search(self, checksums, target, codes, *weight_hashes) as search:
            weights = self._evolve(
                search, signals, target[rows], None if codes is None else codes[rows]
            )
            self.blocks_ = sorted(weights, key=lambda block: -weights[block])
            self.weights_ = np.array([weights[block] for block in self.blocks_])
            cached = np.hstack(compute_blocks(self.blocks_, signals, self.n_jobs))
            is_whole = np.array([len(samples) < max_length for samples, _ in signals])
            del signals
            required = np.arange(len(recordings)) if returns_features else rows
            is_cached = np.isin(required, rows[is_whole])
            features = self._complete_rows(
                [recordings[row] for row in required], is_cached, cached[is_whole]
            )
            self.mean_, self.inverse_deviation_ = fit_standardisation(
                features[np.isin(required, rows)]
            )
        return features

    def _evolve(
        self,
        search: Search,
        signals: list[Signal],
        target: Array,
        groups: IndexArray | None,
    ) -> dict[Block, float]:
        start = self._build_start(signals, target, groups)
        if not self._can_search(target):
            register_operators(Toolbox(), self.operators or {}, ea_averaged)  # Validates them.
            self.history_, self.stop_reason_ = Logbook(), "generations"
            self.kept_start_ = True
            return start
        options: Any = {"task": self.task, "seed": search.seed, "n_jobs": self.n_jobs}
        toolbox = front_end.make_front_end_toolbox(signals, target, groups, start=start, **options)
        with seeded(search.seed):
            population = toolbox.population(self.population_size)
        population, _ = search.run(
            ea_averaged,
            population,
            toolbox,
            cxpb=front_end.CROSSOVER_PROBABILITY,
            mutpb=front_end.MUTATION_PROBABILITY,
            ngen=self.generations,
        )
        weights = dict(toolbox.resolve(population))
        self.kept_start_ = weights == dict(normalise_genes(start.items()))
        return weights

    def _can_search(self, target: Array) -> bool:
        """Return False for no generations, or if no class has a second recording to hold out."""
        can_hold_out = self.task == "regression" or len(np.unique(target)) < len(target)
        return self.generations > 0 and can_hold_out

    def _build_encoder_blocks(self) -> list[EncoderBlock]:
        if self.encoder is None:
            return []
        return build_encoder_blocks(resolve_encoder(self.encoder), self.sample_rate_)

    def _build_start(
        self, signals: list[Signal], target: Array, groups: IndexArray | None
    ) -> dict[Block, float]:
        encoder_blocks = self._build_encoder_blocks()
        block_types = front_end.BLOCK_TYPES if self.block_types is None else self.block_types
        if not (block_types or encoder_blocks) or not all(
            isinstance(block_type, type) and issubclass(block_type, Block)
            for block_type in block_types
        ):
            raise InputError(f"block_types must be subclasses of Block, got {block_types!r}")
        start = front_end.build_start(SignalScale.measure(signals), block_types)
        if not encoder_blocks:
            return start
        if not self._can_search(target):
            return join_starts(start, encoder_blocks)
        selector = LayerSelector(signals, target, groups, self.n_jobs)
        return selector.select_start(start, encoder_blocks)

    def _iterate_signals(
        self, recordings: Sequence[Recording], encoder_blocks: Collection[EncoderBlock]
    ) -> Iterator[list[Signal]]:
        """Yield batches of decoded recordings, with the statistics that `encoder_blocks` read."""
        if not encoder_blocks:
            return decode_batches(recordings, self.sample_rate_, self.n_jobs)
        loader = build_loader(encoder_blocks, self.encoder, self)
        return loader.iterate_signals(recordings, self.sample_rate_)

    def _compute_rows(self, X: Sequence[Recording]) -> Float32Array:
        if encoder_blocks := [block for block in self.blocks_ if isinstance(block, EncoderBlock)]:
            batches = self._iterate_signals(validate_recordings(X), encoder_blocks)
            return np.vstack(
                [np.hstack(compute_blocks(self.blocks_, batch, self.n_jobs)) for batch in batches]
            )
        return compute_feature_batches(
            partial(_compute_features, self.blocks_),
            X,
            self.sample_rate_,
            min_duration=MIN_SAMPLE_COUNT / self.sample_rate_,
            n_jobs=self.n_jobs,
        )

    def _complete_rows(
        self, recordings: Sequence[Recording], is_cached: BoolArray, cached: Float32Array
    ) -> Float32Array:
        """Return the raw features of `recordings`, given the rows of those that are `cached`."""
        if is_cached.all():
            return cached
        if is_cached.mean() < _MIN_REUSED_FRACTION:
            return self._compute_rows(recordings)
        features = np.empty((len(recordings), cached.shape[1]), np.float32)
        features[is_cached] = cached
        features[~is_cached] = self._compute_rows(list(compress(recordings, ~is_cached)))
        return features

    def _weight_columns(self, features: Float32Array) -> Float32Array:
        """Standardise and weight raw `features` in place, so that their mean variance is 1."""
        counts = np.array([_count_columns(block) for block in self.blocks_])
        features -= self.mean_
        features *= self.inverse_deviation_
        features.clip(-CLIP_LIMIT, CLIP_LIMIT, out=features)
        features *= np.repeat(np.sqrt(self.weights_ * counts.sum() / counts), counts)
        return features

    def _get_feature_names(self) -> list[str]:
        check_is_fitted(self)
        names, counts = [], Counter[str]()
        for block in self.blocks_:
            counts[block.family] += 1
            prefix = f"{block.family}{counts[block.family]}"
            names += [f"{prefix}_{column.name}" for column in block.describe_columns()]
        return names


def _compute_features(blocks: Sequence[Block], signals: Sequence[Signal]) -> Float32Array:
    return np.hstack(compute_blocks(blocks, signals, n_jobs=1))


@lru_cache(maxsize=1024)
def _count_columns(block: Block) -> int:
    return len(block.describe_columns())
