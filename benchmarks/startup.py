"""Start-up times: the first demo, which compiles the kernels, and commands on small inputs."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from command_usage import compute_medians, measure_command, measure_python
from harness import build_parser, print_table
from sklearn.pipeline import make_pipeline

import evofeat
from evofeat.models.training import save_trained


def measure_demo(directory, is_first, checkout=None):
    """Run the demo of the installed package, or of `checkout`. A first run has no kernel cache."""
    directory = mkdtemp(dir=directory)
    environment = {"NUMBA_CACHE_DIR": f"{directory}/kernels"} if is_first else {}
    if checkout is not None:
        environment["PYTHONPATH"] = str(checkout.resolve())
    return measure_command("demo", cwd=directory, environment=environment)


def show_demo(directory, reference, round_count):
    cases = {"first demo": partial(measure_demo, directory, is_first=True)}
    if reference is not None:
        cases["first demo, reference"] = partial(measure_demo, directory, True, reference)
    cases["later demo"] = partial(measure_demo, directory, is_first=False)
    print_table("evofeat demo", compute_medians(cases, round_count))


def build_predict_cases(directory, corpus):
    """Save a model for each front end, and return the function that times `predict` with it."""
    paths, y, cases = corpus.paths, corpus.labels["emotion"], {}
    front_ends = {
        "evolved": evofeat.EvolvedFrontEnd(random_state=0),
        "modulation": evofeat.ModulationCepstra(generations=1, random_state=0),
        "spline": evofeat.SplineCepstra(generations=1, random_state=0),
        "is09": evofeat.IS09Features(),
    }
    for name, front_end in front_ends.items():
        classifier = evofeat.make_classifier(scale=name != "evolved")
        model, path = make_pipeline(front_end, classifier).fit(paths, y), Path(directory, name)
        save_trained(model, path, paths, target="emotion")
        cases[f"predict, {name}"] = partial(
            measure_command, "predict", path, paths[0], cwd=directory
        )
    return cases


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--reference", type=Path, help="a checkout of another version of evofeat")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--demo-rounds", type=int, default=3)
    args = parser.parse_args()
    corpus = evofeat.load_corpus(args.data.resolve() / "corpora" / "emodb")
    with TemporaryDirectory() as directory:
        cases = {
            "import sklearn.svm": partial(
                measure_python, "-c", "import sklearn.svm", cwd=directory
            ),
            "--help": partial(measure_command, "--help", cwd=directory),
            **build_predict_cases(directory, corpus),
        }
        table = compute_medians(cases, args.rounds)
        ratios = table["seconds"] / table["seconds"].iloc[0]
        print_table("One file", table.assign(**{"over the import": ratios}))
        if args.demo_rounds:
            show_demo(directory, args.reference, args.demo_rounds)


if __name__ == "__main__":
    main()
