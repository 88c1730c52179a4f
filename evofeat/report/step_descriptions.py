"""Descriptions of pipeline steps for the methods paragraph. Each is a noun phrase."""

from collections.abc import Callable

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from evofeat.classifiers.base import BaseCalibratedClassifier
from evofeat.pipelines import flatten_pipeline


def describe_pipeline(model: BaseEstimator, is_binary: bool, row_count: int) -> list[str]:
    """Return a description of each step of `model` that changes its input."""
    *transformers, predictor = flatten_pipeline(model)
    texts = [
        *map(_describe_step, transformers),
        _describe_predictor(predictor, is_binary, row_count),
    ]
    return [text for text in texts if text]


def _describe_step(step: BaseEstimator) -> str:
    if isinstance(step, FrozenEstimator):
        return f"{_describe_step(step.estimator)}, fitted beforehand"
    # Names, not classes: a front end's optional dependencies may not be installed.
    types = type(step).__mro__ if type(step).__module__.startswith("evofeat.") else [type(step)]
    describe = next(filter(None, (_DESCRIBERS.get(base.__name__) for base in types)), None)
    if describe is None:
        return " ".join(repr(step).split())
    rate = getattr(step, "_chosen_rate", None) or getattr(step, "sample_rate", None)
    return describe(step) + (f", at a sample rate of {rate:,} Hz" if rate else "")


def _describe_predictor(step: BaseEstimator, is_binary: bool, row_count: int) -> str:
    text = _describe_step(step)
    if row_count > (
        limit := getattr(getattr(step, "regressor", step), "max_exact_rows", row_count)
    ):
        text += f", with a Nyström approximation above {limit:,} training examples"
    if not isinstance(step, BaseCalibratedClassifier) or not step.calibrate:
        return text
    scaling = "Platt scaling" if is_binary else "temperature scaling with class offsets"
    text += f", with probabilities calibrated by {scaling} on held-out parts of the training data"
    for name in ("sensitivity", "specificity"):
        if (value := getattr(step, name)) is not None:
            return f"{text}, and a threshold chosen on those parts for a {name} of {value:.1%}"
    if is_binary:
        text += ", and a threshold set from the training data to weight both classes equally"
    return text


def _describe_budget(search: BaseEstimator) -> str:
    parts = [f"a generation limit of {search.generations}"] if search.generations else []
    if search.population_size:
        parts.append(f"a population of {search.population_size}")
    if search.max_time:
        parts.append(f"a time limit of {search.max_time:g} s")
    return f" ({', '.join(parts)})" if parts else ""


def _describe_evolved(step: BaseEstimator) -> str:
    blocks = "filter-bank, convolution, prosody and modulation"
    if step.block_types is not None:
        blocks = ", ".join(block_type.family.replace("_", "-") for block_type in step.block_types)
    text = f"a weighted set of {blocks} feature blocks"
    if "convolution" in blocks:
        text += " (the convolution kernels follow Dempster et al., 2021)"
    if encoder := getattr(step, "encoder", None):
        text += f" and layers of the frozen encoder {encoder}"
    if step.generations == 0:
        return f"{text}, in a fixed design without a search"
    return f"{text}, adapted by an evolutionary search{_describe_budget(step)}"


def _describe_modulation(step: BaseEstimator) -> str:
    text = "prosodic features and the modulation spectra of cepstra from"
    if step.generations == 0:
        return f"{text} mel filter banks"
    return (
        f"{text} spline filter banks (extending Vignolo et al., 2016) that CMA-ES "
        f"optimised{_describe_budget(step)}"
    )


def _describe_cepstra(step: BaseEstimator) -> str:
    statistics = "means and variances" if step.variances else "means"
    return f"log-energy statistics and the {statistics} of {step.n_cepstra} cepstra"


def _describe_pretrained(step: BaseEstimator) -> str:
    layers = "layers chosen on held-out training data"
    if step.layers is not None:
        layers = f"layers={step.layers!r}"
    return f"pooled hidden states of the frozen encoder {step.model} ({layers})"


def _describe_svm(step: BaseEstimator) -> str:
    kernels = {"rbf": "an RBF kernel", "poly": f"a polynomial kernel of degree {step.degree}"}
    balance = "class-balanced " * (getattr(step, "class_weight", None) == "balanced")
    kernel = kernels.get(step.kernel, f"the kernel {step.kernel}")
    tuning = ", kernel width chosen on inner folds" * getattr(step, "tune_gamma", False)
    return f"a {balance}support vector machine with {kernel} (C = {step.C:g}{tuning})"


_DESCRIBERS = frozendict[str, Callable[[BaseEstimator], str]](
    EvolvedFrontEnd=_describe_evolved,
    ModulationCepstra=_describe_modulation,
    PretrainedFeatures=_describe_pretrained,
    SplineCepstra=lambda step: (
        f"{_describe_cepstra(step)} from {step.n_filters} filters whose spline parameters a "
        f"genetic algorithm optimised{_describe_budget(step)}, following Vignolo et al., 2016"
    ),
    MelCepstra=lambda step: f"{_describe_cepstra(step)} from {step.n_filters} mel filters (MFCC)",
    ScaledMelCepstra=lambda step: (
        f"{_describe_cepstra(step)} from {step.n_filters} mel filters (MFCC, with frames and "
        "filters scaled to the sample rate outside 4 to 96 kHz)"
    ),
    MeanLogSpectrum=lambda step: f"the mean log spectrum in {step.n_bins} bins",
    IS09Features=lambda _: "the 384 features of the IS09 set (Schuller et al., 2009)",
    OpenSmileFeatures=lambda step: f"the {step.feature_set} set of openSMILE (Eyben et al., 2010)",
    SpeakerNormaliser=lambda _: "normalisation by each speaker's own unlabelled recordings",
    SPEASelector=lambda step: (
        "feature selection by intra-class and inter-class distance (Sidorov et al., 2014) with "
        f"SPEA (Zitzler and Thiele, 1999){_describe_budget(step)}"
    ),
    WrapperSelector=lambda step: (
        "a multi-objective evolutionary search for a feature subset with a low cross-validated "
        f"error{_describe_budget(step)}"
    ),
    ParetoEnsembleClassifier=lambda _: (
        "a vote of one classifier per feature subset (Sidorov et al., 2014) on a Pareto front "
        "that SPEA evolved (Zitzler and Thiele, 1999)"
    ),
    ClippedScaler=lambda step: f"standardisation, clipped to ±{step.limit:g}",
    MinMaxScaler=lambda _: "scaling to a fixed range",
    StandardScaler=lambda _: "standardisation",
    SimpleImputer=lambda step: f"imputation of missing values ({step.strategy})",
    TableEncoder=lambda _: "",
    KernelMixin=_describe_svm,
    CalibratedClassifier=lambda step: _describe_step(step.estimator),
    LogisticRegression=lambda _: "logistic regression",
    RidgeClassifierCV=lambda _: "a ridge classifier with a cross-validated penalty",
    RidgeCV=lambda _: "ridge regression with a cross-validated penalty",
    SVC=_describe_svm,
    SVR=_describe_svm,
    SizedMLP=lambda _: "a neural network with one hidden layer",
    TransformedTargetRegressor=lambda step: (
        f"{_describe_step(step.regressor)} on a transformed target"
    ),
)
