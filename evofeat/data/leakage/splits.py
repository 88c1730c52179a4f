"""Recognition of a column that assigns rows to the training and test sets."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import SPLIT_VALUES, simplify_name
from evofeat.formatting import format_items

_SPLIT_COLUMN_NAMES = frozenset(("split", "set", "partition", "subset", "traintest", "usage"))
# Boolean columns, each with the set that a true value denotes. A bare `test` is often a result.
_FLAG_COLUMN_NAMES = frozendict(
    {
        **dict.fromkeys(("train", "istrain", "istraining", "intrain", "trainset"), "train"),
        **dict.fromkeys(("istest", "intest", "testset", "holdout", "isholdout"), "test"),
        **dict.fromkeys(("isval", "isvalidation"), "dev"),
    }
)
_TRUE_VALUES = frozenset(("1", "10", "t", "true", "y", "yes"))  # "10" is 1.0, simplified
_FALSE_VALUES = frozenset(("0", "00", "f", "false", "n", "no"))


def is_split_name(name: str) -> bool:
    """Return whether `name` is a usual name of a split column."""
    return (key := simplify_name(name)) in _SPLIT_COLUMN_NAMES or key in _FLAG_COLUMN_NAMES


def is_split_flag(values: pd.Series) -> bool:
    """Return whether a column is a boolean split such as `is_test`, which is not a feature."""
    return simplify_name(str(values.name)) in _FLAG_COLUMN_NAMES and bool(_map_values(values))


def find_split_column(metadata: pd.DataFrame) -> str | None:
    """Return the column of train/dev/test values, of any name, or a flag such as `is_test`."""
    return next((name for name, values in metadata.items() if _map_values(values)), None)


def build_test_mask(values: pd.Series, notes: list[str]) -> NDArray[np.bool_] | None:
    """Return the mask of the test rows or, if there are none, of the development rows."""
    if values.isna().any():
        raise InputError(
            f"The split column {values.name!r} is empty in {values.isna().sum():,} rows. "
            "Fill them in, or remove the column."
        )
    subsets = values.map(_map_values(values)).to_numpy(str)
    test: NDArray[np.bool_] = subsets == ("test" if "test" in subsets else "dev")
    if test.all() or not test.any():
        notes.append(f"The column {values.name!r} has only one value, so it gives no test set.")
        return None
    notes.append(f"The column {values.name!r} gives the test set: {test.sum():,} of {len(test):,}.")
    if len(set(subsets)) == 3:
        notes.append("The development set is used as training data.")
    return test


def _map_values(values: pd.Series) -> dict[object, str]:
    """Map each value of a split column to train, dev or test. Any other column gives {}."""
    name = simplify_name(str(values.name))
    distinct = values.dropna().unique()
    if len(distinct) > 20 and name not in _SPLIT_COLUMN_NAMES:
        return {}
    keys = {value: simplify_name(str(value)) for value in distinct}
    if name in _FLAG_COLUMN_NAMES and set(keys.values()) <= _TRUE_VALUES | _FALSE_VALUES:
        if_true = _FLAG_COLUMN_NAMES[name]
        if_false = "test" if if_true == "train" else "train"
        return {value: if_true if key in _TRUE_VALUES else if_false for value, key in keys.items()}
    keys = {value: key.removesuffix("set") for value, key in keys.items()}
    unknown = sorted(str(value) for value, key in keys.items() if key not in SPLIT_VALUES)
    if not unknown:
        subsets = {value: SPLIT_VALUES[key] for value, key in keys.items()}
        # A column of "valid" alone is more probably a status than a split.
        return subsets if "train" in subsets.values() or name in _SPLIT_COLUMN_NAMES else {}
    if name in _SPLIT_COLUMN_NAMES and len(unknown) < len(keys):
        raise InputError(
            f"The column {values.name!r} may hold only train, dev and test, "
            f"got {format_items(unknown)}."
        )
    return {}
