"""Each example script runs and prints its expected result."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXPECTED_PATTERNS = {
    "ablate_additions": r"(?s)DTLZ2 +random pruning +-?\d.*OneMax, noise 10 +last score +-?\d",
    "ablate_averaging": r"averaged +last score",
    "ablate_scheduler": r"scheduler +one_point",
    "add_crossover": r"quota_sets",
    "bank_per_class": r"(?s)A front of \d+ banks.*best for \w+ +\d.*best on average",
    "banks_in_noise": r"(?s)MFCC +own bank +clean bank.*\nclean +\d.*\n0 dB +\d",
    "benchmark_fronts": r"(?s)ZDT1.* 0\.00\d+.*DTLZ2.* 0\.0[0-4]\d+",
    "custom_block": r"with autocorrelation: held-out accuracy (1\.00|0\.9\d)",
    "new_problem": r"value 2\d\d\.\d, weight 1[0-4]\d\.\d",
    "own_averaged_loop": r"(2[5-9]|30) ones",
    "own_spea_loop": r"0{16} \(0\.0, 16\.0\)",
    "swap_operator": r"Swap mutation: hypervolume 0\.[5-9]",
}


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).parents[1].glob("examples/*.py")), ids=lambda path: path.stem
)
def test_example_prints_expected_result(script, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name, "--quick"])
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(EXPECTED_PATTERNS[script.stem], capsys.readouterr().out)
    assert (tmp_path / "banks_in_noise.png").exists() == (script.stem == "banks_in_noise")
