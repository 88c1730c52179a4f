"""The bank-independent analysis of a batch of recordings for a modulation front end."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from evofeat.problems.filterbank.modulation.pitch import WINDOW as PITCH_WINDOW
from evofeat.problems.filterbank.modulation.pitch import track_pitch
from evofeat.problems.filterbank.modulation.prosody import (
    MAX_HARMONIC_FREQUENCY,
    STEP,
    Features,
    Frames,
    compute_harmonic_features,
    compute_prosody_features,
    compute_timbre_features,
)
from evofeat.problems.filterbank.spectra import Framing, Spectra
from evofeat.problems.filterbank.tiles import FrameLayout, SampleBuffer, SparseFilters
from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray
from evofeat.problems.numerics.ragged import PERCENTS, RaggedLayout
from evofeat.problems.numerics.signals import Signal

ACTIVE_DB = 35  # Frames within this many dB of the loudest are active; inactive edges are trimmed.
_ACTIVE_RATIO = 10 ** (-ACTIVE_DB / 10)
_LEVEL_WINDOW = 0.030
_VOICING_THRESHOLD = 0.37  # Half the comb score of a clear vowel.
_RELATIVE_CELL_WIDTH = 0.035  # Width over frequency; much less than that of a mel filter.


def windowed_spectra(
    samples: Float32Array, sample_rate: int, windows: Sequence[float]
) -> list[Spectra]:
    """Return one recording's spectra for each of `windows` (seconds), on the same frame centres.

    Power is relative to the loudest frame's, and summed over the cells of `get_cell_edges`.
    """
    return compute_windowed_spectra([samples], sample_rate, windows)


def compute_windowed_spectra(
    recordings: Sequence[Float32Array], sample_rate: int, windows: Sequence[float]
) -> list[Spectra]:
    """Return the joined `windowed_spectra` of a batch of recordings, for each of `windows`."""
    frames, features, pooled = _analyse_recordings(recordings, sample_rate, windows)
    summary = np.vstack([values for _, values in features]).T.copy()
    layout, level, time = frames.layout, np.maximum(frames.level, -10), frames.time
    smoothed, onset = layout.smooth_values(level, 1.5), np.zeros(len(level))
    onset[1:-1] = np.tanh((smoothed[2:] - smoothed[:-2]) / 2)
    onset[layout.starts] = onset[layout.stops - 1] = 0
    cues = level, frames.voicing, time, time**2, frames.accent, onset
    tracks = layout.build_tiles([np.ones(len(time)), frames.active, frames.pitch, *cues])
    return [
        Spectra(pooled[w], tracks, layout.counts, summary, get_centred_framing(sample_rate, w))
        for w in windows
    ]


def load_windowed_spectra(
    signals: Sequence[Signal], sample_rate: int, windows: tuple[float, ...]
) -> list[tuple[Spectra, ...]]:
    """Return the `windowed_spectra` of each signal, which its cache keeps.

    The signals are analysed as if they had `sample_rate`.
    """
    key = "windowed spectra", sample_rate, windows
    if missing := [signal for signal in signals if key not in signal.cache]:
        joined = compute_windowed_spectra([signal[0] for signal in missing], sample_rate, windows)
        by_signal = zip(*(spectra.split_recordings() for spectra in joined), strict=True)
        for signal, spectra in zip(missing, by_signal, strict=True):
            signal.cache[key] = spectra
    return [signal.cache[key] for signal in signals]


@cache
def get_summary_names() -> tuple[str, ...]:
    """Return the column names of `Spectra.summary`."""
    names = []
    for name, values in _analyse_recordings([np.arange(400, dtype=np.float32)], 8000, ())[1]:
        suffixes = PERCENTS if name.endswith("percentile") else range(1, len(values) + 1)
        names += [f"{name}{suffix}" for suffix in suffixes] if values.ndim == 2 else [name]
    return tuple(names)


@cache
def get_centred_framing(sample_rate: int, window: float) -> Framing:
    """Return the framing for `window`, cached so that its taper is computed once."""
    return Framing(sample_rate, window, STEP)


@cache
def get_cell_edges(framing: Framing) -> IndexArray:
    """Return the edges of the runs of FFT bins that are summed into one value each.

    Low bins stay single and high ones merge, which takes a quarter of the memory and time.
    """
    edges, n_bins = [0], len(framing.frequencies)
    while edges[-1] < n_bins:
        edges.append(min(n_bins, edges[-1] + max(1, int(edges[-1] * _RELATIVE_CELL_WIDTH))))
    return np.array(edges)


@cache
def _build_filters(framing: Framing) -> SparseFilters:
    """Return a filter for each cell; for the pitch window, also one for each low bin."""
    edges = get_cell_edges(framing)
    low_bins = np.arange(0)
    if framing.window == PITCH_WINDOW:
        max_frequency = MAX_HARMONIC_FREQUENCY + framing.frequencies[1]
        low_bins = np.flatnonzero(framing.frequencies <= max_frequency)
    widths = np.append(np.diff(edges), np.ones_like(low_bins))
    return SparseFilters.from_ranges(np.append(edges[:-1], low_bins), widths)


def _analyse_recordings(
    recordings: Sequence[Float32Array], sample_rate: int, windows: Sequence[float]
) -> tuple[Frames, Features, dict[float, Float32Array]]:
    """Return the frame tracks, the bank-independent features and each window's pooled power."""
    framings = {w: get_centred_framing(sample_rate, w) for w in (*windows, PITCH_WINDOW)}
    buffer = SampleBuffer(recordings, max(len(f.taper) for f in framings.values()) // 2 + 1)
    peaks = buffer.normalise_samples()
    layout, centres, energy = _trim_frames(buffer, get_centred_framing(sample_rate, _LEVEL_WINDOW))
    max_energy = layout.compute_max(energy)
    relative_energy = energy / layout.repeat_values(max_energy)
    active = relative_energy > _ACTIVE_RATIO

    pooled = {}
    for window, framing in framings.items():
        starts, cell_count = centres - len(framing.taper) // 2, len(get_cell_edges(framing)) - 1
        power = buffer.compute_band_energies(layout, starts, framing.taper, _build_filters(framing))
        scales = 2 * _LEVEL_WINDOW / (max_energy * framing.n_fft * window)
        power *= layout.tiles.repeat_values(scales.astype(np.float32))[:, None, None]
        pooled[window] = np.ascontiguousarray(power[:, :cell_count])
        if window == PITCH_WINDOW:
            low_power = power[:, cell_count:]

    pitch_framing = framings[PITCH_WINDOW]
    pitch, voicing = track_pitch(low_power, pitch_framing, layout, active)
    voiced = _find_voiced_frames(layout, voicing, active)
    index, (first, last) = (
        np.arange(len(pitch)),
        map(layout.repeat_values, layout.find_span(voiced)),
    )
    pitch = np.interp(index.clip(first, last), index[voiced], pitch[voiced])
    median = layout.select_elements(voiced).compute_percentiles(pitch[voiced])[2]
    last_position = layout.repeat_values(layout.counts - 1)
    frames = Frames(
        layout,
        time=(2 * layout.positions - last_position) / np.maximum(last_position, 1),
        level=np.log(relative_energy),
        pitch=pitch,
        accent=np.clip(pitch - layout.repeat_values(median), -1, 1),
        voicing=voicing,
        active=active,
        voiced=voiced,
        max_log_energy=np.log(max_energy * peaks**2),
    )
    edges, spacing = get_cell_edges(pitch_framing), sample_rate / pitch_framing.n_fft
    hertz = (edges[:-1] + edges[1:] - 1) * (spacing / 2)
    features = chain(
        compute_prosody_features(frames),
        compute_harmonic_features(frames, low_power, spacing),
        compute_timbre_features(frames, pooled[PITCH_WINDOW], hertz, edges[1:] - edges[:-1]),
    )
    return frames, features, pooled


def _trim_frames(
    buffer: SampleBuffer, framing: Framing
) -> tuple[FrameLayout, IndexArray, FloatArray]:
    """Return the layout, centres and energies of the frames from the first active to the last."""
    untrimmed = RaggedLayout(1 + buffer.lengths // framing.hop)
    centres = buffer.locate_frames(untrimmed, framing.hop)
    energy = buffer.compute_frame_energies(centres - len(framing.taper) // 2, framing.taper) + 1e-20
    relative_energy = energy / untrimmed.repeat_values(untrimmed.compute_max(energy))
    first, last = untrimmed.find_span(relative_energy > _ACTIVE_RATIO)
    layout = FrameLayout(last + 1 - first)
    indices = layout.repeat_values(first) + layout.positions
    return layout, centres[indices], energy[indices]


def _find_voiced_frames(layout: RaggedLayout, voicing: FloatArray, active: BoolArray) -> BoolArray:
    """The four most periodic frames always count as voiced, so pitch features are finite."""
    candidates = layout.select_elements(active)
    fourth = candidates.get_order_statistics(voicing[active], np.maximum(candidates.counts - 4, 0))
    return active & (voicing >= layout.repeat_values(np.minimum(fourth, _VOICING_THRESHOLD)))
