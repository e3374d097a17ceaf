"""From NNCF's nodes and edges to the neutral graph."""

import re
from collections.abc import Iterator
from typing import Any

from graphdb.ingest.readers.dot.labels import DRAWING, label_lines, parse_value
from graphdb.ingest.readers.dot.links import Link, connect
from graphdb.ingest.readers.dot.nncf.edges import read_link, shape_bracket
from graphdb.ingest.readers.dot.nncf.names import (
    dialect_of_names,
    dialect_of_ops,
    infer_ops,
    operand_names,
    scope_of,
)
from graphdb.ingest.readers.dot.nncf.records import is_record, read_record
from graphdb.ingest.readers.dot.tree import DotGraph, DotNode
from graphdb.ingest.readers.pytorch import is_buffer
from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import Graph, Model, Node, Order, TensorType, Value

_NUMBERED = re.compile(r"([0-9]{1,18}) (.*)", re.DOTALL)
_NOT_RAW = DRAWING | {"type", "op"}
_STORING_OPS = {"nncf_model_const", "get_attr", "Constant", "Const"}
_ENDING_OPS = {"nncf_model_output", "output", "Result", "NoOp", "AssignVariableOp"}
_SAMPLE = 20  # nodes or edges that are enough to tell a style by


def recognise(dot: DotGraph) -> bool:
    boxes = list(dot.nodes.values())
    sample = boxes[:_SAMPLE]
    described = [box for box in sample if box.attrs]
    if 2 * sum(_is_typed(box) or is_record(box) for box in described) > len(described):
        return True
    if any(box.attrs.get("op") == "Placeholder" and len(box.attrs) == 1 for box in sample):
        return True
    links = [read_link(edge.attrs) if "label" in edge.attrs else None for edge in dot.edges[:_SAMPLE]]
    if sample and all(_NUMBERED.match(box.id) for box in sample):
        return any("nncf_model_" in box.id for box in sample) or (bool(links) and None not in links)
    # What is left is `to_pydot` in its short styles: numbers as ids, calls as labels, ports on the edges.
    has_ports = bool(links) and all(link and link.output is not None for link in links)
    return has_ports and any(box.id.isdigit() and "/" in box.attrs.get("label", "") for box in boxes)


def _is_typed(box: DotNode) -> bool:
    attrs = box.attrs
    if "type" not in attrs and "op" not in attrs:
        return False
    numbered = _NUMBERED.match(box.id)
    if numbered:
        return attrs.get("id", numbered[1]).isdigit()
    return "metatype" in attrs or attrs.get("type", "").startswith("nncf_model_")


def read(dot: DotGraph) -> Model:
    model = Model("nncf", None, Order.READY_FIRST, Graph(dot.root.name), dot.line)
    nodes: dict[DotNode, Node] = {}
    stated_types: dict[Node, dict[int | None, TensorType]] = {}
    for box in dot.nodes.values():
        if is_record(box):
            node, types = read_record(box)
            nodes[box], stated_types[node] = node, types
        else:
            nodes[box] = _node(box)
    model.graph.nodes = list(nodes.values())
    connect(_links(dot, nodes, model))
    if stated_types:
        model.dialect = "torch"
    elif ops := {node.op for node in nodes.values() if node.op}:
        model.dialect = dialect_of_ops(ops)
    else:
        _read_names_alone(dot, model)
    for box, node in nodes.items():
        _complete(box, node, model)
    for node, types in stated_types.items():
        _apply_types(node, types)
    if model.dialect == "torch":
        _order_by_id(dot, nodes, model)
    model.dialect = model.dialect or "any"
    return model


