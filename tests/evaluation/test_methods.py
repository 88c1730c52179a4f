import numpy as np
import pytest

from evofeat import InputError, MelCepstra
from evofeat.evaluation.methods import MethodSettings, SearchBudget
from evofeat.fitting import fit_transformers
from evofeat.pipelines import flatten_pipeline


@pytest.mark.parametrize("rate", [None, 22050])
def test_baseline_shares_rate_filter_count_and_classifier(rate):
    methods = ["modulation", "spline", "spline+spea", "mel"]
    pipelines, baselines = MethodSettings(rate=rate).build_pipelines(methods)
    assert list(baselines.values()) == [["MFCC"], ["MFCC for spline"], ["MFCC for spline"]]
    for method, [baseline] in baselines.items():
        assert isinstance(pipelines[baseline][0], MelCepstra)
        assert pipelines[method][0].sample_rate == pipelines[baseline][0].sample_rate == rate
        assert repr(pipelines[method][-1]) == repr(pipelines[baseline][-1])
    assert pipelines["MFCC for spline"][0].n_filters == pipelines["spline"][0].n_filters
    assert [pipelines[name][-1][-1].kernel for name in ("modulation", "spline")] == ["rbf", "poly"]


@pytest.mark.parametrize("classifier", ["rbf", "cubic", "mlp", "ridge", "logistic", "knn"])
@pytest.mark.parametrize("normalise", [None, "speaker"])
def test_evolved_weights_reach_classifier(classifier, normalise):
    pipelines, _ = MethodSettings(classifier, normalise).build_pipelines(["evolved"])
    weights, speakers = np.array([0.1, 1, 3]), np.arange(400) % 4
    X = np.random.default_rng(0).normal(size=(400, 3)) * weights
    deviations = {
        name: fit_transformers(flatten_pipeline(pipeline)[1:-1], X, None, speakers).std(axis=0)
        for name, pipeline in pipelines.items()
    }
    np.testing.assert_allclose(deviations["evolved"], weights, rtol=0.1)
    np.testing.assert_allclose(deviations["MFCC"], deviations["MFCC"].mean(), rtol=0.2)
    assert type(pipelines["evolved"][-1][-1]) is type(pipelines["MFCC"][-1][-1])


def test_threshold_applies_to_method_and_baseline():
    pipelines, _ = MethodSettings(specificity=0.8).build_pipelines(["evolved"], positive="ill")
    classifiers = [pipeline[-1][-1] for pipeline in pipelines.values()]
    assert [(step.specificity, step.positive) for step in classifiers] == [(0.8, "ill")] * 2


def test_paper_settings_apply_to_method_and_baseline():
    pipelines, _ = MethodSettings(paper=True).build_pipelines(["spline"])
    assert (pipelines["spline"][0].gain, pipelines["MFCC"][0].variances) == ("energy", False)


def test_budget_applies_to_every_search():
    settings = MethodSettings(budget=SearchBudget(generations=0, population_size=6))
    pipelines, _ = settings.build_pipelines(["spline+wrapper"])
    searches = pipelines["spline+wrapper"][:2]
    assert [(search.generations, search.population_size) for search in searches] == [(0, 6)] * 2
    assert settings.describe_settings() == {"generations": 0, "population": 6}


def test_rejects_unknown_method():
    with pytest.raises(InputError, match=r"got 'is09\+pca'"):
        MethodSettings().build_pipelines(["is09+pca"])


@pytest.mark.parametrize("selector", ["wrapper", "spea"])
def test_selected_evolved_columns_are_scaled_like_baseline(selector):
    method = f"evolved+{selector}"
    pipelines, _ = MethodSettings().build_pipelines([method])
    assert repr(pipelines[method][-1]) == repr(pipelines["MFCC"][-1])
