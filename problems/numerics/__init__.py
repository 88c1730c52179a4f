"""Numerical infrastructure shared by the problems."""
