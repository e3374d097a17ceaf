"""Aggregation and DISTINCT. Rows are grouped by the items that hold no aggregate."""

from collections.abc import Sequence
from dataclasses import replace

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.parsing.syntax import aggregates_in
from graphdb.query.sql.clauses.stage import OrderKey, Stage
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.aggregates import AGGREGATES, Aggregation
from graphdb.query.sql.expressions.compiler import expression
from graphdb.query.sql.expressions.dynamic import canonical
from graphdb.query.sql.figures import needing_only
from graphdb.query.sql.fragment import Sql, sql, subquery
from graphdb.query.sql.values import NULL, Value

NOT_GROUPED = "is gone once the rows are grouped. Give it a column of its own, or put it inside an aggregate."


class _Aggregate:
    """One call of an aggregate. `value` is what it runs over."""

    def __init__(self, env: Env, call: syntax.Call) -> None:
        if inner := aggregates_in(call.arguments):
            raise Mistake(
                "One aggregate cannot stand inside another. Work the inner one out in WITH.", inner[0].at
            )
        self.call = call
        self.distinct = call.distinct
        self.value, *self._settings = [expression(env, argument) for argument in call.arguments] or [NULL]
        if call.name == "count" and not call.distinct:
            self.value = needing_only(self.value, None)
        if self.value.sql.is_volatile:
            raise Mistake("rand() cannot stand inside an aggregate. Work it out in WITH.", call.at)

    def needs_own_distinct(self, *, ranked: bool) -> bool:
        """SQL's own DISTINCT cannot keep an order, and tells 1 from 1.0 in JSON."""
        return self.distinct and (self.value.type.holds_json or (ranked and self.call.name == "collect"))

    def result(self, rank: Sql | None, *, may_be_empty: bool) -> Value:
        if self.call.name == "count(*)":
            return Value(sql("count(*)"), types.INTEGER)
        function = AGGREGATES[self.call.name]
        try:
            function.words(len(self.call.arguments))
            return function.build(Aggregation(self.distinct, rank, may_be_empty), self.value, *self._settings)
        except Mistake as mistake:
            raise Mistake(mistake.cause, self.call.at) from None


def group(stage: Stage, items: Sequence[syntax.Item], order: Sequence[syntax.SortKey]) -> None:
    """Group the stage's rows. Afterwards only the keys and the aggregates can be read."""
    key_items = [item for item in items if not aggregates_in(item.expression)]
    found = aggregates_in(tuple(items))
    if found:
        found += aggregates_in(tuple(order))
    calls = list({syntax.fingerprint(call): call for call in found}.values())
    keys = [expression(stage.env, item.expression) for item in key_items]
    aggregates = [_Aggregate(stage.env, call) for call in calls]
    keeps_order = stage.ordered and bool(keys) and not order
    ranked = keeps_order or (bool(stage.order) and any(call.name == "collect" for call in calls))
    is_one_group = all(key.as_rows or key.is_constant for key in keys)
    collects = [each for each in aggregates if each.call.name == "collect" and is_one_group]
    collected = {each.call: stage.as_rows(each.value, skips_null=True) for each in collects}
    keys = _prepare(stage, keys, aggregates, ranked=ranked)
    rank = stage.order[0].sql if ranked else None
    results = [(each.call.name, each.result(rank, may_be_empty=not keys)) for each in aggregates]
    first = [("sort", Value(sql("min({})", rank), types.INTEGER))] if rank and keeps_order else []
    columns = _group_by(
        stage, [(item.name, key) for item, key in zip(key_items, keys, strict=True)], results + first
    )
    stage.order = [OrderKey(columns.pop().sql)] if keeps_order else []
    stage.ordered, stage.single_row = keeps_order, not keys
    for index, call in enumerate(calls, start=len(keys)):
        rows = (collected[call] or _unnested(stage, columns[index])) if call in collected else None
        columns[index] = columns[index]._replace(as_rows=rows)
    known = list(zip([*(item.expression for item in key_items), *calls], columns, strict=True))
    variables = {node.name: value for node, value in known if isinstance(node, syntax.Variable)}
    stage.env = stage.env.with_variables(variables).with_computed(known)


def _unnested(stage: Stage, collected: Value) -> Sql | None:
    """The items of a list, read again from the table of its one group. That is slower than from its rows."""
    if stage.select.outer:
        return None
    (table,) = collected.sql.aliases
    items = sql("SELECT unnest({}) FROM {}", collected.sql, table)
    return subquery(replace(items, aliases=frozenset()))


def _prepare(
    stage: Stage, keys: list[Value], aggregates: Sequence[_Aggregate], *, ranked: bool
) -> list[Value]:
    """Work out beforehand what an aggregating SELECT cannot. If `ranked`, the order becomes one number."""
    own_distinct = [aggregate for aggregate in aggregates if aggregate.needs_own_distinct(ranked=ranked)]
    # We or DuckDB write these values more than once, and DuckDB cannot copy a subquery.
    copied = [aggregate.value for aggregate in aggregates] + [key for key in keys if key.type.holds_json]
    awkward = any(key.sql.is_volatile for key in keys) or any(value.sql.has_subquery for value in copied)
    if not (ranked or own_distinct or awkward):
        return keys
    stage.order = [OrderKey(stage.row_number())] if ranked else []
    keys = _carry_over(stage, keys, aggregates)
    for aggregate in own_distinct:
        # Aggregates skip null, so setting the duplicates to null does the work of DISTINCT.
        value = aggregate.value
        occurrence = stage.row_number([canonical(part) for part in (*keys, value) if not part.is_constant])
        aggregate.value = value.held_in(sql("CASE WHEN {} = 1 THEN {} END", occurrence, value.sql))
        aggregate.distinct = False
    return _carry_over(stage, keys, aggregates) if own_distinct else keys


def _carry_over(stage: Stage, keys: Sequence[Value], aggregates: Sequence[_Aggregate]) -> list[Value]:
    carried = stage.close([*(("key", key) for key in keys), *(("value", each.value) for each in aggregates)])
    for aggregate, value in zip(aggregates, carried[len(keys) :], strict=True):
        aggregate.value = value
    return carried[: len(keys)]


def _group_by(stage: Stage, keys: list[tuple[str, Value]], results: list[tuple[str, Value]]) -> list[Value]:
    select = stage.select
    hidden = dict.fromkeys(stage.own_variables(), NOT_GROUPED)
    shown = []
    for name, key in keys:
        if key.as_rows:  # a long list that is the same in every row, which would be hashed for each
            select.group_by.append(sql("1 = 1"))
            shown.append((name, key.held_in(sql("first({})", key.sql))))
            continue
        # By position, since DuckDB does not see that two subqueries are the same.
        column = select.export(canonical(key), name)
        position = 1 + [known for _, known in select.columns].index(column)
        select.group_by.append(sql("{}", position))
        shown.append((name, key.held_in(sql("min({})", key.sql)) if key.type.holds_json else key))
    columns = stage.close(shown + results, grouped=True)
    stage.env = stage.env._replace(hidden={**stage.env.hidden, **hidden})
    return columns
