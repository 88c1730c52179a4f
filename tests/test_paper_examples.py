"""The papers' experiments, run with --quick."""

import re
import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from evofeat.data.synthetic import write_corpus

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples" / "papers"
SCRIPTS = sorted(path.stem for path in EXAMPLES_DIRECTORY.glob("sp*.py"))
EMOTIONS = ["anger", "boredom", "disgust", "fear", "happiness", "neutral", "sadness"]
FRONT_ENDS = ["MFCC", "evolved (energy)", "evolved (log)"]


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """One directory for all scripts, so that they share cached searches."""
    return tmp_path_factory.mktemp("papers")


@pytest.fixture
def run_script(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES_DIRECTORY)

    def run(name, *options):
        monkeypatch.setattr(sys, "argv", [name, "--quick", "--jobs", "1", *map(str, options)])
        runpy.run_path(str(EXAMPLES_DIRECTORY / f"{name}.py"), run_name="__main__")

    return run


@pytest.fixture
def run_on_shared(run_script, shared, output_directory):
    return lambda name, *options: run_script(
        name, "--data", shared / "corpora", "-o", output_directory, *options
    )


@pytest.fixture
def table1(run_on_shared, output_directory):
    run_on_shared("spline_table1_recall", "--corpora", "emodb")
    return {
        design: pd.read_csv(output_directory / f"spline_table1_emodb_{design}.csv", index_col=0)
        for design in ("shared", "unheard")
    }


def compute_coloured_fraction(path):
    """Return the fraction of pixels that are not grey, which excludes axes and text."""
    return np.mean(np.ptp(imread(path)[..., :3], axis=2) > 0.1)


