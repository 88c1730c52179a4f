"""Time a search for a spline bank on EmoDB against two reference implementations.

All three run the same loop and operators, with 29 features and on one core; only `evaluate`
differs. Reading the audio is part of each time. The librosa script takes about 15
minutes, so unless `--full` is given it scores one generation and the time is scaled up.
"""

from functools import partial

import librosa
import numpy as np
import pandas as pd
import soundfile
import soxr
from harness import build_parser, print_table, time_job
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, rfft
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from evofeat import SplineCepstra, load_corpus
from evofeat.algorithms import ea_averaged, seeded
from evofeat.problems.filterbank import Framing, Spectra, make_toolbox, speech_spectra, spline_bank
from evofeat.problems.filterbank.cepstra import compute_cepstral_features, pack_banks
from evofeat.problems.filterbank.splits import draw_split, encode_labels

GENERATIONS, POPULATION = 40, 30
FRAMING = Framing()


def read_signal(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return soxr.resample(samples, rate, 8000)


def compute_librosa_features(signals, bank):
    rows = []
    for signal in signals:
        stft = librosa.stft(
            signal, n_fft=256, hop_length=60, win_length=240, window="hamming", center=False
        )
        power = np.abs(stft) ** 2
        energy = np.log(power.sum(axis=0) + 1e-12)
        active = energy > energy.max() - np.log(1000)
        logs = bank.band_weights[:, None] * np.log(bank.matrix @ power[:, active] + 1e-12)
        cepstra, level = librosa.feature.mfcc(S=logs, n_mfcc=13), energy[active]
        rows.append([*cepstra.mean(1), level.mean(), level.min(), level.max(), *cepstra.var(1)])
    return np.array(rows)


def precompute_spectra(signals):
    powers, summary = [], []
    for signal in signals:
        frames = sliding_window_view(signal, 240)[::60] * FRAMING.taper
        level = np.log(np.einsum("fs,fs->f", frames, frames) + 1e-12)
        active = level > level.max() - np.log(1000)
        powers.append(np.abs(rfft(frames[active], 256)) ** 2)
        summary.append([level[active].mean(), level[active].min(), level.max()])
    return np.concatenate(powers), np.array([len(power) for power in powers]), np.array(summary)


def compute_numpy_features(cache, bank):
    power, counts, summary = cache
    projection = dct(np.eye(26), norm="ortho", axis=0)[:13] * bank.band_weights
    logs = np.log(power @ bank.matrix.T.astype(np.float32) + np.float32(1e-12))
    cepstra = logs @ projection.T.astype(np.float32)
    starts = np.cumsum(counts) - counts
    means = np.add.reduceat(cepstra, starts) / counts[:, None]
    squares = np.add.reduceat(cepstra**2, starts) / counts[:, None]
    return np.hstack([means, summary, squares - means**2])


def run_reference_search(features, toolbox, labels, groups, generations):
    splits = []

    def evaluate(genes):
        X, split = features(spline_bank(genes, FRAMING.frequencies, 26)), splits[-1]
        rows = np.repeat(split.train, split.counts)
        svm = make_pipeline(StandardScaler(), SVC(kernel="poly", degree=3, coef0=1))
        expected, predicted = (
            labels[split.test],
            svm.fit(X[rows], labels[rows]).predict(X[split.test]),
        )
        return (recall_score(expected, predicted, labels=np.unique(expected), average="macro"),)

    def resample(generation):
        splits.append(draw_split(labels, groups, np.random.default_rng([0, generation])))

    toolbox.register("evaluate", evaluate)
    toolbox.register("resample", resample)
    with seeded(0):
        population = toolbox.population(POPULATION)
    ea_averaged(population, toolbox, ngen=generations, seed=0)


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--full", action="store_true", help="run the librosa script to its end")
    args = parser.parse_args()
    corpus = load_corpus(args.data / "corpora" / "emodb")
    paths, y, speakers = corpus.paths, corpus.labels["emotion"], corpus.labels["speaker"]
    labels, groups = encode_labels(y, speakers, len(paths))
    signals = [read_signal(path) for path in paths]
    spectra = Spectra.join([speech_spectra(signal, FRAMING) for signal in signals])
    toolbox, cache = make_toolbox(spectra, labels, groups), precompute_spectra(signals)
    run_reference = partial(run_reference_search, toolbox=toolbox, labels=labels, groups=groups)
    with seeded(1):
        banks = [spline_bank(g, FRAMING.frequencies, 26) for g in toolbox.population(POPULATION)]

    def time_evofeat(seed, n_jobs=1):
        model = SplineCepstra(generations=GENERATIONS, patience=None, random_state=seed)
        return time_job(lambda: model.set_params(n_jobs=n_jobs).fit(paths, y, speakers)).wall

    def run_librosa_search(generations):
        run_reference(
            partial(compute_librosa_features, [read_signal(path) for path in paths]),
            generations=generations,
        )

    def run_numpy_search():
        run_reference(
            partial(compute_numpy_features, precompute_spectra(map(read_signal, paths))),
            generations=GENERATIONS,
        )

    compute_cepstral_features(spectra, pack_banks(banks[:1], 13))  # Loads the compiled kernels.
    compute_librosa_features(signals[:1], banks[0])
    scored = GENERATIONS if args.full else 0
    seconds = pd.Series(
        {
            "evofeat, mean of 3 seeds": np.mean([time_evofeat(seed) for seed in range(3)]),
            "evofeat on 2 cores": np.mean([time_evofeat(seed, n_jobs=2) for seed in range(3)]),
            "optimized NumPy": time_job(run_numpy_search).wall,
            "librosa script": time_job(partial(run_librosa_search, scored)).wall
            * (GENERATIONS + 1)
            / (scored + 1),
        }
    )
    print_table("Search", pd.DataFrame({"seconds": seconds, "ratio": seconds / seconds.iloc[0]}))

    jobs = {
        "evofeat, a population": lambda: compute_cepstral_features(spectra, pack_banks(banks, 13)),
        "evofeat, one at a time": lambda: [
            compute_cepstral_features(spectra, pack_banks([b], 13)) for b in banks
        ],
        "optimized NumPy": lambda: [compute_numpy_features(cache, bank) for bank in banks],
    }
    milliseconds = (
        pd.Series({name: time_job(job, 3).wall for name, job in jobs.items()}) * 1000 / len(banks)
    )
    print_table(
        "Features of a new candidate",
        pd.DataFrame({"ms": milliseconds, "ratio": milliseconds / milliseconds.iloc[0]}),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
