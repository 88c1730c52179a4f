"""Findings of the leakage audit, its recall of transcoded copies, and its cost at tenfold size.

Times are CPU seconds on one core, without decoding or parsing the files. A corpus is enlarged by
playing each recording at ten speeds, and a table by shuffling each column within each class.
"""

import io

import numpy as np
import pandas as pd
import soundfile
import soxr
from harness import build_parser, print_table, time_job

from evofeat import load_corpus
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.data.audio import read_audio
from evofeat.data.leakage import audit_leakage
from evofeat.data.study import prepare
from evofeat.data.tables.loader import read_table

SCALE = 10
COPY_COUNT = 40
# Name: (format, subtype, sample rate, compression level)
CODECS = {
    "WAV 44.1 kHz": ("WAV", "PCM_16", 44100, None),
    "MP3": ("MP3", None, 22050, 0.5),
    "MP3 low": ("MP3", None, 8000, 0.9),
    "Vorbis low": ("OGG", "VORBIS", 16000, 0.9),
    "Opus low": ("OGG", "OPUS", 16000, 0.97),
    "GSM": ("WAV", "GSM610", 8000, None),
}


def count_copies(duplicates):
    return len(duplicates) - len(np.unique(duplicates))


def transcode(samples, rate, container, subtype, new_rate, level):
    """Return a copy with another rate, gain and codec, delayed by 27 ms."""
    samples = soxr.resample(samples, rate, new_rate) / (2 * abs(samples).max())
    buffer = io.BytesIO()
    delayed = np.pad(samples, (round(0.027 * new_rate), 0))
    soundfile.write(buffer, delayed, new_rate, subtype, format=container, compression_level=level)
    buffer.seek(0)
    return soundfile.read(buffer, dtype="float32")


def measure_scaling(X, y, large_X, large_y, regression=False):
    small = time_job(lambda: audit_leakage(X, y, regression=regression), repeats=2)
    large = time_job(lambda: audit_leakage(large_X, large_y, regression=regression))
    return {
        "seconds": small.cpu,
        "seconds x10": large.cpu,
        "ratio": large.cpu / small.cpu,
        "copies x10": count_copies(large.value.duplicates),
    }


def measure_corpus(path):
    study = prepare(load_corpus(path))
    sounds = [read_audio(recording) for recording in study.recordings]
    # Dropping `step` samples gives each variant its own digest without copying the array.
    large = [
        (samples[step:], round(rate * (1.01 + 0.04 * step)))
        for step in range(SCALE)
        for samples, rate in sounds
    ]
    return {
        "size": len(sounds),
        "groups": study.group_column,
        "copies": count_copies(study.duplicates),
        "warnings": len(study.warnings),
        **measure_scaling(large[: len(sounds)], study.y, large, np.tile(study.y, SCALE)),
    }


def measure_table(path):
    table = read_table(path)
    regression = table.y.dtype.kind == "f"
    generator = np.random.default_rng(0)
    blocks = [table.X.to_numpy(copy=True) for _ in range(SCALE)]
    strata = np.zeros(len(table.y)) if regression else table.y.to_numpy()
    for block in blocks[1:]:
        for rows in pd.Series(strata).groupby(strata).indices.values():
            block[rows] = generator.permuted(block[rows], axis=0)
    large = pd.DataFrame(np.asfortranarray(np.vstack(blocks)), columns=table.X.columns)
    return {
        "size": "{} x {}".format(*table.X.shape),
        "groups": None if table.groups is None else table.groups.name,
        "copies": count_copies(table.duplicates),
        "warnings": len(table.warnings),
        **measure_scaling(table.X, table.y, large, np.tile(table.y, SCALE), regression),
    }


def measure_recall(path):
    """Return, per codec, how many of `COPY_COUNT` copies are matched with their original."""
    recordings = load_corpus(path).recordings
    indices = np.linspace(0, len(recordings) - 1, COPY_COUNT).astype(int)
    originals = [read_audio(recordings[index]) for index in indices]
    counts = {}
    for name, codec in CODECS.items():
        copies = [transcode(*sound, *codec) for sound in originals]
        duplicates = audit_leakage(originals + copies).duplicates
        counts[name] = (duplicates[:COPY_COUNT] == duplicates[COPY_COUNT:]).sum()
    return counts


def main():
    data = build_parser(__doc__).parse_args().data
    corpora = sorted((data / "corpora").iterdir())
    audible = [data / "corpora" / name for name in ("emodb", "fsdd", "sprsound")]
    with limit_blas_threads():
        for title, measure, paths in (
            ("Tables", measure_table, sorted((data / "tables").iterdir())),
            (f"Copies found, of {COPY_COUNT}", measure_recall, audible),
            ("Corpora", measure_corpus, corpora),
        ):
            print_table(title, pd.DataFrame.from_dict({p.name: measure(p) for p in paths}, "index"))


if __name__ == "__main__":
    main()
