"""Evolve a Pareto front of banks with one objective per class, and list the best for each."""

import argparse
from tempfile import TemporaryDirectory

import pandas as pd

from evofeat import SplineCepstra, load_corpus
from evofeat.data.audio import read_audio
from evofeat.data.synthetic import write_corpus

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--corpus", help="a directory or manifest; default: synthetic data")
parser.add_argument("--target", default="emotion", help="the corpus's class label")
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()

with TemporaryDirectory() as directory:
    corpus = load_corpus(args.corpus or write_corpus(directory, n_takes=2 if args.quick else 8))
    recordings = [read_audio(recording) for recording in corpus.recordings]
y = corpus.labels[args.target if args.corpus else "style"]

search = SplineCepstra(objectives="per_class", generations=1 if args.quick else 30, random_state=0)
search.fit(recordings, y, groups=corpus.labels.get("speaker"))

recalls = pd.DataFrame(100 * search.objectives_, columns=sorted(set(y)))
best = {f"best for {name}": member for name, member in recalls.idxmax().items()}
best["best on average, which transform uses"] = recalls.mean(axis=1).idxmax()
print(f"A front of {len(recalls)} banks. Recalls during the search, which are optimistic:")
print(recalls.loc[list(best.values())].set_axis(list(best)).round().to_string())
