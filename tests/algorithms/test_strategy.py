import pytest


def test_cma_es_converges_on_noisy_sphere(strategy_problem):
    strategy_problem.run(30)
    assert strategy_problem.strategy.centroid == pytest.approx([0.3] * 4, abs=0.06)


def test_zero_generations_leave_strategy_unchanged(strategy_problem):
    assert strategy_problem.run(0) == ([], [])
    assert strategy_problem.strategy.centroid.tolist() == [0.8] * 4
