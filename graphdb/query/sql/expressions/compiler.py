"""Checks an expression's names and types, and gives its SQL."""

from collections.abc import Callable
from functools import partial
from typing import Any

from graphdb.errors import did_you_mean
from graphdb.query import types
from graphdb.query.mistake import TOO_COMPLEX, Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan import cautions
from graphdb.query.plan.checks import Checks, Operand, strings
from graphdb.query.plan.parameters import parameter_value
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions import access, comparison, loops, operators, times
from graphdb.query.sql.expressions.aggregates import AGGREGATES
from graphdb.query.sql.expressions.constants import constant, list_value, map_value
from graphdb.query.sql.expressions.elements import has_labels, possible_labels, possible_types
from graphdb.query.sql.expressions.functions import FUNCTIONS
from graphdb.query.sql.expressions.selectivity import selectivity
from graphdb.query.sql.expressions.signatures import checked_call
from graphdb.query.sql.figures import needing_only, stand_in_for
from graphdb.query.sql.fragment import (
    Sql,
    condition,
    join,
    sql,
    when_not_null,
)
from graphdb.query.sql.rows import RowRef, in_models
from graphdb.query.sql.statement import Statement
from graphdb.query.sql.values import NULL, Value, all_bytes, boolean, unify
from graphdb.query.words import is_model_name

# In characters of SQL: for one expression, and for all that are written on the way to a statement.
MAX_SQL = 1_000_000
MAX_EFFORT = 10_000_000
EFFORT_PER_EXPRESSION = 100
# DuckDB takes twice as long to plan for each lambda within a lambda, and no timeout can stop that.
MAX_LAMBDAS = 14

# Names from other languages, and ours for the same thing.
SYNONYMS = {
    "len": "size",
    "rank": "size",
    "mean": "avg",
    "ln": "log",
    "ifnull": "coalesce",
    "int": "toInteger",
    "float": "toFloat",
    "str": "toString",
    "elementid": "id",
    "list": "collect",
    "random": "rand",
    "first": "head",
}

_POSSIBLE_WORDS = {"labels": possible_labels, "type": possible_types}


def expression(env: Env, node: syntax.Expression) -> Value:
    if env.computed and (computed := env.computed.get(syntax.fingerprint(node))):
        return computed[1]
    try:
        value = _COMPILERS[type(node)](env, node)
    except Mistake as mistake:
        mistake.at = node.at if mistake.at is None else mistake.at
        raise
    if _is_too_complex(env.statement, value.sql):
        raise Mistake(TOO_COMPLEX, node.at)
    return value


def _is_too_complex(statement: Statement, written: Sql) -> bool:
    statement.effort += len(written.text) + EFFORT_PER_EXPRESSION
    return len(written.text) > MAX_SQL or statement.effort > MAX_EFFORT or written.lambda_depth > MAX_LAMBDAS


def predicate(env: Env, node: syntax.Expression, what: str = "WHERE") -> Value:
    value = expression(env, node)
    try:
        return operators.as_boolean(what, value)
    except Mistake as mistake:
        raise Mistake(mistake.cause, node.at) from None


def restrict(env: Env, node: syntax.Expression) -> None:
    """Keep only the rows for which `node` is true."""
    test = predicate(env._replace(must_hold=node), node).condition
    if isinstance(node, syntax.Binary):
        for side in (node.left, node.right):
            if isinstance(side, syntax.Parameter) and env.statement.parameters[side.name] is None:
                env.statement.caution(f"{cautions.NEVER}: ${side.name} is null.", side.at)
    if env.statement.is_probing and test.figures:
        env.select.where(stand_in_for(test, asks_for_unknown=_asks_for_unknown(node)))
    else:
        env.select.where(test, selectivity(env, node))


def _asks_for_unknown(node: syntax.Expression) -> bool:
    """Whether it is `x.key IS NULL`, or `any(size IN x.key WHERE size IS NULL)`."""
    match node:
        case syntax.Unary(_, "IS NULL", syntax.Property()):
            return True
        case syntax.Quantifier(_, "any", _, syntax.Property(), syntax.Unary(_, "IS NULL", syntax.Variable())):
            return True
    return False


def _parameter(env: Env, node: syntax.Parameter) -> Value:
    return constant(env.statement, parameter_value(env.statement.parameters, node))


