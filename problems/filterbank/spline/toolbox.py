"""The search for a spline bank (Vignolo et al.), as a DEAP toolbox."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from deap import base, tools
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from evofeat.algorithms import AveragedFitness, Individual, clone, keep_elite
from evofeat.problems.filterbank.cepstra import compute_cepstral_features, pack_banks
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.filterbank.spline.classifiers import make_fitness_classifier
from evofeat.problems.filterbank.spline.encoding import HIGH, LOW, Gain, clip_genes, spline_bank
from evofeat.problems.filterbank.spline.fitness import Chromosome, HeldOutRecall
from evofeat.problems.filterbank.splits import encode_labels
from evofeat.problems.numerics.array_types import (
    FloatArray,
)


class ClassRecalls(base.Fitness):
    """One recall to maximise for each class."""

    def __init__(self, n_classes: int = 2) -> None:
        self.weights = (1.0,) * n_classes
        super().__init__()

    def __deepcopy__(self, memo: dict[int, Any]) -> ClassRecalls:
        duplicate = ClassRecalls(len(self.weights))
        duplicate.wvalues = self.wvalues
        return duplicate


def make_toolbox(
    spectra: Spectra,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    n_filters: int = 26,
    n_cepstra: int = 13,
    variances: bool = True,
    gain: Gain = "log",
    estimator: BaseEstimator | str | None = None,
    per_class: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
) -> base.Toolbox:
    """Return the paper's operators for `ea_averaged`, or with `per_class` for `ea_spea`.

    Selection, crossover, mutation and elitism follow Vignolo et al., section 3.3. `spectra` is
    the concatenation of each recording's `speech_spectra`, and `y` holds the class labels. Splits
    are drawn from `seed` and are disjoint in `groups`. The other arguments are those of
    `SplineCepstra`.
    """
    labels, group_codes = encode_labels(y, groups, len(spectra))
    compute_features = partial(
        _compute_features, spectra, n_filters, n_cepstra, variances, gain, n_jobs
    )
    classifier = make_fitness_classifier(estimator, seed)
    evaluator = HeldOutRecall(
        compute_features,
        labels,
        group_codes,
        classifier,
        per_class=per_class,
        seed=seed,
        n_jobs=n_jobs,
    )
    fitness = partial(ClassRecalls, int(labels.max()) + 1) if per_class else AveragedFitness

    toolbox = base.Toolbox()
    toolbox.register("individual", _draw_individual, fitness)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("clone", clone)
    toolbox.register("evaluate", evaluator)
    toolbox.register("repair", clip_genes)
    if per_class:
        toolbox.register("select", tools.selTournament, tournsize=2)
        toolbox.register("mate", tools.cxOnePoint)
        toolbox.register("mutate", redraw_genes)
    else:
        toolbox.register("resample", evaluator.resample)
        toolbox.register("select", tools.selTournament, tournsize=4)
        toolbox.register("mate", tools.cxOnePoint)
        toolbox.register("mutate", redraw_one_gene)
        toolbox.register("survive", keep_elite)
    return toolbox


def redraw_one_gene(individual: list[float]) -> tuple[list[float]]:
    """Redraw one random gene uniformly within its bounds (Vignolo et al., section 3.3)."""
    i = random.randrange(len(individual))
    individual[i] = random.uniform(LOW[i], HIGH[i])
    return (individual,)


def redraw_genes(individual: list[float], indpb: float) -> tuple[list[float]]:
    """Redraw one gene with probability `indpb` times the gene count."""
    return redraw_one_gene(individual) if random.random() < indpb * len(LOW) else (individual,)


def _draw_individual(fitness: Callable[[], base.Fitness]) -> Individual:
    return Individual(map(random.uniform, LOW, HIGH, strict=True), fitness())


def _compute_features(
    spectra: Spectra,
    n_filters: int,
    n_cepstra: int,
    variances: bool,
    gain: Gain,
    n_jobs: int | None,
    chromosomes: Sequence[Chromosome],
) -> FloatArray:
    frequencies = spectra.framing.frequencies
    banks = [spline_bank(genes, frequencies, n_filters, gain) for genes in chromosomes]
    return compute_cepstral_features(spectra, pack_banks(banks, n_cepstra), variances, n_jobs)
