"""Filter-bank search problems, evaluated on precomputed spectra."""

lazy from evofeat.problems.filterbank.banks import Bank, mel_bank
lazy from evofeat.problems.filterbank.modulation.analysis import windowed_spectra
lazy from evofeat.problems.filterbank.modulation.encoding import ModulationBank, modulation_bank
lazy from evofeat.problems.filterbank.modulation.toolbox import make_modulation_toolbox
lazy from evofeat.problems.filterbank.spectra import Framing, Spectra, speech_spectra
lazy from evofeat.problems.filterbank.spline.encoding import gain_curve, position_curve, spline_bank
lazy from evofeat.problems.filterbank.spline.toolbox import make_toolbox

__all__ = [
    "Bank",
    "Framing",
    "ModulationBank",
    "Spectra",
    "gain_curve",
    "make_modulation_toolbox",
    "make_toolbox",
    "mel_bank",
    "modulation_bank",
    "position_curve",
    "speech_spectra",
    "spline_bank",
    "windowed_spectra",
]
