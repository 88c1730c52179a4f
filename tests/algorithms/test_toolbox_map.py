import array
import copy
import logging
import multiprocessing
import operator
import os
import random
import signal
import threading
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from multiprocessing.connection import wait

import numpy as np
import pytest
from deap import base, creator, gp
from joblib import parallel_config

from evofeat.algorithms import BitString, Individual, LoggingPool, joblib_map, seeded

# Spawned workers cannot import a test module, so they run functions of the standard library.
START_METHODS = sorted({"fork", "forkserver", "spawn"} & {*multiprocessing.get_all_start_methods()})
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.mark.parametrize("start_method", START_METHODS)
def test_log_records_reach_parent_intact(start_method, caplog):
    caplog.set_level(logging.INFO, "search")
    logger = logging.getLogger("search")
    messages = [f"{i:02}" * 40_000 for i in range(24)]  # Each is longer than a pipe's buffer.
    with LoggingPool(2, start_method) as pool:
        pool.map(partial(logger.info, "got %s"), messages)
        pool.map(logger.debug, ["below the parent's level"])
        assert pool.map(sum, [Individual([i, 1]) for i in range(9)]) == list(range(1, 10))
    assert sorted(caplog.messages) == [f"got {message}" for message in messages]
    assert all(r.name == "search" and r.process != os.getpid() for r in caplog.records)


@pytest.mark.parametrize("start_method", START_METHODS[:2])
def test_raises_if_worker_dies(start_method):
    with pytest.raises(BrokenExecutor), LoggingPool(1, start_method) as pool:
        pool.map(os._exit, [1])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_interrupt_terminates_workers():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    others = set(multiprocessing.active_children())
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt), LoggingPool(2) as pool:
            pool.map(time.sleep, [3600] * 4)
    finally:
        signal.signal(signal.SIGALRM, previous)
    for worker in set(multiprocessing.active_children()) - others:
        assert wait([worker.sentinel], timeout=30)


@pytest.fixture(scope="module", params=["serial", "loky", "threading", "pool"])
def parallel_map(request):
    if request.param == "pool":
        with LoggingPool(2) as pool:
            yield pool.map
        return

    def map_with_backend(function, individuals):
        if request.param == "serial":
            return joblib_map(function, individuals, 1)
        with parallel_config(backend=request.param):
            return joblib_map(function, individuals, 2)

    yield map_with_backend


def test_function_receives_callers_individual_class(parallel_map):
    class LocalFitness(base.Fitness):
        weights = (1.0,)

    individuals = [Individual([1, 0, 1], LocalFitness()), BitString([1, 1, 1])]
    assert parallel_map(type, individuals) == [Individual, BitString]
    assert parallel_map(operator.methodcaller("count", 1), individuals) == [2, 3]
    assert parallel_map(len, []) == []


@pytest.mark.parametrize("container", [list, set, np.ndarray, array.array])
@pytest.mark.filterwarnings("ignore:A class named:RuntimeWarning")
def test_creator_classes_survive_round_trips(parallel_map, container):
    creator.create("MappedFitness", base.Fitness, weights=(1.0,))
    creator.create("Mapped", container, typecode="i", fitness=creator.MappedFitness)
    individual_class = creator.Mapped
    individuals = [individual_class([i, 9]) for i in range(3)]
    for _ in range(2):
        individuals = parallel_map(copy.deepcopy, individuals)
    assert [sorted(individual) for individual in individuals] == [[0, 9], [1, 9], [2, 9]]
    assert {type(individual) for individual in individuals} == {individual_class}
    assert creator.Mapped is individual_class


@pytest.mark.filterwarnings("ignore:A class named:RuntimeWarning")
def test_maps_gp_trees_with_ephemeral_constants(parallel_map):
    primitives = gp.PrimitiveSet("constant", 0)
    primitives.addPrimitive(operator.add, 2)
    primitives.addEphemeralConstant("digit", partial(random.randint, 0, 9))
    creator.create("MappedTree", gp.PrimitiveTree, fitness=None)
    with seeded(0):
        trees = [creator.MappedTree(gp.genFull(primitives, 2, 2)) for _ in range(4)]
    evaluate = partial(gp.compile, pset=primitives)
    assert parallel_map(evaluate, trees) == list(map(evaluate, trees))


def test_noise_does_not_depend_on_workers(parallel_map):
    def draw_noise(map_function):
        with seeded(0):
            # The first call draws nothing, so only later calls show that the function is noisy.
            late = map_function(operator.call, [int, *draws])
            return late, map_function(operator.call, draws), random.random()

    draws = [lambda: random.random(), lambda: np.random.rand()] * 4  # noqa: NPY002
    expected = draw_noise(partial(joblib_map, n_jobs=1))
    assert draw_noise(parallel_map) == expected
    assert len(set(expected[1])) == len(draws)


def test_deterministic_function_runs_concurrently_on_threads():
    barrier = threading.Barrier(2, timeout=30)
    with parallel_config(backend="threading"):
        results = joblib_map(operator.call, [int, barrier.wait, barrier.wait], 2)
    assert sorted(results) == [0, 0, 1]
