import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from evofeat import InputError, MeanLogSpectrum, MelCepstra, SplineCepstra, compare, make_classifier
from evofeat.data.audio import Segment

RNG = np.random.default_rng(0)
SPEAKERS = np.repeat(list("abcdefghij"), 12)
Y = np.tile(["calm", "glad", "sad"], 40)
X = pd.DataFrame(RNG.normal(size=(120, 6)), columns=list("uvwxyz"))
X["w"] += 2 * pd.factorize(Y)[0]


class SpyTransformer(TransformerMixin, BaseEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X, y, groups=None):
        self.groups_, self.jobs_ = groups, self.n_jobs
        self.threads_ = {pool["num_threads"] for pool in threadpool_info()}
        return self

    def transform(self, X):
        return X


class GroupCentring(SpyTransformer):
    def transform(self, X, groups=None):
        return X - X.groupby(groups).transform("mean")


def test_scores_match_scikit_learn_on_same_folds():
    pipeline = make_pipeline(SelectKBest(k=2), make_classifier())
    result = compare({"dummy": DummyClassifier(), "svm": pipeline}, X, Y, SPEAKERS)
    expected = cross_val_predict(pipeline, X, Y, groups=SPEAKERS, cv=GroupKFold(5))
    actual = result.predictions.query("method == 'svm'").sort_values("row")
    assert actual["predicted"].tolist() == expected.tolist()
    uar = balanced_accuracy_score(Y, expected)
    assert result.summary["uar"].tolist() == pytest.approx([1 / 3, uar])
    assert result.summary["features"].tolist() == [6, 2]
    assert all("w" in columns for columns in result.chosen["svm"])
    difference = result.differences.loc["svm"]
    assert 0 < difference["low"] < difference["difference"] == pytest.approx(uar - 1 / 3)
    assert np.diag(result.confusion("svm", normalise=True)) == pytest.approx(result.recall["svm"])
    assert result.confusion("dummy").to_numpy().tolist() == [[40, 0, 0]] * 3
    assert result.per_group.loc["a", "svm"] == balanced_accuracy_score(Y[:12], expected[:12])


def test_selection_inside_folds_scores_chance_on_shuffled_labels():
    noise, y = RNG.normal(size=(200, 2000)), RNG.permutation(np.arange(200) % 2)
    pipeline = make_pipeline(SelectKBest(k=20), LogisticRegression())
    leaky = make_pipeline(FrozenEstimator(SelectKBest(k=20).fit(noise, y)), LogisticRegression())
    scores = compare({"nested": pipeline, "leaky": leaky}, noise, y, repeats=3).summary["uar"]
    assert scores["nested"] == pytest.approx(0.5, abs=0.08)
    assert scores["leaky"] > 0.7


def test_passes_groups_to_every_step_that_accepts_them():
    grid = GridSearchCV(LogisticRegression(), {"alpha": [1, 10]}, cv=GroupKFold(2))
    inner = make_pipeline(StandardScaler(), SpyTransformer())
    pipeline = make_pipeline(GroupCentring(), inner, make_union(SpyTransformer()), grid)
    result = compare({"all": pipeline}, X, Y, SPEAKERS, keep_models=True)
    for fold, model in zip(result.protocol.folds, result.models["all"], strict=True):
        for step in (model[0], model[1][1], model[2].transformer_list[0][1]):
            assert step.groups_.tolist() == SPEAKERS[fold.train].tolist()


def test_ignores_groups_that_equal_target():
    pipeline = make_pipeline(SpyTransformer(), make_classifier())
    result = compare({"svm": pipeline}, X, SPEAKERS, np.char.upper(SPEAKERS), refit="svm")
    assert result.protocol.name == "mixed"
    assert result.final[0].groups_ is None


def test_overrides_thread_counts_of_steps():
    pipeline = make_pipeline(SpyTransformer(n_jobs=-1), make_classifier())
    with threadpool_limits(2):
        result = compare({"svm": pipeline}, X, Y, keep_models=True, n_jobs=2)
    assert all(m[0].jobs_ is None and m[0].threads_ == {1} for m in result.models["svm"])


def test_seed_determines_result_and_repeats_use_new_seeds():
    def run_comparison(**settings):
        test = np.arange(120) >= 60
        return compare({"tree": ExtraTreeClassifier()}, X, Y, test=test, repeats=3, **settings)

    result = run_comparison()
    assert result.predictions.equals(run_comparison(n_jobs=2).predictions)
    assert not result.predictions.equals(run_comparison(random_state=1).predictions)
    assert result.summary.loc["tree", "uar_sd"] == pytest.approx(result.per_repeat["uar"].std())
    assert result.summary.loc["tree", "uar_sd"] > 0


