"""Both error rates of the far-from-training flag: on held-out speakers, and on synthetic sounds."""

import numpy as np
import pandas as pd
from harness import build_parser, print_table
from scipy.signal import chirp, square
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

import evofeat
from evofeat.data.audio import get_duration
from evofeat.models.novelty import Novelty

SAMPLE_RATE = 16000
SOUNDS_PER_TYPE = 10


def generate_noise(rng: np.random.Generator, length: int, slope: float) -> np.ndarray:
    """Return noise whose power falls as frequency to the `slope`, from 20 Hz up."""
    frequencies = np.maximum(np.fft.rfftfreq(length, 1 / SAMPLE_RATE), 20)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=length)) / frequencies ** (slope / 2), length)


def generate_sounds(seconds: float) -> list[tuple[np.ndarray, int]]:
    """Return eight types of 16-bit sound at various levels, about as long as the speech."""
    rng = np.random.default_rng(1)
    signals = []
    for _ in range(SOUNDS_PER_TYPE):
        t = np.arange(int(SAMPLE_RATE * seconds * rng.uniform(0.7, 1.4))) / SAMPLE_RATE
        pitch = np.exp(rng.uniform(np.log(80), np.log(3000)))
        syllables = 1.05 + np.sin(2 * np.pi * rng.uniform(2, 6) * t)
        signals += [
            *(generate_noise(rng, len(t), slope) for slope in (0, 1, 2)),
            generate_noise(rng, len(t), 1) * syllables,
            generate_noise(rng, len(t), 0) / 1000 + (rng.random(len(t)) < 0.001),
            np.sin(2 * np.pi * pitch * t),
            square(2 * np.pi * pitch / 4 * t),
            chirp(t, pitch, t[-1], rng.uniform(100, 3500)),
        ]
    peaks = 32767 * 10 ** rng.uniform(-1.5, 0, len(signals))
    scaled = (
        signal / np.abs(signal).max() * peak for signal, peak in zip(signals, peaks, strict=True)
    )
    return [(signal.round().astype(np.int16), SAMPLE_RATE) for signal in scaled]


def measure_error_rates(front_end: object, corpus: evofeat.Corpus) -> dict[str, float]:
    speakers = corpus.labels["speaker"].to_numpy()
    target = corpus.labels["emotion" if "emotion" in corpus.labels else "digit"]
    fitted = clone(front_end).fit(corpus.paths, target)
    speech = fitted.transform(corpus.paths)
    non_speech = fitted.transform(
        generate_sounds(np.median([get_duration(path) for path in corpus.paths]))
    )
    false_positives, false_negatives = [], []
    for train, test in GroupKFold(5).split(speech, groups=speakers):
        novelty = Novelty.fit(speech[train], speakers[train])
        false_positives.extend(novelty.is_far(speech[test]))
        false_negatives.extend(~novelty.is_far(non_speech))
    return {
        "speech flagged %": 100 * np.mean(false_positives),
        "sounds missed %": 100 * np.mean(false_negatives),
    }


def main() -> None:
    directory = build_parser(__doc__).parse_args().data / "corpora"
    # None of these depends on the training data, so all folds share one extraction.
    front_ends = {
        "modulation, un-evolved": evofeat.ModulationCepstra(generations=0),
        "mel": evofeat.MelCepstra(),
        "is09": evofeat.IS09Features(),
    }
    rates = {
        (name, corpus): measure_error_rates(front_end, evofeat.load_corpus(directory / corpus))
        for name, front_end in front_ends.items()
        for corpus in ("emodb", "ravdess", "nemo", "fsdd")
    }
    print_table(f"Five folds by speaker; {8 * SOUNDS_PER_TYPE} sounds", pd.DataFrame(rates).T)


if __name__ == "__main__":
    main()
