"""Wrapper selection, which scores a mask by the cross-validated error of a model."""
