"""Each method with its defaults, through the estimator, the toolbox and the command line.

Times are CPU seconds on one core. The estimator and toolbox only fit. A command also starts
Python, reads and checks the data, fits the classifier, and writes the model and the report.
"""

from tempfile import TemporaryDirectory

import pandas as pd
from command_usage import measure_command
from harness import build_parser, print_table, time_job

import evofeat
from evofeat.algorithms import ClusteredArchive, ea_averaged, ea_spea, ea_strategy, seeded
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.data.audio import read_audio
from evofeat.data.study import prepare
from evofeat.features.modulation import WINDOWS
from evofeat.problems import filterbank, frontend, selection


def run_front_end_toolbox(X, y, groups):
    signals = [frontend.Signal(*read_audio(recording)) for recording in X]
    toolbox = frontend.make_front_end_toolbox(signals, y, groups)
    with seeded(0):
        population = toolbox.population(8)
    toolbox.resolve(ea_averaged(population, toolbox, 0.7, 1.0, 10, seed=0)[0])


def run_modulation_toolbox(X, y, groups):
    spectra = [filterbank.windowed_spectra(*read_audio(x, 16000), WINDOWS[:3]) for x in X]
    for parts in zip(*spectra, strict=True):
        toolbox = filterbank.make_modulation_toolbox(filterbank.Spectra.join(parts), y, groups)
        ea_strategy(toolbox, evofeat.ModulationCepstra().generations, seed=0)


def run_spline_toolbox(X, y, groups):
    framing = filterbank.Framing()
    parts = [filterbank.speech_spectra(read_audio(x, 8000)[0], framing) for x in X]
    toolbox = filterbank.make_toolbox(filterbank.Spectra.join(parts), y, groups)
    with seeded(0):
        population = toolbox.population(30)
    ea_averaged(population, toolbox, ngen=300, patience=30, seed=0)


def run_spea_toolbox(X, y, groups):
    toolbox = selection.make_toolbox(X, y)
    with seeded(0):
        population = toolbox.population(100)
    ea_spea(population, toolbox, 100, archive=ClusteredArchive(30), seed=0)


FRONT_ENDS = frozendict(
    evolved=(evofeat.EvolvedFrontEnd, run_front_end_toolbox),
    modulation=(evofeat.ModulationCepstra, run_modulation_toolbox),
    spline=(evofeat.SplineCepstra, run_spline_toolbox),
    is09=(evofeat.IS09Features, None),
    mel=(evofeat.ModulationCepstra().baseline, None),
)
SELECTORS = frozendict(
    wrapper=(evofeat.WrapperSelector, None), spea=(evofeat.SPEASelector, run_spea_toolbox)
)


def measure_interfaces(create_estimator, run_toolbox, data, *arguments):
    with TemporaryDirectory() as directory:  # First, so that the kernels are compiled afterwards.
        flags = "--folds=0", "--jobs=1", "-o", "run"
        command_seconds = measure_command(*arguments, *flags, cwd=directory)["CPU seconds"]
    estimator = create_estimator()
    if hasattr(estimator, "random_state"):
        fit_timing = time_job(lambda: estimator.set_params(random_state=0).fit(*data))
    else:
        fit_timing = time_job(lambda: estimator.fit(*data[:2]))
    return {
        "estimator": fit_timing.cpu,
        "toolbox": run_toolbox and time_job(lambda: run_toolbox(*data)).cpu,
        "command": command_seconds,
        "transform": time_job(lambda: estimator.transform(data[0])).cpu,
    }


def main():
    parser, methods = build_parser(__doc__), [*FRONT_ENDS, *SELECTORS]
    parser.add_argument("--corpora", nargs="*", default=["fsdd", "ravdess"])
    parser.add_argument("--tables", nargs="*", default=["colon.mat", "Isolet.mat"])
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    args, rows = parser.parse_args(), {}
    for path in (args.data.resolve() / "corpora" / name for name in args.corpora):
        study = prepare(evofeat.load_corpus(path))
        data = study.recordings, study.y, study.groups
        for name in filter(FRONT_ENDS.__contains__, args.methods):
            arguments = "fit", path, "--method", name
            rows[path.name, name] = measure_interfaces(*FRONT_ENDS[name], data, *arguments)
    for path in (args.data.resolve() / "tables" / name for name in args.tables):
        data = *evofeat.load_table(path, target="Y"), None
        for name in filter(SELECTORS.__contains__, args.methods):
            arguments = "select", path, "--method", name
            rows[path.stem, name] = measure_interfaces(*SELECTORS[name], data, *arguments)
    print_table("CPU seconds", pd.DataFrame(rows).T.astype(float))


if __name__ == "__main__":
    with limit_blas_threads():
        main()
