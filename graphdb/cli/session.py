"""Carrying out what is typed into the shell."""

import os
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from time import perf_counter
from typing import Any

import typer

from graphdb.cli import options
from graphdb.cli.answers import print_answer
from graphdb.cli.printing import Output, print_table, say
from graphdb.cli.schema import print_schema
from graphdb.cli.statements import is_sql
from graphdb.database import Database
from graphdb.display import counted, printable_lines
from graphdb.errors import Error, did_you_mean
from graphdb.query.run import parameter_names
from graphdb.query.saved import find_query
from graphdb.store.result import Result

# Each is the method of its name, and its docstring is its help.
COMMANDS = (".help", ".models", ".schema", ".run", ".param", ".explain", ".output", ".quit")


class Session:
    """`opening` gives the database for one statement, so that nothing holds the file in between.

    Every statement is asked at `sizes`.
    """

    def __init__(
        self,
        opening: Callable[[], AbstractContextManager[Database]],
        output: Output,
        sizes: options.Sizes = options.NO_SIZES,
    ) -> None:
        self.opening = opening
        self.is_over = False
        self.has_warned = False
        self._format, self._sizes = output, sizes
        self._params: dict[str, Any] = {}

    def execute(self, statement: str) -> bool:
        """Carry out a query, SQL or a command, and tell whether it succeeded."""
        try:
            if statement.startswith("."):
                self._command(statement.rstrip("; "))
            elif is_sql(statement):
                self._answer(lambda database: database.sql(statement, **self._sizes))
            else:
                self._answer(
                    lambda database: database.query(statement, self._arguments(statement), **self._sizes)
                )
        except (Error, typer.BadParameter) as error:
            say(f"error: {error}")
            return False
        return True

    def _command(self, line: str) -> None:
        name, _, argument = line.partition(" ")
        if name not in COMMANDS:
            raise Error(f"There is no command {name}.{did_you_mean(name, COMMANDS) or ' .help lists them.'}")
        getattr(self, name[1:])(argument.strip())

    def _answer(self, ask: Callable[[Database], Result]) -> None:
        start = perf_counter()
        with self.opening() as database:
            answer = print_answer(ask(database), self._format)
        self.has_warned |= answer.has_warnings
        say(f"{counted(answer.rows, 'row')} in {perf_counter() - start:.3f} s")

    def _arguments(self, text: str) -> dict[str, Any]:
        return {name: self._params[name] for name in parameter_names(text) if name in self._params}

    def help(self, argument: str) -> None:
        """List these commands."""
        print("Type a query or SQL, and end it with ; or an empty line. Tab completes, Ctrl-C cancels.\n")
        print_table(
            ["command", "what it does"], [(name, getattr(self, name[1:]).__doc__) for name in COMMANDS]
        )

    def models(self, argument: str) -> None:
        """List the models: .models [GLOB]"""
        self._answer(lambda database: database.models(argument or None, **self._sizes))

    def schema(self, argument: str) -> None:
        """List the labels, relationships, properties and functions."""
        with self.opening() as database:
            print_schema(database.schema())

    def run(self, argument: str) -> None:
        """Answer a saved query, or list them: .run [NAME [K=V]...]"""
        if words := _words(argument):
            saved = find_query(words[0])
            params = options.parameters(words[1:], saved.verbatim)
            self._answer(lambda database: database.run(saved, params, **self._sizes))
        else:
            self._answer(Database.saved_queries)

    def param(self, argument: str) -> None:
        """Set $K for the queries that follow, or list what is set: .param [K=V]"""
        self._params |= options.parameters([argument] if argument else [])
        print_table(["parameter", "value"], self._params.items())

    def explain(self, argument: str) -> None:
        """Print the SQL of a query: .explain TEXT"""
        with self.opening() as database:
            print(printable_lines(database.explain(argument, self._arguments(argument))))

    def output(self, argument: str) -> None:
        """Choose how results are printed: .output table|csv|json|jsonl|markdown"""
        if argument not in list(Output):
            raise Error(f"The formats are: {', '.join(Output)}.")
        self._format = Output(argument)

    def quit(self, argument: str) -> None:
        """Leave. So does Ctrl-D."""
        self.is_over = True


def _words(argument: str) -> list[str]:
    words = shlex.shlex(argument, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.sep == words.escape:  # on Windows, where it is part of a path
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise Error(f"{error}.") from None
