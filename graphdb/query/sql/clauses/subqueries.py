"""EXISTS { }, COUNT { } and COLLECT { }, which patterns in expressions also become.

    MATCH (n) WHERE (n)-->(:Relu) RETURN n.name

becomes

    SELECT n_1.name AS "n.name"
    FROM node AS n_1
    WHERE n_1.node_id IN (
        SELECT flow_1.src_id
        FROM flow AS flow_1
        WHERE flow_1.dst_kind = 'Relu'
      )
"""

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.sql.clauses.pipeline import run_clauses
from graphdb.query.sql.clauses.stage import Stage
from graphdb.query.sql.env import Env
from graphdb.query.sql.fragment import (
    TRUE,
    call,
    column,
    condition,
    join,
    sql,
)
from graphdb.query.sql.select import Correlation, FromItem, Select
from graphdb.query.sql.values import Value, boolean

# Below this selectivity of the rows outside, a subquery stays correlated.
FEW_ROWS = 0.01


def compile_subquery(env: Env, node: syntax.Subquery) -> Value:
    if node.bare:
        _check_no_new_variables(env, node)
    stage = Stage(env.for_subquery()._replace(computed={}))
    columns = list(run_clauses(stage, node.clauses, existence=node.word == "EXISTS").items())
    if node.word == "EXISTS":
        if node is env.must_hold and _join_instead(env, stage.select):
            return boolean(TRUE)
        return _exists(env, stage.select)
    if node.word == "COUNT":
        if stage.select.limit:
            stage.close()
        return _count(env, stage.select)
    if len(columns) != 1:
        raise Mistake("COLLECT { } ends with a RETURN of one column.")
    as_rows = stage.as_rows(columns[0][1], skips_null=False)
    (item,) = stage.close(columns)
    items = item.sql
    if stage.order:
        items = sql("{} ORDER BY {}", items, join(", ", (key.render() for key in stage.order)))
    stage.select.export(sql("coalesce(list({}), [])", items), "items")
    return Value(stage.select.as_subquery(), types.list_of(item.type), as_rows=as_rows)


def _join_instead(env: Env, rows: Select) -> bool:
    """Make a join of an EXISTS that links tables which nothing else joins.

    That is so in `MATCH (a), (b) WHERE (a)-->(b)`. As a filter, it would be run on their cross product.
    """
    correlated = [each for each in rows.conditions if each.sql.aliases & rows.outer_aliases()]
    ids = [each.correlation for each in correlated if each.correlation]
    linked = frozenset[str]().union(*(outer.aliases for _, outer in ids))
    if len(ids) < len(correlated) or not linked <= env.select.aliases() or env.select.are_joined(linked):
        return False
    if not rows.decorrelate():
        return False
    alias, rows.distinct = env.statement.name("pairs"), True
    on = [sql("{} = {}", rows.export_as(alias, inner, "id"), outer) for inner, outer in ids]
    env.select.from_items.append(FromItem(rows, alias, on))
    return True


def _exists(env: Env, rows: Select) -> Value:
    correlation = _decorrelate(env, rows)
    if correlation is None:
        return boolean(sql("EXISTS {}", rows.as_subquery()))
    rows.columns = [(correlation.inner, "")]
    return boolean(condition("{} IN {}", correlation.outer, rows.as_subquery()))


def _count(env: Env, rows: Select) -> Value:
    correlation = _decorrelate(env, rows)
    count = rows.export(sql("count(*)"), "count")
    if correlation is None:
        return Value(rows.as_subquery(), types.INTEGER)
    alias = env.statement.name("counts")
    rows.group_by = [correlation.inner]
    on = [sql("{} = {}", rows.export_as(alias, correlation.inner, "id"), correlation.outer)]
    env.select.from_items.append(FromItem(rows, alias, on, "LEFT JOIN"))
    return Value(call("coalesce", column(alias, count), 0), types.INTEGER)


def _decorrelate(env: Env, rows: Select) -> Correlation | None:
    """If a subquery depends on the many rows outside by just one id, take that out and return it.

    Running it once for all ids is then several times as fast as what DuckDB makes of the correlation.
    """
    correlated = [each for each in rows.conditions if each.sql.aliases & rows.outer_aliases()]
    correlation = correlated[0].correlation if len(correlated) == 1 else None
    if correlation is None or not correlation.outer.aliases <= env.select.aliases():
        return None
    if env.select.selectivity() < FEW_ROWS:
        return None
    return correlation if rows.decorrelate() else None


def _check_no_new_variables(env: Env, node: syntax.Subquery) -> None:
    """In a bare pattern, an unknown name is far more often a typo than a wish for any node."""
    for part in syntax.walk(node.clauses):
        if not isinstance(part, syntax.NodePattern | syntax.RelationshipPattern):
            continue
        variable = part.variable
        if variable and variable.name not in env.variables:
            cause = f"The variable '{variable.name}' is not defined, and a bare pattern cannot introduce it."
            raise Mistake(f"{cause} Leave it out, or put the pattern in EXISTS {{ }}.", variable.at)
