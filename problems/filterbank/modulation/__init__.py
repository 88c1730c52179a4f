"""Filter banks over frequency and modulation frequency."""
