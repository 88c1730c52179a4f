import numpy as np
import pandas as pd

from evofeat.selectors import stability as module
from evofeat.selectors.stability import stability


def test_matches_worked_example():
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 200))
    X = pd.DataFrame({"a": a, "like_a": a + 0.2 * noise, "minus_a": 5 - 2 * a, "b": b, "c": c})
    X = X.assign(flat=0.1, level=0.7)
    X.loc[3, "minus_a"] = np.nan
    result = stability(X, ["a", "b", "flat"], [["a", "b"], ["like_a", "b"], ["minus_a", "c"]])
    assert result.to_numpy().tolist() == [
        ["b", True, 2, 2, []],
        ["a", True, 1, 3, ["minus_a", "like_a"]],
        ["flat", True, 0, 0, []],
        ["like_a", False, 1, 3, ["a", "minus_a"]],
        ["minus_a", False, 1, 3, ["a", "like_a"]],
        ["c", False, 1, 1, []],
    ]


def test_relabelled_categorical_column_is_a_near_duplicate():
    codes = np.arange(120) % 4
    X = pd.DataFrame({"number": codes, "colour": np.array(list("rgby"))[codes]})
    X["code"] = pd.Categorical(np.where(np.arange(120) < 2, "w", np.array(list("wxyz"))[codes]))
    X = X.assign(coarser=np.where(codes < 2, "u", "v"), unrelated=list("abc") * 40, constant="c")
    result = stability(X, ["number", "colour", "constant"], [["code"]])
    assert dict(zip(result["column"], result["near_duplicates"], strict=True)) == {
        "colour": ["code"],
        "code": ["colour"],
        "number": [],
        "constant": [],
    }


def test_sparse_frame_gives_the_dense_result():
    rng = np.random.default_rng(0)
    values = np.maximum(rng.normal(size=(60, 2)) @ rng.normal(size=(2, 25)), 0)
    X = pd.DataFrame(values).add_prefix("x").assign(zero=0.0, constant=0.1)
    expected = stability(X, list(X), [])
    assert expected["near_duplicates"].map(len).sum() > 20
    pd.testing.assert_frame_equal(
        stability(X.astype(pd.SparseDtype(float, 0)), list(X), []), expected
    )


def test_blockwise_result_matches_the_full_correlation_matrix(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 2)) @ rng.normal(size=(2, 25))).add_prefix("x")
    monkeypatch.setattr(module, "_BLOCK_VALUES", 160)
    correlations = X.corr().abs()
    for row in stability(X, list(X), []).itertuples():
        others = correlations[row.column].drop(row.column).sort_values(ascending=False)
        assert row.near_duplicates == others.index[others >= 0.9].tolist()
