"""Evolve a bank at each level of white noise, and plot how the noise changes it.

Each bank is evaluated on held-out speakers, beside MFCC and the bank evolved on clean speech.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from evofeat import SplineCepstra, compare, load_corpus, make_classifier
from evofeat.data.audio import read_audio
from evofeat.data.synthetic import write_corpus
from evofeat.plots import plot_bank

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--corpus", help="a directory or manifest with speakers; default: synthetic")
parser.add_argument("--target", default="emotion", help="the corpus's class label")
parser.add_argument("--snr", type=float, nargs="+", default=[20, 10, 0], help="levels in dB")
parser.add_argument("--plot", default="banks_in_noise.png", help="the image file to write")
parser.add_argument("--jobs", type=int, default=-1)
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()

with TemporaryDirectory() as directory:
    corpus = load_corpus(args.corpus or write_corpus(directory, n_takes=2 if args.quick else 8))
    clean = [read_audio(recording, 8000) for recording in corpus.recordings]
y, speakers = corpus.labels[args.target if args.corpus else "style"], corpus.labels["speaker"]
is_test = speakers.isin(speakers.unique()[::3])
rng = np.random.default_rng(0)


def add_noise(samples, rate, snr):
    level = np.sqrt(np.mean(samples**2)) * 10 ** (-snr / 20)
    return samples + level * rng.standard_normal(len(samples), dtype="float32"), rate


levels = {"clean": np.inf} | {f"{snr:g} dB": snr for snr in args.snr}
search = SplineCepstra(generations=2 if args.quick else 300, random_state=0)
front_ends = {"MFCC": search.baseline(), "own bank": search}
figure, rows = Figure((8, 1.8 * len(levels)), layout="constrained"), {}
for ax, (name, snr) in zip(figure.subplots(len(levels)), levels.items(), strict=True):
    noisy = [add_noise(*recording, snr) for recording in clean]
    pipelines = {key: make_pipeline(f, make_classifier("cubic")) for key, f in front_ends.items()}
    result = compare(
        pipelines, noisy, y, speakers, test=is_test, keep_models=True, n_jobs=args.jobs
    )
    bank = result.models["own bank"][0][0]
    front_ends.setdefault("clean bank", FrozenEstimator(bank))
    rows[name] = {"median peak (Hz)": np.median(bank.peaks_), **100 * result.summary["uar"]}
    plot_bank(bank, ax).set_title(name, loc="left")
    ax.label_outer()

print("UAR (%) on held-out speakers, with the same noise in training and test")
print(pd.DataFrame.from_dict(rows, orient="index").round(1).to_string(na_rep=""))
Path(args.plot).parent.mkdir(parents=True, exist_ok=True)
figure.savefig(args.plot, dpi=100)
