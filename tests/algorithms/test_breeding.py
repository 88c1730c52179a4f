from functools import wraps

import pytest

from evofeat.algorithms.errors import InputError


@pytest.mark.parametrize(("mutation_rate", "expected"), [(0.1, 0.1), (None, 0.3)])
def test_mutation_rate_is_constant_or_registered(spea_problem, mutation_rate, expected):
    rates = []
    spea_problem.toolbox.register("mutate", lambda x, indpb: rates.append(indpb) or (x,), indpb=0.3)
    _, logbook = spea_problem.run(3, mutation_rate=mutation_rate)
    assert rates == [expected] * 24
    assert logbook.select("mutation_rate") == [0, expected, expected]


def test_mutation_without_indpb_gets_no_rate(spea_problem):
    calls = []
    spea_problem.toolbox.register("mutate", lambda x: calls.append(x) or (x,))
    _, logbook = spea_problem.run(3)
    assert len(calls) == 24
    assert logbook[-1]["mutation_rate"] is None
    with pytest.raises(InputError, match=r"use mutpb=0\.1"):
        spea_problem.run(mutation_rate=0.1)


def test_cxpb_and_mutpb_are_probabilities(spea_problem):
    crossed, mutated = [], []
    spea_problem.toolbox.register("mate", lambda a, b: crossed.append(a) or (a, b))
    spea_problem.toolbox.register("mutate", lambda x: mutated.append(x) or (x,))
    spea_problem.run(101, cxpb=0.75, mutpb=0.25)
    assert len(crossed) == pytest.approx(0.75 * 600, rel=0.1)
    assert len(mutated) == pytest.approx(0.25 * 1200, rel=0.15)


def test_decorated_mutation_without_indpb_works_or_names_remedy(spea_problem):
    def keep_genes(individual):
        return (individual,)

    def forward_arguments(*args, **kwargs):
        return keep_genes(*args, **kwargs)

    spea_problem.toolbox.register("mutate", forward_arguments)
    with pytest.raises(InputError, match="pass mutation_rate=None"):
        spea_problem.run()
    spea_problem.toolbox.register("mutate", wraps(keep_genes)(forward_arguments))
    assert len(spea_problem.run(3)[1]) == 3


@pytest.mark.parametrize("name", ["mutation_rate", "cxpb", "mutpb"])
def test_rejects_invalid_probability(spea_problem, name):
    with pytest.raises(InputError, match=f"{name} must be a number from 0 to 1, got 1.5"):
        spea_problem.run(**{name: 1.5})
