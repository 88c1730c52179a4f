"""The filter criteria of Sidorov et al., which score a mask without fitting a model."""
