import numpy as np

import evofeat
from evofeat.models.novelty import Novelty


def test_threshold_allows_for_variation_between_speakers():
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 30)
    features = rng.normal(size=(1200, 60)) + rng.normal(0, 2, (40, 60))[speakers]
    X_train, X_test = features[:300], features[300:]
    assert Novelty.fit(X_train, speakers[:300]).is_far(X_test).mean() < 0.05
    assert Novelty.fit(X_train).is_far(X_test).mean() > 0.2


def test_flags_noise_but_not_held_out_speakers(shared):
    corpus = evofeat.load_corpus(shared / "corpora" / "emodb")
    speakers = corpus.labels["speaker"].to_numpy()
    is_training = speakers < "14"
    features = evofeat.MelCepstra().transform(corpus.paths)
    novelty = Novelty.fit(features[is_training], speakers[is_training])
    noises = [(noise, 16000) for noise in np.random.default_rng(0).normal(0, 0.1, (20, 40000))]
    assert novelty.is_far(features[~is_training]).mean() < 0.05
    assert novelty.is_far(evofeat.MelCepstra().transform(noises)).all()
