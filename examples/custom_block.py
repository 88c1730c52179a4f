"""Add a block type of your own to `EvolvedFrontEnd`: the autocorrelation at a range of lags.

The two classes are noise with a faint echo, after 300 or 340 samples. No built-in block
type is designed for that.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.pipeline import make_pipeline

from evofeat import EvolvedFrontEnd, make_classifier
from evofeat.problems.frontend import BLOCK_TYPES, Block, Column, register_block_type


@register_block_type  # Only needed to save or load a model that has such blocks.
@dataclass(frozen=True)
class AutocorrelationBlock(Block):
    family = "autocorrelation"

    sample_rate: int
    first_lag: int
    lag_count: int = 64

    @classmethod
    def create_initial(cls, scale):
        return [cls(scale.sample_rate, first_lag) for first_lag in (1, 129, 257)]

    def mutate(self, scale, rng):
        return replace(self, first_lag=max(1, self.first_lag + int(rng.normal(0, 48))))

    def compute(self, samples, sample_rate):
        size = len(samples) + self.first_lag + self.lag_count
        correlation = np.fft.irfft(np.abs(np.fft.rfft(samples, size)) ** 2, size)
        return correlation[self.first_lag :][: self.lag_count] / correlation[0]

    def describe_columns(self):
        lags = range(self.first_lag, self.first_lag + self.lag_count)
        return [Column(f"lag{lag}", time_scale=lag / self.sample_rate) for lag in lags]


def make_echoes(delays, rng):
    noises = rng.normal(0, 0.1, (len(delays), 2048))
    return [(x + 0.2 * np.roll(x, delay), 8000) for x, delay in zip(noises, delays, strict=True)]


rng = np.random.default_rng(0)
delays = np.tile([300, 340], 60)
train, test = make_echoes(delays, rng), make_echoes(delays, rng)
for name, block_types in [
    ("built-in types", BLOCK_TYPES),
    ("with autocorrelation", [*BLOCK_TYPES, AutocorrelationBlock]),
]:
    front_end = EvolvedFrontEnd(generations=6, block_types=block_types, random_state=0)
    model = make_pipeline(front_end, make_classifier(scale=False)).fit(train, delays)
    print(f"{name}: held-out accuracy {model.score(test, delays):.2f}")
