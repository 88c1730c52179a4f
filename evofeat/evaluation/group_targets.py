"""Aggregation of held-out predictions, for a target that belongs to the group."""

import pandas as pd

from evofeat.aggregation import choose_group_classes
from evofeat.data.group_targets import GroupTargets


def aggregate_predictions(
    predictions: pd.DataFrame, class_scores: pd.DataFrame | None, targets: GroupTargets
) -> pd.DataFrame:
    """Return one row of `predictions` per method, repeat and group, with its `examples` count.

    Scores, probabilities and regression values are averaged. `row` and `fold` are those of the
    group's first example.
    """
    rows = predictions[predictions["group"].isin(targets.values.index)]
    by_group = rows.groupby(["method", "repeat", "group"], sort=False)
    table = by_group.agg(fold=("fold", "first"), row=("row", "min"), examples=("row", "size"))
    table["true"] = targets.values[table.index.get_level_values("group")].to_numpy()
    if class_scores is None:
        table["predicted"] = by_group["predicted"].mean()
    else:
        scores = class_scores.loc[rows.index]
        classes = choose_group_classes(by_group.ngroup(), rows["predicted"], scores)
        table["predicted"] = classes.to_numpy()
    averaged = list(rows.filter(regex="^(score$|probability_)"))
    return table.join(by_group[averaged].mean()).reset_index()
