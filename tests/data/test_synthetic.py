import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evofeat import InputError, MelCepstra, load_corpus
from evofeat.data.synthetic import write_corpus


def test_seed_determines_corpus(tmp_path):
    def read_contents(name, seed):
        manifest = write_corpus(tmp_path / name, n_speakers=2, n_takes=1, seed=seed)
        return [path.read_bytes() for path in load_corpus(manifest).paths]

    first = read_contents("a", 0)
    assert len(set(first)) == 8
    assert first == read_contents("b", 0)
    assert not set(first) & set(read_contents("c", 1))


def test_accuracy_on_new_speakers_is_between_chance_and_perfect(tmp_path):
    corpus = load_corpus(write_corpus(tmp_path))
    X, labels = MelCepstra(sample_rate=16000).transform(corpus.paths), corpus.labels
    model = make_pipeline(StandardScaler(), SVC())
    scores = cross_val_score(model, X, labels["style"], groups=labels["speaker"], cv=GroupKFold(6))
    assert 0.4 < scores.mean() < 0.95  # chance is 0.25


def test_does_not_overwrite_manifest(tmp_path, write_file):
    write_file("mine", "manifest.csv")
    with pytest.raises(InputError, match="already exists"):
        write_corpus(tmp_path)
