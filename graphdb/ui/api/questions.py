"""Queries, saved queries and SQL: their answers, and the words to write them with."""

import io
import json
import re
from itertools import islice
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from graphdb import QueryError, Result
from graphdb.display import is_number, write_csv
from graphdb.schema.tables import TABLES, Table
from graphdb.schema.views import VIEWS, View
from graphdb.ui.api.cells import cell
from graphdb.ui.api.paging import Count, paged
from graphdb.ui.visit import Record, Sizes, Visit, as_records, remembered

MOST_ROWS = 100_000
# How DuckDB ends a message that has a place.
_SQL_PLACE = re.compile(r"\s*\n(?P<label>LINE (?P<line>\d+): )(?P<shown>.*)\n(?P<indent> *)\^+\s*$")


class Question(BaseModel):
    language: Literal["query", "sql"] = "query"
    text: str = ""
    saved: str = ""  # the name of a saved query, in place of `text`
    params: dict[str, str] = {}  # as they were typed
    models: str = ""  # a name or glob
    sizes: Sizes = {}

    def database(self, visit: Visit) -> Visit:
        """SQL cannot be told which models to look at, so it gets a database that has no others."""
        if self.models and self.language == "sql":
            return visit.only([self.models], self.sizes)
        return visit.at(self.sizes, *filter(None, [self.models]))

    def values(self, visit: Visit) -> Record:
        """The values of the parameters. What a saved query takes as text is no JSON."""
        declared = [
            field for each in _library(visit) if each["name"] == self.saved for field in each["fields"]
        ]
        texts = {field["name"] for field in declared if field["is_text"]}
        return {name: text if name in texts else _value(text) for name, text in self.params.items()}


class Answer(NamedTuple):
    columns: list[str]
    byte_columns: frozenset[str]
    rows: list[tuple[Any, ...]]
    is_cut: bool  # at MOST_ROWS
    warnings: list[str]


@remembered(1)
def _library(visit: Visit) -> list[Record]:
    return as_records(visit.db.saved_queries(full=True))


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


@remembered(4)
def answer_to(visit: Visit, question: Question) -> Answer:
    """Kept, so that its pages, its CSV and a click on a row all see the same rows in the same order."""
    visit = question.database(visit)
    params, models = question.values(visit), question.models or None
    if question.language == "sql":
        result = _sql(visit, question.text, params)
    elif question.saved:
        result = visit.db.run(question.saved, params, models=models)
    else:
        result = visit.db.query(question.text, params, models=models)
    rows = list(islice(result, MOST_ROWS + 1))
    return Answer(
        result.columns, result.byte_columns, rows[:MOST_ROWS], len(rows) > MOST_ROWS, result.warnings
    )


def _sql(visit: Visit, text: str, params: Record) -> Result:
    try:
        return visit.db.sql(text, params or None)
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


def answer(visit: Visit, question: Question, page: Count = 0) -> Record:
    """One page of rows, as text. A null stays null."""
    whole = answer_to(visit, question)
    rows, place = paged(whole.rows, page)
    columns = [
        {"name": name, "is_numeric": any(is_number(row[index]) for row in rows)}
        for index, name in enumerate(whole.columns)
    ]
    cells = [
        [
            cell(name, value, is_bytes=name in whole.byte_columns)
            for name, value in zip(whole.columns, row, strict=True)
        ]
        for row in rows
    ]
    how = "in the form above" if question.models else "after choosing one model above"
    warnings = [warning.replace("with --dim or --shape", how) for warning in whole.warnings]
    about = {"is_cut": whole.is_cut, "warnings": warnings, "version": visit.db.version()}
    return {"columns": columns, "rows": cells, "paging": place, **about}


def csv(visit: Visit, question: Question) -> str:
    whole, file = answer_to(visit, question), io.StringIO()
    write_csv(file, whole.columns, whole.rows)
    return file.getvalue()


def saved_queries(visit: Visit) -> list[Record]:
    return _library(visit)


def words(visit: Visit) -> list[Record]:
    """`Database.schema`, and the columns of the tables and views."""
    relations: dict[str, Table | View] = {**TABLES, **VIEWS}
    columns = [
        {"section": "column", "name": column.name, "of": name, "description": column.comment}
        for name, relation in relations.items()
        for column in relation.columns
    ]
    return as_records(visit.db.schema()) + columns
