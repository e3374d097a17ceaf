"""Equality, order and IN, with Cypher's rules for null, NaN and values of different types."""

import math
from collections.abc import Callable

from graphdb.query import types
from graphdb.query.sql.expressions.dynamic import (
    EVERY_TYPE,
    LIST,
    NUMBERS,
    canonical,
    dispatch,
    lookup,
    mismatch,
    narrow,
)
from graphdb.query.sql.fragment import (
    FALSE,
    Sql,
    any_of,
    call,
    condition,
    fail,
    join,
    lambda_,
    new_local,
    sql,
    when_not_null,
)
from graphdb.query.sql.values import Value, boolean, each, let, null, unify, wrong_type
from graphdb.query.types import ANY, BOOLEAN, FLOAT, INTEGER, MAP, STRING, Type

# How far lists and maps are compared item by item when their types do not tell how deep they go.
DYNAMIC_DEPTH = 2
TOO_DEEP = fail("These values are nested too deeply to be compared.")
ORDERED_TYPES = (*NUMBERS, STRING, BOOLEAN, LIST)


def compare(operator: str, a: Value, b: Value) -> Value:
    if operator == "=":
        return equal(a, b)
    if operator != "<>":
        return _ordered(operator, a, b)
    if _is_plain(a, b) and not _nan_guards(a, b):
        return boolean(condition("{} <> {}", a.sql, b.sql))
    return boolean(condition("NOT {}", equal(a, b).sql))


def all_true(flags: Sql) -> Sql:
    """AND over a list of booleans, with null as unknown."""
    return call("list_reduce", flags, lambda_("so_far, flag", "so_far AND flag"), "true")


def any_true(flags: Sql) -> Sql:
    return call("list_reduce", flags, lambda_("so_far, flag", "so_far OR flag"), "false")


def equal(a: Value, b: Value, depth: int = DYNAMIC_DEPTH) -> Value:
    if types.NULL in (a.type, b.type):
        return null(BOOLEAN)
    if _is_plain(a, b):
        return _plain("=", a, b)
    kinds = {a.type.kind, b.type.kind}
    if kinds <= {"any", "map"}:
        return let([a, b], lambda a, b: _equal_json(a, b, depth))
    if "any" in kinds:
        return _with_dynamic(a, b, lambda a, b: equal(a, b, depth), different=FALSE)
    if kinds == {"list"}:
        return _equal_lists(a, b, depth)
    if len(kinds) == 1:
        (left, right), _ = unify([a, b])
        return boolean(condition("{} = {}", left, right))
    return boolean(_when_both_known(a, b, FALSE))


def _when_both_known(a: Value, b: Value, result: Sql) -> Sql:
    return sql("CASE WHEN {} IS NOT NULL AND {} IS NOT NULL THEN {} END", a.sql, b.sql, result)


def _is_plain(a: Value, b: Value) -> bool:
    """Whether SQL's own operators compare the two as they should, NaN aside."""
    return (a.type.is_number and b.type.is_number) or (a.type == b.type and a.type in (STRING, BOOLEAN))


def _nan_guards(*values: Value) -> list[Sql]:
    """A test for each value that may be NaN. To DuckDB, NaN equals itself and is the largest number."""
    return [
        sql("NOT isnan({})", value.sql)
        for value in values
        if value.type == FLOAT and (not isinstance(value.constant, float) or math.isnan(value.constant))
    ]


def _plain(operator: str, a: Value, b: Value) -> Value:
    if not _nan_guards(a, b):
        return boolean(condition("{} {} {}", a.sql, operator, b.sql))

    def guarded(a: Value, b: Value) -> Value:
        test = join(" AND ", [sql("{} {} {}", a.sql, operator, b.sql), *_nan_guards(a, b)])
        return boolean(_when_both_known(a, b, test), condition("{}", test))

    return let([a, b], guarded)


def _comparable_with(type_: Type) -> tuple[Type, ...]:
    """The types that a dynamic value must have to be comparable with a `type_`."""
    if type_.is_number:
        return NUMBERS
    return tuple(choice for choice in EVERY_TYPE if choice.kind == type_.kind)


def _with_dynamic(
    a: Value, b: Value, body: Callable[[Value, Value], Value], different: Sql | None = None
) -> Value:
    """`body` where the one dynamic operand has the other's type, and `different` or null where it has not."""

    def by_type(a: Value, b: Value) -> Value:
        dynamic, typed = (a, b) if a.type == ANY else (b, a)
        otherwise = different
        if different and typed.constant is None:
            otherwise = when_not_null(typed.sql, different)
        choices = _comparable_with(typed.type)
        if not choices:
            return boolean(when_not_null(dynamic.sql, otherwise or "NULL"))
        return dispatch(dynamic, choices, lambda x: body(x, b) if dynamic is a else body(a, x), otherwise)

    return let([a, b], by_type)


def _pairwise(a: Value, b: Value, body: Callable[[Value, Value], Value]) -> Sql:
    """The list of `body` of the items that have the same index, as far as the shorter list goes."""
    index = new_local(a.sql, b.sql)
    pair = body(*(Value(sql("{}[{}]", items.sql, index), items.type.of) for items in (a, b)))
    indexes = sql("range(1, least(len({}), len({})) + 1)", a.sql, b.sql)
    return call("list_transform", indexes, lambda_(index, pair.sql))


def _equal_lists(a: Value, b: Value, depth: int) -> Value:
    def by_item(a: Value, b: Value) -> Value:
        items = all_true(_pairwise(a, b, lambda x, y: equal(x, y, depth)))
        exact = sql("CASE len({}) = len({}) WHEN true THEN {} WHEN false THEN false END", a.sql, b.sql, items)
        if a.type == b.type and a.type.of in (INTEGER, STRING, BOOLEAN):
            return boolean(exact, condition("{0} = {1} AND list_count({0}) = len({0})", a.sql, b.sql))
        return boolean(exact)

    return let([a, b], by_item)


