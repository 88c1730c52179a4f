"""Evolve features with DEAP: front ends for recordings, and subsets of a table's columns."""

# scikit-learn, pandas and numba take seconds to import, and `evofeat --help` needs none of them.
lazy from evofeat.algorithms.errors import InputError
lazy from evofeat.classifiers import make_classifier, make_regressor
lazy from evofeat.data.corpora.loader import Corpus, load_corpus
lazy from evofeat.data.tables.loader import load_table
lazy from evofeat.evaluation.comparison import compare
lazy from evofeat.evaluation.repetition import repeat
lazy from evofeat.features.evolved import EvolvedFrontEnd
lazy from evofeat.features.is09 import IS09Features
lazy from evofeat.features.mean_log_spectrum import MeanLogSpectrum
lazy from evofeat.features.mel import MelCepstra
lazy from evofeat.features.modulation import ModulationCepstra
lazy from evofeat.features.normalise import SpeakerNormaliser
lazy from evofeat.features.opensmile import OpenSmileFeatures
lazy from evofeat.features.pretrained.transformer import PretrainedFeatures
lazy from evofeat.features.spline import SplineCepstra
lazy from evofeat.models.files import load, save
lazy from evofeat.selectors.ensemble import ParetoEnsembleClassifier
lazy from evofeat.selectors.ga import GASelector
lazy from evofeat.selectors.gain_ratio import GainRatioSelector
lazy from evofeat.selectors.random_masks import RandomSelector
lazy from evofeat.selectors.spea import SPEASelector
lazy from evofeat.selectors.wrapper import WrapperSelector

__version__ = "0.2.0"

__all__ = [
    "Corpus",
    "EvolvedFrontEnd",
    "GASelector",
    "GainRatioSelector",
    "IS09Features",
    "InputError",
    "MeanLogSpectrum",
    "MelCepstra",
    "ModulationCepstra",
    "OpenSmileFeatures",
    "ParetoEnsembleClassifier",
    "PretrainedFeatures",
    "RandomSelector",
    "SPEASelector",
    "SpeakerNormaliser",
    "SplineCepstra",
    "WrapperSelector",
    "compare",
    "load",
    "load_corpus",
    "load_table",
    "make_classifier",
    "make_regressor",
    "repeat",
    "save",
]
