"""Queries, saved queries and SQL: their answers, and the words to write them with."""

import io
import json
import re
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from graphdb.display import format_bytes, format_value, is_number, write_csv
from graphdb.errors import QueryError
from graphdb.query.saved import SavedQuery, find_query, library_names
from graphdb.schema.tables import TABLES, Table
from graphdb.schema.views import VIEWS, View
from graphdb.store.result import Result
from graphdb.ui.api.paging import Count, as_records, paged
from graphdb.ui.visit import Record, Sizes, Visit, remembered

MOST_ROWS = 100_000
_LONGEST_CELL = 1000
# How DuckDB ends a message that has a place.
_SQL_PLACE = re.compile(r"\s*\n(?P<label>LINE (?P<line>\d+): )(?P<shown>.*)\n(?P<indent> *)\^+\s*$")


class Question(BaseModel):
    language: Literal["query", "sql"] = "query"
    text: str = ""
    saved: str = ""  # the name of a saved query, in place of `text`
    params: dict[str, str] = {}  # as they were typed
    models: str = ""  # a name or glob
    sizes: Sizes = {}

    def database(self, db: Visit) -> Visit:
        return db.at(self.sizes, *filter(None, [self.models]))

    def statement(self, db: Visit) -> tuple[str, Record]:
        """The text, and the values of its parameters."""
        if not self.saved:
            return self.text, {name: _value(text) for name, text in self.params.items()}
        saved = _from_library(self.saved)
        given = {name: text if name in saved.verbatim else _value(text) for name, text in self.params.items()}
        ask = partial(db.query, models=self.models or None)
        return saved.text, saved.checked(given, ask)


class Answer(NamedTuple):
    columns: list[str]
    byte_columns: frozenset[str]
    rows: list[tuple[Any, ...]]
    is_cut: bool  # at MOST_ROWS
    warnings: list[str]


def _from_library(name: str) -> SavedQuery:
    if name not in library_names():  # or `find_query` would take the name for a path
        raise QueryError(f"There is no saved query named '{name}'.")
    return find_query(name)


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


@remembered(4)
def answer_to(db: Visit, question: Question) -> Answer:
    """Kept, so that its pages, its CSV and a click on a row all see the same rows in the same order."""
    db = question.database(db)
    text, params = question.statement(db)
    if question.language == "sql":
        result = _sql(db, text, params)
    else:
        result = db.query(text, params, models=question.models or None)
    rows = list(islice(result, MOST_ROWS + 1))
    return Answer(
        result.columns, result.byte_columns, rows[:MOST_ROWS], len(rows) > MOST_ROWS, result.warnings
    )


def _sql(db: Visit, text: str, params: Record) -> Result:
    try:
        return db.sql(text, params or None)
    except QueryError as error:
        cause = error.cause
        if cause.startswith("Permission Error"):
            cause = "In the explorer, SQL cannot use files. `graphdb sql` can."
        if not (place := _SQL_PLACE.search(error.cause)):
            raise QueryError(cause) from None
        line, shown = int(place["line"]), place["shown"]
        column = len(place["indent"]) - len(place["label"]) + 1
        if shown.startswith("..."):  # DuckDB shows only a part of a long line
            column += text.split("\n")[line - 1].find(shown.strip(".")) - len("...")
        raise QueryError(_SQL_PLACE.sub("", cause), line, max(column, 1)) from None


def answer(db: Visit, question: Question, page: Count = 0) -> Record:
    """One page of rows, as text. A null stays null."""
    whole = answer_to(db, question)
    rows, place = paged(whole.rows, page)
    columns = [
        {"name": name, "is_numeric": any(is_number(row[index]) for row in rows)}
        for index, name in enumerate(whole.columns)
    ]
    are_bytes = [name in whole.byte_columns for name in whole.columns]
    cells = [list(map(_cell, row, are_bytes)) for row in rows]
    about = {"is_cut": whole.is_cut, "warnings": whole.warnings, "version": db.version}
    return {"columns": columns, "rows": cells, "paging": place, **about}


def _cell(value: Any, is_bytes: bool) -> str | None:
    if value is None:
        return None
    text = format_bytes(float(value)) if is_bytes and is_number(value) else format_value(value)
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"


def csv(db: Visit, question: Question) -> str:
    whole, file = answer_to(db, question), io.StringIO()
    write_csv(file, whole.columns, whole.rows)
    return file.getvalue()


def saved_queries(db: Visit) -> list[Record]:
    return [
        {"name": saved.name, "summary": saved.summary, "text": saved.text, "parameters": _fields(saved)}
        for saved in map(find_query, library_names())
    ]


def _fields(saved: SavedQuery) -> list[Record]:
    typed = {
        name: value if name in saved.verbatim else json.dumps(value) for name, value in saved.defaults.items()
    }
    return [
        {"name": name, "meaning": text, "default": typed.get(name)} for name, text in saved.meanings.items()
    ]


def words(db: Visit) -> list[Record]:
    """`Database.schema`, and the columns of the tables and views."""
    relations: dict[str, Table | View] = {**TABLES, **VIEWS}
    columns = [
        {"section": "column", "name": column.name, "of": name, "description": column.comment}
        for name, relation in relations.items()
        for column in relation.columns
    ]
    return as_records(db.schema()) + columns