def _map(env: Env, node: syntax.MapLiteral) -> Value:
    entries = {key.text: expression(env, entry) for key, entry in node.entries}
    if node.subject and node.star:
        subject = expression(env, node.subject)
        if not entries and subject.type.kind in ("map", "null"):
            return subject
        entries = access.all_entries(env, subject) | entries
    value = map_value(env.statement, entries)
    if node.subject is None:
        return value
    return Value(when_not_null(expression(env, node.subject).sql, value.sql), value.type)


def _slice(env: Env, node: syntax.Slice) -> Value:
    start, stop = (None if bound is None else expression(env, bound) for bound in (node.start, node.stop))
    return access.get_slice(expression(env, node.subject), start, stop)


def _unary(env: Env, node: syntax.Unary) -> Value:
    if node.operator == "NOT":
        negated = predicate(env._replace(negated=not env.negated), node.operand, "NOT")
        env.statement.caution(cautions.in_negation(negated), node.at)
        return operators.logic("NOT", [negated])
    operand = expression(env, node.operand)
    if node.operator in ("+", "-"):
        return operators.signed(node.operator, operand)
    return boolean(condition("{} {}", needing_only(operand, None).sql, node.operator))


def _binary(env: Env, node: syntax.Binary) -> Value:
    operator = node.operator
    if operator in ("=", "<>", "IN") and (by_id := _same_model(env, node)):
        return by_id
    left, right = expression(env, node.left), expression(env, node.right)
    if operator == "=~" and isinstance(right.constant, str):
        env.statement.catalog.check_regex(right.constant)
    if operator in ("+", "-", "*", "/", "%", "^"):
        return operators.arithmetic(operator, left, right)
    operands = Operand(node.left, left), Operand(node.right, right)
    env.statement.caution(cautions.in_test(operator, *operands, wanted=_is_wanted(env, node)), node.at)
    if operator in operators.STRING_TESTS:
        return operators.string_test(operator, left, right)
    _checks(env).comparison(operator, *operands, wanted=_is_wanted(env, node))
    left, right = (times.as_compared_with(env.statement, a, b) for a, b in ((left, right), (right, left)))
    if operator == "IN":
        # The body of a loop is best a lambda, which can hold no subquery.
        return comparison.is_in(left, right._replace(as_rows=None) if env.loop_members else right)
    return comparison.compare(operator, left, right)


def _checks(env: Env) -> Checks:
    return Checks(env.statement.catalog, env.members)


def _is_wanted(env: Env, node: syntax.Binary) -> bool:
    """Whether a comparison looks for what it names, rather than ruling that out."""
    if node.operator == "<>":
        return env.negated
    return not env.negated


def _same_model(env: Env, node: syntax.Binary) -> Value | None:
    """Compares models by id, which spares a join and lets DuckDB skip the rows of other models."""
    left, right = _model_name_of(env, node.left), _model_name_of(env, node.right)
    if left and right and node.operator != "IN":
        return boolean(
            condition("{} {} {}", left.column("model_id"), node.operator, right.column("model_id"))
        )
    row, other = (left, node.right) if left or node.operator == "IN" else (right, node.left)
    if row is None:
        return None
    models = named_models(env, node.operator, other, wanted=_is_wanted(env, node))
    if not models:
        return None
    test = in_models(row.column("model_id"), models)
    return boolean(condition("NOT {}" if node.operator == "<>" else "{}", test))


def _model_name_of(env: Env, node: syntax.Expression) -> RowRef | None:
    """The row of `x`, if `node` is `x.model` or a model's `x.name` and that row is at hand."""
    if not (isinstance(node, syntax.Property) and isinstance(node.subject, syntax.Variable)):
        return None
    value = env.variables.get(node.subject.name)
    if value is None or value.row is None:
        return None
    return value.row if is_model_name(value.row.table, node.key) else None


def named_models(env: Env, operator: str, node: syntax.Expression, *, wanted: bool) -> frozenset[int] | None:
    """The ids of the models that `node` names, if it is a constant. Those that are `wanted` must exist."""
    names = strings(expression(env, node), operator) if _is_constant(env, node) else None
    if names is None:
        return None
    catalog = env.statement.catalog
    return frozenset(catalog.model_id(name, node.at) for name in names if wanted or catalog.has_model(name))


def _is_constant(env: Env, node: syntax.Expression) -> bool:
    if isinstance(node, syntax.ListLiteral):
        return all(_is_constant(env, item) for item in node.items)
    if isinstance(node, syntax.Variable):
        return node.name in env.variables and env.variables[node.name].is_constant
    return isinstance(node, syntax.Literal | syntax.Parameter)


