import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofeat.classifiers import SizedMLP, kernels, make_classifier, make_regressor, nystroem
from evofeat.classifiers.calibrated import CalibratedClassifier
from evofeat.classifiers.svc import KernelClassifier
from evofeat.classifiers.svr import KernelRegressor
from evofeat.fitting import fit_steps


def make_classes(row_count, class_count, **options):
    return make_classification(
        row_count, 10, n_informative=6, n_classes=class_count, random_state=0, **options
    )


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("kernel", kernels.KERNEL_NAMES)
def test_classifier_equals_svc(kernel, class_count):
    X, y = make_classes(200, class_count)
    weights = np.random.default_rng(0).uniform(0.5, 2, 100)
    parameters = {"kernel": kernel, "coef0": 0.3, "class_weight": {0: 2}, "tol": 1e-8}
    model, reference = (
        cls(**parameters).fit(X[:100], y[:100], weights) for cls in (KernelClassifier, SVC)
    )
    expected = reference.decision_function(X[100:])
    np.testing.assert_allclose(model.decision_function(X[100:]), expected, atol=1e-4)
    np.testing.assert_array_equal(model.predict(X[100:]), reference.predict(X[100:]))
    np.testing.assert_array_equal(model.support_vectors_, reference.support_vectors_)


def test_rows_of_zero_weight_are_ignored():
    X, y = make_classes(100, 2)
    weighted = KernelClassifier().fit(X, y, np.arange(100) >= 30)
    expected = KernelClassifier().fit(X[30:], y[30:]).predict_proba(X)
    np.testing.assert_allclose(weighted.predict_proba(X), expected)


def test_regressor_equals_svr():
    X, y = make_friedman1(200, random_state=0)
    model, reference = (cls(C=5, tol=1e-8).fit(X[:100], y[:100]) for cls in (KernelRegressor, SVR))
    np.testing.assert_allclose(model.predict(X[100:]), reference.predict(X[100:]), atol=1e-4)


def test_constant_target_is_predicted_without_support_vectors():
    X, _ = make_friedman1(20, random_state=0)
    np.testing.assert_allclose(make_regressor().fit(X, np.full(20, 3.0)).predict(X[:2]), [3, 3])


@pytest.mark.parametrize("weights", [[0.5, 0.5], [0.9, 0.1], [0.25] * 4])
def test_approximate_classifier_is_close_to_the_exact_one(weights, monkeypatch):
    monkeypatch.setattr(nystroem, "_MAX_SHARD_ROWS", 1000)
    X, y = make_classes(6000, len(weights), weights=weights)
    approximate = make_classifier().set_params(svc__max_exact_rows=0, svc__n_landmarks=400)
    scores = [
        balanced_accuracy_score(y[2000:], model.fit(X[:2000], y[:2000]).predict(X[2000:]))
        for model in (approximate, make_classifier())
    ]
    assert approximate[-1].support_vectors_.shape == (400, 10)
    assert scores[0] > scores[1] - 0.015
    np.testing.assert_allclose(approximate.predict_proba(X[2000:]).mean(axis=0), weights, atol=0.03)


def test_approximate_regressor_is_close_to_the_exact_one():
    X, y = make_friedman1(3000, noise=1, random_state=0)
    approximate = make_regressor()
    approximate[-1].regressor.set_params(max_exact_rows=0, n_landmarks=400)
    scores = [
        model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
        for model in (approximate, make_regressor())
    ]
    assert approximate[-1].regressor_.support_vectors_.shape == (400, 10)
    assert scores[0] > scores[1] - 0.01


@pytest.mark.parametrize("max_exact_rows", [0, 1000])
def test_result_is_independent_of_n_jobs(max_exact_rows, monkeypatch):
    monkeypatch.setattr(kernels, "_BATCH_ROWS", 64)
    X, y = make_classes(300, 3)
    serial, parallel = (
        KernelClassifier(max_exact_rows=max_exact_rows, n_jobs=n_jobs).fit(X, y).predict_proba(X)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(serial, parallel)


@pytest.mark.parametrize("make_model", [make_classifier, make_regressor])
def test_tuned_gamma_fits_five_bit_parity(make_model):
    X = np.random.default_rng(0).integers(2, size=(600, 5))
    y = X.sum(axis=1) % 2
    default, tuned = (
        make_model(tune_gamma=flag).fit(X[:400], y[:400]).score(X[400:], y[400:])
        for flag in (False, True)
    )
    assert default < 0.85
    assert tuned > 0.95


@pytest.mark.parametrize("make_model", [make_classifier, make_regressor])
def test_tuned_gamma_is_unchanged_if_it_only_memorises_groups(make_model):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = rng.normal(size=(60, 4))[groups] + rng.normal(0, 0.01, (300, 4)), groups % 2
    default, tuned, ungrouped = (make_model(tune_gamma=flag) for flag in (False, True, True))
    for model in (default, tuned):
        fit_steps([model], X, y, groups)
    np.testing.assert_array_equal(tuned.predict(X), default.predict(X))
    assert ungrouped.fit(X, y).score(X, y) > default.score(X, y)


def list_expected_failures(estimator):
    if isinstance(estimator, SizedMLP):
        return {}
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": "repetition changes gamma and folds"
        for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [KernelClassifier(), KernelRegressor(), CalibratedClassifier(LogisticRegression()), SizedMLP()],
    expected_failed_checks=list_expected_failures,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
