"""Large corpora: many short recordings, forty hours, and the size of the filter-bank paper's.

They are made from real recordings, each copy at another speed and with its own noise.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soxr
from command_usage import measure_command
from harness import build_parser, print_table, time_job
from scipy.io import wavfile
from sklearn.metrics import balanced_accuracy_score

from evofeat import SplineCepstra, load, load_corpus, make_classifier
from evofeat.data.audio import read_audio
from evofeat.data.study import prepare


def write_copies(study, rows, directory, count, repeat_count=1):
    """Write `count` recordings, each `repeat_count` copies of one of `rows`, and load them."""
    rng, records = np.random.default_rng(0), []
    sources = [(*read_audio(study.recordings[row]), row) for row in rows]
    y, groups = study.y, study.groups
    directory.mkdir()
    for index in range(count):
        samples, rate, row = sources[index % len(sources)]
        speeds = rng.uniform(0.9, 1.1, repeat_count)
        copy = np.concatenate([soxr.resample(samples, rate * x, rate, "QQ") for x in speeds])
        copy += samples.std() / 100 * (rng.random(len(copy), np.float32) - 0.5)
        wavfile.write(directory / f"{index}.wav", rate, (copy * 25_000).astype(np.int16))
        records.append((f"{index}.wav", groups[row], y[row], len(copy) / rate))
    manifest = pd.DataFrame(records, columns=["file", "speaker", "label", "seconds"])
    manifest.iloc[:, :3].to_csv(directory / "manifest.csv", index=False)
    print(f"{count:,} recordings, {manifest['seconds'].sum() / 3600:.1f} hours", flush=True)
    return load_corpus(directory)


def measure_fit(directory, *arguments):
    arguments = "fit", directory, "-o", f"{directory}-run", *arguments
    return measure_command(*arguments, cwd=directory, with_memory=True)


def measure_many_recordings(corpora, scratch, args):
    """Fit on copies of four of FSDD's speakers, and test on the originals of the other two."""
    study, rows = prepare(load_corpus(corpora / "fsdd")), {}
    is_test = np.isin(study.groups, np.unique(study.groups)[:2])
    test_recordings = [study.recordings[row] for row in np.flatnonzero(is_test)]
    for count in (args.count // 10, args.count):
        directory = scratch / str(count)
        write_copies(
            study, np.random.default_rng(0).permutation(np.flatnonzero(~is_test)), directory, count
        )
        usage = measure_fit(directory, "--folds=0", f"--jobs={args.jobs}")
        predicted = load(f"{directory}-run/model.evofeat").predict(test_recordings)
        rows[count] = usage | {"UAR": 100 * balanced_accuracy_score(study.y[is_test], predicted)}
    table = pd.DataFrame(rows).T
    return table.assign(ratio=table["seconds"] / table["seconds"].iloc[0])


def measure_forty_hours(corpora, scratch, args):
    study = prepare(load_corpus(corpora / "ravdess"))
    write_copies(study, range(len(study.y)), scratch / "long", 9 * len(study.y), repeat_count=3)
    return pd.DataFrame([measure_fit(scratch / "long", "--folds=2", f"--jobs={args.jobs}")])


def measure_paper_size(corpora, scratch, args):
    """Search on 20 of RAVDESS's speakers, and test on the other four."""
    study = prepare(load_corpus(corpora / "ravdess"))
    corpus = write_copies(study, range(len(study.y)), scratch / "paper", 9 * len(study.y))
    X, y, speakers = np.array(corpus.paths), corpus.labels["label"], corpus.labels["speaker"]
    train = speakers.astype(int) <= 20
    search = {"generations": 90, "patience": None, "random_state": 0, "n_jobs": args.jobs}

    def measure_front_end(front_end, *groups):
        timing = time_job(lambda: front_end.fit(X[train], y[train], *groups))
        model = make_classifier("cubic").fit(front_end.transform(X[train]), y[train])
        predicted = model.predict(front_end.transform(X[~train]))
        uar = 100 * balanced_accuracy_score(y[~train], predicted)
        return {"recordings": train.sum(), "seconds": timing.wall, "CPU s": timing.cpu, "UAR": uar}

    rows = {"MFCC": measure_front_end(SplineCepstra.paper().baseline())}
    for name, estimator in {"closed form": "ridge", "SVM": None}.items():
        front_end = SplineCepstra.paper(estimator=estimator, **search)
        rows[name] = measure_front_end(front_end, speakers[train])
    return pd.DataFrame(rows).T


CASES = frozendict(
    many_recordings=measure_many_recordings,
    forty_hours=measure_forty_hours,
    paper_size=measure_paper_size,
)


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--count", type=int, default=100_000, help="of many_recordings")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    for name in args.cases:
        with TemporaryDirectory() as scratch:
            print_table(name, CASES[name](args.data.resolve() / "corpora", Path(scratch), args))


if __name__ == "__main__":
    main()
