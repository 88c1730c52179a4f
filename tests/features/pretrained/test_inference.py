import os

import numpy as np
import pytest

from evofeat import InputError, PretrainedFeatures
from evofeat.features.pretrained.pooling import POOLINGS

torch = pytest.importorskip("torch", reason="needs the pretrained extra")
transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")

from evofeat.features.pretrained.inference import encode_windows, select_device  # noqa: E402
from evofeat.features.pretrained.networks import load_network  # noqa: E402

CPU = torch.device("cpu")


def make_noise(length, seed=0):
    envelope = np.sin(np.arange(length) / 900) + 1.1
    return (np.random.default_rng(seed).normal(0, 0.1, length) * envelope).astype(np.float32)


def run_transformers(model, samples):
    """Return the hidden states of transformers' own preprocessing and forward pass."""
    options = {"sampling_rate": 16_000, "return_tensors": "pt"}
    if model.config.model_type == "whisper":
        extractor = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)
        inputs = extractor(samples, max_length=len(samples), **options).input_features
        model = model.encoder
    else:
        inputs = transformers.Wav2Vec2FeatureExtractor()(samples, **options).input_values
    with torch.inference_mode():
        output = model(inputs, output_hidden_states=True)
    return [states[0] for states in (*output.hidden_states[1:-1], output.last_hidden_state)]


def assert_same_hidden_states(directory, model, samples):
    network, expected = load_network(directory, CPU), run_transformers(model, samples)
    frames = network.compute_frames(torch.tensor(samples))
    actual = [output[0] for output, _ in network.iterate_layers(frames[None])]
    if not network.is_normalised:  # transformers applies a final normalisation to the last layer.
        actual[-1] = model.encoder.layer_norm(actual[-1]).detach()
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=1e-3)


def test_hidden_states_equal_those_of_transformers(any_encoder):
    assert_same_hidden_states(*any_encoder, make_noise(32_000))


@pytest.mark.skipif(
    os.environ.get("EVOFEAT_TEST_DOWNLOADS") != "1", reason="set EVOFEAT_TEST_DOWNLOADS=1"
)
@pytest.mark.usefixtures("build_encoder")
def test_whisper_tiny_equals_transformers_and_classifies(make_tones):
    recordings, labels, groups = make_tones(12)
    features = PretrainedFeatures("openai/whisper-tiny").fit(recordings, labels, groups)
    encoder = features.blocks_[0].encoder
    assert (len(encoder.revision), encoder.layer_count, encoder.width) == (40, 4, 384)
    rows = features.transform(recordings)
    distances = np.linalg.norm(rows[:, None] - rows, axis=2) + np.diag(np.full(12, np.inf))
    np.testing.assert_array_equal(labels[distances.argmin(axis=1)], labels)
    directory = encoder.locate_files()
    model = transformers.WhisperModel.from_pretrained(directory, dtype=torch.float32)
    assert_same_hidden_states(directory, model, make_noise(480_000))


def test_statistics_of_several_windows_equal_those_of_all_frames(build_encoder):
    directory, model = build_encoder("whisper")
    samples, activations = make_noise(96_000), []
    projection = model.encoder.layers[1].fc2
    with projection.register_forward_pre_hook(lambda _, inputs: activations.append(inputs[0][0])):
        states = np.vstack([run_transformers(model, part)[1] for part in samples.reshape(3, -1)])
    states = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
    levels = np.mean(samples.reshape(-1, 320) ** 2, axis=1) ** 0.25
    units = np.log(np.vstack(activations).std(axis=0) + 0.01)
    expected = [
        states.mean(axis=0),
        np.average(states, axis=0, weights=levels),
        states.std(axis=0),
        units[:16] - units[16:32] + np.pad(units[32:], (0, 8)),
    ]
    features = PretrainedFeatures(directory, [2], "cpu", pooling=POOLINGS)
    np.testing.assert_allclose(
        features.fit_transform([(samples, 16_000)])[0], np.ravel(expected), atol=1e-3
    )


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_batched_signal_does_not_depend_on_its_neighbours(any_encoder, device):
    try:
        network = load_network(any_encoder[0], select_device(device))
    except InputError:
        pytest.skip(f"needs a {device} device")
    signals = [make_noise(n, n) for n in (8, 500, 9000, 15_001, 31_000, 70_000)]
    options = {"sample_rate": 16_000, "depth": 3}
    batched = encode_windows(network, signals, is_batched=True, **options)
    alone = [encode_windows(network, [signal], is_batched=True, **options)[0] for signal in signals]
    np.testing.assert_array_equal(batched, alone)
    unpadded = encode_windows(
        load_network(any_encoder[0], CPU), signals, is_batched=False, **options
    )
    np.testing.assert_allclose(batched[1:], unpadded[1:], atol=0.1 if device == "cuda" else 1e-3)


@pytest.mark.parametrize(
    ("cuda_count", "has_mps", "expected"), [(2, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda_count, has_mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda_count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda_count)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    assert select_device("auto").type == expected
    with pytest.raises(InputError, match="'cuda:2' is not available"):
        select_device("cuda:2")


def test_torch_thread_count_is_restored(whisper_directory, make_tones):
    original_count = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        PretrainedFeatures(whisper_directory, [1]).fit_transform(make_tones(2)[0])
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(original_count)
