from dataclasses import dataclass

import numpy as np
import pytest
from deap import tools
from scipy.spatial.distance import pdist
from sklearn.kernel_ridge import KernelRidge

from evofeat.algorithms import Individual, ea_averaged, seeded
from evofeat.problems.frontend import Block, Column, Signal, make_front_end_toolbox
from evofeat.problems.frontend.kernel_ridge import KernelRidgeScorer
from evofeat.problems.frontend.operators import FRONT_END_CROSSOVERS
from evofeat.problems.numerics.linalg import invert_positive_definite

FOLDS = [np.arange(start, 60, 4) for start in range(4)]


@dataclass(frozen=True)
class SampleBlock(Block):
    """Three consecutive samples. Only block 7 is informative, and the start lacks it."""

    family = "sample"
    index: int

    @classmethod
    def create_initial(cls, scale):
        return [cls(index) for index in range(4)]

    def describe_columns(self):
        return [Column(str(offset)) for offset in range(3)]

    def compute(self, samples, sample_rate):
        return samples[3 * self.index :][:3]

    def mutate(self, scale, rng):
        return SampleBlock(int(rng.integers(8)))


START = {SampleBlock(index): 0.25 for index in range(4)}


def run_search(effect_size, seed=0, mate=None, n_jobs=None):
    rng, y = np.random.default_rng(seed), np.arange(160) % 2
    samples = rng.normal(size=(160, 24)).astype(np.float32)
    samples[:, 21:] += effect_size * y[:, None]
    signals = [Signal(row, 100) for row in samples]
    groups = np.arange(160) // 8
    toolbox = make_front_end_toolbox(signals, y, groups, start=START, seed=seed, n_jobs=n_jobs)
    if mate is not None:
        toolbox.register("mate", mate)
    with seeded(seed):
        population = toolbox.population(8)
    population, _ = ea_averaged(population, toolbox, 0.7, 1.0, 10, seed=seed)
    return toolbox.resolve(population)


def test_inverse_matches_numpy():
    rows = np.random.default_rng(0).normal(size=(70, 200))
    matrix = rows @ rows.T
    inverse = invert_positive_definite(matrix.astype(np.float32))
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-7)
    with pytest.raises(np.linalg.LinAlgError):
        invert_positive_definite(-np.eye(3, dtype=np.float32))


def test_held_out_scores_match_refitted_kernel_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = X[:, 0] + rng.normal(0, 0.3, 60)
    y = (y - y.mean()) / y.std()
    errors = np.empty(60)
    for fold in FOLDS:
        model = KernelRidge(0.2, kernel="rbf", gamma=0.5)
        model.fit(np.delete(X, fold, axis=0), np.delete(y, fold))
        errors[fold] = model.predict(X[fold]) - y[fold]
    kernel = np.exp(-0.5 * pdist(X, "sqeuclidean")).astype(np.float32)
    scores = KernelRidgeScorer(y).fit(kernel, FOLDS).row_scores
    np.testing.assert_allclose(scores, -np.log1p(errors**2), atol=1e-4)


@pytest.mark.parametrize("is_continuous", [False, True])
def test_sensitivity_matches_finite_differences(is_continuous):
    X = np.random.default_rng(0).normal(size=(60, 3))
    scorer = KernelRidgeScorer(X[:, 0] if is_continuous else np.digitize(X[:, 0], [-0.5, 1]))
    distances, direction = pdist(X, "sqeuclidean") / 3, pdist(X[:, 1:], "sqeuclidean")

    def fit_shifted(step):
        kernel = np.exp(-0.5 * (distances + step * direction)).astype(np.float32)
        return scorer.fit(kernel, FOLDS)

    slope = (fit_shifted(0.005).row_scores - fit_shifted(-0.005).row_scores).mean() / 0.01
    assert fit_shifted(0).sensitivity @ direction == pytest.approx(slope, rel=0.02)


@pytest.mark.parametrize("mate", [None, tools.cxOnePoint])
def test_search_finds_an_informative_block_outside_the_start(mate):
    weights = run_search(1.5, mate=mate)
    assert weights[SampleBlock(7)] > 0.2  # Ten times the weight that the penalty favours.
    assert sum(weights.values()) == pytest.approx(1)


def test_search_keeps_the_start_on_noise():
    assert all(run_search(0, seed) == START for seed in range(5))


def test_result_does_not_depend_on_n_jobs():
    assert run_search(1.5, n_jobs=2) == run_search(1.5)


@pytest.mark.parametrize("name", FRONT_END_CROSSOVERS)
def test_crossover_conserves_each_blocks_total_weight(name):
    a, b, c = map(SampleBlock, range(3))
    with seeded(1):
        children = FRONT_END_CROSSOVERS[name](
            Individual([(a, 0.7), (b, 0.3)]), Individual([(b, 0.6), (c, 0.4)])
        )
    totals = [sum(dict(child).get(block, 0) for child in children) for block in (a, b, c)]
    assert totals == pytest.approx([0.7, 0.9, 0.4])
