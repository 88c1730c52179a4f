"""Files of format 1 load and give their recorded outputs. Never regenerate a fixture."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evofeat.models.files import read_model, write_model

FIXTURES = Path(__file__).parent / "fixtures"
CLIP = [FIXTURES / "clip.flac"]
TRAINED_OUTPUTS = json.loads((FIXTURES / "expected.json").read_text())
CLASS_OUTPUTS = json.loads((FIXTURES / "classes" / "expected.json").read_text())
ADDED_OUTPUTS = json.loads((FIXTURES / "additions" / "expected.json").read_text())
AUDIO_MODELS = {"spectrum", "opensmile", "paper"}
FORMAT_1_NAMES = {
    "IS09Features", "MeanLogSpectrum", "MelCepstra", "ModulationCepstra", "OpenSmileFeatures",
    "SpeakerNormaliser", "SplineCepstra", "GASelector", "GainRatioSelector",
    "ParetoEnsembleClassifier", "RandomSelector", "SPEASelector", "WrapperSelector",
    "ClippedScaler", "Columns", "Omitted", "Projection", "Scaler", "UnitRows", "Neighbours",
    "Network", "SupportVectors", "Trees", "Classifier", "PairwiseClassifier", "Regressor",
    "Novelty", "Training",
}  # fmt: skip


@pytest.fixture(params=["original", "saved_again"])
def read_fixture(request, tmp_path):
    def read(path):
        if request.param == "saved_again":
            write_model(*read_model(path), tmp_path / path.name, overwrite=False)
            path = tmp_path / path.name
        return read_model(path)

    return read


@pytest.mark.parametrize("name", TRAINED_OUTPUTS)
def test_trained_model_gives_its_recorded_outputs(name, read_fixture):
    (model, training), expected = read_fixture(FIXTURES / f"{name}.evofeat"), TRAINED_OUTPUTS[name]
    features = model[0].transform(CLIP)
    compute_scores = getattr(model, "predict_proba", None) or model.decision_function
    np.testing.assert_allclose(features[0, ::7], expected["features"], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(compute_scores(CLIP)[0], expected["scores"], atol=1e-2)
    assert model.predict(CLIP)[0] == expected["label"]
    assert training.target == "style"
    is_far = training.novelty.is_far(np.vstack([training.novelty.low, features + 1e6]))
    assert is_far.tolist() == [False, True]


@pytest.mark.parametrize("name", CLASS_OUTPUTS)
def test_stored_class_gives_its_recorded_outputs(name, read_fixture):
    if name == "opensmile":
        pytest.importorskip("opensmile")
    model, _ = read_fixture(FIXTURES / "classes" / f"{name}.evofeat")
    X = CLIP if name in AUDIO_MODELS else pd.read_csv(FIXTURES / "classes" / "rows.csv")
    for method, expected in CLASS_OUTPUTS[name].items():
        if method == "feature_names":
            actual = model[:-1].get_feature_names_out()
        elif method == "transform":
            actual = model.transform(X, np.zeros(len(X)))
        else:
            actual = getattr(model, method)(X)
        if np.asarray(expected).dtype.kind == "f":
            tolerance = 1e-3 if name in AUDIO_MODELS else 1e-9  # Audio features are float32.
            np.testing.assert_allclose(actual, expected, atol=tolerance, err_msg=method)
        else:
            assert actual.tolist() == expected, method


@pytest.mark.parametrize("name", ADDED_OUTPUTS)
def test_added_class_gives_its_recorded_outputs(name, read_fixture):
    model, _ = read_fixture(FIXTURES / "additions" / f"{name}.evofeat")
    expected = ADDED_OUTPUTS[name]
    np.testing.assert_allclose(model[0].transform(CLIP)[0, ::7], expected["features"], atol=0.05)
    np.testing.assert_allclose(model.predict_proba(CLIP), expected["predict_proba"], atol=0.01)
    assert model.predict(CLIP).tolist() == expected["predict"]


def test_fixtures_cover_every_stored_name_of_format_1():
    names = set()
    for path in FIXTURES.rglob("*.evofeat"):
        with zipfile.ZipFile(path) as archive:
            names.update(re.findall(r'"class": "(\w+)"', archive.read("model.json").decode()))
    assert names >= FORMAT_1_NAMES
