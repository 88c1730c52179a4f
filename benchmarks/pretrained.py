"""Pretrained encoders on held-out groups, beside the usual recipe and the plain front end.

All methods share scikit-learn's `GroupKFold(5)` and the default classifier, and every choice sees
only its training fold. The usual recipe is transformers' own forward pass, which pads Whisper's
input to 30 s, and the mean of the last layer: over all frames, or over the recording's own.
"""

import os
import tempfile
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import build_parser, print_table, run_python, time_interleaved
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold
lazy import torch
lazy import transformers

from evofeat import EvolvedFrontEnd, PretrainedFeatures, load_corpus, make_classifier
from evofeat.data.audio import cache_recordings, get_recording_duration, read_audio
from evofeat.data.study import prepare
from evofeat.features.pretrained.reference import resolve_encoder
lazy from evofeat.features.pretrained.inference import select_device

CORPORA = ["emodb", "ravdess", "nemo", "lombardgrid", "sprsound", "circor", "bonn"]
METHODS = ["joined", "plain", "chosen layers", "last layer", "usual recipe"]
SEARCHES = {"joined", "plain"}
SAMPLE_RATE, FRAME_LENGTH = 16_000, 320


class UsualRecipe:
    def __init__(self, model, device):
        directory = resolve_encoder(model).locate_files()
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(directory)
        network = transformers.AutoModel.from_pretrained(directory, dtype=torch.float32)
        is_whisper = network.config.model_type == "whisper"
        self.network = (network.encoder if is_whisper else network).to(select_device(device))

    def transform(self, recordings):
        """Return (2, recordings, width): the means over all frames, and over unpadded frames."""
        rows = []
        for recording in recordings:
            samples = read_audio(recording, SAMPLE_RATE)[0]
            inputs = self.extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            with torch.inference_mode():
                states = self.network(**inputs.to(self.network.device)).last_hidden_state[0].cpu()
            rows.append([states.mean(0), states[: len(samples) // FRAME_LENGTH + 1].mean(0)])
        return np.swapaxes(rows, 0, 1)


def build_front_end(method, model, device, seed=0):
    joined = EvolvedFrontEnd(encoder=model, device=device, random_state=seed)
    return {
        "joined": joined,
        "plain": EvolvedFrontEnd(random_state=seed),
        "chosen layers": PretrainedFeatures(model, device=device),
        "last layer": joined.last_layer_baseline(),
    }[method]


def predict_fold(front_end, X, y, groups, train, test):
    """Return the predictions for `test`. Without a front end, `X` holds the features."""
    train_rows, test_rows = ([X[row] for row in rows] for rows in (train, test))
    if front_end is not None:
        train_rows = front_end.fit_transform(train_rows, y[train], groups[train])
        test_rows = front_end.transform(test_rows)
    classifier = make_classifier(scale=not isinstance(front_end, EvolvedFrontEnd))
    return classifier.fit(train_rows, y[train]).predict(test_rows)


def measure_accuracy(study, args):
    """Return one record for each method and seed, with the UAR pooled over the folds."""
    X, y, groups = list(study.recordings), np.asarray(study.y), np.asarray(study.groups)
    runs = {}
    for method in args.methods:
        if method == "usual recipe":
            padded, unpadded = UsualRecipe(args.encoder, args.device).transform(X)
            runs[f"{method}, all frames", 0] = None, padded
            runs[f"{method}, own frames", 0] = None, unpadded
        else:
            for seed in range(args.seeds if method in SEARCHES else 1):
                runs[method, seed] = build_front_end(method, args.encoder, args.device, seed), X
    if set(args.methods) - {"plain", "usual recipe"}:
        PretrainedFeatures(args.encoder, device=args.device, n_jobs=args.jobs).precompute(X, y)
    folds = list(GroupKFold(5).split(y, groups=groups))
    calls = (delayed(predict_fold)(*run, y, groups, *f) for run in runs.values() for f in folds)
    predictions = Parallel(args.jobs, return_as="generator")(calls)
    expected, records = np.concatenate([y[test] for _, test in folds]), []
    for method, seed in runs:
        predicted = np.concatenate([next(predictions) for _ in folds])
        uar = 100 * balanced_accuracy_score(expected, predicted)
        print(f"{study.name}, {method}, seed {seed}: {uar:.1f}", flush=True)
        records.append({"corpus": study.name, "method": method, "uar": uar})
    return records


def measure_speed(study, args):
    """Return the speed on evenly spaced recordings, with one core and no disk cache."""
    torch.set_num_threads(1)
    rows = np.linspace(0, len(study.y) - 1, args.sample).astype(int)
    sample = [study.recordings[row] for row in rows]
    front_ends = {
        "usual recipe": UsualRecipe(args.encoder, args.device),
        "all layers": PretrainedFeatures(args.encoder, device=args.device).fit(sample),
    }
    with patch.dict(os.environ, EVOFEAT_ENCODER_CACHE_GB="0"):
        for front_end in front_ends.values():
            front_end.transform(sample[:1])  # Loads the weights.
        jobs = {name: partial(f.transform, sample) for name, f in front_ends.items()}
        timings = time_interleaved(jobs, args.rounds)
    is_cpu = select_device(args.device).type == "cpu"
    seconds = pd.Series({name: t.cpu if is_cpu else t.wall for name, t in timings.items()})
    duration = sum(map(get_recording_duration, sample))
    return pd.DataFrame({"x real time": duration / seconds, "speedup": seconds.iloc[0] / seconds})


def measure_fit_time(corpus, args):
    """Return the median CPU seconds of `evofeat fit` on one core, from an empty cache."""

    def run_fit(*arguments):
        with tempfile.TemporaryDirectory() as root, patch.dict(os.environ, EVOFEAT_CACHE=root):
            command = "-m", "evofeat", "fit", corpus, "-o", f"{root}/output", "--jobs", 1
            return run_python(*command, *arguments).cpu

    commands = {"fit": (), "fit --encoder": ("--encoder", args.encoder, "--device", args.device)}
    rounds = [{name: run_fit(*c) for name, c in commands.items()} for _ in range(args.rounds)]
    return pd.DataFrame(rounds).median().to_frame("CPU s")


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--measure", choices=["accuracy", "speed", "fit"], default="accuracy")
    parser.add_argument("--encoder", default="openai/whisper-base")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--rounds", type=int, default=3, help="interleaved timings of each job")
    parser.add_argument("--sample", type=int, default=16, help="recordings timed for speed")
    args, records = parser.parse_args(), []
    for name in args.corpora:
        corpus = args.data / "corpora" / name
        if args.measure == "fit":
            print_table(name, measure_fit_time(corpus, args))
        elif args.measure == "speed":
            print_table(name, measure_speed(prepare(load_corpus(corpus)), args))
        else:
            with cache_recordings():
                records += measure_accuracy(prepare(load_corpus(corpus)), args)
    if records:
        table = pd.DataFrame(records).pivot_table("uar", "method", "corpus", sort=False)
        print_table("UAR, mean over seeds", table.assign(mean=table.mean(axis=1)).round(1))


if __name__ == "__main__":
    main()
