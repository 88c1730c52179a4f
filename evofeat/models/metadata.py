"""The summary of the training data in a model file."""

from dataclasses import dataclass
from math import inf

from evofeat.models.novelty import Novelty


@dataclass(eq=False)
class Training:
    """The target's name and, for audio, a summary of the training recordings.

    `typical_duration` is the median in seconds, and `long_duration` the 99th percentile.
    """

    target: str
    typical_duration: float | None = None
    long_duration: float | None = None
    novelty: Novelty | None = None

    def __post_init__(self) -> None:
        for duration in (self.typical_duration, self.long_duration):
            if duration is not None and not 0 < duration < inf:
                raise ValueError(f"a training duration must be positive and finite, got {duration}")
