"""Opening what a command works on: the database, or dumps named on the command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from graphdb.cli.options import NO_SIZES, Sizes
from graphdb.cli.printing import say
from graphdb.database import Database, connect
from graphdb.display import counted
from graphdb.errors import DatabaseError, Error

MemoryLimit = Annotated[
    str | None,
    typer.Option(
        "--memory-limit", metavar="SIZE", help="Memory for a query, such as 16GB, and as much on disk."
    ),
]


def existing_database(path: Path, memory_limit: str | None = None) -> Database:
    """The database at `path`. Only `ingest` makes one, so a missing file is an error."""
    if not path.exists():
        raise DatabaseError(f"There is no database at {path}. Make one with: graphdb ingest PATH")
    return connect(path, memory_limit=memory_limit)


def still_to_bind(dumps: Sequence[str] | None, sizes: Sizes) -> Sizes:
    """The sizes to ask at. Dumps have been read at them already."""
    return NO_SIZES if dumps else sizes


@contextmanager
def database_or_dumps(
    path: Path, dumps: Sequence[str] | None, sizes: Sizes | None = None, memory_limit: str | None = None
) -> Iterator[Database]:
    """A temporary database of `dumps` at `sizes` if there are any, else the database at `path`.

    If only some of the dumps load, the command answers from those, and then fails.
    """
    if not dumps:
        with existing_database(path, memory_limit) as db:
            yield db
        return
    with connect(memory_limit=memory_limit) as db:
        summary = db.ingest(dumps, **(sizes or NO_SIZES))
        for failure in summary.failures:
            say(f"error: {failure}")
        if not summary.added:
            raise typer.Exit(1) if summary.failures else Error(f"No dumps were found in {', '.join(dumps)}.")
        for warning in summary.warnings:
            say(f"warning: {warning}")
        yield db
    if summary.failures:
        raise Error(f"The answer leaves out {counted(len(summary.failures), 'file')} that could not be read.")
