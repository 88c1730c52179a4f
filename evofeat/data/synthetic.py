"""A small corpus of synthetic voices, for trying the package without a download.

Each utterance is a few nonsense syllables from a source-filter model: glottal pulses and breath
noise, shaped by the formants of a vowel. Each style shifts pitch, tempo and vocal effort.
Speakers, takes and microphones vary the same parameters, so the styles overlap.
"""

import csv
from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError

type Signal = NDArray[np.float64]


class VoiceParameters(NamedTuple):
    """Voice parameters. Each is the logarithm of its ratio to the neutral value."""

    pitch: float = 0.0
    pitch_range: float = 0.0
    tempo: float = 0.0
    effort: float = 0.0  # raises the source's cutoff frequency and the first formant
    breathiness: float = 0.0


STYLES = frozendict(
    {
        "neutral": VoiceParameters(),
        "loud": VoiceParameters(
            pitch=0.25, pitch_range=0.4, tempo=-0.1, effort=0.7, breathiness=-0.4
        ),
        "soft": VoiceParameters(
            pitch=-0.08, pitch_range=-0.4, tempo=-0.15, effort=-0.5, breathiness=0.8
        ),
        "hurried": VoiceParameters(pitch=0.1, pitch_range=-0.2, tempo=0.4, effort=0.15),
    }
)
_STANDARD_DEVIATIONS = np.array(
    VoiceParameters(pitch=0.07, pitch_range=0.25, tempo=0.08, effort=0.17, breathiness=0.25)
)
# Gender, pitch in Hz and formant scale.
_BASE_VOICES = (("male", 115, 1.0), ("female", 205, 1.16))

# Formants in Hz of the male vowels i, e, a, o and u.
_VOWEL_FORMANTS = np.array(
    [
        (280, 2250, 2950, 3600),
        (480, 1900, 2550, 3500),
        (720, 1200, 2500, 3500),
        (500, 880, 2450, 3400),
        (310, 850, 2250, 3400),
    ]
)
_FORMANT_BANDWIDTHS = np.array([80, 100, 150, 200])


def write_corpus(
    folder: str | PathLike[str],
    *,
    n_speakers: int = 6,
    n_takes: int = 8,
    styles: Sequence[str] = tuple(STYLES),
    sample_rate: int = 16000,
    seed: int = 0,
) -> Path:
    """Write synthetic WAV files and their manifest.

    Parameters
    ----------
    folder : str or path-like
        The output directory. It is created if necessary, and must not contain a manifest.
    n_speakers : int, default=6
        Number of speakers, alternately male and female.
    n_takes : int, default=8
        Number of files per speaker and style.
    styles : sequence of str, default=("neutral", "loud", "soft", "hurried")
        The speaking styles, a subset of the default.
    sample_rate : int, default=16000
        Sample rate in Hz.
    seed : int, default=0
        Seed of the random generator.

    Returns
    -------
    Path
        The path of `manifest.csv`, which has the columns file, speaker, gender and style.
    """
    if unknown := set(styles) - set(STYLES):
        raise InputError(f"styles must be among {list(STYLES)}, got {sorted(unknown)}")
    manifest = Path(folder, "manifest.csv")
    if manifest.exists():
        raise InputError(f"{manifest} already exists; choose another directory")
    manifest.parent.mkdir(parents=True, exist_ok=True)
    rows = [("file", "speaker", "gender", "style")]
    for speaker_index in range(n_speakers):
        rng = np.random.default_rng([seed, speaker_index])
        speaker = f"s{speaker_index + 1:02}"
        gender, pitch, formant_scale = _BASE_VOICES[speaker_index % 2]
        formant_scale *= rng.lognormal(0, 0.04)  # a shorter vocal tract raises every formant
        speaker_offset = rng.normal(0, _STANDARD_DEVIATIONS)
        for style in styles:
            for take in range(n_takes):
                strength = rng.uniform(0.6, 1.3)
                voice = VoiceParameters(
                    *speaker_offset
                    + strength * np.array(STYLES[style])
                    + rng.normal(0, _STANDARD_DEVIATIONS)
                )
                speech = _synthesise_utterance(voice, pitch, formant_scale, sample_rate, rng)
                samples = _simulate_recording(speech, sample_rate, rng)
                name = f"{speaker}_{style}_{take + 1:02}.wav"
                buffer = (
                    BytesIO()
                )  # With a path, soundfile would wait for the disk after each file.
                soundfile.write(buffer, samples, sample_rate, format="WAV")
                manifest.with_name(name).write_bytes(buffer.getvalue())
                rows.append((name, speaker, gender, style))
    with manifest.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return manifest


def _synthesise_utterance(
    voice: VoiceParameters, pitch: float, formant_scale: float, rate: int, rng: np.random.Generator
) -> Signal:
    """Return four to six syllables, each a fricative or a pause followed by a vowel."""
    parts = []
    for position in np.linspace(0, 1, rng.integers(4, 7)):
        length = int(rate * 0.17 * rng.lognormal(-voice.tempo, 0.18))
        accent = np.exp(voice.pitch_range) * rng.normal(-0.12 * position, 0.07, size=2)
        contour = pitch * np.exp(voice.pitch + np.linspace(accent[0], accent[1], length))
        formants = rng.choice(_VOWEL_FORMANTS) * formant_scale * rng.lognormal(0, 0.04, size=4)
        formants[0] *= np.exp(0.12 * voice.effort)
        fricative = np.diff(rng.standard_normal(length // 3)) * rng.choice([0.0, 0.03, 0.08])
        vowel = _synthesise_vowel(contour, formants, voice, rate, rng) * rng.lognormal(0, 0.25)
        parts += [fricative * np.hanning(len(fricative)), vowel]
    return np.concatenate(parts)


def _synthesise_vowel(
    contour: Signal, formants: Signal, voice: VoiceParameters, rate: int, rng: np.random.Generator
) -> Signal:
    """Filter pulses at the `contour`'s pitch, in Hz per sample, through the vocal tract."""
    length = len(contour)
    fft_size = 1 << length.bit_length()
    frequencies = np.fft.rfftfreq(fft_size, 1 / rate)
    pulses = np.diff(np.floor(np.cumsum(contour / rate)), prepend=0.0)
    noise = rng.normal(0, 0.004 * np.exp(voice.breathiness), length)
    glottis = 1 / (1 + 1j * frequencies / (200 * np.exp(voice.effort)))  # falls 6 dB an octave
    source = np.fft.rfft(pulses - pulses.mean(), fft_size) * glottis + np.fft.rfft(noise, fft_size)
    poles = formants[:, None] ** 2
    tract = np.prod(
        poles / (poles - frequencies**2 + 1j * frequencies * _FORMANT_BANDWIDTHS[:, None]), axis=0
    )
    samples = np.fft.irfft(source * tract)[:length] * np.sqrt(np.hanning(length))
    return np.asarray(samples / samples.std())


def _simulate_recording(speech: Signal, rate: int, rng: np.random.Generator) -> Signal:
    """Add pauses, spectral tilt, room noise and a gain, all independent of the style."""
    samples = np.pad(speech, rng.integers(rate // 25, rate // 8, size=2))
    samples = np.convolve(samples, [1, rng.uniform(-0.3, 0.3)])
    samples += rng.normal(0, samples.std() * 10 ** (-rng.uniform(28, 42) / 20), len(samples))
    return np.asarray(samples * rng.uniform(0.25, 0.8) / np.abs(samples).max())
