"""The `shell` command."""

import sys
from contextlib import nullcontext
from pathlib import Path

import typer

from graphdb import system
from graphdb.cli import options
from graphdb.cli.answers import COULD_NOT_TELL
from graphdb.cli.opening import MemoryLimit, database_or_dumps, existing_database
from graphdb.cli.printing import Output
from graphdb.cli.session import Session
from graphdb.cli.statements import split_statements
from graphdb.query.textfile import read_text


def shell(
    paths: options.DumpPaths = None,
    strict: options.Strict = False,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    memory_limit: MemoryLimit = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Type queries and SQL, with history and completion. The database is not held while it waits.

    \b
    graphdb shell examples/
    """
    sizes = options.sizes(dim, shape)
    if paths:
        with database_or_dumps(db, paths, sizes, memory_limit) as database:
            _work(Session(lambda: nullcontext(database), output), strict)
    else:
        existing_database(db).close()
        _work(Session(lambda: existing_database(db, memory_limit), output, sizes), strict)


def _work(session: Session, strict: bool) -> None:
    if system.is_terminal(sys.stdin):
        from graphdb.cli.prompt import converse

        converse(session)
        return
    statements, rest = split_statements(read_text(Path("-")))
    failed = [not session.execute(text) for text in (*statements, rest) if text and not session.is_over]
    if any(failed):
        raise typer.Exit(1)
    if strict and session.has_warned:
        raise typer.Exit(COULD_NOT_TELL)
