"""OPTIONAL MATCH: the whole pattern, with its WHERE, is the right side of one LEFT JOIN.

    MATCH (n:Conv) OPTIONAL MATCH (n)-->(r:Relu) RETURN r.name

becomes

    SELECT optional_1.name_1 AS "r.name"
    FROM node AS n_1
    LEFT JOIN (
      SELECT flow_1.dst_id AS r_1, flow_1.src_id AS id_1, r_2.name AS name_1
      FROM flow AS flow_1
      JOIN node AS r_2 ON r_2.node_id = flow_1.dst_id
      WHERE flow_1.src_kind = 'Conv'
        AND flow_1.dst_kind = 'Relu'
    ) AS optional_1 ON optional_1.id_1 = n_1.node_id
    WHERE n_1.kind = 'Conv'
"""

from graphdb.query.parsing import syntax
from graphdb.query.plan.demand import Demand
from graphdb.query.sql.clauses.stage import Stage
from graphdb.query.sql.env import Env
from graphdb.query.sql.fragment import (
    sql,
)
from graphdb.query.sql.patterns.match import match
from graphdb.query.sql.select import FromItem
from graphdb.query.sql.values import Value


def optional_match(env: Env, clause: syntax.Match, demand: Demand) -> dict[str, Value]:
    """Join the clause to the SELECT of `env`, and give the variables that it introduces."""
    stage = Stage(env.for_subquery())
    stage.introduce(match(stage.env, clause, demand))
    inner, alias = stage.select, env.statement.name("optional")
    variables = {
        name: stage.export_to(env.select, alias, name, value, nullable=True)
        for name, value in stage.own_variables().items()
    }
    taken_out = inner.decorrelate()
    if taken_out is None:
        env.select.from_items.append(FromItem(inner, alias, join="LEFT JOIN LATERAL"))
        return variables
    on = []
    for test, _, correlation in taken_out:
        if correlation:
            test = sql("{} = {}", inner.export_as(alias, correlation.inner, "id"), correlation.outer)
        on.append(test)
    env.select.from_items.append(FromItem(inner, alias, on, "LEFT JOIN"))
    return variables
