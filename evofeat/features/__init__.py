"""Audio transformers, which map each recording to one feature vector."""
