import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat.data.audio import Segment
from evofeat.inference.windows import plan_windows
from evofeat.models.metadata import Training


def get_bounds(windowing, duration):
    windows = windowing.split_segment(Segment("x", 0, duration))
    return [(window.start, window.end) for window in windows]


@given(duration=st.floats(1, 60), length=st.floats(0.5, 20), overlap=st.floats(0, 0.8))
def test_windows_have_equal_length_and_cover_recording(duration, length, overlap):
    windowing = plan_windows(None, length, length * (1 - overlap))
    starts, ends = np.transpose(get_bounds(windowing, duration))
    np.testing.assert_allclose(ends - starts, min(length, duration), atol=0.006)
    assert starts[0] == 0
    assert ends[-1] == pytest.approx(duration, abs=0.006)
    assert (np.diff(starts) > 0).all()
    assert (starts[1:] <= ends[:-1] + 1e-5).all()


def test_hop_longer_than_window_drops_incomplete_last_window():
    assert get_bounds(plan_windows(None, 1, 4), 8.5) == [(0, 1), (4, 5)]


def test_default_splits_above_twice_the_long_training_duration():
    training = Training("emotion", typical_duration=3.0, long_duration=4.0)
    assert get_bounds(plan_windows(training, None, None), 8) == [(0, 8)]
    assert get_bounds(plan_windows(training, None, None), 9) == [(0, 3), (3, 6), (6, 9)]
    assert get_bounds(plan_windows(training, None, 1), 4) == [(0, 3), (1, 4)]
