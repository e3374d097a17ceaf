"""The aggregate functions. Each `build` takes an `Aggregation`, then the arguments."""

from collections.abc import Callable
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.expressions.dynamic import mismatch, narrow, sort_key
from graphdb.query.sql.expressions.signatures import Function
from graphdb.query.sql.fragment import (
    Sql,
    call,
    join,
    sql,
)
from graphdb.query.sql.values import Value, null, wrong_type
from graphdb.query.types import ANY, FLOAT, INTEGER


class Aggregation(NamedTuple):
    """How an aggregate takes the rows of a group. `rank` is the SQL of their order, if they have one."""

    distinct: bool
    rank: Sql | None
    may_be_empty: bool

    def call(self, function: str, *arguments: Sql) -> Sql:
        return sql("{}(DISTINCT {})" if self.distinct else "{}({})", function, join(", ", arguments))


def _number(name: str, value: Value) -> Value:
    """The argument of an aggregate of numbers. One of unknown type is taken as a float."""
    if value.type == types.NULL:
        return null(INTEGER)
    number = narrow(value, FLOAT, mismatch(f"{name}()", "numbers"))
    if not number.type.is_number:
        raise wrong_type(f"{name}()", "numbers", value.type)
    return number


def _count(rows: Aggregation, value: Value) -> Value:
    return Value(rows.call("count", value.sql), INTEGER)


def _sum(rows: Aggregation, value: Value) -> Value:
    number = _number("sum", value)
    total = sql("CAST({} AS {})", rows.call("sum", number.sql), number.type.sql)
    type_, zero = number.type, "0"
    if value.type == ANY:
        integer = narrow(value, INTEGER).sql
        all_integers = sql("count({}) = count({})", integer, number.sql)
        exact = sql("to_json(CAST(sum({}) AS BIGINT))", integer)
        total = sql("CASE WHEN {} THEN {} ELSE to_json({}) END", all_integers, exact, total)
        type_, zero = ANY, "to_json(0)"
    if rows.may_be_empty:
        # The sum of no rows is 0. That of rows which are all null stays null: unknown sizes are not 0 bytes.
        total = sql("CASE WHEN count(*) = 0 THEN {} ELSE {} END", zero, total)
    return Value(total, type_, is_bytes=value.is_bytes)


def _average(rows: Aggregation, value: Value) -> Value:
    return Value(rows.call("avg", _number("avg", value).sql), FLOAT, is_bytes=value.is_bytes)


def _extreme(name: str) -> Callable[[Aggregation, Value], Value]:
    def build(_: Aggregation, value: Value) -> Value:
        if value.type.holds_json:
            return value.held_in(call(f"arg_{name}", value.sql, sort_key(value)))
        return value.held_in(call(name, value.sql))

    return build


def _collect(rows: Aggregation, value: Value) -> Value:
    items = rows.call("list", sql("{} ORDER BY {}", value.sql, rows.rank) if rows.rank else value.sql)
    collected = sql("coalesce({} FILTER (WHERE {} IS NOT NULL), [])", items, value.sql)
    return Value(collected, types.list_of(value.type))


def _deviation(name: str, sql_name: str, comment: str) -> Function:
    def build(rows: Aggregation, value: Value) -> Value:
        deviation = rows.call(sql_name, _number(name, value).sql)
        return Value(call("coalesce", deviation, 0), FLOAT, is_bytes=value.is_bytes)

    return Function(name, "number", comment, build)


def _percentile(name: str, comment: str, *, interpolated: bool) -> Function:
    def build(rows: Aggregation, value: Value, fraction: Value) -> Value:
        if not (
            fraction.type.is_number
            and isinstance(fraction.constant, int | float)
            and 0 <= fraction.constant <= 1
        ):
            raise Mistake(f"The second argument of {name}() is a constant from 0 to 1, such as 0.9.")
        number = _number(name, value)
        quantile = rows.call(
            "quantile_cont" if interpolated else "quantile_disc", number.sql, sql("{}::DOUBLE", fraction.sql)
        )
        return Value(quantile, FLOAT if interpolated else number.type, is_bytes=value.is_bytes)

    return Function(name, "number, number", comment, build)


def _median(rows: Aggregation, value: Value) -> Value:
    middle = rows.call("quantile_cont", _number("median", value).sql, sql("0.5::DOUBLE"))
    return Value(middle, FLOAT, is_bytes=value.is_bytes)


AGGREGATES = {
    function.name.lower(): function
    for function in (
        Function("count", "value", "How many values are not null. count(*) counts rows.", _count),
        Function("sum", "number", "The total: 0 for no rows, and null if every value is null.", _sum),
        Function("avg", "number", "The mean.", _average),
        Function("median", "number", "The middle value, or the mean of the two in the middle.", _median),
        Function("min", "value", "The smallest value.", _extreme("min")),
        Function("max", "value", "The largest value.", _extreme("max")),
        Function(
            "collect", "value", "The list of the values that are not null, in the rows' order.", _collect
        ),
        _deviation("stDev", "stddev_samp", "The standard deviation of a sample."),
        _deviation("stDevP", "stddev_pop", "The standard deviation of a whole population."),
        _percentile(
            "percentileCont", "The value at a fraction from 0 to 1, interpolated.", interpolated=True
        ),
        _percentile(
            "percentileDisc", "The nearest actual value at a fraction from 0 to 1.", interpolated=False
        ),
    )
}
