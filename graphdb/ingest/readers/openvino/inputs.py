"""What `--shape` and `--dim` can name: a network's inputs, and the states that it keeps between calls."""

import re

from graphdb.errors import DumpError
from graphdb.ingest.sizes.inputs import BoundInputs, bind_inputs, declared_axes, shape_text
from graphdb.ir import Binding, Graph, Node

PAST = "past"  # the symbol for the length of the states that start empty, as a KV cache does

_BOUNDS = re.compile(r"([0-9]{0,19})\.\.([0-9]{0,19})")


def is_dynamic(node: Node) -> bool:
    return node.outputs[0].type.elements is None


def empty_axes(node: Node) -> list[int]:
    """The dynamic axes of a state on which its initial value has the size 0."""
    if node.op != "ReadValue" or not node.inputs or not node.outputs:
        return []
    pairs = zip(node.inputs[0].value.type.shape or (), node.outputs[0].type.shape or (), strict=False)
    return [axis for axis, pair in enumerate(pairs) if pair == (0, None)]


def hold_states(graph: Graph) -> None:
    """A dynamic state, such as a KV cache, takes memory before its layer reads it and after one writes it."""
    for node in graph.nodes:
        if node.op == "ReadValue" and node.outputs and is_dynamic(node):
            node.outputs[0].held_from_start = True
        elif node.op == "Assign" and node.inputs and node.inputs[0].value.type.elements is None:
            node.inputs[0].value.held_to_end = True


def bind(graph: Graph, binding: Binding) -> tuple[BoundInputs, dict[Node, tuple[int, ...]]]:
    """What applies of the binding, and the shapes that it gives. Raises DumpError if one does not fit."""
    named = _by_name(graph)
    # Of several names for one input, the last counts.
    chosen = {named[name]: name for name in binding.shapes if name in named}
    inputs = bind_inputs(
        Binding(binding.dims, {name: binding.shapes[name] for name in chosen.values()}),
        {name: node.outputs[0].type.shape for name, node in named.items()},
        [PAST] if any(map(empty_axes, named.values())) else [],
    )
    for node, name in chosen.items():
        _check_bounds(name, node, binding.shapes[name])
    return inputs, {node: tuple(binding.shapes[name]) for node, name in chosen.items()}


def _by_name(graph: Graph) -> dict[str, Node]:
    """By the names of their tensors, and where that is no other's, by the name of the layer."""
    nodes = [node for node in graph.nodes if node.op in ("Parameter", "Input") and node.outputs]
    states = [node for node in graph.nodes if node.op == "ReadValue" and node.outputs and is_dynamic(node)]
    named: dict[str, Node] = {}
    for group in (nodes, states):
        for node in group:
            value = node.outputs[0]
            for name in (value.raw or {}).get("names", [value.name]):
                named.setdefault(name or "", node)
        for node in group:
            named.setdefault(node.name or "", node)
    named.pop("", None)
    return named


def _check_bounds(name: str, node: Node, shape: tuple[int, ...]) -> None:
    declared = declared_axes(node.outputs[0].type) or ()
    for axis, (text, size) in enumerate(zip(declared, shape, strict=False)):
        bounds = _BOUNDS.fullmatch(text) if isinstance(text, str) else None
        if bounds and not int(bounds[1] or 0) <= size <= int(bounds[2] or size):
            raise DumpError(
                f"the input {name} is {shape_text(declared)} and cannot be {shape_text(shape)}: "
                f"axis {axis} is bounded to {text}"
            )
