"""The bank-independent features of a modulation front end: prosody, harmonics and timbre."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evofeat.problems.filterbank.modulation.pitch import OCTAVES
from evofeat.problems.filterbank.tiles import FrameLayout
from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray

STEP = 0.010  # Seconds between frames, for every frame length.
_HARMONIC_COUNT = 4
MAX_HARMONIC_FREQUENCY = _HARMONIC_COUNT * 2 ** OCTAVES[-1]

# Values have the shape (recordings,), or (n, recordings) for n features with numbered names.
type Features = Iterator[tuple[str, FloatArray]]


class Frames(NamedTuple):
    """The concatenated per-frame tracks of a batch of recordings."""

    layout: FrameLayout
    time: FloatArray  # Normalized to [-1, 1].
    level: FloatArray  # Log energy relative to the loudest frame.
    pitch: FloatArray  # log2 Hz, interpolated over unvoiced frames
    accent: FloatArray  # Pitch minus its median, clipped to one octave.
    voicing: FloatArray
    active: BoolArray
    voiced: BoolArray  # True for at least one frame of each recording.
    max_log_energy: FloatArray  # (recordings,)


def compute_prosody_features(frames: Frames) -> Features:
    """Yield the statistics of pitch, level and voicing."""
    pitch = frames.layout.smooth_values(frames.pitch, 2.0)
    yield from _compute_pitch_distribution(frames)
    yield from _compute_pitch_dynamics(frames, pitch)
    yield from _compute_rhythm(frames, pitch, frames.layout.smooth_values(frames.level, 1.5))
    yield from _compute_voicing(frames)


def _compute_pitch_distribution(frames: Frames) -> Features:
    voiced = frames.layout.select_elements(frames.voiced)
    pitch, level = frames.pitch[frames.voiced], frames.level[frames.voiced]
    time, accent = frames.time[frames.voiced], frames.accent[frames.voiced]
    quantiles, spread = voiced.compute_percentiles(pitch), voiced.compute_std(pitch)
    low, lower, median, upper, high = quantiles
    yield "pitch_percentile", quantiles
    yield "pitch_log_range", np.log(high - low + 0.02)
    yield "pitch_log_iqr", np.log(upper - lower + 0.02)
    yield "pitch_log_rise", np.log(high - median + 0.02)
    yield "pitch_log_fall", np.log(median - low + 0.02)
    yield "pitch_log_std", np.log(spread + 0.02)
    yield "pitch_max_place", time[voiced.find_max(pitch)]
    yield "pitch_min_place", time[voiced.find_max(-pitch)]
    covariance = voiced.compute_mean(voiced.subtract_mean(pitch) * level)
    yield "pitch_level_correlation", covariance / (spread * voiced.compute_std(level) + 1e-4)
    yield "accent_part", voiced.compute_part_means(accent, 7)
    positions_from_end = voiced.repeat_values(voiced.counts - 1) - voiced.positions
    first = {n: voiced.compute_mean(accent, voiced.positions < n) for n in (5, 8, 15, 24)}
    last = {n: voiced.compute_mean(accent, positions_from_end < n) for n in (5, 8, 15, 24, 30)}
    for count in (5, 15):
        yield f"accent_first_{count}_frames", first[count]
    for count in (5, 15, 30):
        yield f"accent_last_{count}_frames", last[count]
    yield "accent_opening", first[8] - first[24]
    yield "accent_closing", last[8] - last[24]


def _compute_pitch_dynamics(frames: Frames, smoothed: FloatArray) -> Features:
    pairs, steps = frames.layout.compute_differences(frames.pitch, frames.voiced, 1)
    steps[np.abs(steps) > 0.15] = 0  # Octaves per frame; larger steps are tracking errors.
    yield "pitch_step_mean", pairs.compute_mean(steps)
    yield "pitch_step_log_size", np.log(pairs.compute_mean(np.abs(steps)) + 1e-3)
    yield "pitch_step_rising", pairs.compute_mean(steps > 1e-4)
    triples, curvatures = pairs.compute_differences(steps, steps != 0, 1)
    yield "pitch_log_jitter", np.log(triples.compute_percentiles(np.abs(curvatures))[2] + 1e-4)
    pairs, slopes = frames.layout.compute_differences(smoothed, frames.voiced, 1)
    yield "pitch_slope_percentile", np.arcsinh(100 * pairs.compute_percentiles(slopes))
    yield "pitch_slope_log_size", np.log(pairs.compute_mean(np.abs(slopes)) + 1e-3)
    for lag in (3, 6, 12, 24, 48):
        pairs, changes = frames.layout.compute_differences(frames.accent, frames.voiced, lag)
        direction = pairs.compute_sum(changes) / (pairs.compute_sum(np.abs(changes)) + 0.1)
        yield f"pitch_direction_{lag}_frames", np.tanh(direction)


def _compute_rhythm(frames: Frames, pitch: FloatArray, level: FloatArray) -> Features:
    """Yield syllable and level features from the smoothed `pitch` and `level`.

    A syllable is a level peak within 22 dB of the loudest frame.
    """
    layout = frames.layout
    loudest, is_peak = layout.find_max(level), np.zeros(len(level), bool)
    is_peak[1:-1] = (level[1:-1] > level[:-2]) & (level[1:-1] >= level[2:]) & (level[1:-1] > -5)
    is_peak[layout.starts] = is_peak[layout.stops - 1] = False
    is_peak[loudest[layout.compute_sum(is_peak) == 0]] = True
    syllables, (peaks,) = layout.select_elements(is_peak), is_peak.nonzero()
    accents, glides = (
        frames.accent[peaks],
        pitch[peaks] - pitch[peaks - (layout.positions[peaks] > 0)],
    )
    yield "syllable_log_rate", np.log(syllables.counts / (STEP * layout.counts))
    yield "syllable_level_mean", syllables.compute_mean(level[peaks])
    yield "syllable_level_std", syllables.compute_std(level[peaks])
    yield "syllable_accent_mean", syllables.compute_mean(accents)
    yield "syllable_accent_std", syllables.compute_std(accents)
    yield "syllable_accent_first", accents[syllables.starts]
    yield "syllable_accent_last", accents[syllables.stops - 1]
    yield "syllable_accent_loudest", frames.accent[loudest]
    yield "syllable_glide", syllables.compute_mean(np.tanh(20 * glides))
    pairs, slopes = layout.compute_differences(level, np.ones(len(level), bool), 1)
    yield "level_slope_percentile", pairs.compute_percentiles(slopes)
    yield "level_rising", pairs.compute_mean(slopes > 0)
    yield "level_max_place", frames.time[loudest]
    energy = np.exp(frames.level)
    yield "energy_centre_place", layout.compute_mean(frames.time, energy)
    yield "energy_centre_accent", layout.compute_mean(frames.accent, energy)
    active, active_level = layout.select_elements(frames.active), frames.level[frames.active]
    mean_level = active.compute_mean(active_level)
    yield "level_part", active.compute_part_means(active_level, 5) - mean_level
    yield "log_energy_mean", frames.max_log_energy + mean_level
    yield "log_energy_max", frames.max_log_energy


def _compute_voicing(frames: Frames) -> Features:
    layout, voiced = frames.layout, frames.voiced
    active, voiced_count = layout.select_elements(frames.active), layout.compute_sum(voiced)
    run_count = 1 + layout.compute_sum((voiced > np.roll(voiced, 1)) & (layout.positions > 0))
    yield "log_duration", np.log(STEP * layout.counts)
    yield "log_active_duration", np.log(STEP * active.counts)
    yield "log_voiced_duration", np.log(STEP * voiced_count)
    yield "active_share", active.counts / layout.counts
    yield "voiced_share", voiced_count / layout.counts
    yield "voiced_share_of_active", voiced_count / active.counts
    yield "voiced_run_log_rate", np.log(run_count / (STEP * layout.counts))
    yield "voicing_when_voiced", layout.compute_mean(frames.voicing, voiced)
    yield "voicing_percentile", active.compute_percentiles(frames.voicing[frames.active])


def compute_harmonic_features(frames: Frames, power: Float32Array, spacing: float) -> Features:
    """Yield the levels of the first four harmonics, and their contrast with the valleys below.

    `power` is (tiles, bins, WIDTH), with bins `spacing` Hz apart.
    """
    voiced = frames.layout.select_elements(frames.voiced)
    half_multiples = np.arange(1, 2 * _HARMONIC_COUNT + 1)[:, None]
    bins = half_multiples * (2 ** frames.pitch[frames.voiced] / (2 * spacing)) + 0.5
    tile, lane = divmod(frames.layout.lanes[frames.voiced], power.shape[2])
    harmonics = power[tile, np.minimum(bins.astype(int), power.shape[1] - 1), lane]
    logs = np.log(harmonics + 1e-9).astype(float)
    means = voiced.compute_mean(logs)
    yield "harmonic_level", means[1::2] - voiced.compute_mean(frames.level[frames.voiced])
    yield "harmonic_contrast", means[1::2] - means[::2]
    yield "harmonic_1_to_2_std", voiced.compute_std(logs[1] - logs[3])


def compute_timbre_features(
    frames: Frames, power: Float32Array, hertz: FloatArray, widths: IndexArray
) -> Features:
    """Yield statistics of the spectral spread, entropy, flatness and flux of the active frames.

    `power` is (tiles, cells, WIDTH). Each cell is centered on `hertz` and sums `widths` bins.
    """
    layout, proportions = frames.layout, power + 1e-10
    proportions /= proportions.sum(axis=1, keepdims=True)
    moments = np.array([hertz, hertz**2], np.float32) @ proportions
    logs = np.log(proportions)
    spread = np.log(np.abs(moments[:, 1] - moments[:, 0] ** 2) + 400)
    entropy = -np.einsum("tcw,tcw->tw", proportions, logs)
    flatness = (logs.sum(axis=1) - np.log(widths).sum()) / len(widths)
    for name, tiles in {"spread": spread, "entropy": entropy, "flatness": flatness}.items():
        yield from _summarise_contour(name, layout, tiles.take(layout.lanes), frames.active)

    roots, steps = np.sqrt(proportions, out=proportions), logs
    np.subtract(roots.ravel()[1:], roots.ravel()[:-1], out=steps.ravel()[:-1])
    steps[:-1, :, -1] = roots[1:, :, 0] - roots[:-1, :, -1]
    flux = np.einsum("tcw,tcw->tw", steps, steps).take(layout.lanes)
    # The last frame has no successor. If it is the only frame, it counts with a flux of zero.
    flux[layout.stops - 1], has_flux = 0, frames.active.copy()
    has_flux[layout.stops - 1] = layout.counts == 1
    yield from _summarise_contour("flux", layout, np.log(flux + 1e-4), has_flux)


def _summarise_contour(
    name: str, layout: FrameLayout, contour: Float32Array, mask: BoolArray
) -> Features:
    values, selected = contour.astype(float), layout.select_elements(mask)
    yield f"{name}_percentile", selected.compute_percentiles(values[mask])
    yield f"{name}_log_std", np.log(selected.compute_std(values[mask]) + 0.01)
    pairs, steps = layout.compute_differences(values, mask, 1)
    yield f"{name}_log_step", np.log(pairs.compute_mean(np.abs(steps)) + 0.003)