def test_groups_duplicate_rows_but_not_coincidentally_equal_rows():
    noise, y = np.tile(RNG.normal(size=(100, 5)), (2, 1)), np.tile(RNG.integers(2, size=100), 2)
    pipelines = {"1-nn": KNeighborsClassifier(1)}
    assert compare(pipelines, noise, y).summary.loc["1-nn", "uar"] < 0.65
    assert compare(pipelines, noise, y, np.arange(200) // 20).summary.loc["1-nn", "uar"] < 0.65
    assert compare(pipelines, noise, y, duplicates=range(200)).summary.loc["1-nn", "uar"] > 0.8
    assert compare(pipelines, y[:, None], y).summary.loc["1-nn", "uar"] == 1


def test_extracts_fixed_features_once_and_groups_duplicate_recordings(monkeypatch):
    audio = [(RNG.normal(size=800), 8000) for _ in range(15)] * 2
    calls, transform = [], MeanLogSpectrum.transform
    monkeypatch.setattr(
        MeanLogSpectrum, "transform", lambda self, X: calls.append(len(X)) or transform(self, X)
    )
    pipelines = {n: make_pipeline(MeanLogSpectrum(), make_classifier(n)) for n in ("rbf", "cubic")}
    result = compare(pipelines, audio, Y[:30], refit="rbf")
    assert calls == [30]
    assert all(not set(f.train % 15) & set(f.test % 15) for f in result.protocol.folds)
    assert result.final.predict(audio[:2]).shape == (2,)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_binary_scores_refer_to_positive_class(positive):
    y = np.where(Y == "sad", "yes", "no")
    result = compare({"lr": LogisticRegression()}, X, y, SPEAKERS, positive=positive)
    scores = cross_val_predict(
        LogisticRegression(), X, y, groups=SPEAKERS, cv=GroupKFold(5), method="decision_function"
    )
    assert result.summary.loc["lr", "auc"] == pytest.approx(roc_auc_score(y, scores))
    assert result.summary.loc["lr", "sensitivity"] == result.recall.loc[positive, "lr"]


def test_regression_scores_match_scikit_learn():
    y = X["w"] + RNG.normal(size=120)
    result = compare({"mean": DummyRegressor(), "ridge": Ridge()}, X, y, SPEAKERS)
    expected = cross_val_predict(Ridge(), X, y, groups=SPEAKERS, cv=GroupKFold(5))
    scores, difference = result.summary["r2"], result.differences.loc["ridge"]
    assert scores["ridge"] == pytest.approx(r2_score(y, expected))
    assert difference["difference"] == pytest.approx(scores["ridge"] - scores["mean"])
    assert 0 < difference["low"] < difference["difference"] < difference["high"]
    assert result.per_group.loc["a", "ridge"] == pytest.approx(np.abs(y - expected)[:12].mean())


def test_exports_escape_method_names(tmp_path):
    name = "=a|b_<i> & $5"
    result = compare({name: DummyClassifier(), "lr": LogisticRegression()}, X, Y, SPEAKERS)
    assert r"| =a\|b\_\<i\> \& \$5 |  33.3 |" in result.to_markdown()
    assert r"=a\textbar{}b\_\textless{}i\textgreater{} \& \$5 & 33.3 &" in result.to_latex()
    result.to_csv(tmp_path / "scores.csv")
    table = pd.read_csv(tmp_path / "scores.csv")
    assert table["method"].tolist() == [f"'{name}", "lr"]
    assert table["uar"].tolist() == pytest.approx(result.summary["uar"].tolist())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y[1:]}, "120 examples"),
        ({"y": ["a"] * 120}, "only one class"),
        ({"y": X["w"]}, "continuous, not class labels"),
        ({"refit": "other"}, "refit must be one of"),
        ({"groups": [None, *SPEAKERS[1:]]}, "missing values"),
        ({"test": [1, 0] * 60}, "boolean mask"),
        ({"baseline": "other"}, "baseline must be one of"),
        ({"positive": "sad"}, "exactly two classes"),
        ({"X": ["a.wav"] * 120}, "audio transformer"),
        ({"pipelines": {"scale": StandardScaler()}}, "must end in"),
        ({"pipelines": {"a": Ridge(), "b": DummyClassifier()}}, "regressors"),
    ],
)
def test_rejects_invalid_arguments(change, message):
    with pytest.raises(InputError, match=message):
        compare(**{"pipelines": {"dummy": DummyClassifier()}, "X": X, "y": Y, **change})


def test_exports_name_default_positive_class(tmp_path):
    result = compare({"lr": LogisticRegression()}, X, np.where(Y == "sad", "depressed", "healthy"))
    scores = result.summary.loc["lr"]
    assert scores["sensitivity"] == result.recall.loc["depressed", "lr"] != scores["specificity"]
    assert scores["auc"] > 0.8
    assert "Sensitivity % (depressed)" in repr(result)
    assert r"Sensitivity \% (depressed)" in result.to_latex()
    result.to_csv(tmp_path / "scores.csv")
    assert pd.read_csv(tmp_path / "scores.csv")["positive"].tolist() == ["depressed"]


