"""The scalar functions. Each `build` takes the environment, then the arguments."""

from collections.abc import Callable
from functools import partial

from graphdb.completeness.figures import RANK
from graphdb.query import types
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions import elements
from graphdb.query.sql.expressions.access import get_item
from graphdb.query.sql.expressions.comparison import equal
from graphdb.query.sql.expressions.dynamic import dispatch
from graphdb.query.sql.expressions.signatures import Function
from graphdb.query.sql.figures import needing_only
from graphdb.query.sql.fragment import (
    Sql,
    call,
    condition,
    fail,
    lambda_,
    repeats_a_part,
    sql,
)
from graphdb.query.sql.values import Value, coalesce, let, null, path_part, wrong_type
from graphdb.query.types import ANY, BOOLEAN, FLOAT, INTEGER, STRING, Type

Build = Callable[..., Value]

STRINGS = types.list_of(STRING)
LONGEST_STRING = 2**30
BLANKS = r"E' \t\n\r\f' || chr(11)"


def _template(template: str, result: Type | None = None) -> Build:
    """A function that is one piece of SQL. Without `result`, it has the type of its first argument.

    The template has no lambda or subquery, and neither fails nor varies. Else it would have to say so.
    """

    def fill(*arguments: Value) -> Value:
        return Value(sql(template, *(argument.sql for argument in arguments)), result or arguments[0].type)

    def build(_: Env, *arguments: Value) -> Value:
        return let(arguments, fill) if repeats_a_part(template) else fill(*arguments)

    return build


def _math(name: str, comment: str, sql_name: str = "") -> Function:
    return Function(name, "number", comment, _template(f"{sql_name or name}(CAST({{0}} AS DOUBLE))", FLOAT))


def _keeping_bytes(build: Build) -> Build:
    return lambda env, first, *rest: build(env, first, *rest)._replace(is_bytes=first.is_bytes)


def _rand(_: Env) -> Value:
    return Value(sql("random()", is_volatile=True), FLOAT)


def _character_count(count: Value) -> Sql:
    """An offset or length in a string, within the range that DuckDB takes."""
    if isinstance(count.constant, int) and 0 <= count.constant < LONGEST_STRING:
        return count.sql
    negative = fail("A place or length in a string cannot be negative.")
    checked = "CASE WHEN {0} < 0 THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END"
    return let([count], lambda named: Value(sql(checked, named.sql, negative, LONGEST_STRING), INTEGER)).sql


def _end(side: str) -> Build:
    return lambda _, text, count: Value(call(side, text.sql, _character_count(count)), STRING)


def _round(env: Env, number: Value, digits: Value | None = None) -> Value:
    if digits is None:
        halves_up = "(floor({0}::DOUBLE) + CAST({0} - floor({0}::DOUBLE) >= 0.5 AS INTEGER))"
        return _template(halves_up, FLOAT)(env, number)
    return Value(sql("round({}::DOUBLE, {}::INTEGER)", number.sql, digits.sql), FLOAT)


def _range(_: Env, *bounds: Value) -> Value:
    def series(first: Value, last: Value, stride: Value | None = None) -> Value:
        checked = sql("1")
        if stride:
            zero = fail("The step of range() cannot be 0.")
            checked = sql("CASE {0} WHEN 0 THEN {1} ELSE {0} END", stride.sql, zero)
        return Value(call("generate_series", first.sql, last.sql, checked), types.list_of(INTEGER))

    return let(bounds, series) if len(bounds) == 3 else series(*bounds)


def _substring(_: Env, text: Value, start: Value, length: Value | None = None) -> Value:
    arguments = [text.sql, sql("{} + 1", _character_count(start))]
    if length:
        arguments.append(_character_count(length))
    return Value(call("substring", *arguments), STRING)


def _size(_: Env, value: Value) -> Value:
    if value.type == types.PATH_LENGTH:
        return Value(value.sql, INTEGER)
    counted = path_part(value, "relationships") if value.type.kind == "path" else needing_only(value, RANK)
    return Value(call("len", counted.sql), INTEGER)


def _is_empty(_: Env, value: Value) -> Value:
    items = call("json_keys", value.sql) if value.type.kind == "map" else value.sql
    return Value(condition("len({}) = 0", items), BOOLEAN)


def _reverse(_: Env, value: Value) -> Value:
    return Value(call("reverse" if value.type == STRING else "list_reverse", value.sql), value.type)


