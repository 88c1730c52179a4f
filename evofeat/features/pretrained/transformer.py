"""An audio transformer that pools the layers of a frozen speech encoder."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Recording, validate_recordings
from evofeat.features.pretrained.block import DEFAULT_POOLINGS, EncoderBlock, build_loader
from evofeat.features.pretrained.reference import EncoderReference, ModelName, resolve_encoder
from evofeat.features.pretrained.statistics import (
    check_device,
    choose_nominal_rate,
)
from evofeat.features.signals import SharedRateTransformer, cut_excerpt, sample_search_rows
from evofeat.problems.frontend.blocks import compute_blocks
from evofeat.problems.numerics.array_types import Float32Array
lazy from evofeat.features.pretrained.layer_selection import LayerSelector
lazy from evofeat.problems.frontend.toolbox import encode_target
lazy from evofeat.validation import check_class_target

_MAX_SELECTION_ROWS = 1500  # The time to score a range of layers is cubic in this.


class PretrainedFeatures(SharedRateTransformer):
    """Statistics over time of the layers of a frozen speech encoder.

    It needs the `pretrained` extra. Each recording is encoded once, without padding, and its
    statistics are cached on disk. The columns are not standardised.

    Parameters
    ----------
    model : str or path
        A Hugging Face name, optionally as `NAME@REVISION`, or a directory. The architecture is
        Whisper, wav2vec 2.0, HuBERT or WavLM, and the weights are safetensors.
    layers : sequence of int, default=None
        1 is the first transformer layer, and -1 the last. None lets `fit` choose a range of
        layers, or all of them without `y`.
    device : str, default="auto"
        "cpu", "cuda", "cuda:N" or "mps". "auto" uses a GPU if there is one.
    pooling : str or sequence of str, default=("mean", "level_mean", "feed_forward")
        Each gives one column for each unit of a layer. "mean" and "deviation" are those of the
        layer's normalised output, and "level_mean" weights loud frames more. "feed_forward" is
        a projection of the log deviations of the units inside the feed-forward network.
    task : {"classification", "regression"}, default="classification"
        The task for which the layers are chosen.
    sample_rate : int, default=None
        Recordings are first resampled to this rate in Hz. None is the highest rate whose band
        all recordings share.
    verbose : bool, default=False
        Show a progress bar.
    n_jobs : int, default=None
        The number of cores. It never changes a result.

    Attributes
    ----------
    layers_ : list of int
        The layers in use, from 1. `transform` runs the encoder only as far as the deepest.
    blocks_ : list of EncoderBlock
        The layer and pooling of each group of columns, with the encoder's revision and hash.
    sample_rate_ : int

    Examples
    --------
    ```python
    model = make_pipeline(PretrainedFeatures("openai/whisper-base"), make_classifier())
    model.fit(paths, labels, pretrainedfeatures__groups=speakers)
    ```
    """

    _saved = ("blocks_",)
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        model: ModelName,
        layers: Sequence[int] | None = None,
        device: str = "auto",
        *,
        pooling: str | Sequence[str] = DEFAULT_POOLINGS,
        task: Literal["classification", "regression"] = "classification",
        sample_rate: int | None = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.layers = layers
        self.device = device
        self.pooling = pooling
        self.task = task
        self.sample_rate = sample_rate
        self.verbose = verbose
        self.n_jobs = n_jobs

    @property
    def layers_(self) -> list[int]:
        """The layers in use, from 1."""
        return list(dict.fromkeys(block.layer for block in self.blocks_))

    def precompute(self, X: Sequence[Recording], y: ArrayLike | None = None) -> None:
        """Encode `X` into the disk cache, so that parallel fits on its subsets only read it.

        The estimator is unchanged. `y` only informs the choice of the sample rate.
        """
        recordings, rate = validate_recordings(X), self._choose_sample_rate(X, y)
        blocks = self._build_blocks(resolve_encoder(self.model), rate)
        build_loader(blocks, self.model, self).fill_disk_cache(recordings, rate)

    def fit(
        self, X: Sequence[Recording], y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Choose the layers for `y`, on held-out `groups` or else stratified folds."""
        check_device(self.device)
        recordings, encoder = validate_recordings(X), resolve_encoder(self.model)
        self._fit_sample_rate(recordings, y)
        blocks = self._build_blocks(encoder, self.sample_rate_)
        if self.layers is None and y is not None:
            blocks = self._select_layers(blocks, recordings, y, groups)
        self.blocks_ = blocks
        return self

    def fit_transform(
        self, X: Sequence[Recording], y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Float32Array:
        """Fit, and return the features of `X`."""
        return self.fit(X, y, groups).transform(X)

    def transform(self, X: Sequence[Recording]) -> Float32Array:
        """Return (recordings, features), ordered by layer, then pooling, then unit."""
        check_is_fitted(self)
        loader = build_loader(self.blocks_, self.model, self)
        batches = loader.iterate_signals(validate_recordings(X), self.sample_rate_)
        return np.vstack([np.hstack(compute_blocks(self.blocks_, batch)) for batch in batches])

    def __sklearn_is_fitted__(self) -> bool:
        return "blocks_" in vars(self)

    def _build_blocks(self, encoder: EncoderReference, sample_rate: int) -> list[EncoderBlock]:
        """Return the blocks of `layers`, or of all layers if that is None."""
        count, rate = encoder.layer_count, choose_nominal_rate(sample_rate)
        layers = _list_values("layers", range(1, count + 1) if self.layers is None else self.layers)
        for layer in layers:
            if isinstance(layer, bool) or layer == 0 or layer not in range(-count, count + 1):
                raise InputError(
                    f"layers must be from 1 to {count}, or from -{count} to -1, got {layer!r}"
                )
        return [
            EncoderBlock(encoder, rate, layer, pooling)
            for layer in dict.fromkeys(int(layer) % (count + 1) for layer in layers)
            for pooling in dict.fromkeys(_list_values("pooling", self.pooling))
        ]

    def _select_layers(
        self,
        blocks: Sequence[EncoderBlock],
        recordings: Sequence[Recording],
        y: ArrayLike,
        groups: ArrayLike | None,
    ) -> list[EncoderBlock]:
        if self.task == "classification":
            check_class_target(y)
        target, codes = encode_target(y, groups, len(recordings), self.task)
        rows = sample_search_rows(target, _MAX_SELECTION_ROWS)
        loader = build_loader(blocks, self.model, self)
        batches = loader.iterate_signals([recordings[row] for row in rows], self.sample_rate_)
        signals = [
            cut_excerpt(signal, 0) for batch in batches for signal in batch
        ]  # Statistics only.
        codes = None if codes is None else codes[rows]
        return LayerSelector(signals, target[rows], codes, self.n_jobs).select_layers(blocks)

    def _get_feature_names(self) -> list[str]:
        check_is_fitted(self)
        return [column.name for block in self.blocks_ for column in block.describe_columns()]


def _list_values(name: str, values: object) -> list[Any]:
    """Return a single value or an iterable as a list that is not empty."""
    items = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not items:
        raise InputError(f"{name} must not be empty")
    return items
