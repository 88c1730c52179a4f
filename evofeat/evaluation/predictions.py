"""Assembly of the trials' results into one table of held-out predictions."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from evofeat.evaluation.calibration import PROBABILITY_PREFIX
from evofeat.evaluation.folds import Fold
from evofeat.evaluation.trials import TrialResult


def build_predictions(
    trial_results: Mapping[str, Sequence[TrialResult]],
    folds: Sequence[Fold],
    examples: pd.DataFrame,
    positive: Hashable,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return `Comparison.predictions` and, for classifiers, each row's score for each class.

    A class that a fold was not trained on has a probability of 0 and a score of NaN.
    """
    trials = [
        (name, fold, fit)
        for name, fits in trial_results.items()
        for fold, fit in zip(folds, fits, strict=True)
    ]
    keys = pd.DataFrame(
        [(name, fold.repeat, fold.name) for name, fold, _ in trials],
        columns=["method", "repeat", "fold"],
    )
    counts = [len(fold.test) for _, fold, _ in trials]
    rows = np.concatenate([fold.test for _, fold, _ in trials])
    table = keys.loc[keys.index.repeat(counts)].reset_index(drop=True).assign(row=rows)
    table = table.join(examples.iloc[rows].reset_index(drop=True))
    fits = [fit for _, _, fit in trials]
    table["predicted"] = [value for fit in fits for value in fit.predicted]
    if fits[0].classes is None:
        return table, None

    classes = pd.Index(np.unique(examples["true"].to_numpy()))
    scores, probabilities = np.full((2, len(table), len(classes)), np.nan)
    for fit, end, count in zip(fits, np.cumsum(counts), counts, strict=True):
        part, columns = slice(end - count, end), classes.get_indexer(fit.classes)
        scores[part, columns] = fit.scores
        if fit.probabilities is not None:
            probabilities[part] = 0
            probabilities[part, columns] = fit.probabilities
    if positive is not None:
        table["score"] = scores[:, classes.get_loc(positive)]
    if not np.isnan(probabilities).all():
        names = [f"{PROBABILITY_PREFIX}{label}" for label in classes.tolist()]
        table = table.join(pd.DataFrame(probabilities, columns=names))
    return table, pd.DataFrame(scores, columns=classes)