def _node(box: DotNode) -> Node:
    attrs, name = box.attrs, box.id
    raw: dict[str, Any] = {key: parse_value(text) for key, text in attrs.items() if key not in _NOT_RAW}
    if label := attrs.get("label"):
        if label.replace(":", "^") == name:  # older pydot took a colon for the start of a port
            name = str(label)
        elif name.isdigit():
            name = " ".join(label_lines(attrs, name))
        else:
            raw["label"] = str(label)
    if numbered := _NUMBERED.match(name):
        name = numbered[2]
        if "id" not in raw:
            raw["id"] = int(numbered[1])
    elif box.id.isdigit():
        raw.setdefault("id", parse_value(box.id))
    return Node(name, str(attrs.get("type") or attrs.get("op") or "") or None, box.line, raw=raw or None)


def _links(dot: DotGraph, nodes: dict[DotNode, Node], model: Model) -> Iterator[tuple[Node, Node, Link]]:
    known: dict[int, Link | None] = {}  # edges that print the same attributes share one object
    for edge in dot.edges:
        link = known.get(id(edge.attrs))
        if link is None:
            link = known[id(edge.attrs)] = read_link(edge.attrs)
        if link is None:
            message = f"This edge's label was not understood, and is left out: {excerpt(edge.attrs['label'])}"
            model.warn(edge.line, "unread-label", message)
        yield nodes[edge.tail], nodes[edge.head], link or Link()


def _read_names_alone(dot: DotGraph, model: Model) -> None:
    nodes = model.graph.nodes
    bracket = shape_bracket(dot.edges[0].attrs) if dot.edges else ""
    model.dialect = dialect_of_names([node.name or "" for node in nodes], bracket)
    infer_ops(nodes, model.dialect)
    message = "The graph prints no types, so ops were taken from the names of nodes."
    if model.dialect in ("torch", "onnx"):
        model.inform(dot.line, "op-from-name", message)
    else:  # OpenVINO names a fused op after any of its parts
        model.warn(dot.line, "op-from-name", f"{message} They may be wrong: dump_graph() prints the types.")


def _complete(box: DotNode, node: Node, model: Model) -> None:
    name = node.name or ""
    if node.op is None and node.kind is None:
        node.kind = "Other"
    if not box.statements:
        model.warn(box.line, "undefined-node", f"'{excerpt(box.id)}' is used but never defined.")
    elif node.kind == "Other" and "type" not in box.attrs:
        model.warn(box.line, "unknown-op", f"Nothing tells the op of '{excerpt(name)}'.")
    if not node.outputs and node.op not in _ENDING_OPS and node.kind != "Output":
        node.add_output()
    if "/" in name:
        node.scope = scope_of(name, model.dialect)
    if operands := dict(enumerate(operand_names(node))):
        node.inputs = [
            use if use.port is None else use._replace(keyword=operands.get(use.port)) for use in node.inputs
        ]
    if node.outputs and (node.op in _STORING_OPS or node.kind in ("Parameter", "Constant")):
        _describe_stored(node.outputs[0], name, model.dialect)


def _describe_stored(value: Value, name: str, dialect: str | None) -> None:
    if dialect == "torch" and "." in name:
        value.stored_as = name
    elif name.startswith("self."):  # OpenVINO's other constants are named after ops, and may share a name
        value.stored_as = name.removeprefix("self.")
    if is_buffer(name):
        value.role = "constant"
    elif value.producer.op == "get_attr" and name.endswith(("weight", "bias")):  # FX's names have no dots
        value.role = "weight"


def _apply_types(node: Node, types: dict[int | None, TensorType]) -> None:
    if None in types:
        node.outputs[0].type = types[None]
    for use in node.inputs:
        if use.port is not None and use.port in types:
            use.value.type = types[use.port]


def _order_by_id(dot: DotGraph, nodes: dict[DotNode, Node], model: Model) -> None:
    """PyTorch's calls are numbered as they run, unless a loop's turns were folded into a cycle."""
    ids: dict[DotNode, int] = {}
    for box, node in nodes.items():
        number = node.raw.get("id") if node.raw else parse_value(box.id)
        if not isinstance(number, int):
            return
        ids[box] = number
    if all(ids[edge.tail] < ids[edge.head] for edge in dot.edges):
        model.order = Order.LISTED
        model.graph.nodes = [nodes[box] for box in sorted(ids, key=ids.__getitem__)]
