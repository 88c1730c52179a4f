"""transformers' encoder modules, run one layer at a time on inputs of any length."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from evofeat.algorithms.errors import InputError
from evofeat.features.pretrained.reference import list_weight_files, read_config

SAMPLE_RATE = 16_000

_WAV2VEC2_CLASSES = frozendict(wav2vec2="Wav2Vec2Model", hubert="HubertModel", wavlm="WavLMModel")


class Network(ABC):
    """An encoder on a device. Several threads may run it at the same time.

    Attributes
    ----------
    max_length : int
        The most samples that one input can have.
    is_normalised : bool
        Whether each layer ends with a layer normalisation.
    """

    max_length: int
    is_normalised: bool

    def __init__(self, device: torch.device, projections: list[nn.Module]) -> None:
        """Record the input of `projections`, the last module of each feed-forward network."""
        self.device, self._captured = device, threading.local()
        for projection in projections:
            projection.register_forward_pre_hook(self._capture_input)

    @abstractmethod
    def compute_frames(self, samples: Tensor) -> Tensor:
        """Return (frames, channels) for one input: the part that padding would change."""

    def iterate_layers(
        self, frames: Tensor, mask: Tensor | None = None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each layer's output and feed-forward activations, computing them on demand.

        `frames` is (inputs, frames, channels), padded with zeros where `mask` is false.
        """
        for hidden_states in self._run_layers(frames, mask):
            yield hidden_states, vars(self._captured).pop("activations")

    @abstractmethod
    def _run_layers(self, frames: Tensor, mask: Tensor | None) -> Iterator[Tensor]: ...

    def _capture_input(self, module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._captured.activations = inputs[0]


class WhisperNetwork(Network):
    """Whisper's encoder. Its own `forward` accepts only 30 s, but its layers accept any length."""

    is_normalised = False

    def __init__(self, directory: Path, device: torch.device) -> None:
        model = _build_model("WhisperModel", directory, "sdpa")
        self._encoder = _load_weights(model.encoder, directory, "conv1.weight", device)
        extractor_class: Any = transformers.WhisperFeatureExtractor
        extractor = extractor_class(feature_size=model.config.num_mel_bins)
        self._filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32, device=device)
        self._window = torch.hann_window(extractor.n_fft, device=device)
        self._hop_length: int = extractor.hop_length
        self.max_length = 2 * self._hop_length * model.config.max_source_positions
        super().__init__(device, [layer.fc2 for layer in self._encoder.layers])

    def compute_frames(self, samples: Tensor) -> Tensor:
        """Return Whisper's log-mel spectrogram, with two of its columns in each frame."""
        samples = functional.pad(samples, (0, -len(samples) % (2 * self._hop_length)))
        spectra = torch.stft(
            samples, len(self._window), self._hop_length, window=self._window, return_complex=True
        )[:, :-1]
        power = spectra.real.square() + spectra.imag.square()
        with torch.autocast(self.device.type, enabled=False):  # The power spans many decades.
            levels = (self._filters @ power.contiguous()).clamp(min=1e-10).log10()
        levels = (levels.maximum(levels.max() - 8) + 4) / 4
        return levels.T.reshape(-1, 2 * len(self._filters))

    def _run_layers(self, frames: Tensor, mask: Tensor | None) -> Iterator[Tensor]:
        hidden_states = frames.reshape(len(frames), -1, len(self._filters)).mT
        for convolution in (self._encoder.conv1, self._encoder.conv2):
            hidden_states = functional.gelu(convolution(hidden_states))
        positions = self._encoder.embed_positions.weight[: frames.shape[1]]
        # A batch can be padded beyond the last position.
        positions = functional.pad(positions, (0, 0, 0, frames.shape[1] - len(positions)))
        hidden_states = hidden_states.mT.contiguous() + positions
        for layer in self._encoder.layers:
            hidden_states = layer(hidden_states, None if mask is None else mask[:, None, None])
            yield hidden_states


