import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from evofeat.problems.filterbank import Framing, Spectra, mel_bank, speech_spectra, spline_bank
from evofeat.problems.filterbank.cepstra import compute_cepstral_features, pack_banks
from evofeat.problems.filterbank.spline.encoding import HIGH, LOW

FRAMING = Framing()
RNG = np.random.default_rng(0)
# One frame; exactly one tile; one frame more; several FFT batches. All but the first fade out.
SIGNALS = [
    (RNG.normal(0, 0.1, size) * np.geomspace(1, fade, size)).astype(np.float32)
    for size, fade in [(240, 1), (240 + 63 * 60, 0.2), (240 + 64 * 60, 0.2), (50_000, 0.005)]
]
SPECTRA = Spectra.join([speech_spectra(signal, FRAMING) for signal in SIGNALS])


def compute_reference_features(signal, bank):
    frames = np.array([signal[i : i + 240] for i in range(0, len(signal) - 239, 60)], float)
    frames *= np.hamming(240)
    energy = (frames**2).sum(axis=1)
    active = energy >= energy.max() / 1000
    power = np.abs(np.fft.rfft(frames[active], 256)) ** 2
    cepstra = dct(np.log(power @ bank.matrix.T + 1e-12) * bank.band_weights, norm="ortho")[:, :13]
    level = np.log(energy[active])
    return [*cepstra.mean(0), level.mean(), level.min(), level.max(), *cepstra.var(0)]


@given(st.tuples(*map(st.floats, LOW, HIGH, strict=True)), st.sampled_from(["log", "energy"]))
def test_matches_numpy_reference_within_gene_bounds(genes, gain):
    bank = spline_bank(genes, FRAMING.frequencies, 26, gain)
    features = compute_cepstral_features(SPECTRA, pack_banks([bank], 13))[0]
    assert np.isfinite(features).all()
    expected = [compute_reference_features(signal, bank) for signal in SIGNALS]
    np.testing.assert_allclose(features, expected, rtol=1e-4, atol=1e-4)


def test_mel_cepstra_match_librosa():
    signal = SIGNALS[2]
    # librosa centres the window within the FFT, and takes 10 log10.
    power = librosa.feature.melspectrogram(
        y=np.pad(signal, 8), sr=8000, n_fft=256, hop_length=60, win_length=240,
        window=np.hamming(240), center=False, n_mels=26, htk=True, norm=None,
    )  # fmt: skip
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=13)
    mfcc *= np.log(10) / 10
    features = compute_cepstral_features(
        SPECTRA, pack_banks([mel_bank(FRAMING.frequencies, 26)], 13)
    )[0, 2]
    assert features[:13] == pytest.approx(mfcc.mean(axis=1), abs=1e-4)
    assert features[16:] == pytest.approx(mfcc.var(axis=1), abs=1e-4)


def test_features_are_independent_of_batch_and_threads():
    banks = [spline_bank(RNG.uniform(LOW, HIGH), FRAMING.frequencies, 26) for _ in range(3)]
    batched = compute_cepstral_features(SPECTRA, pack_banks(banks, 13), n_jobs=3)
    separate = [compute_cepstral_features(SPECTRA, pack_banks([bank], 13))[0] for bank in banks]
    assert np.array_equal(batched, separate)


@pytest.mark.parametrize(("gain", "has_effect"), [("energy", False), ("log", True)])
def test_only_log_gains_affect_centered_features(gain, has_effect):
    genes = [[0.2, 0.3, 0.5, 2, *gains] for gains in ([1, 1, 1, 1], [1, 0.3, 0.4, 0.8])]
    banks = [spline_bank(row, FRAMING.frequencies, 26, gain) for row in genes]
    features = compute_cepstral_features(SPECTRA, pack_banks(banks, 13))
    flat, shaped = features - features.mean(axis=1, keepdims=True)
    assert (np.abs(flat - shaped).max() > 1e-4) == has_effect


@pytest.mark.parametrize(("rate", "n_fft"), [(8000, 256), (16000, 512), (44100, 2048)])
def test_fft_length_covers_frame(rate, n_fft):
    assert Framing(rate).n_fft == n_fft