def _item(index: int) -> Build:
    """`index` counts from 0, or from -1 at the end."""
    return lambda env, items: get_item(env, items, Value(sql("{}", index), INTEGER, index))


def _coalesce(_: Env, *values: Value) -> Value:
    return coalesce(values)


def _null_if(_: Env, value: Value, other: Value) -> Value:
    def unless_equal(a: Value, b: Value) -> Value:
        return Value(sql("CASE WHEN {} THEN NULL ELSE {} END", equal(a, b).condition, a.sql), a.type)

    return let([value, other], unless_equal)._replace(is_bytes=value.is_bytes)


def _properties(env: Env, value: Value) -> Value:
    return elements.all_properties(env, value) if value.type.is_element else value


def _keys(env: Env, value: Value) -> Value:
    return Value(call("json_keys", _properties(env, value).sql), STRINGS)


# DuckDB would read '1_000' as a number.
NUMBER_IN_TEXT = "CASE WHEN NOT contains({0}, '_') THEN TRY_CAST({0} AS DOUBLE) END"
# For each target type, the SQL that converts each type that can be converted.
CONVERSIONS = {
    INTEGER: {
        INTEGER: "{0}",
        FLOAT: "TRY_CAST(trunc({0}) AS BIGINT)",
        BOOLEAN: "CAST({0} AS BIGINT)",
        STRING: "CASE WHEN regexp_full_match({0}, '[-+]?[0-9]+') THEN TRY_CAST({0} AS BIGINT)"
        f" ELSE TRY_CAST(trunc({NUMBER_IN_TEXT}) AS BIGINT) END",
    },
    FLOAT: {INTEGER: "CAST({0} AS DOUBLE)", FLOAT: "{0}", STRING: NUMBER_IN_TEXT},
    BOOLEAN: {
        BOOLEAN: "{0}",
        INTEGER: "({0} <> 0)",
        STRING: "CASE lower(trim({0})) WHEN 'true' THEN true WHEN 'false' THEN false END",
    },
    STRING: {STRING: "{0}", **dict.fromkeys((INTEGER, FLOAT, BOOLEAN), "CAST({0} AS VARCHAR)")},
}


def _converter(name: str, target: Type, comment: str) -> Function:
    sources = CONVERSIONS[target]

    def build(env: Env, value: Value) -> Value:
        if value.type == types.NULL:
            return null(target)
        if value.type in sources:
            converted = _template(sources[value.type], target)(env, value)
            return converted._replace(is_bytes=value.is_bytes and target.is_number)
        if target == STRING and not value.type.holds_elements:
            as_text = "({} ->> '$')" if value.type == ANY else "CAST(to_json({}) AS VARCHAR)"
            return Value(sql(as_text, value.sql), STRING)
        if value.type == ANY:
            return let([value], lambda named: dispatch(named, list(sources), partial(build, env)))
        raise wrong_type(f"{name}()", "a number or a string", value.type)

    return Function(name, "value", comment, build)


def _join(_: Env, items: Value, separator: Value) -> Value:
    if items.type.holds_elements:
        raise wrong_type("join()", "a list of strings or numbers", items.type.of)

    def joined(items: Value, separator: Value) -> Value:
        """DuckDB's own function takes only a constant separator. So put one before each item, then cut."""
        append = sql("joined || {} || coalesce(to_json(part) ->> '$', 'null')", separator.sql)
        text = call("list_reduce", items.sql, lambda_("joined, part", append), "''")
        return Value(sql("substring({}, len({}) + 1)", text, separator.sql), STRING)

    return let([items, separator], joined)


