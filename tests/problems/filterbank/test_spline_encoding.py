import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat.problems.filterbank import Framing, gain_curve, mel_bank, position_curve, spline_bank
from evofeat.problems.filterbank.banks import build_triangular_filters
from evofeat.problems.filterbank.spline.encoding import HIGH, LOW, clip_genes

BINS = Framing().frequencies
FLAT = [1, 1, 1, 1]


def test_linear_spline_spaces_peaks_evenly():
    peaks = spline_bank([1 / 3, 1 / 3, 1, 1, *FLAT], BINS, 26).peaks
    assert peaks == pytest.approx(4000 * np.arange(1, 27) / 27)


def test_position_curve_matches_worked_values():
    genes = [0.2, 0.3, 0.5, 2, *FLAT]
    curve = position_curve(genes, [1 / 6, 1 / 2, 5 / 6])
    assert curve == pytest.approx([0.0908333, 1 / 3, 0.7133333], abs=1e-7)
    peaks = spline_bank(genes, BINS, 26).peaks[[0, 1, 8, 12, 17, 25]]
    assert peaks == pytest.approx([75.4275, 153.7083, 800, 1268.2213, 2000, 3713.69], abs=1e-4)


def test_second_knot_is_clipped_to_margin():
    assert position_curve([0.8, 0.7, 1, 1], 2 / 3) == pytest.approx(0.9)


def test_spline_reproduces_worked_mel_peaks():
    peaks = mel_bank(BINS, 26).peaks
    expected = [51.1517, 106.0413, 620.5798, 1791.33, 3679.9407]
    assert peaks[[0, 1, 8, 17, 25]] == pytest.approx(expected, abs=1e-4)
    genes = [0.155224, 0.447955 - 0.155224, 0.333463, 2.231988, *FLAT]
    assert spline_bank(genes, BINS, 26).peaks == pytest.approx(peaks, abs=0.5)


def test_mel_bank_matches_librosa():
    expected = librosa.filters.mel(sr=8000, n_fft=256, n_mels=26, htk=True, norm=None)
    assert mel_bank(BINS, 26).matrix == pytest.approx(expected, abs=1e-6)


def test_gain_curve_matches_worked_values():
    gains = gain_curve([0.2, 0.3, 1, 1, 1, 0.2, 0.2, 0.8], [1 / 6, 1 / 2, 5 / 6])
    assert gains == pytest.approx([0.535, 0.095, 0.46])
    weights = spline_bank([0.2, 0.3, 1, 1, 1, 0, 0, 1], BINS, 26).band_weights
    assert np.count_nonzero(weights == 0) == 10


def test_empty_filter_uses_nearest_bin():
    matrix = build_triangular_filters(np.array([1.2, 1.3, 1.4]), np.arange(4.0))
    assert matrix[1].tolist() == [0, 1, 0, 0]


@given(st.tuples(*map(st.floats, LOW, HIGH, strict=True)))
def test_any_genes_give_ordered_nonempty_filters(genes):
    bank = spline_bank(genes, BINS, 26)
    assert (np.diff([0, *bank.peaks, 4000]) >= 0).all()
    assert (bank.matrix.max(axis=1) > 0).all()
    assert 0 <= bank.matrix.min() <= bank.matrix.max() <= 1


def test_clips_each_gene_to_its_bounds():
    assert clip_genes([0, 2, -1, 4, 0.5, -1, 2, 1]) == [0.1, 0.8, 0, 3, 0.5, 0, 1, 1]
