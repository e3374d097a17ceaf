"""A whole query: its parts, their UNION, and the columns of the result."""

from collections.abc import Sequence
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.sql.clauses.pipeline import run_clauses
from graphdb.query.sql.clauses.stage import Stage
from graphdb.query.sql.clauses.subqueries import compile_subquery
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.dynamic import canonical
from graphdb.query.sql.expressions.output import expand_elements
from graphdb.query.sql.fragment import (
    Sql,
    join,
    sql,
    subquery,
)
from graphdb.query.sql.select import Select
from graphdb.query.sql.statement import Statement
from graphdb.query.sql.values import Value, all_bytes, convert


class Compiled(NamedTuple):
    sql: Sql
    columns: dict[str, types.Type]
    byte_columns: frozenset[str]


class _Part(NamedTuple):
    select: Select
    columns: dict[str, Value]


def compile_query(statement: Statement, query: syntax.Query, *, as_ids: bool = False) -> Compiled:
    """With `as_ids`, the result has the ids of nodes and relationships, and not maps of their properties."""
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
    if len(parts) == 1:
        rows = parts[0].select.render()
    else:
        united = {name: Value(sql("{}", inner[name]), column_types[name]) for name in names}
        rows = _union(parts, united, keeps_duplicates=query.union_all)
    byte_columns = frozenset(name for name in names if all_bytes([part.columns[name] for part in parts]))
    return Compiled(statement.render(rows), column_types, byte_columns)


def _part(statement: Statement, clauses: Sequence[syntax.Clause], *, as_ids: bool) -> _Part:
    stage = Stage(Env(Select(statement), {}, compile_subquery))
    columns = run_clauses(stage, clauses)
    if stage.select.limit and any(value.type.holds_elements for value in columns.values()):
        # Whole nodes are costly to put together, so that waits until the rows are few.
        stage.rebind({})
        columns = dict(zip(columns, stage.close(list(columns.items())), strict=True))
    if stage.ordered:
        stage.select.order_by = [key.render() for key in stage.order]
    if as_ids:
        return _Part(stage.select, columns)
    return _Part(stage.select, {name: expand_elements(stage.env, value) for name, value in columns.items()})


def _column(value: Value, type_: types.Type) -> Sql:
    """A result decodes what is marked as JSON, and some of DuckDB's functions drop that mark."""
    converted = convert(value, type_)
    return sql("CAST({} AS {})", converted, type_.sql) if type_.holds_json else converted


def _union(parts: Sequence[_Part], columns: dict[str, Value], *, keeps_duplicates: bool) -> Sql:
    rows = subquery(join(" UNION ALL ", (part.select.as_subquery() for part in parts)))
    named = join(", ", (sql("{} AS {}", value.sql, _quoted(name)) for name, value in columns.items()))
    if keeps_duplicates:
        return sql("SELECT {}\nFROM {}", named, rows)
    return sql(
        "SELECT DISTINCT ON ({}) {}\nFROM {}", join(", ", map(canonical, columns.values())), named, rows
    )


def _quoted(name: str) -> str:
    """The name of a column as an identifier that is safe to print. The result has the exact name."""
    plain = " ".join("".join(char if char.isprintable() else " " for char in name).split()) or "_"
    return '"' + plain.replace('"', '""') + '"'
