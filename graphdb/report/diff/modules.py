"""One module of a model, cut out so that it can be compared as a model is."""

from collections.abc import Sequence
from dataclasses import replace

from graphdb.errors import Error
from graphdb.report.graph import Node, Use
from graphdb.report.scope_paths import find_path
from graphdb.report.subject import Subject

_WITHIN = """
    WITH RECURSIVE within (scope_id) AS (
        SELECT CAST($scope AS BIGINT)
        UNION ALL
        SELECT s.scope_id FROM scope s JOIN within w ON s.parent_id = w.scope_id WHERE s.model_id = $model
    )
    SELECT scope_id FROM within"""
_TOTALS = ("steps", "parameters", "macs", "uncosted_ops")


def cut_out(subject: Subject, nodes: Sequence[Node], path: str) -> tuple[Subject, list[Node]]:
    """A subject with the module's totals, and its nodes with an input for each tensor that enters."""
    ids = dict(subject.rows("SELECT path, scope_id FROM scope WHERE model_id = $model ORDER BY scope_id"))
    path = find_path(subject.model["name"], path, ids)
    scope_id = ids[path]
    scope_ids = {scope_id for (scope_id,) in subject.rows(_WITHIN, scope=scope_id)}
    inside: dict[Node, None] = {}
    for node in nodes:  # an owner stands before its bodies
        if node in inside or (node.scope_id in scope_ids and node.family not in ("Stored", "Boundary")):
            inside[node] = None
            inside.update(dict.fromkeys(inner for body in node.bodies for inner in body))
    if not any(node.step is not None for node in inside):
        raise Error(f"The scope '{path}' has no ops, only weights or constants.")
    inputs: dict[int, Node] = {}
    for node in inside:
        node.uses = [use if use.source in inside else _from_outside(use, inputs) for use in node.uses]
    [totals] = subject.rows(
        """SELECT ops, parameters, macs, uncosted_ops FROM v_scope_cost
        WHERE model_id = $model AND scope_id = $scope""",
        scope=scope_id,
    )
    model = subject.model | dict(zip(_TOTALS, totals, strict=True))
    model |= {"title": f"{model['name']} {path}", "peak_bytes": None}
    return subject._replace(model=model), [*inputs.values(), *inside]


def _from_outside(use: Use, inputs: dict[int, Node]) -> Use:
    """A weight or a number stays an operand of its reader. Any other tensor gets an input."""
    tensor = use.tensor
    if tensor is None or (use.source.step is None and tensor.role in ("weight", "constant")):
        return use
    tensor = tensor._replace(port=0)
    if tensor.id not in inputs:
        inputs[tensor.id] = replace(
            use.source,
            op=None,
            kind="Input",
            family="Boundary",
            step=None,
            attrs={},
            nested=True,  # so that, like a body's input, it has no row for being added or removed
            results=[tensor],
            uses=[],
            bodies=[],
        )
    return use._replace(source=inputs[tensor.id], tensor=tensor)
