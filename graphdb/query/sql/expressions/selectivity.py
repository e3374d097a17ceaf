"""Guesses at the fraction of rows that a condition keeps. They decide from which end a repeat is walked."""

from graphdb.query.parsing import syntax
from graphdb.query.plan.labels import possible_kinds
from graphdb.query.sql.env import Env
from graphdb.schema.kinds import FAMILY_OF

NEARLY_UNIQUE = {"name", "step", "line", "node_id", "tensor_id"}


def selectivity(env: Env, condition: syntax.Expression) -> float:
    if isinstance(condition, syntax.HasLabels):
        return _label_selectivity(env, condition)
    if not (isinstance(condition, syntax.Binary) and condition.operator in ("=", "IN")):
        return 0.5
    sides = (condition.left, condition.right)
    keys = {side.key for side in sides if isinstance(side, syntax.Property)}
    if keys & {"model", "format"}:
        return 1.0  # it holds for both ends unify
    is_id = any(isinstance(side, syntax.Call) and side.name == "id" for side in sides)
    return 0.0001 if is_id or keys & NEARLY_UNIQUE else 0.1


def _label_selectivity(env: Env, condition: syntax.HasLabels) -> float:
    subject = condition.subject
    value = env.variables.get(subject.name) if isinstance(subject, syntax.Variable) else None
    if value is None or value.row is None or value.row.table != "node":
        return 1.0
    kinds = possible_kinds(condition.labels)
    if len(kinds) == len(FAMILY_OF):
        return 1.0
    if not env.statement.has_walks:
        return 0.1  # not worth a look at the data
    counts = env.statement.catalog.kind_counts(value.row.models)
    return (1 + sum(counts.get(kind, 0) for kind in kinds)) / (1 + sum(counts.values()))
