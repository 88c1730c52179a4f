"""Add a custom crossover, which competes with the paper's three for a quota of the offspring."""

import pandas as pd
from sklearn.datasets import load_digits

from evofeat import SPEASelector
from evofeat.algorithms import CROSSOVERS, CrossoverScheduler


def cross_sets(first, second):
    """Replace the parents' feature sets with their intersection and their union."""
    for i, (first_bit, second_bit) in enumerate(zip(first, second, strict=True)):
        first[i], second[i] = first_bit & second_bit, first_bit | second_bit
    return first, second


scheduler = CrossoverScheduler({**CROSSOVERS, "sets": cross_sets})
selector = SPEASelector(
    init="uniform", mutation="flip", operators={"mate": scheduler}, random_state=0
)
selector.fit(*load_digits(return_X_y=True))
history = pd.DataFrame(selector.history_).set_index("gen")
print(history.filter(regex="quota|hypervolume")[::10].round(3).to_string())
