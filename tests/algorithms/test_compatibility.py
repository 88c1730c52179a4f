"""Every stock DEAP operator, on every kind of individual, in every loop, works or is rejected."""

import operator
import random
from functools import partial

import numpy as np
import pytest
from deap import base, creator, gp, tools
from joblib import wrap_non_picklable_objects

from evofeat.algorithms import (
    BitString,
    Individual,
    LoggingPool,
    clone,
    cross_simulated_binary,
    ea_averaged,
    ea_nsga2,
    ea_spea,
    ea_spea2,
    flip_bits,
    one_point,
    seeded,
    tournament,
    two_point,
)
from evofeat.algorithms.errors import InputError

PRIMITIVES = gp.PrimitiveSet("main", 1)
for function in operator.add, operator.sub, operator.mul:
    PRIMITIVES.addPrimitive(function, 2)
PRIMITIVES.addPrimitive(operator.neg, 1, name="lf")  # The semantic operators require this name.
PRIMITIVES.addEphemeralConstant("constant", partial(random.randint, -9, 9))
create_expression = partial(gp.genFull, min_=1, max_=2)

creator.create("MatrixFitness", base.Fitness, weights=(1.0, 1.0))
for container in list, np.ndarray, set, gp.PrimitiveTree:
    creator.create(f"Matrix_{container.__name__}", container, fitness=creator.MatrixFitness)


def draw_reals():
    return [random.random() for _ in range(6)]


def create_strategy_individual():
    individual = creator.Matrix_list(draw_reals())
    individual.strategy = draw_reals()
    return individual


