"""OneMax with Gaussian noise, for single-objective loops."""

import hashlib
import random
from collections.abc import Callable, Sequence
from functools import partial
from statistics import NormalDist

from deap.base import Fitness, Toolbox

from evofeat.algorithms import AveragedFitness, BitString, CrossoverScheduler, flip_bits
from evofeat.algorithms.errors import InputError, check_integer
from evofeat.problems.benchmarks.common import create_toolbox, draw_bit_string


class NoisyOneMax:
    """The number of ones, plus noise that is a function of the genes and of the generation."""

    def __init__(self, noise: float) -> None:
        self._noise, self._noise_key = noise, b""

    def __call__(self, individual: Sequence[int]) -> tuple[float]:
        """Return the noisy number of ones."""
        digest = hashlib.blake2b(bytes(map(int, individual)), digest_size=6, key=self._noise_key)
        quantile = (int.from_bytes(digest.digest()) + 0.5) / 2**48
        return (sum(individual) + self._noise * NormalDist().inv_cdf(quantile),)

    def resample(self, generation: int) -> None:
        """Draw the noise of a new generation."""
        self._noise_key = random.randbytes(8)


def make_onemax_toolbox(
    n_bits: int = 100, noise: float = 5.0, fitness: Callable[[], Fitness] = AveragedFitness
) -> Toolbox:
    """Return a toolbox that maximises a noisy count of ones, for `ea_averaged`.

    The noise is redrawn in each generation. Within one, equal genes get equal scores, as they
    would on one split of a data set.

    Parameters
    ----------
    n_bits : int, default=100
    noise : float, default=5.0
        The standard deviation of the Gaussian noise.
    fitness : callable, default=AveragedFitness
        Creates each individual's fitness, which must maximise one objective.

    Returns
    -------
    Toolbox
        Has `population(n)` of `BitString` individuals, binary tournaments, a
        `CrossoverScheduler`, bit flips and `resample`. An individual's noise-free score is its
        `sum`, and `optimum` is the highest such score.
    """
    check_integer("n_bits", n_bits, 1)
    if not noise >= 0:
        raise InputError(f"noise must be >= 0, got {noise!r}")
    evaluator = NoisyOneMax(noise)
    toolbox = create_toolbox(partial(_create_individual, n_bits, fitness), evaluator)
    toolbox.register("mate", CrossoverScheduler())
    toolbox.register("mutate", flip_bits, indpb=1 / n_bits)
    toolbox.register("resample", evaluator.resample)
    toolbox.optimum = n_bits
    return toolbox


def _create_individual(bit_count: int, create_fitness: Callable[[], Fitness]) -> BitString:
    return draw_bit_string(bit_count, create_fitness())
