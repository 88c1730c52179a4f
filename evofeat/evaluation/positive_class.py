"""One positive class for a comparison's scores and for its classifiers' fixed thresholds."""

from collections.abc import Hashable, Mapping

from sklearn.base import BaseEstimator, clone

from evofeat.algorithms.errors import InputError
from evofeat.data.positive_class import choose_positive_class
from evofeat.fitting import list_estimators
from evofeat.problems.numerics.array_types import Array
lazy from evofeat.classifiers.base import BaseCalibratedClassifier


def find_fixed_classifiers(model: BaseEstimator) -> list[BaseCalibratedClassifier]:
    """Return the classifiers in `model` that have a fixed sensitivity or specificity."""
    return [
        estimator
        for estimator in list_estimators(model)
        if isinstance(estimator, BaseCalibratedClassifier) and estimator.operating_point.is_fixed
    ]


def share_positive_class(
    pipelines: Mapping[str, BaseEstimator], y: Array, positive: Hashable
) -> tuple[dict[str, BaseEstimator], Hashable]:
    """Return `pipelines`, cloned where a classifier needs the positive class, and that class.

    Raises `InputError` if `positive` and the classifiers' own settings name different classes.
    """
    sources = {} if positive is None else {choose_positive_class(y, positive): "compare"}
    for name, pipeline in pipelines.items():
        for classifier in find_fixed_classifiers(pipeline):
            if classifier.positive is not None:
                label = choose_positive_class(y, classifier.positive)
                sources.setdefault(label, f"the pipeline {name!r}")
    if len(sources) > 1:
        settings = (f"{source} has positive={label!r}" for label, source in sources.items())
        raise InputError(f"there must be one positive class, but {' and '.join(settings)}")
    positive = choose_positive_class(y, next(iter(sources), None))
    result = dict(pipelines)
    for name, pipeline in pipelines.items():
        if any(classifier.positive is None for classifier in find_fixed_classifiers(pipeline)):
            result[name] = clone(pipeline)
            for classifier in find_fixed_classifiers(result[name]):
                classifier.set_params(positive=positive)
    return result, positive
