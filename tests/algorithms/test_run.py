"""The behaviour that all loops share. `make_problem` is parametrised over them."""

import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from itertools import count
from math import nan
from types import SimpleNamespace

import numpy as np
import pytest
from deap import base, tools

from evofeat.algorithms import Interrupted, ea_spea, ea_strategy, register_operators, seeded
from evofeat.algorithms.runtime import run


def get_global_state():
    return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002


def count_objectives(problem):
    return len(problem.population[0].fitness.weights)


def test_seed_determines_run_and_restores_global_generators(make_problem):
    before = get_global_state()
    first = make_problem().run_and_collect()
    assert get_global_state() == before
    random.random()
    assert make_problem().run_and_collect() == first
    assert make_problem().run_and_collect(seed=1) != first


def test_global_generators_determine_unseeded_run(make_problem):
    def run_with_seed(seed):
        with seeded(seed):
            return make_problem().run_and_collect(seed=None)

    assert run_with_seed(1) == run_with_seed(1) != run_with_seed(2)


def test_runs_in_two_threads_are_independent(make_problem):
    def run_with_seed(seed, synchronise=lambda: None):
        problem = make_problem()
        objective_count = count_objectives(problem)
        problem.toolbox.register(
            "evaluate", lambda individual: (synchronise(), tuple(individual[:objective_count]))[1]
        )
        problem.toolbox.register(
            "map", lambda f, items: [f(items[0]), *(tuple(i[:objective_count]) for i in items[1:])]
        )
        return problem.run_and_collect(seed=seed)

    expected, before = [run_with_seed(1), run_with_seed(2)], get_global_state()
    barrier = threading.Barrier(2, timeout=30)  # interleaves the runs' generations
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run_with_seed, [1, 2], [barrier.wait] * 2)) == expected
    assert get_global_state() == before


def test_logbook_has_row_per_generation_with_statistics(make_problem):
    stats = tools.Statistics(len)
    stats.register("genes", max)
    problem = make_problem()
    calls = problem.record_evaluations()
    _, logbook = problem.run(5, stats=stats)
    assert logbook.select("gen", "genes") == ([0, 1, 2, 3, 4], [4] * 5)
    assert sum(logbook.select("nevals")) == len(calls)
    assert pickle.loads(pickle.dumps(logbook)).stop_reason == "generations"


def test_patience_counts_generations_without_improvement(make_problem):
    problem = make_problem()
    problem.toolbox.register("evaluate", lambda individual: (1.0,) * count_objectives(problem))
    _, logbook = problem.run(50, patience=3)
    assert (len(logbook), logbook.stop_reason) == (4, "patience")


def test_max_time_stops_run(make_problem, monkeypatch):
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=count().__next__))
    _, logbook = make_problem().run(50, max_time=3)
    assert (len(logbook), logbook.stop_reason) == (3, "time")


def test_callbacks_receive_every_generation_and_can_stop(make_problem):
    sizes = []
    callbacks = [lambda _, log: len(log) == 3, lambda population, _: sizes.append(len(population))]
    _, logbook = make_problem().run(callbacks=callbacks)
    assert (sizes, logbook.stop_reason) == ([12] * 3, "callback")


def test_interrupt_carries_last_complete_generation(make_problem):
    def resample(generation):
        if generation == 4:
            problem.toolbox.register("evaluate", raise_interrupt)

    def raise_interrupt(individual):
        raise KeyboardInterrupt

    problem, uninterrupted = make_problem(), make_problem()
    problem.toolbox.register("resample", resample)
    uninterrupted.toolbox.register("resample", lambda generation: None)
    with pytest.raises(Interrupted, match="after generation 3") as caught:
        problem.run()
    population, logbook = uninterrupted.run(4)
    restored = pickle.loads(pickle.dumps(caught.value.logbook))
    assert (restored, restored.stop_reason) == (logbook, "interrupted")
    assert caught.value.population == population
    assert [individual.fitness for individual in caught.value.population] == [
        individual.fitness for individual in population
    ]


def test_nan_score_ranks_last(make_problem):
    problem = make_problem()
    objective_count, hall_of_fame = count_objectives(problem), tools.HallOfFame(3)
    problem.toolbox.register(
        "evaluate",
        lambda individual: (
            (nan,) * objective_count if individual[1] > 0.6 else individual[:objective_count]
        ),
    )
    population, logbook = problem.run(halloffame=hall_of_fame)
    winners = [*hall_of_fame, *problem.archive, *tools.selBest(population, 1)]
    assert len(hall_of_fame) == 3
    assert all(individual[1] <= 0.6 for individual in winners)
    assert np.isfinite(list(logbook[-1].values())).all()


