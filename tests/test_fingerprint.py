import os
import subprocess
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

from evofeat.fingerprint import compute_data_fingerprint, compute_fingerprint

IMPORTS = """
import dataclasses, functools, random, threading
import numpy as np
from deap import base, creator, tools
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from evofeat.algorithms import CrossoverScheduler
"""
# Each source defines `value`, whose behaviour depends on the number that replaces N.
SOURCES = {
    "constant": "value = make_pipeline(FunctionTransformer(lambda X: X[:, :N]))",
    "operator": "value = [lambda x: x + 2, lambda x: x - 2][N - 1]",
    "attribute": "value = [lambda x: np.sin(x), lambda x: np.cos(x)][N - 1]",
    "default": "value = lambda x, scale=N: x * scale",
    "keyword default": "value = lambda x, *, scale=N: x * scale",
    "closure": "value = (lambda scale: lambda x: x * scale)(N)",
    "global": "scale = N\nvalue = lambda xs: list(x * scale for x in xs)",
    "large array": "mask = np.zeros(5000)\nmask[2500] = N\nvalue = lambda x: x * mask",
    "recursive callee": "def f(x): return f(x - 1) if x else N\nvalue = lambda x: f(x)",
    "cached callee": "@functools.cache\ndef f(x): return x * N\nvalue = lambda x: f(x)",
    "set constant": "value = lambda x: x in {'a', 'b', 'c', 'd', N}",
    "partial": "value = functools.partial(tools.selTournament, tournsize=N)",
    "vectorized": "value = np.vectorize(lambda x: x + N)",
    "object state": "@dataclasses.dataclass\nclass F:\n  scale: int\nvalue = F(N)",
    "object code": "class F:\n  def __call__(self): return N\nvalue = F()",
    "property": "class F:\n  @property\n  def p(self): return N\nvalue = F()",
    "bound method": "class F:\n  def get(self): return self.x\nf = F(); f.x = N; value = f.get",
    "unpicklable": "class F: pass\nvalue = F(); value.lock = threading.Lock(); value.x = N",
    "estimator code": "class F(BaseEstimator):\n  def fit(self, X, y): return N\nvalue = F()",
    "global rng": "from random import gauss\nvalue = gauss, random.random, np.random.rand, N",
    "random state": "value = np.random.RandomState(N)",
    "generator": "value = np.random.default_rng(N)",
    "frozendict": "value = frozendict(mate=lambda a, b: N)",
    "scheduler": "value = CrossoverScheduler([lambda a, b: N])",
    "creator class": "value = creator.MetaCreator('F', base.Fitness, {'weights': (N,)})",
}


def build_value(source, number, **namespace):
    namespace["__name__"] = "__main__"
    exec(IMPORTS + source.replace("N", str(number)), namespace)
    return namespace["value"]


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_changes_with_behaviour_but_not_with_source_position(source):
    fingerprint = compute_fingerprint(build_value(source, 1))
    assert compute_fingerprint(build_value("\n# moved\n" + source, 1)) == fingerprint
    assert compute_fingerprint(build_value(source, 2)) != fingerprint


def test_is_equal_in_another_process():
    code = (
        f"import runpy; test = runpy.run_path({__file__!r})\n"
        "for source in test['SOURCES'].values():\n"
        "    print(test['compute_fingerprint'](test['build_value'](source, 1)))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    expected = {name: compute_fingerprint(build_value(s, 1)) for name, s in SOURCES.items()}
    assert dict(zip(SOURCES, output.split(), strict=True)) == expected


def test_includes_only_used_attributes_of_users_module():
    helpers = ModuleType("helpers")
    helpers.scale, helpers.unused = 1, 1
    function = build_value("value = lambda x: x * helpers.scale", 1, helpers=helpers)
    fingerprint = compute_fingerprint(function)
    helpers.unused = 2
    assert compute_fingerprint(function) == fingerprint
    helpers.scale = 2
    assert compute_fingerprint(function) != fingerprint


def test_includes_fitted_state_only_if_clone_keeps_it():
    first, second = (Ridge().fit([[0], [1]], [0, slope]) for slope in (1, 2))
    assert compute_fingerprint(first) == compute_fingerprint(second) == compute_fingerprint(Ridge())
    assert compute_fingerprint(first) != compute_fingerprint(Ridge(alpha=2))
    for wrap in FrozenEstimator, lambda model: lambda X: model.predict(X):
        assert compute_fingerprint(wrap(first)) != compute_fingerprint(wrap(second))


def test_data_fingerprint_ignores_container_and_layout():
    X = np.arange(6.0).reshape(3, 2)
    expected = compute_data_fingerprint(X, np.array(["a", "b"]))
    assert compute_data_fingerprint(pd.DataFrame(X), pd.Series(["a", "b"])) == expected
    assert compute_data_fingerprint(np.asfortranarray(X), np.array(["a", "b"], object)) == expected
    assert compute_data_fingerprint(X + 1, np.array(["a", "b"])) != expected
