"""What the profiling executor adds to a graph: the types that it saw, and guards around specialised code."""

from graphdb.ingest.readers.torchscript.types import parse_type
from graphdb.ir import Graph, Node, Sort


def read_profile(node: Node) -> None:
    """Give the result of a prim::profile node the type that was seen at it."""
    raw = node.raw or {}
    sort, seen = parse_type(str(raw.get("profiled_type")))
    if sort is not Sort.TENSOR or not node.inputs:
        return
    result, operand = node.outputs[0], node.inputs[0].value
    if seen.shape is not None:
        result.type = seen
    elif raw.get("seen_none") and seen.dtype is None and operand.producer.op == "prim::GetAttr":
        # An optional parameter that the module does not have, such as a bias.
        operand.sort = result.sort = Sort.PLAIN
        operand.producer.kind = operand.stored_as = operand.role = None


def follow_specialised_code(main: Graph) -> None:
    """Take each guard to pass, as it does for the inputs that were profiled, so that no fallback runs."""
    graphs = [main]
    for graph in graphs:
        graphs += (body for node in graph.nodes for body in node.bodies)
    for graph in reversed(graphs):
        for node in graph.nodes:
            if node.op == "prim::If" and len(node.bodies) == 2 and _is_fallback(node.bodies[1]):
                node.bodies[0].runs, node.bodies[1].runs = 1, 0
                _take_returned_types(node)
            elif node.op == "prim::DifferentiableGraph" and node.bodies:
                _take_returned_types(node)


def _is_fallback(block: Graph) -> bool:
    return any(
        node.op == "prim::FallbackGraph" or (node.op == "prim::Constant" and "fallback" in (node.raw or ()))
        for node in block.nodes
    )


def _take_returned_types(owner: Node) -> None:
    """After its results, a differentiable graph returns what it saves for the backward pass."""
    for result, use in zip(owner.outputs, owner.bodies[0].nodes[-1].inputs, strict=False):
        if result.type.shape is None:
            result.type = use.value.type
