"""Readers for labelled corpora of recordings."""