def test_random_state_instance_seeds_its_step():
    def predict(seed):
        tree = ExtraTreeClassifier(random_state=np.random.RandomState(seed))
        return compare({"tree": tree}, X, Y).predictions["predicted"].tolist()

    assert predict(1) == predict(1) != predict(2)


def test_interval_treats_duplicates_as_one_unit():
    def compute_interval(copy_count):
        rows = np.tile(np.arange(120), copy_count)
        pipelines = {"dummy": DummyClassifier(), "1-nn": KNeighborsClassifier(1)}
        result = compare(pipelines, X.iloc[rows], Y[rows], duplicates=rows)
        return result.differences.loc["1-nn", ["low", "high"]].tolist()

    assert compute_interval(4) == pytest.approx(compute_interval(1))


def test_infers_groups_from_repeating_identifier():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 5)
    features = rng.normal(size=(60, 8))[subjects] + rng.normal(0, 0.1, (300, 8))
    table, y = pd.DataFrame(features, pd.Index(subjects, name="patient_id")), subjects % 2
    pipelines = {"1-nn": KNeighborsClassifier(1)}
    result = compare(pipelines, table, y)
    assert result.summary.loc["1-nn", "uar"] < 0.65
    assert "patient_id" in " ".join(result.protocol.notes)
    assert compare(pipelines, table, y, "none").summary.loc["1-nn", "uar"] > 0.9


@pytest.mark.parametrize("are_groups_the_target", [False, True])
def test_segments_of_one_file_share_fold(tmp_path, are_groups_the_target):
    rng, files = np.random.default_rng(0), np.arange(24) // 3
    for index in range(8):
        soundfile.write(tmp_path / f"{index}.wav", rng.normal(0, 0.1, 12_000), 8000)
    segments = [
        Segment(tmp_path / f"{index}.wav", start, start + 0.5)
        for index in range(8)
        for start in (0, 0.5, 1)
    ]
    pipelines = {"mls": make_pipeline(MeanLogSpectrum(), make_classifier())}
    result = compare(pipelines, segments, files % 2, files % 2 if are_groups_the_target else None)
    assert all(
        set(files[fold.train]).isdisjoint(files[fold.test]) for fold in result.protocol.folds
    )


def test_warns_of_column_that_determines_target():
    pipelines, y = {"lr": LogisticRegression()}, np.arange(120) % 2
    assert compare(pipelines, X, y, SPEAKERS).warnings == []
    result = compare(pipelines, X.assign(outcome=y + X["u"] / 50), y, SPEAKERS)
    (warning,) = result.warnings
    assert "outcome" in warning
    assert repr(result).endswith(f"Warning: {warning}")


@pytest.mark.parametrize("options", [{"protocol": "mixed"}, {"test": np.arange(120) % 4 == 0}])
def test_warns_when_training_and_test_share_groups(options):
    (warning,) = compare({"dummy": DummyClassifier()}, X, Y, SPEAKERS, **options).warnings
    assert "groups" in warning


def make_tone(rng, frequency, rate):
    tone = np.sin(2 * np.pi * frequency * np.arange(rate // 10) / rate)
    return tone + rng.normal(0, 0.05, len(tone)), rate


def test_baseline_and_method_analyse_same_ultrasonic_band():
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    recordings = [make_tone(rng, [22_000, 45_000][label], 250_000) for label in y]
    method = SplineCepstra(generations=1, population_size=4)
    pipelines = {
        "mfcc": make_pipeline(make_pipeline(method.baseline()), make_classifier()),
        "spline": make_pipeline(method, make_classifier()),
    }
    result = compare(pipelines, recordings, y, folds=2, refit="mfcc", keep_models=True)
    assert result.summary["uar"].tolist() == [1, 1]
    assert [model[0][0].sample_rate_ for model in result.models["mfcc"]] == [250_000] * 2
    assert [model[0].sample_rate_ for model in result.models["spline"]] == [250_000] * 2
    assert result.final.predict(recordings).tolist() == y.tolist()


def test_fixed_step_chooses_rate_from_training_rows_only():
    rng, y = np.random.default_rng(0), np.arange(16) % 2
    recordings = [make_tone(rng, 1000, 8000) for _ in range(8)]
    recordings += [make_tone(rng, 30_000, 96_000) for _ in range(8)]
    pipelines = {"mfcc": make_pipeline(MelCepstra(), make_classifier())}
    result = compare(pipelines, recordings, y, corpora=np.arange(16) // 8, keep_models=True)
    assert [model[0].sample_rate_ for model in result.models["mfcc"]] == [96_000, 8000]
