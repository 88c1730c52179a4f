import subprocess
import sys

import pytest

from evofeat.cli import COMMANDS


@pytest.mark.parametrize("arguments", [[], ["fit"], ["compare"], ["predict"]], ids=str)
def test_help_does_not_import_numpy_or_rich(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "evofeat", *arguments, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"numpy", "rich.console"}


def test_help_lists_every_command(run_command):
    listing = run_command("--help").stdout
    assert all(f"  {name} " in listing for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_command_help_lists_shared_options(run_command, name):
    help_text = run_command(name, "--help").stdout
    assert "--json" in help_text
    assert ("--encoding" in help_text) == (name != "demo")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fitt"], "No such command"),
        (["predict"], "MODEL"),
        (["predict", "[bold]x[/red]", "a.wav"], "[bold]x[/red]"),
        (["predict", "model", "a.wav", "--jobs", "0"], "-1 for all cores, got 0"),
        (["fit", "corpus", "-o", "out", "--folds", "1"], "must be >= 2"),
        (["compare", "corpus", "-o", "out", "--folds", "0"], "must be >= 2"),
        (["fit", "corpus", "-o", "out", "--rate", "49"], "--rate"),
        (["fit", "corpus", "-o", "out", "--rate", "500001"], "--rate"),
    ],
)
def test_usage_error_exits_2_with_one_message(run_command, arguments, message):
    output = run_command(*arguments, status=2)
    assert not output.stdout
    assert message in output.stderr
    assert output.stderr.count("Error") == 1
