"""The container format, and the errors for invalid model files."""

import io
import json
import pickle
import zipfile
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evofeat
from evofeat import InputError
from evofeat.models import container
from evofeat.models.decoder import decode_value
from evofeat.models.encoder import Encoder

X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def model():
    return make_pipeline(PCA(3), evofeat.make_classifier()).fit(X, y)


@pytest.fixture(scope="module")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.evofeat"
    evofeat.save(model, path)
    return path


def read_members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def replace_members(path, changes):
    """Copy a model file with some members replaced."""
    copy = path.with_name("changed.evofeat")
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in (read_members(path) | changes).items():
            file.writestr(name, data)
    return copy


def replace_json_text(path, old, new):
    text = read_members(path)["model.json"].decode()
    assert old in text
    return replace_members(path, {"model.json": text.replace(old, new)})


def encode_npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_numpy_reads_the_file_without_pickle(model_path):
    with np.load(model_path, allow_pickle=False) as file:
        assert json.loads(file["model.json"])["format_version"] == 1
        assert all(file[name].dtype.kind in "biufU" for name in file if name != "model.json")


def test_equal_models_give_equal_bytes(model, model_path, tmp_path):
    evofeat.save(model, tmp_path / "again.evofeat")
    assert (tmp_path / "again.evofeat").read_bytes() == model_path.read_bytes()


def test_existing_file_is_replaced_only_with_overwrite(model_path, tmp_path):
    path = tmp_path / "model.evofeat"
    path.write_bytes(b"earlier")
    with pytest.raises(InputError, match="already exists"):
        evofeat.save(SVC().fit(X, y), path)
    assert path.read_bytes() == b"earlier"
    evofeat.save(SVC().fit(X, y), path, overwrite=True)
    assert evofeat.load(path).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (SVC(), "SVC is not fitted"),
        (make_pipeline(PCA().fit(X), SVC()), "SVC is not fitted"),
        ("model.evofeat", "requires a fitted estimator"),
        ({"weights": 1}, "not a scikit-learn estimator"),
    ],
)
def test_only_fitted_estimators_are_saved(value, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        evofeat.save(value, tmp_path / "model.evofeat")


def test_missing_empty_and_non_model_files_are_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "pickle").write_bytes(pickle.dumps(SVC()))
    np.savez(tmp_path / "other.npz", a=X)
    causes = {
        "absent": "absent is not an existing file",
        ".": "is a directory",
        "empty": "empty is empty",
        "pickle": "pickle is not an evofeat model file",
        "other.npz": "other.npz is not an evofeat model file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            evofeat.load(tmp_path / name)


def test_newer_format_requires_an_upgrade(model_path):
    with pytest.raises(InputError, match=r"format 2, which is newer.*upgrade"):
        evofeat.load(replace_json_text(model_path, '"format_version": 1', '"format_version": 2'))


@pytest.mark.parametrize("name", ["os.system", "load", "InputError", "Corpus", "SVC"])
def test_unregistered_class_is_rejected(model_path, name):
    with pytest.raises(InputError, match="unknown step"):
        evofeat.load(replace_json_text(model_path, '"ClippedScaler"', f'"{name}"'))


def test_unregistered_block_type_asks_for_its_module(model_path):
    with pytest.raises(InputError, match="block type 'wavelet'; import the module that registers"):
        evofeat.load(replace_json_text(model_path, '"ClippedScaler"', '"block:wavelet"'))


def test_sparse_indices_out_of_range_are_rejected():
    encoder = Encoder()
    node = encoder.encode_value(csr_array(np.eye(3)))
    encoder.arrays["arrays/1.npy"] = np.array([0, 1, 99])
    with pytest.raises(ValueError, match="indices must be < 3"):
        decode_value(node, encoder.arrays)


def test_undeclared_attribute_is_rejected(model_path):
    with pytest.raises(InputError, match="attributes"):
        evofeat.load(replace_json_text(model_path, '"mean_":', '"transform": 1, "mean_":'))


def test_pickled_array_is_rejected(model_path):
    with pytest.raises(InputError, match="array of type object"):
        evofeat.load(replace_members(model_path, {"arrays/0.npy": encode_npy(np.array([{}]))}))


def test_inconsistent_array_shapes_are_rejected(model_path):
    with pytest.raises(InputError, match="not valid"):
        evofeat.load(replace_members(model_path, {"arrays/0.npy": encode_npy(np.zeros(7))}))


def test_declared_array_size_is_not_allocated(model_path):
    oversized = encode_npy(np.zeros(4)).replace(b"(4,), }" + b" " * 12, b"(4000000000000,), }")
    with pytest.raises(InputError, match="cannot reshape"):
        evofeat.load(replace_members(model_path, {"arrays/0.npy": oversized}))


def test_cyclic_tree_is_rejected(tmp_path):
    path = tmp_path / "tree.evofeat"
    fitted = DecisionTreeClassifier(random_state=0).fit(X, y)
    evofeat.save(fitted, path)
    left_children = encode_npy(np.zeros(fitted.tree_.node_count, dtype=int))
    with pytest.raises(InputError, match="cycle"):
        evofeat.load(replace_members(path, {"arrays/1.npy": left_children}))


def test_size_limit_applies_to_saving_loading_and_decompression(
    model, model_path, tmp_path, monkeypatch
):
    compressed = replace_members(model_path, {"arrays/0.npy": encode_npy(np.zeros(100_000))})
    monkeypatch.setattr(container, "MAX_BYTES", compressed.stat().st_size)
    assert model_path.stat().st_size > container.MAX_BYTES
    for path in (model_path, compressed):
        with pytest.raises(InputError, match="too large"):
            evofeat.load(path)
    with pytest.raises(InputError, match="too large"):
        evofeat.save(model, tmp_path / "model.evofeat")


@given(fraction=st.floats(0.001, 0.999))
def test_truncated_file_is_reported(model_path, fraction):
    data = model_path.read_bytes()
    path = model_path.with_name("cut.evofeat")
    path.write_bytes(data[: int(fraction * len(data))])
    with pytest.raises(InputError, match="cut off"):
        evofeat.load(path)


@given(seed=st.integers(0, 2**32))
def test_changed_byte_is_rejected_or_has_no_effect(model, model_path, seed):
    random = Random(seed)
    path = model_path.with_name("flipped.evofeat")
    for _ in range(10):
        data = bytearray(model_path.read_bytes())
        data[random.randrange(len(data))] ^= random.randrange(1, 256)
        path.write_bytes(data)
        try:
            loaded = evofeat.load(path)
        except InputError:
            continue
        np.testing.assert_allclose(loaded.decision_function(X), model.decision_function(X))


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


def iterate_json_slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iterate_json_slots(node[key])


@given(data=st.data(), value=scalars | st.lists(scalars, max_size=2) | st.just({}))
def test_edited_json_loads_or_raises_input_error(model_path, data, value):
    content = json.loads(read_members(model_path)["model.json"])
    node, key = data.draw(st.sampled_from(list(iterate_json_slots(content))))
    node[key] = value
    path = replace_members(model_path, {"model.json": json.dumps(content)})
    try:
        outcome = evofeat.load(path)
    except InputError as error:
        outcome = str(error)
    assert str(path) in outcome if isinstance(outcome, str) else hasattr(outcome, "fit")


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
        max_leaves=8,
    )
)
def test_plain_values_keep_their_types(value):
    text = json.dumps(Encoder().encode_value(value), allow_nan=False)
    assert repr(decode_value(json.loads(text), {})) == repr(value)
