"""Expressions that run over a list: comprehensions, quantifiers and reduce."""

from collections.abc import Callable

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.comparison import all_true, any_true
from graphdb.query.sql.expressions.dynamic import LIST, mismatch, narrow
from graphdb.query.sql.expressions.operators import as_boolean
from graphdb.query.sql.fragment import (
    TRUE,
    call,
    column,
    condition,
    lambda_,
    numbered_struct,
    sql,
    when_not_null,
)
from graphdb.query.sql.select import FromItem
from graphdb.query.sql.values import NULL, Value, boolean, convert, let, null, with_row, wrong_type

Compile = Callable[[Env, syntax.Expression], Value]
# What a loop does with one item.
Body = Callable[[Env, Value], Value]

# How often the type of the total of a reduce() may widen, as from [] to a list of strings.
MOST_WIDENINGS = 4


def require_list(what: str, value: Value) -> Value:
    if value.type == types.NULL:
        return null(types.list_of(types.NULL))
    value = narrow(value, LIST, mismatch(what, "a list"))
    if value.type.kind != "list":
        raise wrong_type(what, "a list", value.type)
    return value


def map_list(env: Env, source: Value, hint: str, result: Body | None, keep: Body | None = None) -> Value:
    """The list of `result` for the items of `source` that `keep` accepts.

    That is a lambda where it can be, and a subquery where it reads a table, which a lambda may not.
    """
    inner = env.for_subquery()
    name, position = env.statement.name(hint), env.statement.name("position")
    items = sql("unnest({}) WITH ORDINALITY", source.sql)
    inner.select.from_items.append(FromItem(items, name, column_names=f"({name}, {position})"))
    item = with_row(Value(column(name), source.type.of, words=source.words), inner.select, hint)
    if item.row and source.has_no_nulls:  # for a LEFT JOIN, DuckDB would read the whole table
        item.row.nullable = False
    test = keep(inner, item).condition if keep else TRUE
    value = result(inner, item) if result else item
    if len(inner.select.from_items) > 1 or test.has_subquery or value.sql.has_subquery:
        inner.select.where(test)
        inner.select.export(sql("coalesce(list({} ORDER BY {}), [])", value.sql, position), "items")
        return Value(when_not_null(source.sql, inner.select.as_subquery()), types.list_of(value.type))
    mapped = source.sql
    if keep:
        mapped = call("list_filter", mapped, lambda_(item.sql, test))
    if result:
        mapped = call("list_transform", mapped, lambda_(item.sql, value.sql))
    return Value(mapped, types.list_of(value.type))


def _body(compile_: Compile, variable: str, expression: syntax.Expression, *, test: bool = False) -> Body:
    def body(env: Env, item: Value) -> Value:
        value = compile_(env.with_loop_variables({variable: item}), expression)
        return as_boolean("WHERE", value) if test else value

    return body


def comprehension(compile_: Compile, env: Env, node: syntax.Comprehension) -> Value:
    source = require_list("A list comprehension", compile_(env, node.source))
    result = _body(compile_, node.variable, node.result) if node.result else None
    keep = _body(compile_, node.variable, node.where, test=True) if node.where else None
    return map_list(env, source, node.variable, result, keep)


def quantifier(compile_: Compile, env: Env, node: syntax.Quantifier) -> Value:
    source = require_list(f"{node.word}()", compile_(env, node.source))
    flags = map_list(env, source, node.variable, _body(compile_, node.variable, node.where, test=True))
    if node.word == "single":
        return let([flags], _exactly_one)
    if node.word == "all":
        return boolean(all_true(flags.sql))
    if node.word == "any":
        return boolean(any_true(flags.sql))
    return boolean(condition("NOT {}", any_true(flags.sql)))


def _exactly_one(flags: Value) -> Value:
    hits = call("len", call("list_filter", flags.sql, lambda_("flag", "flag")))
    no_nulls = sql("list_count({0}) = len({0})", flags.sql)
    return boolean(sql("CASE WHEN {0} > 1 THEN false WHEN {1} THEN {0} = 1 END", hits, no_nulls))


def reduce(compile_: Compile, env: Env, node: syntax.Reduce) -> Value:
    initial = compile_(env, node.initial)
    source = require_list("reduce()", compile_(env, node.source))
    total, item = env.statement.name(node.accumulator), env.statement.name(node.variable)
    # The body runs in a lambda, so whatever in it might read a table is worked out for each item beforehand.
    reads_tables = source.type.holds_elements or syntax.has_subquery(node)
    parts = _independent_parts(node.body, {node.accumulator}) if reads_tables else []
    fields: list[Value] = []

    def prepare(inner: Env, element: Value) -> Value:
        inner = inner.with_loop_variables({node.variable: element})
        fields.extend([element, *(compile_(inner, part) for part in parts)])
        return Value(numbered_struct(field.sql for field in fields), types.ANY)

    prepared = map_list(env, source, node.variable, prepare)
    element, *computed = (field.held_in(sql("{}.f{}", item, index)) for index, field in enumerate(fields))
    type_ = initial.type
    for _ in range(MOST_WIDENINGS):
        so_far = Value(sql("{}.total", total), type_)
        inner = env.with_loop_variables({node.variable: element, node.accumulator: so_far})
        body = compile_(inner.with_computed(zip(parts, computed, strict=True)), node.body)
        wider = types.common([type_, body.type])
        if wider == type_:
            return _fold(prepared, f"{total}, {item}", initial, body, type_)
        type_ = wider
    raise Mistake("The total of this reduce() has another type at every step.")


def _fold(items: Value, parameters: str, initial: Value, body: Value, type_: types.Type) -> Value:
    if body.sql.has_subquery:
        raise Mistake("The total of a reduce() cannot be used in a pattern or to read a node's properties.")
    if type_ == types.NULL:
        return NULL
    first, following = (
        sql("{{total: CAST({} AS {})}}", convert(value, type_), type_.sql) for value in (initial, body)
    )
    return Value(
        sql("(list_reduce({}, {}, {})).total", items.sql, lambda_(parameters, following), first), type_
    )


def _independent_parts(tree: object, bound: set[str]) -> list[syntax.Expression]:
    """The largest expressions in `tree` that use none of the variables in `bound`."""
    if isinstance(tree, syntax.Expression) and not syntax.variables(tree) & bound:
        return [] if isinstance(tree, syntax.Literal | syntax.Parameter) else [tree]
    if isinstance(tree, syntax.Subquery):
        return []
    if isinstance(tree, syntax.Comprehension | syntax.Quantifier):
        bound = bound | {tree.variable}
    if isinstance(tree, syntax.Reduce):
        bound = bound | {tree.variable, tree.accumulator}
    return [part for child in syntax.children(tree) for part in _independent_parts(child, bound)]
