"""Replace an operator, on a toolbox and through an estimator."""

import random

from deap import tools
from sklearn.datasets import load_digits

from evofeat import SPEASelector
from evofeat.algorithms import ea_spea, seeded
from evofeat.problems.selection import make_toolbox


def swap_bits(mask, indpb):
    """Mutate by exchanging bits, which keeps the mask's size."""
    for i in range(len(mask)):
        if random.random() < indpb:
            j = random.randrange(len(mask))
            mask[i], mask[j] = mask[j], mask[i]
    return (mask,)


X, y = load_digits(return_X_y=True)

toolbox = make_toolbox(X, y, init="uniform", mutation="flip")
toolbox.register("select", tools.selTournament, tournsize=4)
with seeded(0):
    population = toolbox.population(50)
bounds = {"reference": toolbox.criteria.reference, "ideal": toolbox.criteria.ideal}
_, logbook = ea_spea(population, toolbox, 30, seed=0, **bounds)
print(f"Tournaments of four: hypervolume {logbook[-1]['hypervolume']:.3f}")

selector = SPEASelector(
    init="uniform", mutation="flip", operators={"mutate": swap_bits}, random_state=0
).fit(X, y)
print(f"Swap mutation: hypervolume {selector.hypervolume_:.3f}")