def _equal_json(a: Value, b: Value, depth: int) -> Value:
    """Without a null inside, equal JSON has equal text. With one, the items decide."""
    if a.type.holds_elements or b.type.holds_elements:
        types.common([a.type, b.type])  # refuses maps whose ids would come from different tables
    a, b = a._replace(type=ANY), b._replace(type=ANY)
    null_inside = any_of(sql(r"regexp_matches({}, '[\[,:] *null')", json.sql) for json in (a, b))
    by_item = _equal_lists(_entries(a), _entries(b), depth - 1).sql if depth else TOO_DEEP
    branches = [
        sql("WHEN {} IS NULL OR {} IS NULL THEN NULL", a.sql, b.sql),
        sql("WHEN json_type({}) = 'VARCHAR' OR NOT {}", a.sql, null_inside),
        sql("THEN {0} = {1} AND {0} <> 'NaN'", canonical(a), canonical(b)),
        sql("WHEN json_type({}) <> json_type({}) OR {} <> {} THEN false", a.sql, b.sql, _keys(a), _keys(b)),
    ]
    return boolean(sql("CASE {} ELSE {} END", join(" ", branches), by_item))


def _keys(json: Value) -> Sql:
    return sql("list_sort(json_keys({}))", json.sql)


def _entries(json: Value) -> Value:
    """The items of a JSON list, or the values of a JSON map in the order of their keys."""
    values = each(Value(_keys(json), types.list_of(STRING)), lambda key: lookup(json, key))
    return Value(call("coalesce", narrow(json, LIST).sql, values.sql), LIST)


def _ordered(operator: str, a: Value, b: Value) -> Value:
    if _is_plain(a, b):
        return _plain(operator, a, b)
    for type_ in (a.type, b.type):
        if type_.is_element:
            raise wrong_type(f"'{operator}'", "numbers, strings or lists, such as a property or id(x)", type_)
    kinds = {a.type.kind, b.type.kind}
    if kinds <= {"any", "list"}:
        return boolean(condition("{} {} 0", _sign(a, b, DYNAMIC_DEPTH).sql, operator))
    if "any" in kinds and kinds.isdisjoint({"map", "null"}):
        return _with_dynamic(a, b, lambda a, b: _plain(operator, a, b))
    return null(BOOLEAN)


def _sign(a: Value, b: Value, depth: int) -> Value:
    """-1, 0 or 1 as `a` is less than, equal to or greater than `b`, and null if they have no order."""

    def by_type(a: Value, b: Value) -> Value:
        if _is_plain(a, b):
            tests = (_plain(operator, a, b).condition for operator in ("<", "=", ">"))
            return Value(sql("CASE WHEN {} THEN -1 WHEN {} THEN 0 WHEN {} THEN 1 END", *tests), INTEGER)
        if a.type == b.type == ANY:
            return dispatch(a, ORDERED_TYPES, lambda typed: deeper(typed, b))
        if ANY in (a.type, b.type):
            typed = b.type if a.type == ANY else a.type
            if typed.kind != MAP.kind and _comparable_with(typed):
                return _with_dynamic(a, b, lambda a, b: _sign(a, b, depth))
        if not a.type.kind == b.type.kind == "list":
            return null(INTEGER)
        # The first pair of items that differ decides, or else the lengths do.
        signs = _pairwise(a, b, lambda x, y: _sign(x, y, depth))
        deciding = call("list_filter", signs, lambda_("s", "s IS DISTINCT FROM 0"))
        first = sql("list_append({}, sign(len({}) - len({})))[1]", deciding, a.sql, b.sql)
        return Value(_when_both_known(a, b, first), INTEGER)

    def deeper(typed: Value, b: Value) -> Value:
        if typed.type == LIST and not depth:
            return Value(TOO_DEEP, INTEGER)
        return _sign(typed, b, depth - 1)

    return let([a, b], by_type)


def is_in(item: Value, candidates: Value) -> Value:
    """`item IN candidates`."""
    if candidates.type == types.NULL:
        return null(BOOLEAN)
    candidates = narrow(candidates, LIST, mismatch("IN", "a list"))
    if candidates.type.kind != "list":
        raise wrong_type("IN", "a list on its right", candidates.type)
    if candidates.items is not None:
        return _is_in_written_list(item, candidates.items)

    def any_equal(item: Value, candidates: Value) -> Value:
        return boolean(any_true(each(candidates, lambda other: equal(item, other), item).sql))

    is_simple = item.type == candidates.type.of and (item.type in (INTEGER, STRING) or item.type.is_element)
    if is_simple and candidates.as_rows:  # a hash join, where a list would be searched for each row
        return boolean(condition("{} IN {}", item.sql, candidates.as_rows))
    exact = let([item, candidates], any_equal)
    return exact._replace(filter=call("list_contains", candidates.sql, item.sql)) if is_simple else exact


def _is_in_written_list(item: Value, candidates: tuple[Value, ...]) -> Value:
    if not candidates:
        return boolean(FALSE)
    if all(_is_plain(item, other) for other in candidates) and not _nan_guards(item, *candidates):
        return boolean(condition("{} IN ({})", item.sql, join(", ", (other.sql for other in candidates))))

    def any_equal(item: Value, *others: Value) -> Value:
        tests = [equal(item, other) for other in others]
        return boolean(any_of(test.sql for test in tests), any_of(test.condition for test in tests))

    return let([item, *candidates], any_equal)
