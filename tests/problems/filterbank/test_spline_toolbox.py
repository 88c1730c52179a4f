import numpy as np
import pytest

from evofeat.algorithms import seeded
from evofeat.problems.filterbank import Framing, Spectra, make_toolbox, speech_spectra
from evofeat.problems.filterbank.spline.encoding import HIGH, LOW
from evofeat.problems.filterbank.spline.fitness import HeldOutRecall
from evofeat.problems.filterbank.spline.toolbox import redraw_genes

LABELS = np.repeat([0, 1], [30, 10])


@pytest.fixture(scope="module")
def toolbox():
    noises = np.random.default_rng(0).normal(size=(40, 1000)).astype(np.float32)
    return make_toolbox(Spectra.join([speech_spectra(x, Framing()) for x in noises]), LABELS)


def test_initial_population_is_uniform_within_bounds(toolbox):
    with seeded(0):
        fractions = (np.array(toolbox.population(500)) - LOW) / np.subtract(HIGH, LOW)
    assert 0 <= fractions.min() < fractions.max() <= 1
    assert (
        pytest.approx(np.tile([0.25, 0.75], (8, 1)), abs=0.07)
        == np.quantile(fractions, [0.25, 0.75], axis=0).T
    )


def test_mutation_redraws_exactly_one_gene(toolbox):
    with seeded(0):
        parents = toolbox.population(100)
        changed = np.array([toolbox.mutate(toolbox.clone(p))[0] for p in parents]) != parents
    assert (changed.sum(axis=1) == 1).all()
    assert changed.any(axis=0).all()


def test_indpb_is_probability_per_gene():
    with seeded(0):
        genes = np.array([redraw_genes([-1] * 8, indpb=0.05)[0] for _ in range(2000)])
    assert np.mean(genes != -1) == pytest.approx(0.05, abs=0.005)


def test_batch_matches_single_evaluations(toolbox):
    with seeded(0):
        population = toolbox.population(4)
    toolbox.resample(1)
    batch = toolbox.evaluate.func.batch(population)
    toolbox.resample(1)
    assert [toolbox.evaluate(individual) for individual in population] == [*map(tuple, batch)]


def test_caches_features_per_chromosome_and_scores_per_split():
    computed, tested = [], []

    def compute_features(chromosomes):
        computed.extend(chromosomes)
        return np.zeros((len(chromosomes), 40, 1))

    def predict_first_class(features, labels, split):
        tested.append(tuple(split.test))
        return np.zeros(len(split.test), int)

    evaluator = HeldOutRecall(compute_features, LABELS, None, predict_first_class)
    # Accuracy would be 0.75.
    assert evaluator.batch([[1], [2], [1]]).tolist() == [[0.5]] * 3
    evaluator([2])
    evaluator.resample(1)
    evaluator.batch([[1], [3]])
    assert computed == [(1,), (2,), (3,)]
    assert len(tested) == 4
    assert tested[0] == tested[1] != tested[2] == tested[3]
