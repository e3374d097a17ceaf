"""Literals and parameters, and the lists and maps that are built from values."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.fragment import (
    FALSE,
    TRUE,
    Sql,
    call,
    join,
    sql,
    subquery,
)
from graphdb.query.sql.statement import Statement
from graphdb.query.sql.values import NULL, Value, unify

SCALAR_TYPES = {int: types.INTEGER, float: types.FLOAT, str: types.STRING}
MAX_NESTING = 50
# A longer list of one type is bound whole rather than item by item.
LONG_LIST = 200


def constant(statement: Statement, value: Any, depth: int = 0) -> Value:
    """The value of a literal, or of a parameter from Python."""
    if depth > MAX_NESTING:
        raise Mistake("This value is nested too deeply.")
    if value is None:
        return NULL
    if isinstance(value, bool):
        return Value(TRUE if value else FALSE, types.BOOLEAN, value)
    for python_type, type_ in SCALAR_TYPES.items():
        if isinstance(value, python_type):
            # For an enum of strings, str() would give the member's name.
            plain = _checked(str.__str__(value) if isinstance(value, str) else python_type(value))
            return Value(statement.bind(plain), type_, plain)
    if isinstance(value, list | tuple | set | frozenset | range):
        return _constant_list(statement, list(value), depth)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return map_value(
            statement, {key: constant(statement, item, depth + 1) for key, item in value.items()}
        )
    if hasattr(value, "tolist"):
        return constant(statement, value.tolist(), depth + 1)
    wanted = "None, a bool, a number, a string, a list of these, or a dict with string keys"
    raise Mistake(f"A parameter is {wanted}, not a {type(value).__name__}.")


def _checked(value: Any) -> Any:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Mistake("This integer does not fit in 64 bits.")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Mistake("This string is not valid Unicode.")
    return value


def _constant_list(statement: Statement, items: list[Any], depth: int) -> Value:
    if len(items) > LONG_LIST:
        for python_type, type_ in SCALAR_TYPES.items():
            if all(type(item) is python_type for item in items):
                placeholder = statement.bind([_checked(item) for item in items])
                whole = sql("CAST({} AS {}[])", placeholder, type_.sql)
                return Value(whole, types.list_of(type_), as_rows=subquery(sql("SELECT unnest({})", whole)))
    return list_value([constant(statement, item, depth + 1) for item in items])


def list_value(items: Sequence[Value]) -> Value:
    parts, item_type = unify(items)
    return Value(sql("[{}]", join(", ", parts)), types.list_of(item_type), items=tuple(items))


def map_value(statement: Statement, entries: Mapping[str, Value]) -> Value:
    pairs = [part for key, value in entries.items() for part in (key_sql(statement, key), value.sql)]
    fields = tuple((key, value.type) for key, value in entries.items())
    return Value(call("json_object", *pairs), types.Type("map", fields=fields))


def key_sql(statement: Statement, key: str) -> Sql:
    """A key or a path of keys. Plain ones are written out, for the reader of the SQL."""
    return sql("'{}'", key) if re.fullmatch(r"[A-Za-z0-9_/]+", key) else statement.bind(_checked(key))
