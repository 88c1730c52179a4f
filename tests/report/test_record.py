import json

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline

from evofeat import IS09Features, MelCepstra, WrapperSelector, compare, make_classifier
from evofeat.classifiers import make_regressor
from evofeat.features.evolved import EvolvedFrontEnd
from evofeat.outputs import format_json
from evofeat.report import Subject, write_report
from evofeat.report.record import build_result_record, build_score_table

RNG = np.random.default_rng(0)
GROUPS = np.arange(72) // 3
Y = GROUPS % 2
X = RNG.normal(size=(72, 3)) + Y[:, None]
RECORDINGS = [(RNG.normal(0, 0.05 + 0.1 * label, 1600), 8000) for label in Y]
SUBJECT = Subject("clinic", "diagnosis", group="patient")
PIPELINES = {"dummy": DummyClassifier(), "lr": LogisticRegression()}


def build_record(comparison, subject=SUBJECT):
    return json.loads(format_json(build_result_record(comparison, subject, {})))


def test_subject_scores_lead_and_are_shaped_like_scores():
    y = Y.copy()
    y[0] = 1
    comparison = compare(PIPELINES, X, y, GROUPS)
    record = build_record(comparison)
    assert {name: list(scores) for name, scores in record["group_scores"].items()} == {
        name: list(scores) for name, scores in record["scores"].items()
    }
    first_sentence = record["answer"].partition("chance being")[0]
    assert "On unseen subjects, with each of 24 counted once" in first_sentence
    assert f"(UAR) of {record['group_scores']['lr']['uar']:.1%}" in first_sentence
    assert "1 of 24 subjects had mixed labels" in record["answer"]
    assert record["group_labels"] == {"scored": 24, "mixed": [0], "tied": []}
    _, rows = build_score_table(comparison, False, SUBJECT)
    assert [row[1] for row in rows] == ["subject", "subject", "row", "row"]


def test_cross_corpus_directions_are_in_answer_table_record_and_page(tmp_path):
    comparison = compare(PIPELINES, X, Y, corpora=np.where(GROUPS < 12, "east", "west"))
    record = build_record(comparison)
    direction = record["directions"]["west"]
    uar = direction["scores"]["lr"]["uar"]
    assert direction["trained_on"] == ["east"]
    assert uar == comparison.per_fold["uar"].to_dict()["lr", 0, "west"]
    assert f"Trained on east and tested on west: {uar:.1%}" in record["answer"]
    assert ["lr", "west", f"{100 * uar:.1f}"] in [
        r[:3] for r in build_score_table(comparison, False)[1]
    ]
    write_report(tmp_path / "report.html", comparison)
    assert (tmp_path / "report.html").read_text("utf-8").count("<bdi>west</bdi>") == 2 + 4 + 2


def test_answer_announces_no_gain_at_chance_and_names_each_baseline():
    pipelines = {**PIPELINES, "ridge": RidgeClassifier()}
    noise = RNG.normal(size=X.shape)
    comparison = compare(pipelines, noise, Y, GROUPS, baseline={"lr": ["dummy", "ridge"]})
    record = build_record(comparison)
    assert "not significantly above chance" in record["answer"]
    assert "the gain" not in record["answer"]
    assert "Another baseline, ridge, has" in record["answer"]
    assert list(record["other_differences"]["lr"]) == ["ridge"]


def test_names_selected_features_and_cites_only_what_ran(tmp_path):
    selector = WrapperSelector(generations=1, population_size=4, choose=2)
    pipelines = {"m": make_pipeline(IS09Features(), selector, make_classifier(sensitivity=0.8))}
    comparison = compare(pipelines, RECORDINGS, Y, GROUPS, folds=2, refit="m")
    record = build_record(comparison)
    expected = IS09Features().get_feature_names_out()[comparison.final[1].get_support()]
    assert record["selected_features"] == expected.tolist()
    authors = [reference.partition(",")[0] for reference in record["methods"]["references"]]
    assert authors == ["Fortin", "Pedregosa", "Schuller"]
    assert "for a sensitivity of 80.0%" in record["methods"]["text"]
    write_report(tmp_path / "report.html", comparison)
    assert f"<bdi>{expected[0]}</bdi>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("folds", [0, 2])
def test_regression_on_recordings_with_unsearched_front_end(tmp_path, folds):
    front_end = EvolvedFrontEnd(generations=0, task="regression")
    pipelines = {
        "MFCC": make_pipeline(MelCepstra(), make_regressor()),
        "evolved": make_pipeline(front_end, make_regressor(scale=False)),
    }
    comparison = compare(
        pipelines, RECORDINGS, Y + GROUPS / 99, GROUPS, folds=folds, refit="evolved"
    )
    write_report(tmp_path / "report.html", comparison, Subject(recordings=RECORDINGS))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "no search was run" in page
    assert "Class spectra" not in page
    assert "DEAP (" not in page
    for text in ("What evolved relies on", "<h2>Predictions</h2>", "Lin, L. I.-K."):
        assert (text in page) == bool(folds)
