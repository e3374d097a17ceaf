"""The model that a report is about."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb

from graphdb.display import counted
from graphdb.store.result import Result
from graphdb.store.selection import model_id
from graphdb.store.store import Store

# The codes of warnings that bear on times alone.
ABOUT_A_STORED_PROFILE = ("unmatched-time", "mixed-sizes", "stale-profile")
_ABOUT_PROFILES = (*ABOUT_A_STORED_PROFILE, "unused-profile")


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

    def reading_caveats(self) -> list[str]:
        """A caveat for any report on a dump that was not wholly understood."""
        warnings = self.rows(
            f"""SELECT message FROM note
                WHERE model_id = $model AND severity = 'warning' AND code NOT IN {_ABOUT_PROFILES}
                ORDER BY line, message"""
        )
        if not warnings:
            return []
        count, first = counted(len(warnings), "warning"), warnings[0][0].rstrip(".")
        return [f"Reading {self.model['name']} gave {count}, which `graphdb show` lists. One is: {first}."]


@contextmanager
def subject_of(store: Store, name: str) -> Iterator[Subject]:
    with store.cursor() as cursor:
        query = "SELECT * EXCLUDE (ingested_at) FROM model WHERE model_id = ?"
        [row] = cursor.execute(query, [model_id(cursor, name)]).fetchall()
        model = dict(zip((column[0] for column in cursor.description or ()), row, strict=True))
        decoded = {key: json.loads(model[key] or "{}") for key in ("tags", "attrs")}
        yield Subject(store, cursor, model | decoded)
