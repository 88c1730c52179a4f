"""The speed-up of two cores, the cost of folds, memory by job count, and the serial share of fit.

Commands are timed whole, with start-up and report.
"""

from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from command_usage import compute_medians, measure_command, measure_python
from harness import build_parser, print_table, time_job

from evofeat import load, load_corpus

CASES = ("fit", "compare", "select", "extract", "transform", "profile")


def build_runner(directory, *arguments, **settings):
    """Return a function that runs a command with a job count and further arguments."""

    def run_command(job_count, *extra):
        output = "features.csv" if arguments[0] == "extract" else arguments[0]
        flags = "-o", output, "--overwrite", "--jobs", job_count
        return measure_command(*arguments, *flags, *extra, cwd=directory, **settings)

    return run_command


def measure_transform(front_end, recordings, job_count):
    timing = time_job(lambda: front_end.set_params(n_jobs=job_count).transform(recordings))
    return {"seconds": timing.wall, "CPU seconds": timing.cpu}


def show_speedup(title, run, round_count, extra_cases=frozendict()):
    cases = {"1 job": partial(run, 1), "2 jobs": partial(run, 2), **extra_cases}
    table = compute_medians(cases, round_count)
    print_table(title, table.assign(**{"speed-up": table["seconds"].iloc[0] / table["seconds"]}))
    return table


def show_fit(run, round_count):
    extra_cases = {
        "8 jobs": partial(run, 8),
        "1 job, --folds 0": partial(run, 1, "--folds=0"),
        "2 jobs, --folds 0": partial(run, 2, "--folds=0"),
    }
    table = show_speedup("evofeat fit", run, round_count, extra_cases)
    seconds, memory = table["seconds"], table["peak GB"]
    for jobs in ("1 job", "2 jobs"):
        print(f"five folds over none, {jobs}: {seconds[jobs] / seconds[f'{jobs}, --folds 0']:.2f}")
    print(f"peak memory, 8 jobs over 1: {memory['8 jobs'] / memory['1 job']:.2f}")


def classify_stack(stack):
    """Return the part of `fit` that a sampled call stack belongs to."""
    if "importlib" in stack:
        return "serial: imports"
    if "map_threads" in stack:
        return "parallel: on the thread pool"
    if "run_trial;" in stack or "run_trial:" in stack:
        return "parallel: beside other folds"
    return "serial: report" if "publish_results" in stack else "serial: other"


def show_serial_share(directory, corpus):
    profiler = "-m", "profiling.sampling", "run", "--mode=cpu", "--collapsed", "-r", 200
    command = "-m", "evofeat", "fit", corpus, "-o", "profiled", "--jobs=1"
    measure_python(*profiler, "-o", "stacks.txt", *command, cwd=directory)
    counts = Counter()
    for line in Path(directory, "stacks.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        counts[classify_stack(stack)] += int(count)
    shares = 100 * pd.Series(counts).sort_index() / counts.total()
    shares["serial: total"] = shares.filter(like="serial").sum()
    print_table("Samples of evofeat fit --jobs 1", shares.to_frame("%"))


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--corpus", default="emodb")
    parser.add_argument("--table", default="madelon.mat")
    parser.add_argument("--copies", type=int, default=15, help="of the corpus, for extraction")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    corpus, table = (
        args.data.resolve() / p for p in (f"corpora/{args.corpus}", f"tables/{args.table}")
    )
    with TemporaryDirectory() as directory:
        command = partial(build_runner, directory)
        # This also compiles the kernels.
        measure_command("fit", corpus, "--folds=0", "-o", "model", cwd=directory)
        model = Path(directory, "model", "model.evofeat")
        runners = {
            "compare": command("compare", corpus, "--method=evolved,is09"),
            "select": command("select", table, "--target=Y"),
            "extract": command("extract", model, *[corpus] * args.copies),
            "transform": partial(
                measure_transform, load(model)[0], load_corpus(corpus).recordings * args.copies
            ),
        }
        for case in args.cases:
            if case == "fit":
                show_fit(command("fit", corpus, with_memory=True), args.rounds)
            elif case == "profile":
                show_serial_share(directory, corpus)
            else:
                show_speedup(case, runners[case], args.rounds)


if __name__ == "__main__":
    main()