def cross_sets(first, second):
    exchanged = set(random.sample(sorted(first ^ second), len(first ^ second) // 2))
    first ^= exchanged
    second ^= exchanged
    return first, second


def toggle_element(individual):
    individual ^= {random.randrange(9)}
    return (individual,)


shuffle_genes = partial(tools.mutShuffleIndexes, indpb=0.5)
# For each kind: its factory, and a crossover and a mutation that suit it.
KINDS = {
    "list": (lambda: creator.Matrix_list(draw_reals()), two_point, tools.mutInversion),
    "strategy": (create_strategy_individual, two_point, tools.mutInversion),
    "real array": (lambda: creator.Matrix_ndarray(draw_reals()), two_point, shuffle_genes),
    "bit array": (
        lambda: creator.Matrix_ndarray(random.choices([0, 1], k=6)),
        two_point,
        shuffle_genes,
    ),
    "set": (lambda: creator.Matrix_set(random.sample(range(9), 4)), cross_sets, toggle_element),
    "permutation": (
        lambda: creator.Matrix_list(random.sample(range(6), 6)),
        tools.cxOrdered,
        shuffle_genes,
    ),
    "tree": (
        lambda: creator.Matrix_PrimitiveTree(create_expression(PRIMITIVES)),
        gp.cxOnePoint,
        gp.mutShrink,
    ),
}
LISTS = {"list", "strategy"}
REALS = LISTS | {"real array"}
VECTORS = REALS | {"bit array"}
BOUNDS = {"eta": 5, "low": 0, "up": 1}
REFERENCE_POINTS = {"ref_points": tools.uniform_reference_points(2, 3)}

# For each operator: the kinds that it suits, and its keywords.
OPERATORS = {
    tools.cxOnePoint: (LISTS, {}),
    tools.cxTwoPoint: (LISTS, {}),
    tools.cxTwoPoints: (LISTS, {}),
    tools.cxMessyOnePoint: (LISTS, {}),
    tools.cxUniform: (VECTORS, {"indpb": 0.5}),
    tools.cxOrdered: ({"permutation"}, {}),
    tools.cxPartialyMatched: ({"permutation"}, {}),
    tools.cxUniformPartialyMatched: ({"permutation"}, {"indpb": 0.5}),
    tools.cxBlend: (REALS, {"alpha": 0.5}),
    tools.cxSimulatedBinary: (REALS, {"eta": 5}),
    tools.cxSimulatedBinaryBounded: (REALS, BOUNDS),
    tools.cxESBlend: ({"strategy"}, {"alpha": 0.5}),
    tools.cxESTwoPoint: ({"strategy"}, {}),
    tools.cxESTwoPoints: ({"strategy"}, {}),
    tools.mutGaussian: (REALS, {"mu": 0, "sigma": 1, "indpb": 0.5}),
    tools.mutPolynomialBounded: (REALS, BOUNDS | {"indpb": 0.5}),
    tools.mutFlipBit: (VECTORS, {"indpb": 0.5}),
    tools.mutUniformInt: (VECTORS, {"low": 0, "up": 3, "indpb": 0.5}),
    tools.mutShuffleIndexes: (VECTORS | {"permutation"}, {"indpb": 0.5}),
    tools.mutInversion: (VECTORS | {"permutation"}, {}),
    tools.mutESLogNormal: ({"strategy"}, {"c": 1, "indpb": 0.5}),
    gp.cxOnePoint: ({"tree"}, {}),
    gp.cxOnePointLeafBiased: ({"tree"}, {"termpb": 0.1}),
    gp.cxSemantic: ({"tree"}, {"pset": PRIMITIVES, "min": 1, "max": 1}),
    gp.mutUniform: ({"tree"}, {"expr": create_expression, "pset": PRIMITIVES}),
    gp.mutNodeReplacement: ({"tree"}, {"pset": PRIMITIVES}),
    gp.mutEphemeral: ({"tree"}, {"mode": "all"}),
    gp.mutInsert: ({"tree"}, {"pset": PRIMITIVES}),
    gp.mutShrink: ({"tree"}, {}),
    gp.mutSemantic: ({"tree"}, {"pset": PRIMITIVES, "min": 1, "max": 1}),
    tools.selRandom: (KINDS, {}),
    tools.selBest: (KINDS, {}),
    tools.selWorst: (KINDS, {}),
    tools.selTournament: (KINDS, {"tournsize": 2}),
    tools.selDoubleTournament: (
        KINDS,
        {"fitness_size": 2, "parsimony_size": 1.4, "fitness_first": True},
    ),
    tools.selRoulette: (KINDS, {}),
    tools.selStochasticUniversalSampling: (KINDS, {}),
    tools.selLexicase: (KINDS, {}),
    tools.selEpsilonLexicase: (KINDS, {"epsilon": 0.1}),
    tools.selAutomaticEpsilonLexicase: (KINDS, {}),
    tools.selNSGA2: (KINDS, {}),
    tools.selNSGA3: (KINDS, REFERENCE_POINTS),
    tools.selNSGA3WithMemory: (KINDS, REFERENCE_POINTS),
    tools.selSPEA2: (KINDS, {}),
    tools.selTournamentDCD: (KINDS, {}),
}
LOOPS = ea_averaged, ea_spea, ea_nsga2, ea_spea2


def create_evaluator():
    """Return a local function, which is pickled by value, because workers cannot import tests."""

    def evaluate(individual):
        if isinstance(individual, gp.PrimitiveTree):
            return individual.height + 1.0, 1 / len(str(individual))
        genes = sorted(individual) if isinstance(individual, set) else individual
        total = sum(abs(float(gene)) * index for index, gene in enumerate(genes))
        return 1 + total, 1 + total % 3

    return wrap_non_picklable_objects(evaluate, keep_wrapper=False)


@pytest.fixture(scope="module")
def pool():
    with LoggingPool(2) as pool:
        yield pool


def run_loop(loop, kind, function, map_function=map):
    create_individual, mate, mutate = KINDS[kind]
    toolbox, keywords = base.Toolbox(), OPERATORS[function][1]
    toolbox.register("evaluate", create_evaluator())
    toolbox.register("map", map_function)
    toolbox.register("clone", clone)
    toolbox.register("select", tournament)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    if isinstance(function, type):
        toolbox.select = function(**keywords)
    else:
        slot = {"cx": "mate", "mu": "mutate", "se": "select"}[function.__name__[:2]]
        toolbox.register(slot, function, **keywords)
    with seeded(0):
        initial = [create_individual() for _ in range(5)]
    snapshot = describe_individuals(initial)
    population, _ = loop(list(initial), toolbox, ngen=2, cxpb=1, mutpb=1, seed=0)
    assert describe_individuals(initial) == snapshot
    assert len(population) == 5
    for individual in population:
        assert type(individual) is type(initial[0])
        assert individual.fitness.values == toolbox.evaluate(individual)
        if kind == "permutation":
            assert sorted(individual) == list(range(6))
        if kind == "tree":
            assert sum(node.arity for node in individual) == len(individual) - 1
    return describe_individuals(population)


def describe_individuals(individuals):
    return [(str(each), list(getattr(each, "strategy", ()))) for each in individuals]


def test_matrix_lists_every_stock_operator():
    stock_operators = {
        value
        for module in (tools, gp)
        for name, value in vars(module).items()
        if name.startswith(("cx", "mut", "sel")) and callable(value)
    }
    assert stock_operators <= set(OPERATORS)


@pytest.mark.filterwarnings("ignore:.*has been renamed:FutureWarning")
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:deap")
@pytest.mark.parametrize("function", OPERATORS, ids=lambda f: f"{f.__module__}.{f.__name__}")
def test_operator_works_or_is_rejected_with_remedy(function, pool):
    suitable_kinds = OPERATORS[function][0]
    for kind_index, kind in enumerate(KINDS):
        for loop_index, loop in enumerate(LOOPS):
            if kind not in suitable_kinds:
                with pytest.raises(InputError, match=f"^{function.__name__} .*; use "):
                    run_loop(loop, kind, function)
                continue
            expected = run_loop(loop, kind, function)
            # Selection never reaches the workers, so for it the loops take turns over the kinds.
            if suitable_kinds is not KINDS or loop_index == kind_index % len(LOOPS):
                assert run_loop(loop, kind, function, pool.map) == expected


def create_permutation_toolbox():
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda individual: (individual[0],))
    toolbox.register("select", tournament)
    toolbox.register("mate", one_point)
    toolbox.register("mutate", tools.mutInversion)
    return toolbox, [Individual(np.roll(range(6), shift).tolist()) for shift in range(4)]


def test_repair_permits_any_crossover_of_permutations():
    toolbox, population = create_permutation_toolbox()
    with pytest.raises(InputError, match="or register a repair"):
        ea_averaged(population, toolbox, ngen=3)

    def rank_genes(individual):
        individual[:] = np.argsort(np.argsort(individual)).tolist()

    toolbox.register("repair", rank_genes)
    ea_averaged(population, toolbox, ngen=3, seed=0)
    assert all(sorted(individual) == list(range(6)) for individual in population)


def test_operator_with_zero_probability_is_not_checked():
    toolbox, population = create_permutation_toolbox()
    _, logbook = ea_averaged(population, toolbox, cxpb=0, ngen=1, seed=0)
    assert len(logbook) == 2


def test_rejects_real_batch_operator_on_bit_strings():
    toolbox, _ = create_permutation_toolbox()
    toolbox.register("mate", cross_simulated_binary, **BOUNDS)
    toolbox.register("mutate", flip_bits, indpb=0.1)
    with pytest.raises(InputError, match="cross_simulated_binary gives real genes"):
        ea_averaged([BitString([0, 1]), BitString([1, 1])], toolbox)
