"""Application of a saved model to new recordings and tables."""
