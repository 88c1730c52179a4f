"""The DEAP toolbox that searches for one modulation bank."""

from collections.abc import Callable
from functools import partial

import numpy as np
from deap import base, cma
from deap.tools import Logbook
from numpy.typing import ArrayLike

from evofeat.algorithms import Individual, Population
from evofeat.problems.filterbank.modulation.encoding import N_GENES
from evofeat.problems.filterbank.modulation.fitness import HeldOutLogLikelihood
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.filterbank.splits import encode_labels
from evofeat.problems.numerics.array_types import (
    FloatArray,
)

SIGMA = 0.5  # The initial step size of CMA-ES.


class MirroredStrategy(cma.Strategy):
    """DEAP's CMA-ES with samples in opposite pairs (Brockhoff et al., 2010).

    Mirroring prevents the random drift of genes that do not affect fitness.
    """

    def generate(self, ind_init: Callable[[list[float]], Individual]) -> Population:
        """Return `lambda_` individuals: the later half mirrors the earlier about the mean."""
        half = super().generate(np.array)[: (self.lambda_ + 1) // 2]
        samples = [*half, *(2 * self.centroid - sample for sample in half)]
        return [ind_init(sample.tolist()) for sample in samples[: self.lambda_]]


def make_modulation_toolbox(
    spectra: Spectra,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    population_size: int = 12,
    seed: int = 0,
    n_jobs: int | None = None,
) -> base.Toolbox:
    """Return a CMA-ES toolbox for `ea_strategy`, initialized at the mel bank.

    `spectra` is the concatenation of each recording's `windowed_spectra` for one window, and `y`
    holds the class labels. Folds are drawn from `seed` and are disjoint in `groups`. Each
    generation has `population_size` individuals, which are scored on `n_jobs` threads.
    """
    evaluator = HeldOutLogLikelihood(spectra, *encode_labels(y, groups, len(spectra)), seed, n_jobs)
    strategy = MirroredStrategy(np.zeros(N_GENES), SIGMA, lambda_=population_size)
    toolbox = base.Toolbox()
    toolbox.register("generate", partial(strategy.generate, Individual))
    toolbox.register("update", strategy.update)
    toolbox.register("evaluate", evaluator)
    toolbox.register("resample", evaluator.resample)
    return toolbox


class CentroidHistory(list[FloatArray]):
    """A callback that records the centroid of each generation's fitter half."""

    def __call__(self, population: Population, logbook: Logbook) -> None:
        """Record one generation's centroid."""
        ranked = sorted(population, key=lambda individual: individual.fitness, reverse=True)
        self.append(np.mean(ranked[: (len(ranked) + 1) // 2], axis=0))

    def compute_mean(self) -> FloatArray:
        """Return the mean centroid of the run's second half; the best individual is noisier."""
        if not self:
            return np.zeros(N_GENES)
        return np.asarray(np.mean(self[len(self) // 2 :], axis=0))
