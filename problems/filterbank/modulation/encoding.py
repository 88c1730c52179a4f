"""Decoding of genes into a modulation bank. All-zero genes give the initial mel bank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evofeat.problems.filterbank.banks import Bank, build_triangular_filters, convert_mel_to_hertz
from evofeat.problems.filterbank.modulation.analysis import get_cell_edges
from evofeat.problems.filterbank.modulation.prosody import STEP
from evofeat.problems.filterbank.spectra import Framing
from evofeat.problems.filterbank.spline.encoding import evaluate_natural_spline
from evofeat.problems.numerics.array_types import (
    FloatArray,
)

N_FILTERS, N_BANDS = 40, 5
MODULATION_FREQUENCIES = np.linspace(0, 0.5 / STEP, 101)
GENE_LIMIT = 4.0

CUES = ("level", "voicing", "place", "place_squared", "accent", "onset")
_CUE_SCALES = [0.3, 2.0, 1.0, 1.5, 2.0, 1.5]
# By frame length in seconds: the cue and initial log weight of each bank's contrast emphasis.
MEMBERS = frozendict(
    {
        0.030: ("level", 0.6),
        0.064: ("accent", 3.0),
        0.012: ("voicing", 4.0),
        0.045: ("place", 2.0),
        0.020: ("onset", 3.0),
        0.090: ("place_squared", 3.0),
        0.008: ("voicing", -4.0),
        0.128: ("level", -0.6),
    }
)

# The natural-log effect of one unit of each gene. The first six groups are spline knots.
GENE_SCALES = frozendict(
    {
        "slopes": [0.35] * 4,  # Of the warp from filter index to mel.
        "widths": [0.7] * 2,
        "weights": [0.7] * 4,
        "floors": [4.0] * 3,
        "modulation_slopes": [0.6] * 3,
        "modulation_widths": [0.5] * 2,
        "still_emphasis": _CUE_SCALES,
        "moving_emphasis": [0.2, 2.0, 0.5, 1.0, 1.0, 1.0],
        "contrast_emphasis": _CUE_SCALES,
    }
)
N_GENES = sum(map(len, GENE_SCALES.values()))


@dataclass(frozen=True, kw_only=True)
class ModulationBank(Bank):
    """A `Bank` over frequency, with the filters over time that are applied to its cepstra."""

    framing: Framing
    modulation_matrix: FloatArray  # (bands, modulation frequencies)
    emphasis: FloatArray  # (3, cues): log weights of frames for static, dynamic, contrast

    @property
    def window(self) -> float:
        """The length of a frame, in seconds."""
        return self.framing.window

    @property
    def frequencies(self) -> FloatArray:
        """The frequency of each column of `matrix`, in Hz."""
        return self.framing.frequencies

    @property
    def modulation_frequencies(self) -> FloatArray:
        """The frequency of each column of `modulation_matrix`, in Hz."""
        return MODULATION_FREQUENCIES


def modulation_bank(genes: Sequence[float] | FloatArray, framing: Framing) -> ModulationBank:
    """Return the bank that `genes` encode for `framing`. Any real genes are valid."""
    values = iter(np.clip(genes, -GENE_LIMIT, GENE_LIMIT))
    log_values = {name: [next(values) * s for s in scales] for name, scales in GENE_SCALES.items()}

    def compute_factors(name: str, size: int) -> FloatArray:
        return np.exp(evaluate_natural_spline(log_values[name], np.linspace(0, 1, size)))

    def compute_warp(name: str, size: int) -> FloatArray:
        ends = np.cumsum(compute_factors(name, size + 1))  # Positive slopes make it monotonic.
        return np.asarray(ends[:-1] / ends[-1])

    peaks = convert_mel_to_hertz(compute_warp("slopes", N_FILTERS), framing.sample_rate / 2)
    matrix = build_triangular_filters(
        peaks, framing.frequencies, compute_factors("widths", N_FILTERS)
    )
    edges = get_cell_edges(framing)
    per_cell = np.add.reduceat(matrix, edges[:-1], axis=1) / np.diff(edges)
    # Like mel, this scale is linear below 1 Hz and logarithmic above.
    rates = MODULATION_FREQUENCIES[-1] * np.expm1(4 * compute_warp("modulation_slopes", N_BANDS))
    emphasis = np.array([log_values[f"{use}_emphasis"] for use in ("still", "moving", "contrast")])
    cue, strength = MEMBERS[framing.window]
    emphasis[2, CUES.index(cue)] += strength
    return ModulationBank(
        matrix=np.repeat(per_cell, np.diff(edges), axis=1),
        peaks=peaks,
        band_weights=compute_factors("weights", N_FILTERS),
        floor=1e-7 * compute_factors("floors", N_FILTERS),
        framing=framing,
        modulation_matrix=build_triangular_filters(
            rates / np.expm1(4),
            MODULATION_FREQUENCIES,
            compute_factors("modulation_widths", N_BANDS),
        ),
        emphasis=emphasis,
    )
