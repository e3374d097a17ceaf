"""Finding the model that a report is about: by its name in the database, or in a dump file."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from graphdb.display import counted
from graphdb.errors import Error
from graphdb.store.result import Result
from graphdb.store.selection import model_id
from graphdb.store.store import Store

ModelName = str | os.PathLike[str]

_NUMBERED = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)
_LOOKS_LIKE_PATH = re.compile(r"^[.~]*[/\\]|\.(onnx|xml|dot|gv|txt|ir|log|py|gz|xz|zst|zip)(#[0-9]+)?$")
_DUMPS_LISTED = 10


class Subject(NamedTuple):
    """One model, and a cursor on the commit in which it was found."""

    store: Store
    cursor: duckdb.DuckDBPyConnection
    model: dict[str, Any]  # its row of the table `model`

    def rows(self, sql: str, **values: Any) -> list[tuple[Any, ...]]:
        """The answer to a statement in which `$model` is the model's id."""
        return self.cursor.execute(sql, {"model": self.model["model_id"], **values}).fetchall()

    def result(self, sql: str, **values: Any) -> Result:
        """As `rows`, with the names of the columns. It outlives the database, however long it is."""
        rows = self.rows(sql, **values)
        columns = [column[0] for column in self.cursor.description or ()]
        return Result(columns, rows, [column for column in columns if column.endswith("bytes")])

    def doubts(self) -> list[str]:
        """A caveat for any report on a dump that was not wholly understood."""
        [(count,)] = self.rows("SELECT count(*) FROM note WHERE model_id = $model AND severity = 'warning'")
        if not count:
            return []
        return [f"Reading {self.model['name']} gave {counted(count, 'warning')}, which `graphdb show` lists."]


@contextmanager
def subject_of(store: Store, model: ModelName) -> Iterator[Subject]:
    """The dump in the file `model` or `file#2` if there is such a file, else the model of that name."""
    text = os.fspath(model)
    numbered = _NUMBERED.fullmatch(text)
    if _is_file(text) or (numbered and _is_file(numbered[1])):
        path, number = (text, None) if _is_file(text) or not numbered else (numbered[1], int(numbered[2]))
        with closing(Store(None)) as temporary:
            name = _choose(path, _ingest(temporary, path), number)
            with temporary.cursor() as cursor:
                yield _subject(temporary, cursor, model_id(cursor, name))
        return
    with store.cursor() as cursor:
        try:
            found = model_id(cursor, text)
        except Error as error:
            raise _not_found(store, text, error) from None
        yield _subject(store, cursor, found)


def _is_file(text: str) -> bool:
    # Unlike Path.exists, this takes a name that is too long for a path.
    return text == "-" or (os.path.exists(text) and not Path(text).is_dir())  # noqa: PTH110


def _not_found(store: Store, text: str, unknown_name: Error) -> Error:
    no_database = store.path is not None and not store.path.exists()
    if os.path.isdir(text) and no_database:  # noqa: PTH112
        return Error(f"{text} is a folder. Give one dump file, or the name of a model.")
    if no_database:
        return Error(
            f"There is no file '{text}', and there is no database at {store.path} in which to look for that "
            "name. Make one with: graphdb ingest PATH"
        )
    if _LOOKS_LIKE_PATH.search(text):
        return Error(str(unknown_name).replace("no model named", "no file or model named", 1))
    return unknown_name


def _ingest(store: Store, path: str) -> list[str]:
    from graphdb.ingest.options import IngestOptions
    from graphdb.ingest.run import ingest

    summary = ingest(store, [path], IngestOptions(jobs=1))
    if summary.failures:
        raise summary.failures[0]
    return summary.added


def _choose(path: str, names: list[str], number: int | None) -> str:
    if number is None and len(names) == 1:
        return names[0]
    if number is not None and 1 <= number <= len(names):
        return names[number - 1]
    choices = [f"\n  {path}#{place}  {name}" for place, name in enumerate(names[:_DUMPS_LISTED], 1)]
    more = f"\n  and so on, to {path}#{len(names)}" if len(names) > _DUMPS_LISTED else ""
    raise Error(f"{path} holds {counted(len(names), 'dump')}. Choose one:{''.join(choices)}{more}")


def _subject(store: Store, cursor: duckdb.DuckDBPyConnection, found: int) -> Subject:
    [row] = cursor.execute("SELECT * EXCLUDE (ingested_at) FROM model WHERE model_id = ?", [found]).fetchall()
    model = dict(zip((column[0] for column in cursor.description or ()), row, strict=True))
    return Subject(store, cursor, model | {key: json.loads(model[key] or "{}") for key in ("tags", "attrs")})
