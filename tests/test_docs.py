"""Runs each page's `sh` and `python` snippets in order, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from evofeat.data.synthetic import write_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def extract_snippets(page):
    """Return (language, code) pairs, without the README's install commands, which CI runs."""
    matches = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(language, code) for language, code in matches if "-m venv" not in code]


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """The input files that the snippets assume."""
    directory, rng = tmp_path_factory.mktemp("example"), np.random.default_rng(0)
    write_corpus(directory / "corpus", n_speakers=5, n_takes=4, styles=["neutral", "loud", "soft"])
    write_corpus(directory / "other-corpus", n_speakers=3, n_takes=3, seed=1)
    ignored = shutil.ignore_patterns("s0[23]_*", "*.csv")
    shutil.copytree(directory / "other-corpus", directory / "anna", ignore=ignored)
    shutil.copy(directory / "anna" / "s01_loud_01.wav", directory / "new.wav")
    table = pd.DataFrame(rng.normal(size=(90, 12))).add_prefix("x").round(3)
    table["class"] = np.where(table["x0"] + table["x1"] > 0, "ill", "well")
    table.insert(0, "speaker", [f"s{row % 6}" for row in range(90)])
    table.insert(0, "id", [f"{speaker}_{row}" for row, speaker in enumerate(table["speaker"])])
    table.to_csv(directory / "table.csv", index=False)
    table.drop(columns="class").head().to_csv(directory / "new.csv", index=False)
    return directory


@pytest.fixture
def scheduler(page):
    if "SCHEDULER" not in page.read_text("utf-8"):
        yield ""
        return
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("page", [*filter(extract_snippets, PAGES)], ids=lambda page: page.name)
def test_snippets_run(page, example_files, scheduler, tmp_path):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SCHEDULER": scheduler, "MPLBACKEND": "Agg"}
    for language, program in [("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])]:
        code = "\n".join(code for kind, code in extract_snippets(page) if kind == language)
        result = subprocess.run(
            [*program, code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
