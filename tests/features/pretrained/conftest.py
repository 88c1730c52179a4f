"""Tiny encoders with random weights, saved as transformers saves real ones."""

from functools import cache

import numpy as np
import pytest

WHISPER = {
    "d_model": 16, "encoder_layers": 3, "encoder_attention_heads": 2, "encoder_ffn_dim": 40,
    "decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 8, "vocab_size": 8,
    "max_source_positions": 100, "init_std": 0.2, "pad_token_id": 0, "bos_token_id": 1,
    "eos_token_id": 1, "decoder_start_token_id": 1, "begin_suppress_tokens": None,
}  # fmt: skip
WAV2VEC2 = {
    "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 40,
    "conv_dim": [8] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2,
    "initializer_range": 0.2,
}  # fmt: skip
PRE_NORM = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
ARCHITECTURES = {
    "whisper": ("WhisperForConditionalGeneration", WHISPER),
    "whisper-128": ("WhisperModel", WHISPER | {"num_mel_bins": 128}),
    "wav2vec2": ("Wav2Vec2ForCTC", WAV2VEC2),
    "wav2vec2-pre-norm": ("Wav2Vec2Model", WAV2VEC2 | PRE_NORM),
    "hubert": ("HubertModel", WAV2VEC2),
    "hubert-batch-norm": ("HubertModel", WAV2VEC2 | {"conv_pos_batch_norm": True}),
    "wavlm": ("WavLMModel", WAV2VEC2),
    "wavlm-pre-norm": ("WavLMForCTC", WAV2VEC2 | PRE_NORM),
}


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOFEAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("EVOFEAT_ENCODER_CACHE_GB", raising=False)
    return tmp_path / "cache" / "encoder"


@pytest.fixture(scope="session")
def build_encoder(tmp_path_factory):
    """A function that returns the directory and the transformers model of an architecture."""
    torch = pytest.importorskip("torch", reason="needs the pretrained extra")
    transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
    pytest.importorskip("transformers.modeling_utils")  # Ignores its dependencies' warnings.

    @cache
    def build(architecture, seed=0):
        class_name, settings = ARCHITECTURES[architecture]
        model_class, directory = getattr(transformers, class_name), tmp_path_factory.mktemp("model")
        torch.manual_seed(seed)
        model = model_class(model_class.config_class(**settings)).eval().requires_grad_(False)
        for name, parameter in model.named_parameters():
            if name.endswith("bias"):  # Biases of zero would hide errors in the padding.
                parameter.normal_(0, 0.1)
        model.save_pretrained(directory)
        return directory, model.base_model

    return build


@pytest.fixture(params=ARCHITECTURES)
def any_encoder(request, build_encoder):
    return build_encoder(request.param)


@pytest.fixture
def whisper_directory(build_encoder):
    return build_encoder("whisper")[0]


@pytest.fixture
def encoded_depths(build_encoder, monkeypatch):
    """The number of layers that were run for each window, in a list that grows."""
    from evofeat.features.pretrained.networks import Network

    depths, iterate_layers = [], Network.iterate_layers

    def count_layers(network, frames, mask):
        depths.append(0)
        for activations in iterate_layers(network, frames, mask):
            depths[-1] += 1
            yield activations

    monkeypatch.setattr(Network, "iterate_layers", count_layers)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    return depths


@pytest.fixture(scope="session")
def make_tones():
    """A function that returns noisy low and high tones, their labels and their groups."""

    def make(count=24, rate=16_000, seed=0):
        rng, labels = np.random.default_rng(seed), np.arange(count) % 2
        recordings = [
            (rng.normal(0, 0.01, n) + 0.2 * np.sin((0.3 + 1.2 * label) * np.arange(n)), rate)
            for label, n in zip(labels, rng.integers(3000, 4000, count), strict=True)
        ]
        return recordings, labels, np.arange(count) // 4

    return make
