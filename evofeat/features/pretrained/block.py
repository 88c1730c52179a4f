"""The layers of a pretrained encoder, as blocks of the front-end search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.features.pretrained.pooling import POOLINGS
from evofeat.features.pretrained.reference import EncoderReference, ModelName
from evofeat.features.pretrained.statistics import StatisticsLoader, choose_nominal_rate
from evofeat.problems.frontend.blocks import Block, Column, SignalScale
from evofeat.problems.numerics.array_types import Array
from evofeat.problems.numerics.signals import Signal

DEFAULT_POOLINGS = ("mean", "level_mean", "feed_forward")


class EncodingSettings(Protocol):
    """The parameters of an estimator that say how the encoder is run."""

    device: str
    n_jobs: int | None
    verbose: bool


@dataclass(frozen=True)
class EncoderBlock(Block):
    """One statistic over time of one layer of a frozen encoder.

    Attributes
    ----------
    encoder : EncoderReference
    nominal_rate : int
        The encoder reads a signal as if it had this sample rate.
    layer : int
        1 is the first transformer layer.
    pooling : {"mean", "level_mean", "deviation", "feed_forward"}
        See `PretrainedFeatures`.
    """

    family: ClassVar[str] = "encoder"

    encoder: EncoderReference
    nominal_rate: int
    layer: int
    pooling: str

    def __post_init__(self) -> None:
        check_integer("nominal_rate", self.nominal_rate, 4000, 96_000)
        check_integer("layer", self.layer, 1, self.encoder.layer_count)
        check_choice("pooling", self.pooling, POOLINGS)

    @classmethod
    def create_initial(cls, scale: SignalScale) -> list[Self]:
        """Return no blocks, because no encoder is known. `build_encoder_blocks` takes one."""
        return []

    def describe_columns(self) -> list[Column]:
        """Name each column after its layer, pooling and unit."""
        prefix = f"layer{self.layer}_{self.pooling}"
        return [Column(f"{prefix}_{unit}") for unit in range(self.encoder.width)]

    @staticmethod
    def compute_batch(
        blocks: Sequence[EncoderBlock], signals: Sequence[Signal]
    ) -> list[list[Array]]:
        """Slice each signal's statistics. Any that are missing are encoded with device="auto"."""
        features = {}
        for block in sorted(blocks, key=lambda block: -block.layer):  # The deepest serves all.
            statistics = StatisticsLoader(block.encoder, block.nominal_rate, block.layer).load(
                signals
            )
            index = block.layer - 1, POOLINGS.index(block.pooling)
            features[block] = [values[index] for values in statistics]
        return [features[block] for block in blocks]

    def mutate(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block with an adjacent layer or a different pooling."""
        if rng.random() < 0.3:
            layer = np.clip(self.layer + rng.choice([-1, 1]), 1, self.encoder.layer_count)
            return replace(self, layer=int(layer))
        return replace(self, pooling=str(rng.choice([p for p in POOLINGS if p != self.pooling])))

    def draw(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block with a random layer and pooling."""
        layer = int(rng.integers(self.encoder.layer_count)) + 1
        return replace(self, layer=layer, pooling=str(rng.choice(POOLINGS)))


def build_loader(
    blocks: Iterable[EncoderBlock], model: ModelName | None, settings: EncodingSettings
) -> StatisticsLoader:
    """Return a loader for all of `blocks`, which reads `model` if that is a directory."""
    deepest = max(blocks, key=lambda block: block.layer)
    options = settings.device, settings.n_jobs, settings.verbose
    return StatisticsLoader(
        deepest.encoder.relocate(model), deepest.nominal_rate, deepest.layer, *options
    )


def build_encoder_blocks(encoder: EncoderReference, sample_rate: int) -> list[EncoderBlock]:
    """Return the default poolings of every layer."""
    layers, rate = range(1, encoder.layer_count + 1), choose_nominal_rate(sample_rate)
    return [EncoderBlock(encoder, rate, i, pooling) for i in layers for pooling in DEFAULT_POOLINGS]


def join_starts(
    plain_start: Mapping[Block, float], blocks: Sequence[EncoderBlock], share: float = 0.5
) -> dict[Block, float]:
    """Return weights that sum to 1, of which `blocks` have `share`, or all without other blocks."""
    share = share if plain_start else 1
    start = {block: (1 - share) * weight for block, weight in plain_start.items()}
    return start | dict.fromkeys(blocks, share / len(blocks))
