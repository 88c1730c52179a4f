import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from evofeat.problems.numerics.ragged import PERCENTS, RaggedLayout

SEQUENCES = st.lists(st.floats(-100, 100), min_size=1, max_size=30).map(np.array)


@given(st.lists(SEQUENCES, min_size=1, max_size=4), st.integers(1, 9))
def test_statistics_match_numpy_and_scipy_on_each_sequence(sequences, part_count):
    layout, values = RaggedLayout([len(s) for s in sequences]), np.concatenate(sequences)
    smoothed = np.split(layout.smooth_values(values, 1.5), layout.stops)
    for index, sequence in enumerate(sequences):
        part_means = np.repeat(sequence, part_count).reshape(part_count, -1).mean(axis=1)
        pairs = [
            (layout.compute_percentiles(values)[:, index], np.percentile(sequence, PERCENTS)),
            (layout.compute_part_means(values, part_count)[:, index], part_means),
            (layout.compute_std(values)[index], sequence.std()),
            (layout.find_max(values)[index] - layout.starts[index], sequence.argmax()),
            (smoothed[index], gaussian_filter1d(sequence, 1.5, mode="nearest")),
        ]
        for actual, expected in pairs:
            assert actual == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("lag", "counts", "expected"),
    [(1, [2, 1], [1, 8, 32]), (2, [1, 1], [6, 0]), (9, [1, 1], [0, 0])],
)
def test_differences_skip_unusable_values_and_other_sequences(lag, counts, expected):
    values, usable = 2.0 ** np.arange(7), np.array([1, 1, 0, 1, 1, 1, 1], bool)
    layout, differences = RaggedLayout([5, 2]).compute_differences(values, usable, lag)
    assert (layout.counts.tolist(), differences.tolist()) == (counts, expected)
