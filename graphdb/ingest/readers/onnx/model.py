"""An ONNX model as a neutral graph."""

import re
from collections import ChainMap

import onnx
from google.protobuf.message import DecodeError

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Sliceable, Source
from graphdb.ingest.readers.names import scope_of_name
from graphdb.ingest.readers.onnx.metadata import read_metadata
from graphdb.ingest.readers.onnx.protos import as_setting, text
from graphdb.ingest.readers.onnx.runtime import is_optimized
from graphdb.ingest.readers.onnx.settings import settings_of
from graphdb.ingest.readers.onnx.skimming import skim
from graphdb.ingest.readers.onnx.stated import declared_inputs
from graphdb.ingest.readers.onnx.walk import TypedGraph, TypedNode, opsets_of, walk_model
from graphdb.ingest.readers.onnx.weightless import drop_weights, serialize_lean
from graphdb.ingest.sizes.inputs import bind_inputs
from graphdb.ingest.sizes.known import LATEST_OPSET, Known
from graphdb.ir import Graph, Model, Node, Order, ScopePath, Sort, Use, Value

_MODULE_ATTRIBUTE = re.compile(r"\w+(?:\.\w+)+")
_FIRST_IR_VERSION_WITH_OPSETS = 3
_FIRST_OPSET_WITH_LAST_AXIS_SOFTMAX = 13
_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
_ABOUT_FUNCTIONS = (
    "Each call of a function is one step, with steps and lifetimes of its own inside. For lifetimes in the "
    "steps of the whole model, save it after onnx.inliner.inline_local_functions."
)

_Values = ChainMap[str, Value]  # by name: a graph's own, then those of the graphs around it


def read_model(data: Sliceable, source: Source) -> Model:
    try:
        proto = onnx.ModelProto.FromString(data if isinstance(data, bytes) else skim(data))
    except DecodeError:
        raise DumpError(
            "the ONNX model is cut short, damaged, or nested more deeply than protobuf allows"
        ) from None
    return model_of(proto, source)


def model_of(proto: onnx.ModelProto, source: Source) -> Model:
    """This takes the weights out of `proto`."""
    if not proto.opset_import and proto.ir_version >= _FIRST_IR_VERSION_WITH_OPSETS:
        raise DumpError("the ONNX model is cut short: the list of its operator sets is missing")
    model = Model("onnx", "onnx", Order.LISTED, Graph(), prints_settings=True)
    model.producer = f"{text(proto.producer_name)} {text(proto.producer_version)}".strip() or None
    model.attrs["raw"] = {"ir_version": proto.ir_version}
    if (opset := opsets_of(proto.opset_import).get("")) is not None:
        model.attrs["opset"] = opset
    if is_optimized(proto):
        model.attrs["optimized"] = True

    drop_weights(proto, source)
    inputs = bind_inputs(source.binding, declared_inputs(proto.graph), shapes_may_disagree=True)
    typed, warnings = walk_model(proto, inputs)
    for code, message in warnings.items():
        model.warn(None, code, message)
    model.graph = _GraphBuilder(model, typed, ChainMap(), scope=(), is_main=True).build()
    if not model.graph.nodes:
        raise DumpError("the ONNX model has no nodes")
    if any(node.kind == "Call" for node in model.graph.nodes):
        model.inform(None, "functions", _ABOUT_FUNCTIONS)
    model.sizes = inputs.report(lambda: serialize_lean(proto))
    return model