def _has_labels(env: Env, node: syntax.HasLabels) -> Value:
    test = has_labels(env, expression(env, node.subject), node.labels)
    _checks(env).labels(node.subject, node.labels, wanted=not env.negated)
    return test


def _quantifier(env: Env, node: syntax.Quantifier) -> Value:
    """`any(x IN list WHERE x = y)` is `y IN list`, which is a join if the list was collected."""
    is_collected = isinstance(node.source, syntax.Variable) and env.lookup(node.source).as_rows
    if is_collected and node.word in ("any", "none") and (wanted := _compared_with_item(node)):
        found = syntax.Binary(node.where.at, "IN", wanted, node.source)
        return expression(env, found if node.word == "any" else syntax.Unary(node.at, "NOT", found))
    return loops.quantifier(expression, env, node)


def _compared_with_item(node: syntax.Quantifier) -> syntax.Expression | None:
    test = node.where
    if isinstance(test, syntax.Binary) and test.operator == "=":
        for item, other in ((test.left, test.right), (test.right, test.left)):
            is_item = isinstance(item, syntax.Variable) and item.name == node.variable
            if is_item and node.variable not in syntax.variables(other):
                return other
    return None


def _call(env: Env, node: syntax.Call) -> Value:
    if node.name in syntax.AGGREGATE_NAMES:
        name = node.name.removesuffix("(*)")
        advice = f"Work it out in WITH or RETURN, and filter afterwards: WITH x, {name}(y) AS z WHERE z > 1."
        raise Mistake(f"The aggregate {name}() cannot be used here. {advice}")
    if node.name not in FUNCTIONS:
        known = [function.name for function in (*FUNCTIONS.values(), *AGGREGATES.values())]
        advice = did_you_mean(SYNONYMS.get(node.name, node.name), known)
        if node.name in ("all", "any", "none", "single"):
            raise Mistake(f"Write {node.name}(x IN list WHERE condition).")
        if node.name in ("pow", "power"):
            advice = " A power is written x ^ y."
        raise Mistake(f"There is no function '{node.name}'.{advice}")
    function = FUNCTIONS[node.name]
    if node.distinct:
        raise Mistake(f"DISTINCT is for aggregates, and {function.name}() is none.")
    arguments = [expression(env, argument) for argument in node.arguments]
    result = checked_call(function, arguments, partial(function.build, env))
    if node.name in _POSSIBLE_WORDS:
        (element,) = node.arguments
        members = env.members(element.name) if isinstance(element, syntax.Variable) else frozenset()
        return result._replace(words=_POSSIBLE_WORDS[node.name](members))
    return result


def _case(env: Env, node: syntax.Case) -> Value:
    tests = [predicate(env, test, "WHEN").condition for test, _ in node.branches]
    results = [expression(env, result) for _, result in node.branches]
    results.append(NULL if node.otherwise is None else expression(env, node.otherwise))
    (*parts, otherwise), type_ = unify(results)
    if type_ == types.NULL:
        return NULL
    branches = join(" ", (sql("WHEN {} THEN {}", *branch) for branch in zip(tests, parts, strict=True)))
    return Value(sql("CASE {} ELSE {} END", branches, otherwise), type_, is_bytes=all_bytes(results))


_COMPILERS: dict[type, Callable[[Env, Any], Value]] = {
    syntax.Literal: lambda env, node: constant(env.statement, node.value),
    syntax.Parameter: _parameter,
    syntax.Variable: Env.lookup,
    syntax.Property: lambda env, node: access.get_property(env, expression(env, node.subject), node.key),
    syntax.Index: lambda env, node: access.get_item(
        env, expression(env, node.subject), expression(env, node.position)
    ),
    syntax.Slice: _slice,
    syntax.ListLiteral: lambda env, node: list_value([expression(env, item) for item in node.items]),
    syntax.MapLiteral: _map,
    syntax.Unary: _unary,
    syntax.Binary: _binary,
    syntax.Logic: lambda env, node: operators.logic(
        node.operator, [predicate(env, operand, node.operator) for operand in node.operands]
    ),
    syntax.HasLabels: _has_labels,
    syntax.Call: _call,
    syntax.Case: _case,
    syntax.Comprehension: partial(loops.comprehension, expression),
    syntax.Quantifier: _quantifier,
    syntax.Reduce: partial(loops.reduce, expression),
    syntax.Subquery: lambda env, node: env.compile_subquery(env, node),
}