@pytest.fixture(scope="module")
def synthetic_corpora(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpora")
    for seed, name in enumerate(["first", "second"]):
        write_corpus(directory / name, n_speakers=4, n_takes=2, seed=seed)
    return directory


def test_manual_names_exactly_the_existing_scripts():
    page = (EXAMPLES_DIRECTORY.parents[1] / "docs" / "reproduction.md").read_text()
    assert set(re.findall(r"`(sp\w+)\.py`", page)) == set(SCRIPTS)


@pytest.mark.parametrize("script", SCRIPTS)
def test_script_writes_output_for_a_synthetic_corpus(run_script, synthetic_corpora, script):
    source = (EXAMPLES_DIRECTORY / f"{script}.py").read_text()
    output = synthetic_corpora / "output"
    options = ["--data", synthetic_corpora, "-o", output, "--target", "style", "--corpora", "first"]
    if "add_phonetic_options" in source:
        options += ["--phonetic", "second", "--phonetic-target", "style"]
    elif "make_transfer_pipeline" in source:
        options.append("second")
    elif "--tasks" in source:
        options += ["--tasks", "style"]
    run_script(script, *options)
    paper, experiment, _ = script.split("_", 2)
    assert list(output.glob(f"{paper}_{experiment}*"))


def test_cache_is_invalidated_when_audio_changes(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES_DIRECTORY)
    call_cached = import_module("common").call_cached
    (path := tmp_path / "a.wav").write_bytes(b"1")
    args, corpus = SimpleNamespace(output=tmp_path, jobs=1), SimpleNamespace(paths=[path])
    assert call_cached(args, corpus, dict) == {"n_jobs": 1}
    args.jobs = 2  # `n_jobs` is not in the key, so the result shows which call computed it.
    assert call_cached(args, corpus, dict) == {"n_jobs": 1}
    path.write_bytes(b"22")
    assert call_cached(args, corpus, dict) == {"n_jobs": 2}


def test_spea_table1_describes_the_corpora(run_on_shared, output_directory):
    run_on_shared("spea_table1_corpora")
    table = pd.read_csv(output_directory / "spea_table1.csv", index_col=0)
    assert table["emotion"].to_dict() == {"emodb": 7, "ravdess": 8, "nemo": 6}
    assert table.loc["ravdess", ["recordings", "speaker", "gender"]].tolist() == [80, 5, 2]
    assert np.allclose(table["minutes"] * 60, table["recordings"] * table["mean (s)"])


def test_spea_tables2to4_score_every_selector(run_on_shared, output_directory):
    run_on_shared("spea_tables2to4_selection", "--corpora", "emodb")
    for task, chance in {"emotion": 100 / 7, "speaker": 20, "gender": 50}.items():
        table = pd.read_csv(output_directory / f"spea_tables2to4_emodb_{task}.csv", index_col=0)
        assert list(table.index) == [
            "Baseline",
            "PCA",
            "PCA, scaled",
            "IGR",
            "GA",
            "SPEA",
            "Random",
        ]
        assert (table.loc[["Baseline", "SPEA"], "macro F1"] > chance + 10).all()
        sizes = table["features"]
        assert sizes["PCA"] < 5 < sizes["PCA, scaled"] < sizes["Baseline"] == 384
        assert 150 < sizes["SPEA"] == sizes["Random"] < 234


def test_spline_figures1and2_draw_spectra(run_on_shared, output_directory):
    run_on_shared("spline_figures1and2_spectra", "--corpora", "emodb")
    assert compute_coloured_fraction(output_directory / "spline_figures1and2_emodb.png") > 0.02


def test_spline_table1_is_consistent_with_class_recalls(table1):
    for table in table1.values():
        assert list(table) == FRONT_ENDS
        uar = table.loc["UAR"]
        assert np.allclose(table.loc[EMOTIONS].mean(), uar)
        gains = (uar - uar["MFCC"])[1:]
        assert np.allclose(table.loc["difference"][1:], gains)
        assert np.allclose(np.sign(table.loc["Pr(better)"][1:] - 0.5), np.sign(gains))
    assert table1["shared"].loc["UAR", "MFCC"] > table1["unheard"].loc["UAR", "MFCC"]


def test_spline_table2_scores_the_in_corpus_bank_on_held_out_folds(
    run_on_shared, output_directory, table1
):
    run_on_shared("spline_table2_transfer", "--corpora", "emodb", "nemo")
    table = pd.read_csv(output_directory / "spline_table2.csv", index_col=[0, 1])
    assert list(table) == ["MFCC", "fsdd", "emodb", "nemo"]
    assert table.shape == (4, 4)
    assert ((table > 0) & (table < 100)).all(axis=None)
    assert np.allclose(table.loc["emodb", "emodb"], table1["shared"].loc["UAR"][1:])


def test_spline_table3_matches_class_recalls(run_on_shared, output_directory, table1):
    run_on_shared("spline_table3_confusions", "--corpora", "emodb")
    for design, recalls in table1.items():
        table = pd.read_csv(
            output_directory / f"spline_table3_emodb_{design}.csv", index_col=[0, 1]
        )
        assert np.allclose(table.sum(axis=1), 100)
        for name in FRONT_ENDS:
            assert np.allclose(np.diag(table.loc[name]), recalls.loc[EMOTIONS, name])
        assert (
            compute_coloured_fraction(output_directory / f"spline_table3_emodb_{design}.png") > 0.05
        )


def test_spline_section43_uses_only_banks_of_other_corpora(run_on_shared, output_directory):
    run_on_shared("spline_section43_speakers", "--corpora", "emodb", "nemo")
    table = pd.read_csv(output_directory / "spline_section43.csv", index_col=[0, 1])
    assert list(table.loc["emodb"].index) == ["MFCC", "nemo (energy)", "nemo (log)"]
    assert list(table.loc["nemo"].index) == ["MFCC", "emodb (energy)", "emodb (log)"]
    assert (table["low"] < table["high"]).sum() == 4


def test_spline_figure4_draws_maps(run_on_shared, output_directory):
    run_on_shared("spline_figure4_maps", "--corpora", "emodb")
    assert compute_coloured_fraction(output_directory / "spline_figure4_emodb.png") > 0.2


def test_spline_table4_scores_every_feature_set(run_on_shared, output_directory, table1):
    pytest.importorskip("opensmile")
    run_on_shared("spline_table4_feature_sets", "--corpora", "emodb")
    table = pd.read_csv(output_directory / "spline_table4.csv", index_col=0, header=[0, 1])
    assert list(table.index) == ["IS09", "IS10", "IS11", "IS13", "MLS30", "MLS30+30", *FRONT_ENDS]
    assert (table["emodb", "shared"] > 100 / 7).all()
    assert np.allclose(table.loc[FRONT_ENDS, ("emodb", "unheard")], table1["unheard"].loc["UAR"])


def test_spline_figure5_draws_both_gains(run_on_shared, output_directory):
    run_on_shared("spline_figure5_banks", "--corpora", "emodb", "nemo")
    energy, log = (output_directory / f"spline_figure5_{gain}.png" for gain in ("energy", "log"))
    assert min(compute_coloured_fraction(energy), compute_coloured_fraction(log)) > 0.02
    assert not np.array_equal(imread(energy), imread(log))


def test_accepts_a_corpus_without_speakers(run_script, tmp_path):
    manifest = write_corpus(tmp_path / "mine", n_speakers=2, n_takes=3)
    pd.read_csv(manifest)[["file", "style"]].to_csv(manifest, index=False)
    options = "--data", tmp_path, "-o", tmp_path / "out", "--corpora", "mine"
    with pytest.raises(SystemExit, match="no label 'emotion'; --target may be style"):
        run_script("spline_table1_recall", *options)
    run_script("spline_table1_recall", *options, "--target", "style")
    (written,) = (tmp_path / "out").glob("*.csv")
    assert written.name == "spline_table1_mine_shared.csv"
    assert pd.read_csv(written, index_col=0).loc["UAR", "MFCC"] > 40


def test_missing_corpus_error_names_the_data_option(run_script, tmp_path):
    with pytest.raises(SystemExit, match="--data must be the directory that contains emodb"):
        run_script("spea_table1_corpora", "--data", tmp_path, "-o", tmp_path)
