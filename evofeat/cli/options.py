"""Options that several commands share.

Each dataclass is a group of options with their defaults. A command that has a parameter of that
type accepts all of the group's options; see `flatten_option_groups`.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from evofeat.algorithms.errors import InputError
lazy from evofeat.evaluation.methods import MethodSettings, SearchBudget
lazy from evofeat.features.pretrained.statistics import check_device


def _check_jobs(job_count: int) -> int:
    if job_count == 0:
        raise BadParameter("must be a number of cores, or -1 for all cores, got 0")
    return job_count


def _check_fraction(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter(f"must be a fraction between 0 and 1, such as 0.9, got {value:g}")
    return value


def _check_device(name: str | None) -> str | None:
    if name is not None:
        check_device(name)
    return name


def _check_folds(fold_count: int) -> int:
    if fold_count == 1:
        raise BadParameter("must be >= 2, or 0 to skip the evaluation, got 1")
    return fold_count


ClassifierName = Literal["rbf", "cubic", "mlp", "ridge", "logistic", "knn"]

CorpusArgument = Annotated[
    str,
    Argument(metavar="CORPUS", help="A directory, a manifest, or emodb or ravdess to download."),
]
ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A model.evofeat file.")]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The output directory.")]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The encoding of text inputs, such as cp1252.  [default: utf-8]"),
]
Transpose = Annotated[
    bool, Option("--transpose", help="The table has a row per feature and a column per example.")
]
Pattern = Annotated[
    str | None, Option(help="Labels in file names, as in '{speaker}_{emotion}_{n}'.")
]
Classifier = Annotated[
    ClassifierName | None, Option(help="The final estimator. The default depends on the method.")
]
Task = Annotated[
    Literal["classification", "regression"],
    Option(help="Whether the target is a class label or a continuous value."),
]
Device = Annotated[
    str | None,
    Option(
        metavar="NAME",
        callback=_check_device,
        help="The encoder's device: cpu, cuda, cuda:N or mps.  [default: auto]",
    ),
]
Paper = Annotated[bool, Option("--paper", help="Use the published settings.")]
Folds = Annotated[
    int, Option(min=0, callback=_check_folds, help="Cross-validation folds; 0 skips evaluation.")
]
Jobs = Annotated[
    int,
    Option(
        "--jobs", "-j", callback=_check_jobs, help="Cores to use; -1 is all that memory allows."
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing result.")]


@dataclass(frozen=True)
class LabelOptions:
    """How the labels of a corpus or table are read."""

    target: Annotated[str | None, Option(metavar="COLUMN", help="The label to predict.")] = None
    groups: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Examples with equal values share a fold; 'none' disables grouping.  "
            "[default: the speaker, or an identifier that repeats]",
        ),
    ] = None
    pattern: Pattern = None
    encoding: Encoding = None


@dataclass(frozen=True)
class CorpusOptions(LabelOptions):
    """How a corpus is read."""

    skip_unusable: Annotated[
        bool, Option("--skip-unusable", help="Skip unusable recordings instead of failing.")
    ] = False


@dataclass(frozen=True)
class TableOptions(LabelOptions):
    """How a table is read."""

    labels: Annotated[
        str | None, Option(metavar="FILE", help="A second table with the target or the groups.")
    ] = None
    transpose: Transpose = False
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Always select this column. Repeatable.")
    ] = None
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Never use this column. Repeatable.")
    ] = None


@dataclass(frozen=True)
class SearchOptions:
    """The budget of each search."""

    generations: Annotated[
        int | None, Option(min=0, help="The maximum number of generations of each search.")
    ] = None
    population: Annotated[int | None, Option(min=2, help="Individuals per generation.")] = None
    max_time: Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="The time limit of each search.")
    ] = None

    def build_budget(self) -> SearchBudget:
        """Return these options as estimator parameters."""
        return SearchBudget(self.generations, self.population, self.max_time)


@dataclass(frozen=True)
class ThresholdOptions:
    """The decision threshold between two classes. By default it maximises the UAR."""

    sensitivity: Annotated[
        float | None,
        Option(
            metavar="FRACTION",
            callback=_check_fraction,
            help="Set the threshold for this recall of the positive class.",
        ),
    ] = None
    specificity: Annotated[
        float | None,
        Option(
            metavar="FRACTION",
            callback=_check_fraction,
            help="Set the threshold for this recall of the other class.",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.sensitivity is not None and self.specificity is not None:
            raise InputError("give --sensitivity or --specificity, since one determines the other")

    def check_task(self, task: str, paper: bool) -> None:
        """Raise `InputError` if a threshold is set for regression or for a published method."""
        if (self.sensitivity or self.specificity) and (paper or task == "regression"):
            option = "--paper" if paper else "--task regression"
            raise InputError(f"--sensitivity and --specificity cannot be combined with {option}")

    def build_arguments(self, positive: Hashable) -> dict[str, Any]:
        """Return these options as keyword arguments of `make_classifier`."""
        return {
            "sensitivity": self.sensitivity,
            "specificity": self.specificity,
            "positive": positive,
        }


@dataclass(frozen=True)
class MethodOptions(ThresholdOptions, SearchOptions):
    """The settings of the audio methods."""

    task: Task = "classification"
    encoder: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Add a pretrained encoder's layers to the evolved front end: a Hugging Face "
            "name, such as openai/whisper-base, or a directory.",
        ),
    ] = None
    device: Device = None
    classifier: Classifier = None
    normalise: Annotated[
        Literal["speaker"] | None, Option(help="Standardise the features of each speaker.")
    ] = None
    paper: Paper = False
    rate: Annotated[
        int | None,
        Option(
            min=50,
            max=500_000,
            metavar="HZ",
            help="The sample rate to analyse at. The default follows the recordings' bandwidth.",
        ),
    ] = None

    def build_settings(self) -> MethodSettings:
        """Return the pipeline builder for these options."""
        self.check_task(self.task, self.paper)
        shared_names = {field.name for field in fields(MethodSettings)} - {"budget"}
        values = {name: getattr(self, name) for name in shared_names}
        return MethodSettings(budget=self.build_budget(), **values)


@dataclass(frozen=True)
class EvaluationOptions:
    """How held-out scores are computed."""

    protocol: Annotated[
        Literal["auto", "speakers", "leave-one-out", "mixed"],
        Option(help="auto uses the data's test set if it has one, and otherwise held-out groups."),
    ] = "auto"
    folds: Folds = 5
    repeats: Annotated[int, Option(min=1, help="Evaluations, each with new folds and seeds.")] = 1
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="Of two classes, the one to detect.")
    ] = None


@dataclass(frozen=True)
class RunOptions:
    """How a command that writes an output directory is executed."""

    context: Context
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The random seed.")] = 0
    jobs: Jobs = -1
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None
    overwrite: Overwrite = False
    as_json: Json = False

    @property
    def command(self) -> str:
        """The name of the subcommand."""
        return str(self.context.info_name)

    @property
    def arguments(self) -> dict[str, object]:
        """The subcommand and those of its arguments that determine the result."""
        ignored = {"output", *(field.name for field in fields(self))} - {"seed"}
        values = sorted(self.context.params.items())
        return {"command": self.command} | {k: value for k, value in values if k not in ignored}


@dataclass(frozen=True)
class InferenceOptions:
    """How `predict` and `extract` read their inputs and write their rows."""

    window: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Split recordings into windows; 0 disables this. By default only long "
            "recordings are split.",
        ),
    ] = None
    hop: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The step between windows.  [default: their length]"),
    ] = None
    reference: Annotated[
        list[str] | None,
        Option(
            metavar="AUDIO",
            help="For a model that normalises by speaker: a directory, manifest or file. "
            "Repeatable.",
        ),
    ] = None
    pattern: Pattern = None
    encoding: Encoding = None
    encoder: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="For a model with a pretrained encoder: a copy of the encoder's files.",
        ),
    ] = None
    device: Device = None
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the CSV to this file.")
    ] = None
    overwrite: Overwrite = False
    jobs: Jobs = -1
    as_json: Json = False
