import numpy as np
import pytest

from evofeat import EvolvedFrontEnd, MelCepstra
from evofeat.features.scaled_mel import ScaledMelCepstra

SAMPLES = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)


@pytest.mark.parametrize(("rate", "speech_rate"), [(174, 4000), (44100, 44100), (250_000, 16000)])
def test_equals_mfcc_of_same_samples_at_speech_rate(rate, speech_rate):
    scaled = ScaledMelCepstra().fit([(SAMPLES, rate)])
    reference = MelCepstra(speech_rate)
    expected = reference.transform([(SAMPLES, speech_rate)])
    assert scaled.sample_rate_ == rate
    np.testing.assert_allclose(scaled.transform([(SAMPLES, rate)]), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(scaled.peaks_, reference.peaks_ * rate / speech_rate)


def test_baseline_accepts_what_evolved_front_end_accepts():
    X = [(SAMPLES[start : start + 9], 174) for start in range(4)]
    front_end = EvolvedFrontEnd(generations=0)
    baseline = front_end.baseline().fit(X)
    assert np.isfinite(baseline.transform(X)).all()
    assert baseline.sample_rate_ == front_end.fit(X, [0, 1, 0, 1]).sample_rate_ == 174
