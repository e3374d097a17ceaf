"""The conditions that a shortest path must meet on its way."""

from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import UNNAMED, Hop, Vertex
from graphdb.query.plan.pattern import Chain


def constrain_search(chain: Chain, condition: syntax.Expression) -> None:
    """If a condition speaks of the shortest path of `chain`, make each hop of the search meet it.

    WHERE asks for the shortest of the paths that meet it. Merely filtering afterwards would lose those.
    """
    hop, path = chain.hops[0], chain.path_name
    if not syntax.variables(condition) & {path, *hop.inner_names} or _limits_length(condition, path):
        return
    if isinstance(condition, syntax.Quantifier) and condition.word in ("all", "none"):
        at = condition.at
        hop.inner_ends = hop.inner_ends or (Vertex(f"{UNNAMED}left", at), Vertex(f"{UNNAMED}right", at))
        if names := _items_of_one_hop(condition.source, hop, path):
            for name in names:
                one_item = syntax.ListLiteral(at, (syntax.Variable(at, name),))
                hop.conditions.append(condition._replace(source=one_item))
            return
    raise Mistake(
        "The search for a shortest path can heed all() and none() over its nodes or relationships, and an "
        "upper bound on its length. To filter the paths that it finds, put this after WITH * WHERE.",
        condition.at,
    )


def _items_of_one_hop(source: syntax.Expression, hop: Hop, path: str | None) -> list[str]:
    """If `source` lists the path's nodes or relationships, the variables that stand for them in one hop."""
    if _is_call(source, "nodes", path):
        return [end.name for end in hop.inner_ends]
    if _is_call(source, "relationships", path) or _is_variable(source, hop.name):
        return [hop.name]
    return []


def _limits_length(condition: syntax.Expression, path: str | None) -> bool:
    """Whether the condition is an upper bound on `length(path)`."""
    if not isinstance(condition, syntax.Binary):
        return False
    if condition.operator in ("<", "<="):
        low, high = condition.left, condition.right
    elif condition.operator in (">", ">="):
        low, high = condition.right, condition.left
    else:
        return False
    return _is_call(low, "length", path) and path not in syntax.variables(high)


def _is_call(node: syntax.Expression, function: str, variable: str | None) -> bool:
    """Whether `node` is `function(variable)`."""
    if not (isinstance(node, syntax.Call) and node.name == function and len(node.arguments) == 1):
        return False
    return _is_variable(node.arguments[0], variable)


def _is_variable(node: syntax.Expression, name: str | None) -> bool:
    return isinstance(node, syntax.Variable) and node.name == name
