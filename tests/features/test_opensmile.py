import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evofeat import InputError, IS09Features, OpenSmileFeatures

SIZES = {"IS09": 384, "IS10": 1582, "IS11": 4368, "IS13": 6373, "eGeMAPS": 88, "ComParE": 6373}


def synthesize_sawtooth(seconds, pitch=150):
    time = np.arange(round(16000 * seconds)) / 16000
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return 0.4 * ((pitch * time) % 1 - 0.5) + noise, 16000


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_feature_count_at_minimum_duration(name, size):
    pytest.importorskip("opensmile")
    extractor = OpenSmileFeatures(name).set_output(transform="pandas")
    features = extractor.fit_transform([synthesize_sawtooth(0.1), synthesize_sawtooth(0.4)])
    assert features.shape == (2, size)
    assert np.isfinite(features.to_numpy()).all()


def test_features_are_independent_of_n_jobs():
    pytest.importorskip("opensmile")
    clips = [synthesize_sawtooth(0.3, pitch) for pitch in range(100, 300, 25)]
    features = OpenSmileFeatures("IS09", n_jobs=2).transform(clips)
    assert_array_equal(features, OpenSmileFeatures("IS09").transform(clips))
    assert_allclose(features[:, 5::12], IS09Features().transform(clips)[:, 5::12], atol=1e-3)


def test_missing_package_error_names_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(InputError, match="pip install opensmile"):
        OpenSmileFeatures("IS13").transform([synthesize_sawtooth(0.2)])


def test_unknown_feature_set_error_lists_choices():
    with pytest.raises(InputError, match="'IS09', 'IS10'"):
        OpenSmileFeatures("IS99").transform([synthesize_sawtooth(0.2)])
