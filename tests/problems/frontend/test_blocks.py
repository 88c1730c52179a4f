import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import signal, stats

from evofeat import ModulationCepstra
from evofeat.problems.frontend import (
    BLOCK_TYPES,
    ConvolutionBlock,
    FilterBankBlock,
    ModulationBlock,
    ProsodyBlock,
    Signal,
    SignalScale,
    build_start,
    compute_blocks,
    pooling,
)


def make_noise(length, rate, seed=0):
    return Signal(np.random.default_rng(seed).normal(0, 0.1, length).astype(np.float32), rate)


@pytest.mark.parametrize(
    ("rate", "length"), [(50, 300), (174, 1024), (16_000, 800), (44_100, 30_000), (500_000, 25_000)]
)
def test_random_blocks_give_finite_named_features_at_any_scale(rate, length):
    impulse = np.zeros(length, np.float32)
    impulse[0] = 1
    signals = [make_noise(length, rate), Signal(impulse, rate), make_noise(8, rate)]
    scale, rng = SignalScale.measure(signals), np.random.default_rng(0)
    blocks = list(build_start(scale))
    blocks += [block.draw(scale, rng).mutate(scale, rng) for block in blocks]
    for block, features in zip(blocks, compute_blocks(blocks, signals), strict=True):
        names = [column.name for column in block.describe_columns()]
        assert features.shape == (3, len(set(names)))
        assert np.isfinite(features).all()


def test_built_in_start_shares_sum_to_one():
    assert sum(block_type.start_share for block_type in BLOCK_TYPES) == pytest.approx(1)


def test_features_do_not_depend_on_other_blocks_or_signals():
    lengths = [4000, 8, 5119, 5120, 90, 20_000, *range(3000, 4400, 100)]
    signals = [make_noise(length, 8000, length) for length in lengths]
    scale, rng = SignalScale.measure(signals), np.random.default_rng(0)
    blocks = list(build_start(scale))
    blocks += [block.draw(scale, rng) for block in blocks[::3]]
    together = np.hstack(compute_blocks(blocks, signals, n_jobs=2))
    for row, (samples, rate) in zip(together[:6], signals, strict=False):
        np.testing.assert_array_equal(
            row, np.hstack(compute_blocks(blocks, [Signal(samples, rate)]))[0]
        )
    alone = [compute_blocks([block], [Signal(*signals[3])])[0][0] for block in blocks]
    np.testing.assert_array_equal(together[3], np.concatenate(alone))


def test_speech_blocks_equal_unevolved_modulation_cepstra():
    signals = [make_noise(6000, 16_000, seed) for seed in range(4)]
    scale = SignalScale.measure(signals)
    blocks = [*ProsodyBlock.create_initial(scale), *ModulationBlock.create_initial(scale)]
    expected = ModulationCepstra(generations=0).fit_transform(signals, [0, 0, 1, 1])
    np.testing.assert_allclose(np.hstack(compute_blocks(blocks, signals)), expected, atol=1e-5)


def test_filter_bank_spectrum_matches_scipy_stft():
    samples, rate = noise = make_noise(5000, 1000)
    block = FilterBankBlock(rate, 256, 128, 0.0, 500.0, 1e6, pooling="spectrum")
    taper = np.hanning(258)[1:-1]
    spectrum = signal.stft(samples - samples.mean(), rate, taper, 256, boundary=None, padded=False)[
        2
    ]
    peaks, frequencies = np.linspace(0, 500, 50), np.linspace(0, 500, 129)
    filters = np.array([np.interp(frequencies, peaks, row) for row in np.eye(50)[1:-1]])
    logs = np.log(filters / filters.sum(axis=1)[:, None] @ np.abs(spectrum * taper.sum()) ** 2)
    expected = np.concatenate([logs.mean(axis=1), np.log(logs.std(axis=1) + 0.01)])
    np.testing.assert_allclose(compute_blocks([block], [noise])[0][0], expected, atol=1e-2)


def test_column_bands_locate_a_tone():
    samples, rate = make_noise(20_000, 250_000)
    tone = Signal(samples + np.sin(2 * np.pi * 45e3 * np.arange(20_000) / rate, dtype="f"), rate)
    block = FilterBankBlock(rate, 512, 256, 10e3, 100e3, 5e3, pooling="spectral_shape")
    column = block.describe_columns()[compute_blocks([block], [tone])[0].argmax()]
    assert 40e3 < column.low_frequency < 45e3 < column.high_frequency < 50e3


def test_level_emphasis_weights_loud_frames():
    samples, rate = make_noise(4096, 1000)
    samples[2048:] *= 10
    block = FilterBankBlock(rate, 64, 32, 0.0, 500.0, 20.0, pooling="spectrum")
    blocks = [replace(block, level_emphasis=emphasis) for emphasis in (-2.25, 2.25)]
    quiet, loud = (rows[0, :32].mean() for rows in compute_blocks(blocks, [Signal(samples, rate)]))
    assert loud - quiet == pytest.approx(np.log(100), abs=0.3)


def test_convolution_matches_numpy_correlation():
    samples, rate = make_noise(500, 100)
    outputs = []
    for taps in combinations(range(9), 3):
        kernel = np.zeros(25)
        kernel[::3] = np.where(np.isin(range(9), taps), 2, -1)
        outputs.append(np.correlate(samples, kernel))
    outputs = np.array(outputs)
    magnitude = np.abs(outputs).mean(axis=1)[:, None]
    balance = (outputs > magnitude).mean(axis=1) - (outputs < -magnitude).mean(axis=1)
    expected = np.concatenate([np.log(magnitude[:, 0]), (outputs > 0).mean(axis=1), balance])
    features = compute_blocks(
        [ConvolutionBlock(rate, 3, normalise=False)], [Signal(samples, rate)]
    )[0][0]
    np.testing.assert_allclose(features, expected, atol=7e-3)


def test_pooling_kernels_match_reference_statistics():
    contours = np.random.default_rng(0).gamma(4, size=(3, 4000)).astype(np.float32)
    frames = pooling.WeightedFrames(np.array([0]), np.array([4000]), np.full(4000, 1 / 4000, "f"))
    moments = [contours.mean(axis=1), np.log(contours.std(axis=1)), stats.skew(contours, axis=1)]
    np.testing.assert_allclose(pooling.compute_moments(contours, frames)[0], moments, atol=0.02)
    quantiles = np.quantile(contours, pooling.QUANTILES, axis=1)
    np.testing.assert_allclose(pooling.compute_quantiles(contours, frames)[0], quantiles, atol=0.15)
    haar = np.array([np.correlate(row, [-0.5, -0.5, 0.5, 0.5]) for row in contours])
    power = np.mean(haar**2, axis=1)
    expected = [np.log(power), np.mean(haar**3, 1) / power**1.5, np.abs(haar).mean(1) / power**0.5]
    differences = pooling.compute_differences(contours, frames, 2)[0]
    np.testing.assert_allclose(differences[:, 1], expected, atol=1e-3)
    parts = pooling.compute_part_means(contours, frames, np.arange(4000)[None], 5)[0]
    np.testing.assert_allclose(parts, contours.reshape(3, 5, -1).mean(axis=2).T, atol=1e-3)


def test_pickled_signal_drops_its_cache():
    noise = make_noise(100, 1000)
    noise.cache["key"] = 1
    copy = pickle.loads(pickle.dumps(noise))
    assert (copy.cache, copy[1]) == ({}, 1000)
    np.testing.assert_array_equal(copy[0], noise[0])