FUNCTIONS = {
    function.name.lower(): function
    for function in (
        # Numbers
        Function("abs", "number", "The number without its sign.", _keeping_bytes(_template("abs({0})"))),
        Function("sign", "number", "-1, 0 or 1.", _template("CAST(sign({0}) AS BIGINT)", INTEGER)),
        Function(
            "round",
            "number, integer?",
            "The nearest whole float, or to so many decimals.",
            _keeping_bytes(_round),
        ),
        _math("floor", "The next whole float downwards."),
        _math("ceil", "The next whole float upwards."),
        _math("sqrt", "The square root."),
        _math("exp", "e to the power of the number."),
        _math("log", "The natural logarithm.", "ln"),
        _math("log2", "The logarithm to base 2."),
        _math("log10", "The logarithm to base 10."),
        *(
            _math(name, f"The {word} of an angle in radians.")
            for name, word in (("sin", "sine"), ("cos", "cosine"), ("tan", "tangent"))
        ),
        *(_math(f"a{name}", f"The inverse of {name}.") for name in ("sin", "cos", "tan")),
        Function(
            "atan2", "number, number", "The angle of the point (y, x).", _template("atan2({0}, {1})", FLOAT)
        ),
        _math("degrees", "Radians as degrees."),
        _math("radians", "Degrees as radians."),
        Function("pi", "", "The number pi.", _template("pi()", FLOAT)),
        Function("e", "", "The base of the natural logarithm.", _template("exp(1)", FLOAT)),
        Function("rand", "", "A random float from 0 up to 1.", _rand),
        Function("isNaN", "number", "Whether the value is NaN.", _template("isnan({0}::DOUBLE)", BOOLEAN)),
        # Strings
        Function("toLower", "string", "In lower case.", _template("lower({0})")),
        Function("toUpper", "string", "In upper case.", _template("upper({0})")),
        Function("lower", "string", "The same as toLower.", _template("lower({0})")),
        Function("upper", "string", "The same as toUpper.", _template("upper({0})")),
        Function("trim", "string", "Without white space at either end.", _template(f"trim({{0}}, {BLANKS})")),
        Function(
            "lTrim", "string", "Without white space at the start.", _template(f"ltrim({{0}}, {BLANKS})")
        ),
        Function("rTrim", "string", "Without white space at the end.", _template(f"rtrim({{0}}, {BLANKS})")),
        Function("left", "string, integer", "The first characters.", _end("left")),
        Function("right", "string, integer", "The last characters.", _end("right")),
        Function(
            "substring", "string, integer, integer?", "The part at a place, from 0, of a length.", _substring
        ),
        Function(
            "replace",
            "string, string, string",
            "With every second string replaced by the third.",
            _template("replace({0}, {1}, {2})"),
        ),
        Function(
            "split",
            "string, string",
            "The parts between separators.",
            _template("string_split({0}, {1})", STRINGS),
        ),
        Function("join", "list, string", "The items as text, with a separator between them.", _join),
        # Lists
        Function("size", "list|string", "The number of items or characters.", _size),
        Function("isEmpty", "list|string|map", "Whether it holds nothing.", _is_empty),
        Function("head", "list", "The first item.", _item(0)),
        Function("last", "list", "The last item.", _item(-1)),
        Function("tail", "list", "All items but the first.", _template("list_slice({0}, 2, -1)")),
        Function("reverse", "list|string", "Back to front.", _reverse),
        Function(
            "range",
            "integer, integer, integer?",
            "From the first to the second, both included, in steps.",
            _range,
        ),
        # Any value
        Function("coalesce", "value, ...", "The first value that is not null.", _coalesce),
        Function("nullIf", "value, value", "The first value, or null if it equals the second.", _null_if),
        _converter("toInteger", INTEGER, "As an integer, cut towards 0. Null for text that is no number."),
        _converter("toFloat", FLOAT, "As a float. Null for text that is no number."),
        _converter("toBoolean", BOOLEAN, "As a boolean. Null for text other than 'true' and 'false'."),
        _converter("toString", STRING, "As text. A list or map becomes JSON."),
        # The graph
        Function("keys", "map|node|relationship", "The keys or property names.", _keys),
        Function("properties", "map|node|relationship", "All properties, as a map.", _properties),
        Function("id", "node|relationship", "The id of its row.", elements.id_of),
        Function("labels", "node", "Its labels, the most specific first.", elements.labels_of),
        Function("type", "relationship", "Its type, such as 'FEEDS'.", elements.type_of),
        Function(
            "startNode", "relationship", "Where its arrow starts.", partial(elements.end_of, start=True)
        ),
        Function("endNode", "relationship", "Where its arrow ends.", partial(elements.end_of, start=False)),
        Function("length", "path|list|string", "The number of hops in a path; otherwise as size.", _size),
        Function("nodes", "path", "The nodes along a path.", lambda _, path: path_part(path, "nodes")),
        Function(
            "relationships", "path", "The hops of a path.", lambda _, path: path_part(path, "relationships")
        ),
    )
}
