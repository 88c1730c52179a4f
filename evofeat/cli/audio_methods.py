"""The evaluation of named audio methods, which `demo`, `fit` and `compare` share."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from evofeat.algorithms.errors import InputError
from evofeat.cli.console import print_message, print_notes, print_result
from evofeat.cli.evaluation_run import EvaluationRun
from evofeat.cli.options import EvaluationOptions, MethodOptions, RunOptions
from evofeat.cli.output_directory import RESULTS_FILE, OutputDirectory
from evofeat.cli.sources import resolve_positive_class
from evofeat.data.partitions import is_same_partition
from evofeat.data.study import Study
from evofeat.evaluation.method_names import MFCC
from evofeat.evaluation.methods import MethodSettings, resolve_sample_rates
from evofeat.evaluation.results import Comparison
from evofeat.features.normalise import MAX_CONFOUNDING, check_normalisable
lazy from evofeat.features.pretrained.reference import resolve_encoder

_MAX_PRINTED_FEATURES = 10
_ENCODER_NOTE = (
    "The encoder's training data may include the audio of a public corpus, which would favour it."
)


def validate_options(
    methods: Sequence[str], options: MethodOptions, evaluation: EvaluationOptions
) -> MethodSettings:
    """Return the settings, or raise `InputError`. No audio is read; an encoder is downloaded."""
    settings = options.build_settings()
    if settings.task == "regression" and evaluation.positive is not None:
        raise InputError("--positive requires --task classification")
    settings.build_pipelines(methods)
    if settings.encoder is not None:
        resolve_encoder(settings.encoder)
    elif settings.device is not None:
        print_notes(["--device has no effect without --encoder."])
    return settings


def compare_methods(
    run: EvaluationRun,
    study: Study,
    methods: Sequence[str],
    settings: MethodSettings,
    evaluation: EvaluationOptions,
    **overrides: Any,
) -> tuple[Comparison, dict[str, object]]:
    """Return the comparison of `methods` with their baselines, and keys for `results.json`."""
    if settings.normalise:
        _check_normalisation(study, evaluation.protocol)
    positive = _choose_positive_class(study, settings, evaluation)
    pipelines, baselines = settings.build_pipelines(methods, positive)
    rates = resolve_sample_rates(pipelines, baselines, study)
    descriptions = (
        f"{rate} Hz for {', '.join(name for name in rates if rates[name] == rate)}"
        for rate in dict.fromkeys(rates.values())
    )
    print_message(f"Sample rate: {'; '.join(descriptions)}")
    record: dict[str, object] = {"sample_rates": rates}
    if settings.encoder is not None:
        record["encoder"] = _encode_recordings(study, pipelines, run.options.jobs)
    comparison = run.compare_pipelines(
        pipelines, evaluation, baseline=baselines, positive=positive, **overrides
    )
    return comparison, record


def fit_method(
    study: Study,
    method: str,
    settings: MethodSettings,
    evaluation: EvaluationOptions,
    directory: OutputDirectory,
    options: RunOptions,
) -> None:
    """Evaluate `method` beside its baselines, refit it on all of `study`, and save the model."""
    run = EvaluationRun(study, directory, options)
    refit = MFCC if method == "mel" else method
    comparison, record = compare_methods(run, study, [method], settings, evaluation, refit=refit)
    run.save_model(comparison)
    assert comparison.final is not None
    rate = comparison.final[0].sample_rate_
    run.publish_results(
        comparison,
        {"method": method, **settings.describe_settings(), "rate": rate},
        extra_keys=record,
        print_details=partial(_print_selected_features, comparison),
    )


def _check_normalisation(study: Study, protocol: str) -> None:
    """Raise `InputError` if normalising by speaker would remove the target or leak test data."""
    y, groups, speakers = study.y, study.groups, study.speakers
    check_normalisable(np.zeros(len(y)) if study.is_regression else y, groups)
    assert groups is not None
    if study.is_regression:
        values = study.labels[study.target]
        fraction = values.groupby(groups).transform("mean").var() / values.var()
        if fraction > MAX_CONFOUNDING:
            raise InputError(
                f"Normalising by speaker is unsound here: it removes the differences between "
                f"speakers, which are {fraction:.0%} of the variance of {study.target!r}; the "
                f"limit is {MAX_CONFOUNDING:.0%}."
            )
    test = study.test if protocol == "auto" else None
    is_other_grouping = speakers is not None and not is_same_partition(speakers, groups)
    is_split = test is not None and not set(groups[test]).isdisjoint(groups[~test])
    if protocol == "mixed" or is_other_grouping or is_split:
        raise InputError(
            "--normalise speaker requires all recordings of a speaker on one side of every "
            "split: use the speaker column as --groups, and --protocol speakers"
        )


def _choose_positive_class(
    study: Study, settings: MethodSettings, evaluation: EvaluationOptions
) -> Hashable:
    positive = None if study.is_regression else resolve_positive_class(study, evaluation.positive)
    if positive is None and (settings.sensitivity or settings.specificity):
        raise InputError(
            f"--sensitivity and --specificity require two classes, but {study.target!r} has "
            f"{len(set(study.y))}"
        )
    return positive


def _encode_recordings(
    study: Study, pipelines: Mapping[str, Pipeline], n_jobs: int
) -> dict[str, object]:
    """Fill the cache of hidden states that all folds read, and return the encoder's identity."""
    front_end = next(p[0] for p in pipelines.values() if getattr(p[0], "encoder", None))
    encoder = resolve_encoder(front_end.encoder)
    print_message(f"Encoder: {encoder.model}, {encoder.layer_count} layers")
    front_end = clone(front_end).set_params(n_jobs=n_jobs, verbose=sys.stderr.isatty())
    front_end.precompute(study.recordings, study.y)
    study.notes.append(_ENCODER_NOTE)
    return {name: getattr(encoder, name) for name in ("model", "revision", "weight_hash")}


def _print_selected_features(comparison: Comparison) -> None:
    if (names := comparison.selected_features) is None:
        return
    listing = ", ".join(names[:_MAX_PRINTED_FEATURES])
    if len(names) > _MAX_PRINTED_FEATURES:
        listing += f", ... ({RESULTS_FILE} lists all)"
    print_result(f"Selected features ({len(names):,}): {listing}")
