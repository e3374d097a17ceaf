"""The `graphdb` program: its commands, and how an error ends it."""

import io
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from graphdb.cli.printing import say
from graphdb.cli.usage import Command
from graphdb.errors import Error
from graphdb.version import __version__

# Each command is the function of its name in this module of graphdb.cli.
COMMANDS = {
    "ingest": "ingest",
    "query": "query",
    "run": "run",
    "sql": "query",
    "shell": "shell",
    "models": "models",
    "show": "models",
    "remove": "ingest",
    "upgrade": "upgrade",
    "schema": "schema",
    "memory": "memory",
    "fit": "fit",
    "time": "time",
    "diff": "diff",
    "draw": "draw",
    "ui": "ui",
    "export": "export",
}


def make_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        app.command(command, cls=Command)(getattr(import_module(f"graphdb.cli.{COMMANDS[command]}"), command))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphdb {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Load neural-network graph dumps into DuckDB and ask questions across all of them."""


def main() -> None:
    """Run the command line. The exit status is 0 if done, 1 if something failed, 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names need not fit the terminal's encoding
    asked = [command for command in sys.argv[1:2] if command in COMMANDS]
    app = make_app(asked or COMMANDS)  # setting up the others would only delay the answer
    try:
        try:
            app(prog_name="graphdb", windows_expand_args=False)  # else * and $name expand even in a query
        finally:
            _flush_output()
    except Error as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error.strerror}")
        sys.exit(1)


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more on exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
