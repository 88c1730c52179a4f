"""The time scaling that brings a signal outside the audio range to the time scale of speech."""

MIN_PLAYBACK_RATE, SPEECH_RATE = 4000, 16_000
_MAX_AUDIO_RATE = 96_000


def choose_playback_rate(sample_rate: int) -> int:
    """Return the rate at which to read a signal: EEG is sped up, and ultrasound slowed down."""
    return SPEECH_RATE if sample_rate > _MAX_AUDIO_RATE else max(sample_rate, MIN_PLAYBACK_RATE)
