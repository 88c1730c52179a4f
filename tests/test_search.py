import pytest
from numpy.random import RandomState
from sklearn.datasets import load_wine

from evofeat import InputError, SPEASelector
from evofeat.algorithms import Checkpoint

X, y = load_wine(return_X_y=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.checkpoint"


def fit_selector(**parameters):
    defaults = {"population_size": 8, "generations": 3, "init": "uniform", "random_state": 0}
    return SPEASelector(**defaults | parameters).fit(X, y)


def test_random_state_instance_gives_same_seed_with_checkpoint(tmp_path):
    histories = []
    for seed in 1, 2:
        expected = fit_selector(random_state=RandomState(seed)).history_
        selector = fit_selector(random_state=RandomState(seed), checkpoint=tmp_path / str(seed))
        assert selector.history_ == expected
        assert selector.fit(X, y).history_ == expected  # resumes with the same instance
        histories.append(expected)
    assert histories[0] != histories[1]
    with pytest.raises(InputError, match="other data or settings"):
        fit_selector(random_state=RandomState(2), checkpoint=tmp_path / "1")


@pytest.mark.parametrize("random_state", [0, None])
def test_finished_search_can_be_extended(path, random_state):
    short = fit_selector(random_state=random_state, checkpoint=path)
    content = path.read_bytes()
    extended = fit_selector(random_state=random_state, checkpoint=path, generations=6)
    assert extended.history_[:4] == short.history_
    assert path.read_bytes().startswith(content)
    path.unlink()
    expected = fit_selector(random_state=random_state, checkpoint=path, generations=6)
    assert extended.history_ == expected.history_


def test_rejects_checkpoint_of_changed_lambda(path):
    fit_selector(checkpoint=path, operators={"repair": lambda mask: mask})
    fit_selector(checkpoint=path, operators={"repair": lambda mask: mask})
    with pytest.raises(InputError, match="other data or settings"):
        fit_selector(checkpoint=path, operators={"repair": lambda mask: (mask,)})


def test_replay_only_checkpoint_fits_from_recorded_generations(path):
    expected = fit_selector(checkpoint=path)
    content = path.read_bytes()
    selector = fit_selector(checkpoint=Checkpoint(path, replay_only=True), generations=50)
    assert (selector.history_, selector.stop_reason_) == (expected.history_, "interrupted")
    assert selector.support_.tolist() == expected.support_.tolist()
    assert path.read_bytes() == content


@pytest.mark.parametrize("random_state", [-1, 2**32])
def test_rejects_seed_out_of_range(random_state):
    with pytest.raises(InputError, match="random_state must be an integer from 0"):
        fit_selector(random_state=random_state)
