import numpy as np
import pytest
from sklearn.linear_model import Ridge

from evofeat.algorithms import Individual, seeded
from evofeat.problems.filterbank import Spectra, make_modulation_toolbox, windowed_spectra
from evofeat.problems.filterbank.modulation.encoding import N_GENES
from evofeat.problems.filterbank.modulation.toolbox import MirroredStrategy
from evofeat.problems.filterbank.ridge import compute_held_out_outputs

RNG = np.random.default_rng(0)
Y = np.arange(48) % 3
COLOURED = [np.convolve(RNG.normal(size=2000), [1, 0.9 * (label - 1)]) for label in Y]
SPECTRA = Spectra.join([windowed_spectra(x.astype("f4"), 8000, [0.030])[0] for x in COLOURED])


def test_held_out_outputs_match_separate_ridge_fits():
    X, weights = RNG.normal(2, 1, (48, 7)), RNG.uniform(0.5, 2, 48)
    folds = np.array_split(RNG.permutation(48), 3)
    outputs = compute_held_out_outputs(X, Y, weights, folds, penalty=4)
    for fold in folds:
        train = np.setdiff1d(np.arange(48), fold)
        ridge = Ridge(alpha=4).fit(X[train], np.eye(3)[Y[train]], weights[train])
        assert outputs[fold] == pytest.approx(ridge.predict(X[fold]))


def compute_initial_fitness(y, groups):
    return make_modulation_toolbox(SPECTRA, y, groups).evaluate(np.zeros(N_GENES))[0]


def test_fitness_is_unbiased_by_groups_with_missing_classes():
    one_class_each = Y * 2 + np.arange(48) // 24
    assert compute_initial_fitness(Y, np.arange(48) // 12) > np.log(0.9)
    assert compute_initial_fitness(Y, one_class_each) > np.log(0.9)
    assert compute_initial_fitness(RNG.permutation(Y), None) < np.log(1 / 3)


def test_l2_penalty_decreases_with_group_count():
    genes = np.zeros(N_GENES)
    genes[0] = 10  # Beyond GENE_LIMIT, so only the penalty distinguishes it from 20.
    penalties = []
    for groups in (np.arange(48) // 24, np.arange(48) // 6):
        evaluate = make_modulation_toolbox(SPECTRA, Y, groups).evaluate
        penalties.append((evaluate(genes)[0] - evaluate(2 * genes)[0]) / 300)
    assert penalties == pytest.approx([4 / 3 * (1 / 48 + 0.02 / n) for n in (2, 8)])


def test_strategy_generates_mirrored_pairs():
    with seeded(0):
        samples = np.array(MirroredStrategy([1, 2, 3], 0.5, lambda_=6).generate(Individual))
    assert samples[:3] + samples[3:] == pytest.approx(np.tile([2, 4, 6], (3, 1)))
    assert len(np.unique(samples)) == 18
