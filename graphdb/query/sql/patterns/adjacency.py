"""All that one hop can cross, as a table of `src`, `dst`, `rel` and `model_id`, from left to right.

A walk joins it again and again, and a single hop needs it if it has several types or no direction.

    MATCH (a)-[:FEEDS|EDGE]->(b) RETURN id(b)

becomes

    SELECT hop_1.dst AS "id(b)"
    FROM (
      SELECT flow_1.src_id AS src, flow_1.dst_id AS dst, (flow_1.flow_id * ...) AS rel, ...
      FROM flow AS flow_1
      UNION ALL
      SELECT edge_1.src_id AS src, edge_1.dst_id AS dst, (edge_1.edge_id * ...) AS rel, ...
      FROM edge AS edge_1
    ) AS hop_1
"""

from graphdb.query import types
from graphdb.query.catalog import Models
from graphdb.query.plan.graph import LEFT, RIGHT, Hop, Traversal
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.compiler import restrict
from graphdb.query.sql.fragment import Sql, join, sql, subquery
from graphdb.query.sql.rows import RowRef, is_required
from graphdb.query.sql.select import Select
from graphdb.query.sql.values import Value, convert, node_value
from graphdb.query.types import Type

NOT_IN_A_REPEAT = "cannot be used in a repeated part, which sees only its own variables and constants."


def relationship_value(traversal: Traversal, row: RowRef) -> Value:
    return Value(row.id, types.relationship_of(traversal.rel.name), row=row)


def end_row(traversal: Traversal, row: RowRef, side: int, hint: str) -> RowRef:
    """The row at one side of the relationship that `row` holds. Rows that hold none are filtered out."""
    name = traversal.columns[side]
    if not is_required(row.table, name):
        row.select.where(sql("{} IS NOT NULL", row.column(name)))
    return row.neighbour(traversal.tables[side], name, hint)


def adjacency(
    env: Env, hop: Hop, column_types: tuple[Type, Type, Type], models: Models, starts: str | None = None
) -> Sql:
    """`column_types` are those of src, dst and rel. With `starts`, only the models in that table are read."""
    selects = (_one_traversal(env, hop, each, column_types, models, starts) for each in hop.traversals)
    return join("\nUNION ALL\n", (select.render() for select in selects))


def _one_traversal(
    env: Env,
    hop: Hop,
    traversal: Traversal,
    column_types: tuple[Type, Type, Type],
    models: Models,
    starts: str | None,
) -> Select:
    select = Select(env.statement)
    row = RowRef.scan(select, traversal.rel.table, traversal.rel.table, models)
    left, right = (end_row(traversal, row, side, traversal.tables[side]) for side in (LEFT, RIGHT))
    if starts:
        select.where(
            sql("{} IN {}", row.column("model_id"), subquery(sql("SELECT model_id FROM {}", starts)))
        )
    also_forwards = not traversal.forward and traversal._replace(forward=True) in hop.traversals
    if also_forwards and left.table == right.table:
        select.where(sql("{} <> {}", left.id, right.id))  # a loop counts once, not once in each direction
    values = (node_value(left), node_value(right), relationship_value(traversal, row))
    variables = env.constants() | {hop.name: values[2]}
    members = {hop.name: hop.type.members}
    for side, end in enumerate(hop.inner_ends):
        variables[end.name] = values[side]
        members[end.name] = frozenset(each.tables[side] for each in hop.traversals)
    inner = env.restart(select, variables, dict.fromkeys(env.variables, NOT_IN_A_REPEAT))
    for condition in hop.conditions:
        restrict(inner._replace(loop_members=members), condition)
    select.columns = [*zip(map(convert, values, column_types), ("src", "dst", "rel"), strict=True)]
    select.columns.append((row.column("model_id"), "model_id"))
    return select
