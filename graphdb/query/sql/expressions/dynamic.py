"""Values of type `any`, such as those under `attrs.raw`: JSON whose type is known only row by row."""

from collections.abc import Callable, Sequence

from graphdb.query import types
from graphdb.query.sql.fragment import Sql, call, fail, join, numbered_struct, sql, when_not_null
from graphdb.query.sql.values import Value, each, let, unify
from graphdb.query.types import ANY, BOOLEAN, FLOAT, INTEGER, MAP, STRING, Type

LIST = types.list_of(ANY)
NUMBERS = (INTEGER, FLOAT)
EVERY_TYPE = (*NUMBERS, STRING, BOOLEAN, LIST, MAP)

# What DuckDB's json_type() calls each of our types.
JSON_TYPES = {
    "integer": "'BIGINT', 'UBIGINT'",
    "float": "'DOUBLE'",
    "string": "'VARCHAR'",
    "boolean": "'BOOLEAN'",
    "list": "'ARRAY'",
    "map": "'OBJECT'",
}
# Cypher's order of types. Numbers come after these.
TYPE_ORDER = "['OBJECT', 'ARRAY', 'VARCHAR', 'BOOLEAN']"
SORTED_LIST_DEPTH = 3


def from_json(json: Sql, type_: Type) -> Value:
    """JSON that is known to hold a `type_` or null, as that type."""
    if type_.kind in ("any", "map"):
        return Value(sql("nullif({}, 'null')", json), type_)
    if type_ == STRING:
        return Value(sql("({} ->> '$')", json), type_)
    return Value(sql("TRY_CAST({} AS {})", json, type_.sql), type_)


def lookup(json: Value, key: Value) -> Value:
    """What a JSON map holds under a key that is known only row by row."""
    pointer = sql("'/' || replace(replace({}, '~', '~0'), '/', '~1')", key.sql)
    return from_json(call("json_extract", json.sql, pointer), ANY)


def dispatch(
    value: Value, choices: Sequence[Type], body: Callable[[Value], Value], otherwise: Sql | None = None
) -> Value:
    """`body` of the value as the type that it has, if that is one of `choices`, or else `otherwise`.

    The value is written once for each choice, so a long one must be named with `let` first.
    """
    results = [body(value._replace(type=MAP) if t == MAP else from_json(value.sql, t)) for t in choices]
    parts, type_ = unify(results)
    branches = [
        sql("WHEN json_type({}) IN ({}) THEN {}", value.sql, JSON_TYPES[choice.kind], part)
        for choice, part in zip(choices, parts, strict=True)
    ]
    if otherwise:
        branches.append(sql("WHEN {} IS NOT NULL THEN {}", value.sql, otherwise))
    return Value(sql("CASE {} END", join(" ", branches)), type_)


def narrow(value: Value, target: Type, otherwise: Sql | None = None) -> Value:
    """A dynamic value as a `target`, or `otherwise` where it is none. An integer passes for a float."""
    if value.type != ANY:
        return value
    choices = NUMBERS if target == FLOAT else (target,)

    def cast(typed: Value) -> Value:
        return typed if typed.type == target else Value(sql("CAST({} AS DOUBLE)", typed.sql), FLOAT)

    return let([value], lambda named: dispatch(named, choices, cast, otherwise))


def mismatch(what: str, wanted: str) -> Sql:
    """The error for a value that turns out to have the wrong type."""
    advice = "Dumps differ in how they spell values: convert with toInteger(), toFloat() or toString()."
    return fail(f"{what} needs {wanted}, but met a value of another type. {advice}")


def canonical(value: Value) -> Sql:
    """SQL that is the same for values that count as one: 1 and 1.0, or maps in another order of keys."""
    if not value.type.holds_json:
        return value.sql
    json = call("to_json", value.sql) if value.type.kind == "list" else value.sql
    # The pattern keeps strings as they are, and drops `.0` elsewhere.
    return sql(r"""regexp_replace(json_normalize({}), '("(?:[^"\\]|\\.)*")|\.0\b', '\1', 'g')""", json)


def sort_key(value: Value, depth: int = SORTED_LIST_DEPTH) -> Sql:
    """SQL that sorts as the value does: numbers by size, lists by item, and different types apart."""
    if not value.type.holds_json:
        return value.sql
    if value.type.kind == "list":
        return each(value, lambda item: Value(sort_key(item, depth), ANY)).sql
    return let([value._replace(type=ANY)], lambda named: _json_sort_key(named, depth)).sql


def _json_sort_key(value: Value, depth: int) -> Value:
    json = value.sql
    by_type = sql("coalesce(list_position({}, json_type({})), 5)", TYPE_ORDER, json)
    by_size = narrow(value, FLOAT).sql
    # Large integers that differ can be equal as floats.
    by_exact_size = sql("coalesce({}, TRY_CAST({} AS BIGINT))", narrow(value, INTEGER).sql, by_size)
    by_items = sort_key(narrow(value, LIST), depth - 1) if depth else sql("0")
    by_text = sql(
        "CASE WHEN json_type({0}) = 'VARCHAR' THEN {0} ->> '$' ELSE {1} END", json, canonical(value)
    )
    key = numbered_struct([by_type, by_size, by_exact_size, by_items, by_text])
    return Value(when_not_null(json, key), ANY)
