"""Printing an answer with its warnings, and the exit status that follows from both."""

from typing import NamedTuple

import typer

from graphdb.cli.printing import Output, print_result, say
from graphdb.store.result import Result

FOUND, COULD_NOT_TELL = 1, 3


class Answer(NamedTuple):
    rows: int
    has_warnings: bool

    def exit(self, *, exit_code: bool, strict: bool) -> None:
        """With a warning, even the rows that were found may be wrong, so --strict comes first."""
        if strict and self.has_warnings:
            raise typer.Exit(COULD_NOT_TELL)
        if exit_code and self.rows:
            raise typer.Exit(FOUND)


def print_answer(result: Result, output: Output) -> Answer:
    rows = print_result(result, output)
    for warning in result.warnings:
        say(f"warning: {warning}")
    return Answer(rows, bool(result.warnings))
