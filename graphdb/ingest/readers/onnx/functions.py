"""A model's local functions, each of which becomes a graph of its own for every call."""

from collections.abc import Iterable, Mapping

import onnx
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto

from graphdb.errors import DumpError
from graphdb.ingest.readers.onnx.protos import all_nodes, text
from graphdb.ir import MAX_DEPTH

# A few functions that each call the next twice would unfold without end.
MOST_UNFOLDED_NODES = 2_000_000

_Key = tuple[str, str, str]


class Functions:
    """Finds the function that a node calls. Refuses a model whose calls would not end."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._by_key = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._sizes: dict[_Key, int] = {}
        if self._by_key and self.unfolded_size(model.graph.node) > MOST_UNFOLDED_NODES:
            raise DumpError(f"its functions unfold to more than {MOST_UNFOLDED_NODES:,} nodes")

    def called_by(self, node: NodeProto) -> FunctionProto | None:
        return self._by_key.get(_key(node)) if self._by_key else None

    def unfolded_size(self, nodes: Iterable[NodeProto], depth: int = 0) -> int:
        """How many nodes these are with their bodies, and with a function's nodes for each call."""
        if depth > MAX_DEPTH:
            raise DumpError(f"its functions call themselves, or are nested more than {MAX_DEPTH} deep")
        size = 0
        for key in map(_key, all_nodes(nodes)):
            if key in self._by_key and key not in self._sizes:
                self._sizes[key] = self.unfolded_size(self._by_key[key].node, depth + 1)
            size += 1 + self._sizes.get(key, 0)
        return size


def body_for_call(function: FunctionProto, call: NodeProto) -> GraphProto:
    """The function as an untyped graph, with the call's attributes in place of references to them."""
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}
    body = GraphProto(name=text(function.name), node=function.node, value_info=function.value_info)
    passed = {name for name, operand in zip(function.input, call.input, strict=False) if operand}
    omitted = set(function.input) - passed
    body.input.extend(onnx.ValueInfoProto(name=text(name)) for name in function.input if name in passed)
    body.output.extend(onnx.ValueInfoProto(name=text(name)) for name in function.output)
    for node in all_nodes(body.node):
        _fill_references(node, given)
        for port, name in enumerate(node.input):
            if name in omitted:
                node.input[port] = ""
    return body


def _fill_references(node: NodeProto, given: Mapping[str, AttributeProto]) -> None:
    """An attribute that refers to one which the call leaves out is left out too."""
    for index in reversed(range(len(node.attribute))):
        attribute = node.attribute[index]
        name, reference = text(attribute.name), attribute.ref_attr_name
        if reference in given:
            attribute.CopyFrom(given[reference])
            attribute.name = name
        elif reference:
            del node.attribute[index]


def _key(node: NodeProto) -> _Key:
    return node.domain, node.op_type, node.overload