class _GraphBuilder:
    def __init__(
        self, model: Model, typed: TypedGraph, outer: _Values, scope: ScopePath, is_main: bool = False
    ) -> None:
        self.model = model
        self.typed = typed
        self.local: dict[str, Value] = {}
        self.values = outer.new_child(self.local)
        self.scope = scope
        self.is_main = is_main
        self.graph = Graph(text(typed.proto.name) or None, runs=typed.runs)

    def build(self) -> Graph:
        for name, known in self.typed.inputs.items():
            self.graph.nodes.append(Node(text(name), None, kind="Input"))
            self.local[name] = _add_output(self.graph.nodes[-1], name, known)
        stored = [self.stored_node(name, known) for name, known in self.typed.stored.items()]
        # All results are declared before any is used, since a file's nodes need not be sorted.
        ops = [self.declare_node(typed) for typed in self.typed.nodes]
        unconnected = set(ops)
        for typed, node in zip(self.typed.nodes, ops, strict=True):
            node.inputs = [Use(self.value(name), port) for port, name in enumerate(typed.proto.input) if name]
            if any(use.value.producer in unconnected for use in node.inputs):
                self.model.order = Order.READY_FIRST
            unconnected.remove(node)
            self.add_bodies(typed, node)
        outputs = [
            Node(text(info.name), None, kind="Output", inputs=[Use(self.value(info.name), 0)])
            for info in self.typed.proto.output
        ]
        self.graph.nodes += [*stored, *ops, *outputs]
        return self.graph

    def stored_node(self, name: str, known: Known) -> Node:
        node = Node(text(name), None, kind="Constant")
        value = self.local[name] = _add_output(node, name, known)
        if self.is_main and _MODULE_ATTRIBUTE.fullmatch(text(name)):
            value.stored_as = text(name)
        value.literal = as_setting(known)
        if value.literal is not None:
            node.raw = {"value": value.literal}
        return node

    def declare_node(self, typed: TypedNode) -> Node:
        proto, call = typed.proto, typed.call
        name = text(proto.name)
        node = Node(
            name or None, call.op, scope=scope_of_name(name) or self.scope, domain=call.domain or None
        )
        node.kind = "Call" if typed.calls_function else None
        node.opset = None if call.opset == LATEST_OPSET else call.opset
        if proto.metadata_props:
            read_metadata(proto, node)
        for output, known in zip(proto.output, typed.results, strict=True):
            value = _add_output(node, output, known)
            if output and self.local.setdefault(output, value) is not value:
                self.model.warn(
                    None, "redefined-value", f"{text(output)} is defined twice; the first is used"
                )
        node.name = node.name or next((value.name for value in node.outputs), None)
        _add_settings(typed, node)
        return node

    def value(self, name: str) -> Value:
        if value := self.local.get(name) or self.values.get(name):
            return value
        self.model.warn(None, "undefined-value", f"{text(name)} is used but never defined")
        self.graph.nodes.append(Node(text(name), None, kind="Input"))
        self.local[name] = self.graph.nodes[-1].add_output(text(name))
        return self.local[name]

    def add_bodies(self, typed: TypedNode, node: Node) -> None:
        for typed_body in typed.bodies:
            is_function = typed.calls_function and typed_body is typed.bodies[-1]
            outer = ChainMap() if is_function else self.values
            body = _GraphBuilder(self.model, typed_body, outer, node.scope).build()
            node.bodies += (body,)
            inputs = [inner.outputs[0] for inner in body.nodes[: len(typed_body.inputs)]]
            for position, use in enumerate(node.inputs):
                # A function has no input for an operand that is left out. A Loop's body has.
                index = position if is_function else use.port
                if index is not None and index < len(inputs):
                    inputs[index].bound_to = use.value


def _add_output(node: Node, name: str, known: Known) -> Value:
    if not name:
        return node.add_output(sort=Sort.PLAIN)
    return node.add_output(text(name), known.type, Sort.CONTAINER if known.is_container else Sort.TENSOR)


def _add_settings(typed: TypedNode, node: Node) -> None:
    call = typed.call
    raw: dict[str, object] = {"domain": text(typed.proto.domain)} if typed.proto.domain else {}
    for name, attribute in call.attributes.items():
        if (setting := as_setting(attribute)) is not None:
            raw[name] = setting
            if call.op == "Constant" and node.outputs:
                node.outputs[0].literal = setting
    if call.op in _SOFTMAXES and (node.opset or 1) < _FIRST_OPSET_WITH_LAST_AXIS_SOFTMAX:
        raw.setdefault("axis", 1)
    node.raw = raw or None
    node.settings = settings_of(call)
