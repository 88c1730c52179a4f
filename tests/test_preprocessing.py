import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import pdist
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat import InputError, preprocessing
from evofeat.preprocessing import ClippedScaler, TableEncoder

COLUMNS = {"size": [1.0, None, 2.0, 9.0], "colour": ["red", "blue", None, "red"]}


@pytest.mark.parametrize(
    "make_table",
    [
        pd.DataFrame,
        pl.DataFrame,
        lambda columns: pd.DataFrame(columns).astype({"size": "Float64", "colour": "category"}),
        lambda columns: pd.DataFrame(columns).to_numpy(),
    ],
)
def test_encoder_imputes_the_median_and_encodes_text(make_table):
    encoder = TableEncoder().fit(make_table(COLUMNS))
    expected = [[1, 0, 1], [2, 1, 0], [2, 0, 0], [9, 0, 1]]
    np.testing.assert_array_equal(encoder.transform(make_table(COLUMNS)), expected)
    unseen = make_table({"size": [None, 5.0], "colour": ["green", "blue"]})
    np.testing.assert_array_equal(encoder.transform(unseen), [[2, 0, 0], [5, 1, 0]])
    names = encoder.get_feature_names_out(["size", "colour"])
    assert names.tolist() == ["size", "colour=blue", "colour=red"]


def test_columns_that_convert_to_numbers_are_not_encoded():
    table = pd.DataFrame(
        {"code": pd.Categorical([10, 30]), "digits": ["1.5", "2"], "t": ["a", "b"]}
    )
    np.testing.assert_array_equal(
        TableEncoder().fit_transform(table), [[10, 1.5, 1, 0], [30, 2, 0, 1]]
    )


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"doors": pd.Categorical(["2", "4", "5more"])}),
        pl.DataFrame({"doors": pl.Series(["2", "4", "5more"], dtype=pl.Enum(["2", "4", "5more"]))}),
        pl.DataFrame({"doors": pl.Series(["2", "4", "5more"], dtype=pl.Categorical)}),
    ],
)
def test_dtype_with_a_text_category_is_categorical_in_every_fold(table):
    encoder = TableEncoder().fit(table[:2])
    np.testing.assert_array_equal(encoder.transform(table), [[1, 0], [0, 1], [0, 0]])


def test_stray_text_in_a_numeric_column_is_named():
    with pytest.raises(InputError, match="'age' is numeric but contains the text 'n/a'"):
        TableEncoder().fit(pd.DataFrame({"age": [*map(str, range(30)), "n/a"]}))


def test_only_the_most_frequent_categories_get_columns():
    table = pd.DataFrame({"id": [f"s{index}" for index in range(300)] + ["z"] * 2})
    names = TableEncoder().fit(table).get_feature_names_out()
    assert len(names) == 100
    assert "id=z" in names


def test_scaler_clips_and_maps_unexpected_nan_to_the_mean():
    scaler = ClippedScaler(deviation=0.5).fit([[0.0], [4.0]])
    output = scaler.transform([[4.0], [1e9], [np.nan]])
    np.testing.assert_array_equal(output.ravel(), [0.5, 2.5, 0])


def test_scaler_equals_standard_scaler_including_constant_columns():
    X = np.random.default_rng(0).normal(size=(25, 3)) * [1e-9, 1e9, 0] + 0.1
    expected = StandardScaler().fit_transform(X)
    np.testing.assert_allclose(ClippedScaler().fit_transform(X), expected, atol=1e-7)


def test_sparse_output_has_the_distances_of_dense_output():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30)) * (rng.random((60, 30)) < 0.05)
    X[1:, 0], X[3, 5] = 100, np.nan  # Zero is below the clipping range of column 0.
    scaler = ClippedScaler().fit(csr_array(X))
    output = scaler.transform(csr_array(X))
    assert issparse(output)
    assert output.nnz == np.count_nonzero(X)
    np.testing.assert_allclose(pdist(output.toarray()), pdist(ClippedScaler().fit_transform(X)))
    np.testing.assert_array_equal(scaler.transform(X).toarray(), output.toarray())


def test_large_float32_input_is_scaled_in_batches_and_stays_float32(monkeypatch):
    X = np.random.default_rng(0).normal(1000, 2, (50, 4)).astype(np.float32)
    expected = ClippedScaler().fit_transform(X)
    monkeypatch.setattr(preprocessing, "_BATCH_SIZE", 28)
    monkeypatch.setattr(preprocessing, "_MAX_FLOAT64_SIZE", 100)
    output = ClippedScaler().fit_transform(X)
    assert (expected.dtype, output.dtype) == (np.float64, np.float32)
    np.testing.assert_allclose(output, expected, atol=1e-6)


@parametrize_with_checks([ClippedScaler(), TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
