"""The final classifiers and regressors. Each is a pipeline that a model file can store."""

lazy from evofeat.classifiers.factories import disable_calibration, make_classifier, make_regressor
lazy from evofeat.classifiers.mlp import SizedMLP

__all__ = ["SizedMLP", "disable_calibration", "make_classifier", "make_regressor"]
