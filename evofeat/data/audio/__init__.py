"""Audio input: any format, sample rate and channel count in, validated mono samples out."""

from evofeat.data.audio.cache import cache_recordings
from evofeat.data.audio.decoding import get_duration, get_recording_duration
from evofeat.data.audio.mapping import (
    compute_feature_batches,
    compute_feature_rows,
    map_audio,
    map_signal_batches,
    read_audio,
    try_audio,
)
from evofeat.data.audio.recordings import (
    AudioError,
    Recording,
    RecordingFailure,
    Samples,
    Segment,
    validate_recordings,
)

__all__ = [
    "AudioError",
    "Recording",
    "RecordingFailure",
    "Samples",
    "Segment",
    "cache_recordings",
    "compute_feature_batches",
    "compute_feature_rows",
    "get_duration",
    "get_recording_duration",
    "map_audio",
    "map_signal_batches",
    "read_audio",
    "try_audio",
    "validate_recordings",
]
