"""Arithmetic, logic and the operators on strings."""

from collections.abc import Sequence

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.expressions.constants import list_value
from graphdb.query.sql.expressions.dynamic import LIST, NUMBERS, dispatch, mismatch, narrow
from graphdb.query.sql.fragment import (
    any_of,
    call,
    condition,
    join,
    lambda_,
    sql,
    when_not_null,
)
from graphdb.query.sql.values import NULL, Value, all_bytes, boolean, let, null, unify, wrong_type
from graphdb.query.types import ANY, BOOLEAN, FLOAT, INTEGER, STRING, Type

STRING_TESTS = {
    "STARTS": "starts_with",
    "ENDS": "ends_with",
    "CONTAINS": "contains",
    "=~": "regexp_full_match",
}


def as_boolean(what: str, value: Value) -> Value:
    """An operand of AND, NOT, WHERE and the like."""
    if value.type == types.NULL:
        return null(BOOLEAN)
    value = narrow(value, BOOLEAN, mismatch(what, "true or false"))
    if value.type != BOOLEAN:
        raise wrong_type(what, "true or false", value.type)
    return value


def logic(operator: str, operands: Sequence[Value]) -> Value:
    parts = [operand.sql for operand in operands]
    filters = [operand.condition for operand in operands]
    if operator == "NOT":
        return boolean(condition("NOT {}", parts[0]))
    if operator == "AND":
        return boolean(condition("{}", join(" AND ", parts)), condition("{}", join(" AND ", filters)))
    if operator == "OR":
        return boolean(any_of(parts), any_of(filters))
    exclusive_or = lambda_("so_far, flag", "so_far <> flag")
    return boolean(sql("list_reduce([{}], {})", join(", ", parts), exclusive_or))


def string_test(operator: str, text: Value, part: Value) -> Value:
    """STARTS WITH and its kin, which are null for anything but two strings."""
    text, part = narrow(text, STRING), narrow(part, STRING)
    if operator == "CONTAINS" and text.type.kind == "list":
        raise Mistake("CONTAINS is for strings. To look in a list, write item IN list.")
    if not text.type == part.type == STRING:
        return null(BOOLEAN)
    return boolean(call(STRING_TESTS[operator], text.sql, part.sql))


def signed(operator: str, value: Value) -> Value:
    if not (value.type.is_number or value.type in (ANY, types.NULL)):
        raise wrong_type(f"'{operator}'", "a number", value.type)
    result = arithmetic("*", value, Value(sql("-1" if operator == "-" else "1"), INTEGER))
    return result._replace(is_bytes=value.is_bytes)


def arithmetic(operator: str, a: Value, b: Value) -> Value:
    if types.NULL in (a.type, b.type):
        return NULL
    if operator == "+" and "list" in (a.type.kind, b.type.kind) and ANY not in (a.type, b.type):
        return _join_lists(a, b)
    if ANY in (a.type, b.type):
        return let([a, b], lambda a, b: _dynamic_arithmetic(operator, a, b))
    if operator == "+" and STRING in (a.type, b.type) and all(_is_text(v.type) for v in (a, b)):
        return Value(sql("({} || {})", a.sql, b.sql), STRING)
    if not (a.type.is_number and b.type.is_number):
        raise Mistake(f"'{operator}' cannot combine {a.type} with {b.type}.")
    if operator == "^":
        return Value(call("pow", a.sql, b.sql), FLOAT)
    is_bytes = operator in ("+", "-") and all_bytes([a, b])
    if FLOAT in (a.type, b.type):
        return Value(sql("({} {} {})", a.sql, operator, b.sql), FLOAT, is_bytes=is_bytes)
    may_divide_by_zero = operator in ("/", "%") and b.constant is None
    operator = "//" if operator == "/" else operator
    # Some columns and most constants are 32 bits wide in DuckDB.
    result = sql("({}::BIGINT {} {})", a.sql, operator, b.sql, can_fail=may_divide_by_zero)
    return Value(result, INTEGER, is_bytes=is_bytes)


def _is_text(type_: Type) -> bool:
    return type_ in (STRING, BOOLEAN) or type_.is_number


def _join_lists(a: Value, b: Value) -> Value:
    def as_list(value: Value) -> Value:
        if value.type.kind == "list":
            return value
        wrapped = list_value([value])
        return let([value], lambda v: Value(when_not_null(v.sql, sql("[{}]", v.sql)), wrapped.type))

    (left, right), type_ = unify([as_list(a), as_list(b)])
    return Value(sql("({} || {})", left, right), type_)


def _dynamic_arithmetic(operator: str, a: Value, b: Value) -> Value:
    dynamic, other = (a, b) if a.type == ANY else (b, a)
    choices: Sequence[Type] = NUMBERS
    if operator == "+" and other.type.kind == "list":
        choices = (*NUMBERS, STRING, BOOLEAN, LIST, types.MAP)
    elif operator == "+" and other.type in (STRING, ANY):
        choices = (*NUMBERS, STRING, LIST)
    elif operator == "+":
        # Cypher would make '31' of '3' + 1, which is never what is meant with an attribute.
        choices = (*NUMBERS, LIST)

    def typed(value: Value) -> Value:
        return arithmetic(operator, value, b) if dynamic is a else arithmetic(operator, a, value)

    return dispatch(dynamic, choices, typed, mismatch(operator, "numbers"))
