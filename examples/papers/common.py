"""Shared code of the papers' experiments: options, corpora, cached searches and output."""

import argparse
from pathlib import Path

from joblib import Memory
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

from evofeat import Corpus, InputError, SplineCepstra, compare, load_corpus, make_classifier

# The paper's gains multiply band energies, which standardisation cancels. Gains on log energies
# do change the features.
GAINS = ("energy", "log")
# The designs of Vignolo et al. On Hindi, the test speakers are also in the training set, and there
# are 16 features. On FAU Aibo they are not, and the variances of the cepstra make 29 features.
DESIGNS = ("shared", "unheard")
SPLINE_SAMPLE_RATE = 8000  # Hz, as in Vignolo et al.
MAX_CROSS_VALIDATED_RECORDINGS = 1000


def make_parser(description):
    """Return a parser of the options that every experiment accepts."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, default=Path(), metavar="DIR", help="the parent of the corpora")
    add(
        "--corpora",
        nargs="+",
        default=["emodb", "ravdess", "nemo"],
        help="directories or manifests",
    )
    add("--target", default="emotion", help="the name of the class label")
    add("-o", "--output", type=Path, default=Path("papers"), metavar="DIR")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=-1, help="the number of cores; all by default")
    add("--quick", action="store_true", help="a smoke test with few recordings and generations")
    return parser


def add_phonetic_options(parser):
    """Add the options that specify the corpus of the phonetic bank."""
    parser.add_argument("--phonetic", default="fsdd", help="a corpus labelled by spoken content")
    parser.add_argument("--phonetic-target", default="digit", help="the name of that label")
    return parser


def load_labelled_corpus(args, name, target):
    """Load a corpus that has the label `target`. --quick keeps a subset of five speakers."""
    try:
        corpus = load_corpus(args.data / name)
    except InputError as error:
        raise SystemExit(f"{error}\n--data must be the directory that contains {name}.") from None
    labels = corpus.labels
    if target not in labels:
        raise SystemExit(f"{name} has no label {target!r}; --target may be {', '.join(labels)}.")
    if not args.quick:
        return corpus
    if "speaker" in labels:
        labels = labels[labels["speaker"].isin(labels["speaker"].unique()[:5])]
        labels = labels.groupby(["speaker", target]).head(2)
    else:
        labels = labels.groupby(target).head(10)
    recordings = [corpus.recordings[row] for row in labels.index]
    return Corpus(corpus.name, recordings, labels.reset_index(drop=True), corpus.origin)


def load_corpora(args):
    """Load the corpora of --corpora."""
    return [load_labelled_corpus(args, name, args.target) for name in args.corpora]


def make_svm_pipeline(front_end):
    """Return `front_end` followed by the cubic SVM of Vignolo et al."""
    return make_pipeline(front_end, make_classifier("cubic"))


def evaluate_pipelines(args, pipelines, corpus, design, features=None):
    """Score `pipelines` on the recordings, or on their `features`, with a fifth held out.

    A large corpus has one test set, as in the paper. A small one is cross-validated, because a
    fifth of it gives too noisy an estimate. The splits depend only on corpus, design and seed.
    """
    X, y = corpus.recordings if features is None else features, corpus.labels[args.target]
    speakers = corpus.labels["speaker"] if design == "unheard" else None
    split = {"folds": 2 if args.quick else 5}
    if len(corpus) > MAX_CROSS_VALIDATED_RECORDINGS:
        splitter = StratifiedKFold if speakers is None else GroupKFold
        _, test = next(splitter(shuffle=True, random_state=args.seed).split(X, y, speakers))
        split = {"test": y.index.isin(test)}
    return call_cached(
        args, corpus, compare, pipelines, X, y, speakers, **split, random_state=args.seed
    )


def list_designs(corpus):
    """Return the designs that `corpus` supports: "unheard" requires speaker labels."""
    return DESIGNS if "speaker" in corpus.labels else DESIGNS[:1]


def compare_with_mfcc(args, corpus, design):
    """Evolve a bank for each of `GAINS` inside every training fold, and compare it with MFCC."""
    searches = {
        gain: _make_search(args, gain=gain, variances=design == "unheard") for gain in GAINS
    }
    front_ends = {"MFCC": searches["log"].baseline()}
    front_ends |= {f"evolved ({gain})": search for gain, search in searches.items()}
    pipelines = {name: make_svm_pipeline(front_end) for name, front_end in front_ends.items()}
    return evaluate_pipelines(args, pipelines, corpus, design)


def evolve_bank(args, corpus, gain, target=None):
    """Return a bank evolved on all of `corpus`, which can be tested only on other corpora."""
    labels = corpus.labels[target or args.target]
    search = _make_search(args, gain=gain)
    return call_cached(args, corpus, _fit_search, search, corpus.recordings, labels)


def make_transfer_pipeline(args, corpus, gain, target=None):
    """Return a pipeline of the frozen bank of `corpus` and an unfitted SVM."""
    return make_svm_pipeline(FrozenEstimator(evolve_bank(args, corpus, gain, target)))


def make_figure(n_rows, n_columns, width, height):
    """Return a figure and its 2-D array of axes, each `width` by `height` inches."""
    figure = Figure((n_columns * width, n_rows * height), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False)


def save_figure(args, figure, name):
    """Write NAME.png."""
    path = _create_output_directory(args) / f"{name}.png"
    figure.savefig(path, dpi=100)
    print(f"Wrote {path}")


def save_table(args, table, name, digits=1):
    """Print `table` rounded to `digits`, and write it unrounded as NAME.csv."""
    path = _create_output_directory(args) / f"{name}.csv"
    table.to_csv(path)
    print(table.round(digits).to_string(na_rep=""), f"Wrote {path}", sep="\n", end="\n\n")


def call_cached(args, corpus, function, *arguments, **keywords):
    """Call `function` through a cache in the output directory; several tables share a search.

    The key includes the size and modification time of each audio file of `corpus`.
    """
    file_stats = [
        (stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, map(Path, corpus.paths))
    ]
    memory = Memory(_create_output_directory(args) / "cache", verbose=0)
    call = memory.cache(_call_function, ignore=["n_jobs"])
    return call(function, arguments, keywords, file_stats, args.jobs)


def _call_function(function, arguments, keywords, file_stats, n_jobs):
    return function(*arguments, **keywords, n_jobs=n_jobs)


def _make_search(args, **settings):
    budget = {"population_size": 4, "generations": 1} if args.quick else {}
    return SplineCepstra.paper(random_state=args.seed, **settings, **budget)


def _fit_search(search, recordings, labels, n_jobs):
    return search.set_params(n_jobs=n_jobs).fit(recordings, labels).set_params(n_jobs=None)


def _create_output_directory(args):
    args.output.mkdir(parents=True, exist_ok=True)
    return args.output
