"""A whole query: its parts, their UNION, and the columns of the result."""

from collections.abc import Sequence
from typing import NamedTuple

from graphdb.query import syntax, types
from graphdb.query.clauses.pipeline import run_clauses
from graphdb.query.clauses.stage import Stage
from graphdb.query.expressions.dynamic import identity
from graphdb.query.expressions.output import shown
from graphdb.query.mistake import Mistake
from graphdb.query.scope import Scope
from graphdb.query.sql import Select, Statement, nested
from graphdb.query.values import Value, all_bytes, convert


class Compiled(NamedTuple):
    sql: str
    columns: list[str]
    byte_columns: frozenset[str]
    types: list[types.Type]


class _Part(NamedTuple):
    select: Select
    columns: dict[str, Value]


def compile_query(statement: Statement, query: syntax.Query, *, as_ids: bool = False) -> Compiled:
    statement.has_walks = any(isinstance(node, syntax.Repeat) for node in syntax.walk(query))
    parts = [_part(statement, clauses, as_ids=as_ids) for clauses in query.parts]
    names = list(parts[0].columns)
    for part, clauses in zip(parts, query.parts, strict=True):
        if set(part.columns) != set(names):
            cause = f"Every part of a UNION returns the same columns: {', '.join(names)}. Name them with AS."
            raise Mistake(cause, clauses[-1].at)
    column_types = {name: types.common(part.columns[name].type for part in parts) for name in names}
    # DuckDB would confuse columns named a and A, so those of a UNION get their names last.
    inner = {name: statement.name(name) if len(parts) > 1 else _quoted(name) for name in names}
    for select, columns in parts:
        select.columns = [(_column(columns[name], column_types[name]), inner[name]) for name in names]
    sql = str(parts[0].select)
    if len(parts) > 1:
        sql = _union(parts, {name: Value(inner[name], column_types[name]) for name in names}, query.union_all)
    byte_columns = frozenset(name for name in names if all_bytes([part.columns[name] for part in parts]))
    return Compiled(statement.render(sql), names, byte_columns, list(column_types.values()))


def _part(statement: Statement, clauses: Sequence[syntax.Clause], *, as_ids: bool) -> _Part:
    stage = Stage(Scope(Select(statement), {}))
    columns = run_clauses(stage, clauses)
    if stage.select.window and any(value.type.holds_elements for value in columns.values()):
        # Whole nodes are costly to put together, so that waits until the rows are few.
        stage.rebind({})
        columns = dict(zip(columns, stage.advance(list(columns.items())), strict=True))
    if stage.ordered:
        stage.select.order = [str(key) for key in stage.order]
    if as_ids:
        return _Part(stage.select, columns)
    return _Part(stage.select, {name: shown(stage.scope, value) for name, value in columns.items()})


def _column(value: Value, type_: types.Type) -> str:
    """A result decodes what is marked as JSON, and some of DuckDB's functions drop that mark."""
    sql = convert(value, type_)
    return f"CAST({sql} AS {type_.sql})" if type_.holds_json else sql


def _union(parts: Sequence[_Part], columns: dict[str, Value], keeps_repeats: bool) -> str:
    rows = " UNION ALL ".join(nested(part.select) for part in parts)
    distinct = "" if keeps_repeats else f"DISTINCT ON ({', '.join(map(identity, columns.values()))}) "
    named = ", ".join(f"{value.sql} AS {_quoted(name)}" for name, value in columns.items())
    return f"SELECT {distinct}{named}\nFROM {nested(rows)}"


def _quoted(name: str) -> str:
    plain = " ".join("".join(char if char.isprintable() else " " for char in name).split()) or "_"
    return '"' + plain.replace('"', '""') + '"'
