import numpy as np
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline

import evofeat
from evofeat import InputError, SpeakerNormaliser
from evofeat.features.normalise import check_normalisable


def make_speaker_data(seed, n_speakers=6):
    """Two classes 4 apart, with much larger speaker offsets."""
    rng = np.random.default_rng(seed)
    speakers, y = np.repeat(np.arange(n_speakers), 20), np.tile([0, 1], 10 * n_speakers)
    X = rng.normal(size=(len(y), 3)) + rng.normal(0, 30, (n_speakers, 3))[speakers]
    return X + 4 * y[:, None], y, speakers


def test_matches_worked_values():
    X = np.array([[9, 11] * 4 + [-3, 3] * 4, [0.1] * 16]).T
    speakers = ["a"] * 8 + ["b"] * 8
    # The speakers' variances are 1 and 9; with 8 rows each shrinks halfway to their mean, 5.
    expected = np.array([[-1, 1] * 4 / np.sqrt(3), [-3, 3] * 4 / np.sqrt(7)]).ravel()
    normalised = SpeakerNormaliser().fit_transform(X, groups=speakers)
    np.testing.assert_allclose(normalised, np.column_stack([expected, np.zeros(16)]), atol=1e-12)


def test_routed_pipeline_classifies_new_speakers_after_reload(tmp_path):
    (X, y, speakers), (new, truth, strangers) = make_speaker_data(0), make_speaker_data(1)
    assert evofeat.make_classifier().fit(X, y).score(new, truth) < 0.7
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(SpeakerNormaliser(), evofeat.make_classifier())
        evofeat.save(model.fit(X, y, groups=speakers), tmp_path / "model.evofeat")
        for fitted in (model, evofeat.load(tmp_path / "model.evofeat")):
            assert np.mean(fitted.predict(new, groups=strangers) == truth) > 0.95


def test_normalises_by_reference_rows():
    X, _, speakers = make_speaker_data(0)
    normaliser = SpeakerNormaliser().fit(X, groups=speakers)
    one = normaliser.transform_speaker(X[:1], reference=X[:20])
    np.testing.assert_allclose(one, normaliser.transform(X, speakers)[:1])
    with pytest.raises(InputError, match="the reference has 7"):
        normaliser.transform_speaker(X[:1], reference=X[:7])


def test_rejects_missing_groups_and_too_few_rows():
    X, _, speakers = make_speaker_data(0)
    normaliser = SpeakerNormaliser().fit(X, groups=speakers)
    with pytest.raises(InputError, match="needs the speaker"):
        normaliser.transform(X)
    with pytest.raises(InputError, match=r"at least 8 recordings.*1 has 2"):
        normaliser.transform(X[:22], speakers[:22])


@pytest.mark.parametrize(
    ("ann", "bob", "cause"),
    [
        ("a" * 10, "b" * 10, "'ann has 1', 'bob has 1'"),
        ("abcd" * 3, "ab" * 6, "Of 4 classes, .*bob has 2"),
        ("a" * 9 + "b", "b" * 9 + "a", "gives 53% of the information"),  # 1 - H(0.1) bits
        ("ab" * 5, "ab", "bob has 2"),
    ],
)
def test_rejects_confounded_corpus(ann, bob, cause):
    y, speakers = list(ann + bob), ["ann"] * len(ann) + ["bob"] * len(bob)
    with pytest.raises(InputError, match=cause):
        check_normalisable(y, speakers)
    with pytest.raises(InputError, match=cause):
        SpeakerNormaliser().fit(np.eye(len(y)), y, speakers)


@pytest.mark.parametrize("name", ["emodb", "ravdess", "nemo"])
def test_accepts_emotion_and_rejects_gender(shared, name):
    labels = evofeat.load_corpus(shared / "corpora" / name).labels
    check_normalisable(labels["emotion"], labels["speaker"])
    with pytest.raises(InputError, match="unsound"):
        check_normalisable(labels["gender"], labels["speaker"])
