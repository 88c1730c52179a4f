"""Pitch and voicing estimation from precomputed spectra.

Each frame's magnitude spectrum is matched against a harmonic comb for every candidate pitch,
in the manner of Camacho's SWIPE, and the best path through the matches avoids octave jumps.
"""

from functools import cache

import numpy as np

from evofeat.problems.filterbank.spectra import Framing
from evofeat.problems.filterbank.tiles import FrameLayout
from evofeat.problems.numerics.array_types import (
    Array,
    BoolArray,
    Float32Array,
    FloatArray,
    IndexArray,
)
from evofeat.problems.numerics.compilation import compile_writer

WINDOW = 0.064  # Seconds; long enough to resolve the harmonics of a low pitch.
OCTAVES = np.linspace(np.log2(55), np.log2(660), 87)  # Candidates, a quarter tone apart.
_SPACING = OCTAVES[1] - OCTAVES[0]
_MAX_FREQUENCY = 2000  # Hz. Pitch changes smear higher harmonics.
_JUMP_COST = 1.0  # Per octave, in units of one frame's comb score.


def track_pitch(
    power: Float32Array, framing: Framing, layout: FrameLayout, active: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return each frame's pitch in log2 Hz, and its voicing: near 0 in noise, 0.7 in a vowel.

    `power` is (tiles, bins, WIDTH). Inactive frames do not affect the path, and get voicing 0.
    """
    weights = build_combs(framing)
    low_band = power[:, : weights.shape[1]]
    shares = low_band / (low_band.sum(axis=1, keepdims=True) + np.float32(1e-20))
    matches = (np.sqrt(shares, out=shares).swapaxes(1, 2) @ weights.T).reshape(-1, len(OCTAVES))
    path, backpointers = np.empty(len(active), np.intp), np.empty(matches.shape, np.uint8)
    scores = np.zeros((len(layout.counts), len(OCTAVES)))
    _find_best_paths(matches, layout.lanes, layout.stops, active, scores, backpointers, path)
    path = path.clip(1, len(OCTAVES) - 2)
    below, best, above = matches[layout.lanes, path + np.array([[-1], [0], [1]])]
    vertex = 0.5 * (below - above) / np.minimum(below - 2 * best + above, -1e-9)
    return OCTAVES[path] + _SPACING * np.clip(vertex, -0.5, 0.5), (best * active).astype(float)


@cache
def build_combs(framing: Framing) -> Float32Array:
    """Return (candidates, bins): positive on each candidate's harmonics, negative between them."""
    hertz = framing.frequencies[framing.frequencies <= _MAX_FREQUENCY]
    harmonic = hertz / 2 ** OCTAVES[:, None]
    onset = np.select([harmonic <= 0.25, harmonic < 0.75], [0, 0.5], 1)
    decay = np.cos(np.pi / 2 * (hertz / _MAX_FREQUENCY) ** 2) / np.sqrt(hertz + 30)
    weights = np.cos(2 * np.pi * harmonic) * onset * decay
    norms = np.linalg.norm(weights.clip(0), axis=1, keepdims=True)
    # A candidate above the Nyquist frequency has no harmonics, and gets zero weights.
    return np.asarray(weights / np.where(norms > 0.01, norms, np.inf), np.float32)


@compile_writer
def _find_best_paths(
    matches: Float32Array,
    lanes: IndexArray,
    stops: IndexArray,
    active: BoolArray,
    scores: FloatArray,
    backpointers: Array,
    path: IndexArray,
) -> None:
    """Write each Viterbi `path`. The jump cost is linear, so two sweeps find all predecessors."""
    size, cost, start = matches.shape[1], _JUMP_COST * _SPACING, 0
    for recording in range(len(stops)):
        score = scores[recording]
        for t in range(start, stops[recording]):
            backpointer, match = backpointers[t], matches[lanes[t]]
            best, origin = -np.inf, 0
            for k in range(size):
                best, origin = (best - cost, origin) if best - cost > score[k] else (score[k], k)
                score[k], backpointer[k] = best, origin
            for k in range(size - 1, -1, -1):
                is_jump = best - cost > score[k]
                best, origin = (best - cost, origin) if is_jump else (score[k], backpointer[k])
                score[k], backpointer[k] = best + active[t] * match[k], origin
        state = 0
        for k in range(size):
            state = k if score[k] > score[state] else state
        for t in range(stops[recording] - 1, start - 1, -1):
            path[t], state = state, backpointers[t, state]
        start = stops[recording]
