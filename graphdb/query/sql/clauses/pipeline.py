"""Runs through a sequence of clauses."""

from collections.abc import Sequence

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.demand import demand_after
from graphdb.query.sql.clauses.call import call_subquery
from graphdb.query.sql.clauses.optional import optional_match
from graphdb.query.sql.clauses.projection import pass_on, project
from graphdb.query.sql.clauses.stage import OrderKey, Stage
from graphdb.query.sql.expressions.compiler import expression
from graphdb.query.sql.expressions.constants import list_value
from graphdb.query.sql.expressions.dynamic import LIST, narrow
from graphdb.query.sql.expressions.loops import require_list
from graphdb.query.sql.fragment import (
    call,
    sql,
    when_not_null,
)
from graphdb.query.sql.patterns.match import match
from graphdb.query.sql.values import Value, let

MAX_CLAUSES = 100


def run_clauses(
    stage: Stage, clauses: Sequence[syntax.Clause], *, existence: bool = False
) -> dict[str, Value]:
    """Apply `clauses` to `stage`, and give the columns of their RETURN if they end in one.

    `existence` says that all that matters is whether any row is left.
    """
    if len(clauses) > MAX_CLAUSES:
        raise Mistake(f"A query has at most {MAX_CLAUSES} clauses.", clauses[MAX_CLAUSES].at)
    for done, clause in enumerate(clauses, start=1):
        if isinstance(clause, syntax.Match):
            demand = demand_after(clause, clauses[done:], existence=existence)
            join_patterns = optional_match if clause.optional else match
            stage.introduce(join_patterns(stage.env, clause, demand))
            stage.single_row = False
        elif isinstance(clause, syntax.Unwind):
            _unwind(stage, clause)
        elif isinstance(clause, syntax.CallSubquery):
            call_subquery(run_clauses, stage, clause)
        elif clause.word == "WITH":
            pass_on(stage, clause)
        else:
            return project(stage, clause)
    return {}


def _unwind(stage: Stage, clause: syntax.Unwind) -> None:
    name = clause.variable.text
    if name in stage.env.variables:
        raise Mistake(f"The variable '{name}' is already defined.", clause.variable.at)
    source = _items(expression(stage.env, clause.source))
    if source.sql.is_volatile:
        (source,) = stage.close([("items", source)])
    if not stage.single_row:
        stage.order.append(OrderKey(sql("row_number() OVER ()")))
    stage.order.append(OrderKey(call("generate_subscripts", source.sql, 1)))
    (item,) = stage.close([(name, Value(call("unnest", source.sql), source.type.of, words=source.words))])
    stage.env = stage.env.with_variables({name: item})
    stage.ordered = stage.ordered or stage.single_row
    stage.single_row = False


def _items(value: Value) -> Value:
    """What UNWIND runs over. A value that is no list gives one row, and null gives none."""
    if value.type.kind in ("list", "null"):
        return require_list("UNWIND", value)

    def listed(named: Value) -> Value:
        alone = when_not_null(named.sql, list_value([named]).sql)
        items = call("coalesce", narrow(named, LIST).sql, alone) if named.type == types.ANY else alone
        return Value(items, types.list_of(named.type))

    return let([value], listed)
