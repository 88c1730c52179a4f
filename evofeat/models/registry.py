"""The classes that a model file can store, by their names in the file."""

from pkgutil import resolve_name
from typing import Any

lazy from evofeat.problems.frontend.blocks import CUSTOM_BLOCK_TYPES

# A stored name is part of the file format and never changes. Its class may move or be renamed.
# Paths, not imports, so that loading a model imports only the classes in it.
STORED_CLASSES = frozendict(
    EvolvedFrontEnd="evofeat.features.evolved:EvolvedFrontEnd",
    ConvolutionBlock="evofeat.problems.frontend.convolution:ConvolutionBlock",
    FilterBankBlock="evofeat.problems.frontend.filter_bank:FilterBankBlock",
    ModulationBlock="evofeat.problems.frontend.speech:ModulationBlock",
    ProsodyBlock="evofeat.problems.frontend.speech:ProsodyBlock",
    PretrainedFeatures="evofeat.features.pretrained.transformer:PretrainedFeatures",
    EncoderBlock="evofeat.features.pretrained.block:EncoderBlock",
    EncoderReference="evofeat.features.pretrained.reference:EncoderReference",
    IS09Features="evofeat.features.is09:IS09Features",
    MeanLogSpectrum="evofeat.features.mean_log_spectrum:MeanLogSpectrum",
    MelCepstra="evofeat.features.mel:MelCepstra",
    ModulationCepstra="evofeat.features.modulation:ModulationCepstra",
    OpenSmileFeatures="evofeat.features.opensmile:OpenSmileFeatures",
    SpeakerNormaliser="evofeat.features.normalise:SpeakerNormaliser",
    WeightedSpeakerNormaliser="evofeat.features.weighted_normalise:WeightedSpeakerNormaliser",
    ScaledMelCepstra="evofeat.features.scaled_mel:ScaledMelCepstra",
    SplineCepstra="evofeat.features.spline:SplineCepstra",
    GASelector="evofeat.selectors.ga:GASelector",
    GainRatioSelector="evofeat.selectors.gain_ratio:GainRatioSelector",
    ParetoEnsembleClassifier="evofeat.selectors.ensemble:ParetoEnsembleClassifier",
    RandomSelector="evofeat.selectors.random_masks:RandomSelector",
    SPEASelector="evofeat.selectors.spea:SPEASelector",
    WrapperSelector="evofeat.selectors.wrapper:WrapperSelector",
    ClippedScaler="evofeat.preprocessing:ClippedScaler",
    TableEncoder="evofeat.preprocessing:TableEncoder",
    CalibratedClassifier="evofeat.classifiers.calibrated:CalibratedClassifier",
    Calibration="evofeat.classifiers.calibration:Calibration",
    KernelClassifier="evofeat.classifiers.svc:KernelClassifier",
    Columns="evofeat.models.transformers:ColumnFilter",
    Omitted="evofeat.models.transformers:OmittedEstimator",
    Projection="evofeat.models.transformers:Projection",
    Scaler="evofeat.models.transformers:Scaler",
    UnitRows="evofeat.models.transformers:RowNormaliser",
    Neighbours="evofeat.models.functions:Neighbours",
    Network="evofeat.models.functions:Network",
    SupportVectors="evofeat.classifiers.kernels:SupportVectors",
    Trees="evofeat.models.functions:Trees",
    Classifier="evofeat.models.predictors:Classifier",
    PairwiseClassifier="evofeat.models.predictors:PairwiseClassifier",
    Regressor="evofeat.models.predictors:Regressor",
    Novelty="evofeat.models.novelty:Novelty",
    Training="evofeat.models.metadata:Training",
)
CUSTOM_BLOCK_PREFIX = "block:"  # Followed by the `family` of a registered block type.
_STORED_NAMES = frozendict({path: name for name, path in STORED_CLASSES.items()})


def find_class(stored_name: str) -> Any:
    """Return the class that a model file stores as `stored_name`, or None."""
    if stored_name in STORED_CLASSES:
        return resolve_name(STORED_CLASSES[stored_name])
    return _get_custom_classes().get(stored_name)


def get_stored_name(cls: type) -> str | None:
    """Return the name of `cls` in a model file, or None if it cannot be stored."""
    custom_names = (name for name, custom in _get_custom_classes().items() if custom is cls)
    return _STORED_NAMES.get(f"{cls.__module__}:{cls.__qualname__}") or next(custom_names, None)


def get_state_names(cls: type) -> tuple[str, ...]:
    """Return the fitted attributes that are stored beside the constructor arguments of `cls`.

    A file must have those in `cls._saved`, and may lack those in `cls._saved_optional`.
    """
    declared = (*getattr(cls, "_saved", ()), *getattr(cls, "_saved_optional", ()))
    return (*declared, "n_features_in_", "feature_names_in_")


def _get_custom_classes() -> dict[str, type]:
    return {f"{CUSTOM_BLOCK_PREFIX}{family}": cls for family, cls in CUSTOM_BLOCK_TYPES.items()}
