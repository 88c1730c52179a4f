"""Readers for feature tables."""
