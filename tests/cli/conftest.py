import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pandas as pd
import pytest

from evofeat.cli import COMMANDS, main
from evofeat.data.synthetic import write_corpus


@dataclass
class CommandOutput:
    stdout: str
    stderr: str

    def parse_json(self):
        return json.loads(self.stdout)

    def parse_csv(self):
        return pd.read_csv(io.StringIO(self.stdout), dtype={"id": str})


@pytest.fixture(scope="session")
def run_command():
    """Run a command in this process on one core, and check its exit status."""

    def run(*arguments, status=0):
        arguments = [str(argument) for argument in arguments]
        if arguments[0] in COMMANDS and "--jobs" not in arguments:
            arguments += ["--jobs", "1"]
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as raised:
            main(arguments)
        assert raised.value.code == status, stderr.getvalue()
        return CommandOutput(stdout.getvalue(), stderr.getvalue())

    return run


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """A corpus of 5 speakers, 4 styles and 3 takes."""
    return write_corpus(tmp_path_factory.mktemp("voices"), n_speakers=5, n_takes=3)


@pytest.fixture
def edit_manifest(manifest, tmp_path):
    """Write `edit(rows)` of the manifest to a new file, with absolute audio paths."""

    def write(edit, name="edited.csv", **csv_options):
        rows = pd.read_csv(manifest)
        rows["file"] = [manifest.with_name(file) for file in rows["file"]]
        edit(rows).to_csv(tmp_path / name, index=False, **csv_options)
        return tmp_path / name

    return write


@pytest.fixture
def skip_plots(monkeypatch):
    """Rendering the plots takes longer than these fits, and is tested with the report."""
    monkeypatch.setattr("evofeat.report.page.render_plot", lambda plot: "")