def test_raises_if_every_score_is_nan(make_problem):
    problem = make_problem()
    problem.toolbox.register("evaluate", lambda individual: (nan,) * count_objectives(problem))
    with pytest.raises(ValueError, match="every evaluation gave NaN"):
        problem.run(3)


def test_uses_batch_unless_map_is_replaced_or_evaluate_is_decorated(make_problem):
    def wrap_function(function):
        return wraps(function)(lambda individual: function(individual))

    def get_evaluation_modes(modify_toolbox):
        def evaluate(individual):
            used.add("single")
            return individual[:objective_count]

        problem, used = make_problem(), set()
        objective_count = count_objectives(problem)
        evaluate.batch = lambda individuals: (
            used.add("batch") or np.array(individuals)[:, :objective_count]
        )
        problem.toolbox.register("evaluate", evaluate)
        modify_toolbox(problem.toolbox)
        problem.run(3)
        return used

    assert get_evaluation_modes(lambda toolbox: None) == {"batch"}
    assert get_evaluation_modes(
        lambda toolbox: toolbox.register("map", lambda f, x: map(f, x))
    ) == {"single"}
    assert get_evaluation_modes(lambda toolbox: toolbox.decorate("evaluate", wrap_function)) == {
        "single"
    }


def test_rejects_invalid_options_and_scores(make_problem):
    with pytest.raises(TypeError, match="unknown option 'patients'"):
        make_problem().run(patients=3)
    with pytest.raises(ValueError, match="max_time must be positive"):
        make_problem().run(max_time=0)
    problem = make_problem()
    problem.toolbox.register("evaluate", lambda individual: (1, 2, 3))
    with pytest.raises(ValueError, match="one for each fitness weight"):
        problem.run()


@pytest.mark.parametrize(("loop", "slot"), [(ea_strategy, "mate"), (ea_spea, "crossover")])
def test_rejects_unused_slot(loop, slot):
    with pytest.raises(ValueError, match=f"does not use the slot '{slot}'"):
        register_operators(base.Toolbox(), {slot: tools.cxOnePoint}, loop)


@pytest.mark.parametrize("terminal", [True, False])
def test_shows_progress_only_on_terminal(averaged_problem, capsys, monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    averaged_problem.run(progress="Searching")
    out, err = capsys.readouterr()
    assert (out, "Searching" in err) == ("", terminal)


@pytest.mark.parametrize("max_evaluations", [12, 24, 35, 50])
@pytest.mark.parametrize("has_survival", [False, True])
def test_max_evaluations_is_never_exceeded(make_problem, max_evaluations, has_survival):
    def create_problem():
        problem = make_problem()
        if has_survival:  # Parents and archive members are then evaluated besides the offspring.
            problem.toolbox.register("resample", lambda generation: None)
            problem.toolbox.register("survive", lambda old, new: tools.selBest(old + new, 12))
        return problem

    problem = create_problem()
    calls = problem.record_evaluations()
    members, rows, stop_reason, centroid = problem.run_and_collect(max_evaluations=max_evaluations)
    assert len(calls) == sum(row["nevals"] for row in rows) <= max_evaluations
    assert stop_reason == "evaluations"
    expected = create_problem().run_and_collect(generations=len(rows))
    assert (members, rows, "generations", centroid) == expected
    _, longer_logbook = create_problem().run(len(rows) + 1)
    assert len(calls) + max(12, longer_logbook[-1]["nevals"]) > max_evaluations


def test_rejects_max_evaluations_below_first_generation(make_problem):
    problem = make_problem()
    calls = problem.record_evaluations()
    with pytest.raises(ValueError, match=r"max_evaluations must be >= 12 .* got 5"):
        problem.run(max_evaluations=5)
    assert calls == []


def test_chapters_hold_only_their_own_columns(make_problem):
    stats = tools.MultiStatistics(size=tools.Statistics(len))
    stats.register("mean", np.mean)
    _, logbook = make_problem().run(2, stats=stats)
    assert logbook.chapters["size"][0] == {"gen": 0, "nevals": 12, "mean": 4}
    assert list(logbook) == list(make_problem().run(2)[1])
    assert str(logbook).count("mean") == 1 + ("mean" in logbook[0])
