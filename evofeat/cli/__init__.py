"""The `evofeat` command. Subcommand NAME is the function NAME in `commands/NAME.py`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from evofeat import __version__
from evofeat.algorithms.errors import InputError
from evofeat.cli.process import configure_process
lazy from evofeat.cli.console import print_message
lazy from evofeat.cli.signatures import flatten_option_groups

COMMANDS = frozendict(
    demo="Run fit on a small synthetic corpus.",
    info="Summarise a corpus and list its problems.",
    fit="Evolve features, evaluate them and save a model.",
    compare="Evaluate several methods on the same folds.",
    predict="Label recordings or a table with a model.",
    extract="Write a model's features for recordings.",
    select="Select the predictive columns of a table.",
)

_USER_ERRORS = (
    InputError,
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


def run_program() -> None:
    """Run `main` as the only job of this process. This is the console script."""
    configure_process()
    main()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, by default the one in `sys.argv`, and raise `SystemExit`.

    The exit status is 0 on success, 1 for a system error or if some input files failed, 2 for
    invalid data or options, and 130 after Ctrl-C.
    """
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        # Escape characters that the terminal cannot encode, instead of losing the output.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _build_app(arguments[0] if arguments else None)(arguments, prog_name="evofeat")
    except _USER_ERRORS as error:
        _exit_with_error(error, status=2)
    except (OSError, MemoryError) as error:
        _exit_with_error(error, status=1)


def _build_app(requested_command: str | None) -> typer.Typer:
    """Import only `requested_command`; the others are registered for the `--help` listing."""
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Rich help is slower to import than NumPy, and parses brackets as markup.
        rich_markup_mode=None,
    )
    app.callback()(_parse_global_options)
    for name, summary in COMMANDS.items():
        if name == requested_command:
            command = getattr(import_module(f"evofeat.cli.commands.{name}"), name)
            app.command(name)(flatten_option_groups(command))
        else:
            app.command(name, short_help=summary)(_reject_misplaced_command)
    return app


def _reject_misplaced_command() -> None:
    raise InputError("the command must be the first argument, as in: evofeat fit CORPUS -o DIR")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"evofeat {__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Evolve features: filter banks for recordings, and subsets of a table's columns."""


def _exit_with_error(error: Exception, status: int) -> NoReturn:
    print_message(f"Error: {str(error) or 'out of memory'}")
    raise SystemExit(status)
