import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from evofeat import InputError, MelCepstra, compare, make_classifier
from evofeat.report import Plot, Section, Subject, write_report
from evofeat.report.answer import format_answer
from evofeat.report.record import build_result_record, build_score_table

RNG = np.random.default_rng(0)
CLASSES = np.arange(96) % 4
X = RNG.normal(size=(96, 4)) + 3 * np.eye(4)[CLASSES]
SPEAKERS = np.arange(96) // 12
DUMMY, MODEL = DummyClassifier(), LogisticRegression()


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts += [(self.tags[-1], data.strip())] if data.strip() else []


@pytest.mark.parametrize(
    ("baseline", "method", "groups", "phrases"),
    [
        (DUMMY, MODEL, SPEAKERS, ["On unheard speakers", "has 25.0%: the gain of", "than noise"]),
        (MODEL, DUMMY, SPEAKERS, ["(UAR) of 25.0%", "the loss of", "is more than noise"]),
        (MODEL, MODEL, SPEAKERS, ["+0.0 points may be only noise"]),
        (DUMMY, MODEL, SPEAKERS // 2, ["cannot be distinguished from noise with fewer than 5"]),
        (DUMMY, MODEL, None, ["On held-out rows", "interval over rows"]),
    ],
)
def test_answer_states_whether_difference_is_significant(baseline, method, groups, phrases):
    comparison = compare({"baseline": baseline, "method": method}, X, CLASSES, groups)
    text = format_answer(comparison, Subject(group="speaker"))
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.filterwarnings("error")
def test_page_is_self_contained_and_escapes_user_text(tmp_path):
    labels = np.array(["<script>x</script>", "$a$ & {{ b }}", "怒り", "ख़ुशी"])
    comparison = compare({"<i>": DUMMY, "method": MODEL}, X, labels[CLASSES], SPEAKERS, repeats=2)
    subject = Subject("<img src=x>", "<u>", notes=["<s>"], facts={"<b>": "<b>"}, warnings=["<i>"])
    table = pd.DataFrame({"<em>": ["<em>"]})
    extra = Section("<a>", "<a>", [Plot(lambda ax: ax.plot([1]), '"><a>')], table)
    path = tmp_path / "report.html"
    write_report(path, comparison, subject, sections=[extra], settings={"depth": 3})
    page = ParsedPage(path)
    assert not {"script", "img", "link", "a", "b", "i", "s", "u", "em"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    for label in labels:
        assert {("text", label), ("bdi", label)} <= set(page.texts)
    paragraphs = [text for tag, text in page.texts if tag == "p"]
    assert (paragraphs[0], " ".join(paragraphs[1:3])) == ("<i>", format_answer(comparison, subject))
    headings = [text for tag, text in page.texts if tag == "h2"]
    assert headings[:5] == ["Probabilities", "By class", "Confusions", "By group", "Other scores"]
    assert headings[5:] == ["By repeat", "<a>", "Data", "Settings", "Versions", "Methods"]
    assert {("dt", "seed"), ("dt", "depth")} <= set(page.texts)
    with pytest.raises(InputError, match="already exists"):
        write_report(path, comparison)


def test_wide_plots_have_narrow_variant_with_legend(tmp_path):
    comparison = compare({"baseline": DUMMY, "method": MODEL}, X, CLASSES)
    write_report(tmp_path / "report.html", comparison)
    figures = (tmp_path / "report.html").read_text(encoding="utf-8").split("<figure")[1:]
    _, recall, *confusions = (re.findall(r'<svg width="([\d.]+)pt"', figure) for figure in figures)
    assert recall == ["648", "316.8"]
    assert confusions == [["316.8"], ["316.8"]]
    assert figures[1].count(">baseline</text>") == 2


def test_regression_report_shows_r2_and_errors(tmp_path):
    comparison = compare({"mean": DummyRegressor(), "ridge": Ridge()}, X, X.sum(axis=1), SPEAKERS)
    write_report(tmp_path / "report.html", comparison)
    texts = ParsedPage(tmp_path / "report.html").texts
    assert "an R² of 1.000" in next(text for tag, text in texts if tag == "p")
    assert ("text", "Mean absolute error") in texts


def test_warnings_precede_answer_in_report_and_are_recorded_once(tmp_path):
    comparison = compare({"method": MODEL}, X, CLASSES, SPEAKERS, protocol="mixed")
    (warning,) = comparison.warnings
    subject = Subject(warnings=["From the data.", warning])
    write_report(tmp_path / "report.html", comparison, subject, warning="Unfinished.")
    paragraphs = [text for tag, text in ParsedPage(tmp_path / "report.html").texts if tag == "p"]
    record = build_result_record(comparison, subject, {})
    assert paragraphs[:4] == ["Unfinished.", "From the data.", warning, record["answer"]]
    assert record["warnings"] == ["From the data.", warning]


def test_every_output_names_positive_class(tmp_path):
    y = np.where(CLASSES % 2, "healthy", "depressed")
    comparison = compare({"method": MODEL}, X, y, repeats=2)
    record = build_result_record(comparison, Subject(), {})
    assert record["positive"] == "depressed"
    assert record["answer"].endswith("The positive class is 'depressed'.")
    assert "Sensitivity % (depressed)" in build_score_table(comparison, timed=False)[0]
    write_report(tmp_path / "report.html", comparison)
    assert (
        ParsedPage(tmp_path / "report.html").texts.count(("bdi", "Sensitivity % (depressed)")) == 3
    )


def test_class_spectra_cover_ultrasonic_band(tmp_path):
    rng, y, time = np.random.default_rng(0), np.arange(12) % 2, np.arange(50_000) / 500_000
    recordings = [
        (np.sin(2 * np.pi * 1e5 * (1 + label) * time) + rng.normal(0, 0.1, len(time)), 500_000)
        for label in y
    ]
    pipelines = {"mfcc": make_pipeline(MelCepstra(), make_classifier())}
    comparison = compare(pipelines, recordings, y, folds=2)
    write_report(tmp_path / "report.html", comparison, Subject(recordings=recordings))
    assert ("text", "250000") in ParsedPage(tmp_path / "report.html").texts
