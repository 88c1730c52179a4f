"""Agreement between predicted probabilities and observed frequencies."""

import numpy as np
import pandas as pd

PROBABILITY_PREFIX = "probability_"
_BIN_COUNT = 10


def compute_reliability(predictions: pd.DataFrame, positive: object = None) -> pd.DataFrame:
    """Return the mean `probability`, `observed` frequency and `count` in each tenth of [0, 1].

    The event is the class `positive` or, without it, each row's most probable class. The result
    is empty if `predictions` has no probabilities.
    """
    table = predictions.filter(regex=f"^{PROBABILITY_PREFIX}").dropna()
    if table.empty:
        return pd.DataFrame(columns=["probability", "observed", "count"])
    values, true = table.to_numpy(), predictions.loc[table.index, "true"]
    if positive is None:
        columns = values.argmax(axis=1)
    else:
        columns = np.full(len(table), table.columns.get_loc(f"{PROBABILITY_PREFIX}{positive}"))
    probabilities = values[np.arange(len(table)), columns]
    is_event = table.columns[columns] == [f"{PROBABILITY_PREFIX}{label}" for label in true.tolist()]
    bins = np.minimum((probabilities * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    by_bin = pd.DataFrame({"probability": probabilities, "observed": is_event}).groupby(bins)
    return by_bin.mean().assign(count=by_bin.size())


def compute_calibration_error(predictions: pd.DataFrame) -> float:
    """Return the expected calibration error of the most probable class, or NaN without any."""
    bins = compute_reliability(predictions)
    errors = (bins["probability"] - bins["observed"]).abs()
    return float(np.average(errors, weights=bins["count"])) if len(bins) else np.nan
