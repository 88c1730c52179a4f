import numpy as np
import pytest
from scipy import fft
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from evofeat import IS09Features, MeanLogSpectrum, ModulationCepstra, compare, make_classifier
from evofeat.evaluation.feature_groups import describe_features
from evofeat.features.evolved import EvolvedFrontEnd

Y, SPEAKERS = np.arange(60) // 3 % 2, np.arange(60) // 3


def make_recordings(low, high, gains):
    """Return white noise at 8 kHz whose band from `low` to `high` Hz has each of `gains`."""
    spectra = fft.rfft(np.random.default_rng(0).normal(0, 0.05, (len(gains), 2000)))
    spectra[:, low // 4 : high // 4] *= np.asarray(gains)[:, None]
    return [(samples, 8000) for samples in fft.irfft(spectra)]


@pytest.mark.parametrize(
    ("low", "high", "band"), [(520, 730, "500 to 750 Hz"), (2200, 2800, "2 to 3 kHz")]
)
def test_finds_planted_band_with_evolved_front_end(low, high, band):
    pipeline = make_pipeline(EvolvedFrontEnd(generations=0), make_classifier(scale=False))
    recordings = make_recordings(low, high, 1 + Y)
    table = compare({"m": pipeline}, recordings, Y, SPEAKERS, folds=2).importance["m"]
    bands = table.loc["band"].dropna(subset="low")
    assert bands["margin_drop"].idxmax() == band
    assert bands.loc[band, "low"] < low < high < bands.loc[band, "high"]
    assert table.index.unique("dimension").tolist() == ["family", "band", "time_scale"]


def test_planted_band_holds_all_information_with_single_class_folds(tmp_path):
    pipelines = {name: make_pipeline(MeanLogSpectrum(), make_classifier()) for name in "ab"}
    arguments = pipelines, make_recordings(520, 700, 1 + 2 * Y), Y, SPEAKERS
    options = {"protocol": "leave-one-out", "checkpoint": tmp_path}
    importance = compare(*arguments, **options).importance
    assert list(importance) == ["b"]
    bands = importance["b"].loc["band"]
    assert bands.loc["500 to 750 Hz", "score_drop"] == pytest.approx(0.5, abs=0.2)
    assert bands.loc["500 to 750 Hz", "margin_drop"] == pytest.approx(1, abs=0.35)
    assert bands["margin_drop"].drop("500 to 750 Hz").abs().max() < 0.15
    assert compare(*arguments, **options).importance["b"].equals(importance["b"])  # resumed
    assert compare(*arguments, importance=False).importance == {}


def test_finds_planted_band_for_regression():
    y = np.random.default_rng(0).uniform(0, 2, 60)
    pipelines = {"m": make_pipeline(MeanLogSpectrum(), Ridge())}
    bands = compare(pipelines, make_recordings(790, 960, np.exp(y)), y).importance["m"].loc["band"]
    assert bands["margin_drop"].idxmax() == bands["score_drop"].idxmax() == "750 to 1000 Hz"


def test_describes_other_front_ends_from_names_and_banks():
    counts = describe_features(IS09Features())["family"].value_counts().to_dict()
    assert counts == {"cepstra": 288, "level": 24, "spectrum": 24, "voice quality": 24, "pitch": 24}
    front_end = ModulationCepstra(generations=0).fit(make_recordings(0, 0, Y[:12]), Y[:12])
    table = describe_features(front_end)
    assert "other" not in set(table["family"])
    assert table.loc["bank2_c3_mean", "time_scale"] == front_end.banks_[1].window
    slow, fast = table.loc[["bank1_c1_modulation1", "bank1_c1_modulation3"], "time_scale"]
    assert slow > fast > front_end.banks_[0].window
