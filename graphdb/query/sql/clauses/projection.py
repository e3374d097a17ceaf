"""WITH and RETURN."""

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.parsing.syntax import aggregates_in
from graphdb.query.sql.clauses.grouping import group
from graphdb.query.sql.clauses.stage import OrderKey, Stage
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.compiler import expression, restrict
from graphdb.query.sql.expressions.dynamic import sort_key
from graphdb.query.sql.fragment import (
    Sql,
    join,
    sql,
)
from graphdb.query.sql.select import Select
from graphdb.query.sql.values import SHORT, Value

_PLAIN_TYPES = (types.STRING, types.INTEGER, types.FLOAT, types.BOOLEAN)


def project(stage: Stage, clause: syntax.Projection) -> dict[str, Value]:
    """The columns of the clause by name, with its order and limits put on the stage's SELECT."""
    items = _items(stage, clause)
    if clause.distinct or aggregates_in(tuple(items)):
        group(stage, items, clause.order)
    columns = {item.name: expression(stage.env, item.expression) for item in items}
    if any(value.sql.is_volatile for value in columns.values()):
        columns = dict(zip(columns, stage.close(list(columns.items())), strict=True))
    if clause.order:
        env = _with_columns(stage.env, clause, columns)
        values = [(expression(env, key.expression), key) for key in clause.order]
        stage.order = [
            OrderKey(sort_key(value), key.descending, key.nulls_first)
            for value, key in values
            if not value.is_constant
        ]
        stage.ordered = True
    bounds = [
        sql("{} {}", word, _row_count(stage, node))
        for word, node in (("LIMIT", clause.limit), ("OFFSET", clause.skip))
        if node
    ]
    stage.select.limit = join(" ", bounds) if bounds else None
    if stage.ordered and stage.select.limit:
        stage.select.order_by = [key.render() for key in stage.order]
    return columns


def pass_on(stage: Stage, clause: syntax.Projection) -> None:
    """WITH. Its WHERE still sees the variables from before it."""
    columns = project(stage, clause)
    if stage.select.limit or not all(map(_is_cheap, columns.values())):
        computed = list(stage.env.computed.values())
        carried = stage.close([*columns.items(), *(("value", value) for _, value in computed)])
        nodes = [node for node, _ in computed]
        stage.env = stage.env.with_computed(zip(nodes, carried[len(columns) :], strict=True))
        columns = dict(zip(columns, carried, strict=False))
    if clause.where:
        env = _with_columns(stage.env, clause, columns)
        for condition in syntax.conjuncts(clause.where):
            restrict(env, condition)
    stage.rebind(columns)
    stage.defer_failing_conditions()


def _is_cheap(value: Value) -> bool:
    """Whether a value can simply be written again wherever it is used."""
    if value.type.is_element:
        return value.row is not None
    return value.is_constant or (len(value.sql.text) <= SHORT // 2 and not value.sql.has_subquery)


def _items(stage: Stage, clause: syntax.Projection) -> list[syntax.Item]:
    names = sorted(stage.env.variables) if clause.star else []
    if clause.star and not names and not clause.items and clause.word == "RETURN":
        raise Mistake("RETURN * has nothing to return: no variable is defined.", clause.at)
    explicit = {item.name for item in clause.items}
    items = [
        syntax.Item(clause.at, syntax.Variable(clause.at, n), n, False) for n in names if n not in explicit
    ]
    for item in clause.items:
        if any(item.name == other.name for other in items):
            raise Mistake(f"Two columns are named '{item.name}'. Rename one with AS.", item.at)
        items.append(item)
    return items


def _with_columns(env: Env, clause: syntax.Projection, columns: dict[str, Value]) -> Env:
    """The environment of ORDER BY and WHERE, where the columns hide the variables of the same names."""
    aliases = (item.name for item in clause.items if item.aliased)
    renamed = [name for name in aliases if env.variables.get(name) is not columns[name]]
    _refuse_hidden_elements(env, clause, {name: columns[name] for name in renamed})
    aggregates = [pair for pair in env.computed.values() if aggregates_in(pair[0])]
    return env.with_variables({name: columns[name] for name in renamed}).with_computed(aggregates)


def _refuse_hidden_elements(env: Env, clause: syntax.Projection, renamed: dict[str, Value]) -> None:
    """Explain `RETURN n.name AS n ORDER BY n.step`, where the column `n` hides the node `n`."""
    for node in syntax.walk((*(key.expression for key in clause.order), clause.where)):
        if isinstance(node, syntax.Property) and isinstance(node.subject, syntax.Variable):
            name = node.subject.name
            hidden, column = env.variables.get(name), renamed.get(name)
            if hidden and column and hidden.type.is_element and column.type in _PLAIN_TYPES:
                cause = f"Here '{name}' is the column of that name, {column.type}. Name it otherwise."
                raise Mistake(cause, node.subject.at)


def _row_count(stage: Stage, node: syntax.Expression) -> Sql:
    hidden = dict.fromkeys(stage.env.variables, "differs from row to row, so SKIP and LIMIT cannot use it.")
    value = expression(stage.env.restart(Select(stage.env.statement), stage.env.constants(), hidden), node)
    if value.type != types.INTEGER or (isinstance(value.constant, int) and value.constant < 0):
        raise Mistake("SKIP and LIMIT take an integer that is not negative.", node.at)
    return value.sql