class Wav2Vec2Network(Network):
    """wav2vec 2.0, HuBERT or WavLM."""

    max_length = 30 * SAMPLE_RATE

    def __init__(self, directory: Path, device: torch.device, model_type: str) -> None:
        self._is_wavlm = model_type == "wavlm"
        attention = "eager" if self._is_wavlm else "sdpa"
        model = _build_model(_WAV2VEC2_CLASSES[model_type], directory, attention)
        names = ("feature_extractor", "feature_projection", "encoder")
        parts = nn.ModuleDict({name: getattr(model, name) for name in names})
        self._parts = _load_weights(
            parts, directory, "feature_projection.projection.weight", device
        )
        preprocessing = read_config(directory, "preprocessor_config.json")
        self._standardises_input = preprocessing.get("do_normalize", True)
        self.is_normalised = not model.config.do_stable_layer_norm
        self._min_length = 2  # Frames, and then the samples that they need.
        for layer in reversed(model.feature_extractor.conv_layers):
            stride, kernel_size = layer.conv.stride[0], layer.conv.kernel_size[0]
            self._min_length = (self._min_length - 1) * stride + kernel_size
        projections = [layer.feed_forward.output_dense for layer in model.encoder.layers]
        super().__init__(device, projections)

    def compute_frames(self, samples: Tensor) -> Tensor:
        """Return the projected output of the convolutions, which can normalise over time."""
        if self._standardises_input:
            samples = (samples - samples.mean()) / (samples.var(correction=0) + 1e-7).sqrt()
        samples = functional.pad(samples, (0, max(self._min_length - len(samples), 0)))
        output = self._parts.feature_projection(self._parts.feature_extractor(samples[None]).mT)
        frames: Tensor = output[0] if isinstance(output, tuple) else output
        return frames[0].float()

    def _run_layers(self, frames: Tensor, mask: Tensor | None) -> Iterator[Tensor]:
        encoder, position_bias = self._parts.encoder, None
        hidden_states = frames + self._embed_positions(frames, mask)
        if self.is_normalised:
            hidden_states = encoder.layer_norm(hidden_states)
        for layer in encoder.layers:
            if self._is_wavlm:
                hidden_states, position_bias = layer(hidden_states, mask, position_bias)[:2]
            else:
                hidden_states = layer(hidden_states, None if mask is None else mask[:, None, None])
            yield hidden_states

    def _embed_positions(self, frames: Tensor, mask: Tensor | None) -> Any:
        """Return the positional convolution. Some HuBERT models batch-normalise its input."""
        embed = self._parts.encoder.pos_conv_embed
        if mask is None or getattr(embed, "batch_norm", None) is None:
            return embed(frames)
        inputs = embed.batch_norm(frames.mT) * mask[:, None]  # The padding must stay zero.
        return embed.activation(embed.padding(embed.conv(inputs))).mT


def load_network(directory: Path, device: torch.device) -> Network:
    """Return the encoder in `directory`."""
    model_type = read_config(directory)["model_type"]
    if model_type == "whisper":
        return WhisperNetwork(directory, device)
    return Wav2Vec2Network(directory, device, model_type)


def _build_model(class_name: str, directory: Path, attention: str) -> Any:
    """Return one of transformers' own classes, without memory for its weights.

    `from_pretrained` is avoided: it would read Whisper's decoder too, initialise missing weights
    at random, and follow settings that name other files or attention code to download.
    """
    model_class = getattr(transformers, class_name)
    config = model_class.config_class.from_dict(
        read_config(directory), attn_implementation=attention
    )
    with torch.device("meta"):
        return model_class(config)


def _load_weights(module: nn.Module, directory: Path, anchor: str, device: torch.device) -> Any:
    """Return `module` with float32 weights. The name of `anchor` in the files gives the prefix."""
    try:
        files: list[Any] = [safe_open(path, "pt") for path in list_weight_files(directory)]
        sources = {name: file for file in files for name in file.keys()}  # noqa: SIM118
        prefix = min((name for name in sources if name.endswith(anchor)), key=len, default=anchor)
        prefix, children = prefix.removesuffix(anchor), dict(module.named_children())
        weights = {
            name.removeprefix(prefix): file.get_tensor(name).to(device, torch.float32, copy=True)
            for name, file in sources.items()
            if name.startswith(prefix) and name.removeprefix(prefix).partition(".")[0] in children
        }
        missing = module.load_state_dict(weights, strict=False, assign=True).missing_keys
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"The weights in {directory} cannot be loaded: {error}") from error
    if missing:
        raise InputError(f"The weights in {directory} lack {missing[0]} ({len(missing)} missing).")
    return module.requires_grad_(False).eval()
