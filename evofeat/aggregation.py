"""One decision for each group, such as a subject, from the predictions for its examples."""

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd


def choose_group_classes(
    groups: ArrayLike, predicted: ArrayLike, class_scores: pd.DataFrame
) -> pd.Series:
    """Return each group's class, indexed by group in order of first appearance.

    Among the classes predicted for a group's examples, this is the one with the highest mean
    score. A group whose examples agree therefore keeps their class, under any threshold.

    Parameters
    ----------
    groups, predicted : array-like of shape (n_samples,)
    class_scores : DataFrame of shape (n_samples, n_classes)
        The result of `compute_class_scores`, with the classes as columns.
    """
    keys, classes = np.asarray(groups), class_scores.columns
    is_predicted = pd.DataFrame(np.asarray(predicted)[:, None] == classes.to_numpy())
    is_candidate = is_predicted.groupby(keys, sort=False).any().to_numpy()
    means = class_scores.groupby(keys, sort=False).mean()
    best = np.where(is_candidate, means.to_numpy(), -np.inf).argmax(axis=1)
    return pd.Series(classes[best], means.index)
