"""Held-out evaluation: protocols, metrics, and comparisons of pipelines and of searches."""
