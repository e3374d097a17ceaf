"""CALL (x) { }: a subquery that runs for each row, and whose rows are joined to it.

    MATCH (m:Model) CALL (m) { MATCH (n)-[:IN_MODEL]->(m) RETURN n.name AS name } RETURN name

becomes

    SELECT call_1.name_1 AS "name"
    FROM model AS m_1
    JOIN LATERAL (
      SELECT n_1.name AS name_1
      FROM node AS n_1
      WHERE n_1.model_id = m_1.model_id
    ) AS call_1 ON true
"""

from collections.abc import Callable, Sequence

from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.sql.clauses.stage import Stage
from graphdb.query.sql.select import FromItem, Select
from graphdb.query.sql.values import Value

RunClauses = Callable[[Stage, Sequence[syntax.Clause]], dict[str, Value]]

NOT_IMPORTED = "is not passed to this subquery. List it in the parentheses after CALL."


def call_subquery(run_clauses: RunClauses, stage: Stage, clause: syntax.CallSubquery) -> None:
    env = stage.env
    imported = env.variables
    if clause.imports is not None:
        imported = {variable.name: env.lookup(variable) for variable in clause.imports}
    hidden = {**env.hidden, **dict.fromkeys(env.variables, NOT_IMPORTED)}
    inner = Stage(env.restart(Select(env.statement, env.select), imported, hidden))
    columns = run_clauses(inner, clause.clauses)
    alias, variables = env.statement.name("call"), {}
    for name, value in columns.items():
        if name not in env.variables:
            variables[name] = inner.export_to(env.select, alias, name, value, nullable=clause.optional)
        elif name not in imported or value.sql != imported[name].sql:
            cause = f"The variable '{name}' is already defined. Return it under another name, with AS."
            raise Mistake(cause, clause.clauses[-1].at)
    if inner.ordered:
        stage.order += [
            key._replace(sql=inner.select.export_as(alias, key.sql, "sort")) for key in inner.order
        ]
        stage.ordered = stage.ordered or stage.single_row
    join = "LEFT JOIN LATERAL" if clause.optional else "JOIN LATERAL"
    env.select.from_items.append(FromItem(inner.select, alias, join=join))
    stage.introduce(variables)
    stage.single_row = False
    if any(isinstance(node, syntax.Projection) and (node.limit or node.skip) for node in syntax.walk(clause)):
        stage.close(may_vary=True)
