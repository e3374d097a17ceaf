"""An engine's layers as a neutral graph. They stand in running order, and are linked by tensor name."""

import re
from collections import defaultdict
from typing import Any

from graphdb.ingest.readers.tensorrt.buffers import Buffer, owner_of
from graphdb.ingest.readers.tensorrt.document import Document, Layer
from graphdb.ingest.readers.tensorrt.layers import describe, new_node
from graphdb.ingest.readers.tensorrt.tensors import add_tensor, type_of
from graphdb.ir import Graph, Model, Node, Order, Use, Value

_PROFILE = re.compile(r"\[profile +([0-9]{1,6})\]")
_NAMES_ONLY = (
    "the engine kept only the names of its layers, so there are no types, tensors or edges: "
    "build it again with --profilingVerbosity=detailed (ProfilingVerbosity.DETAILED in the builder's config)"
)


def read_engine(document: Document) -> Model:
    model = Model("tensorrt", None, Order.LISTED, Graph(), document.line, attrs={"optimized": True})
    model.states_aliases = model.runs_ops_on_weights = True
    layers, bindings = _first_profile(document, model)
    if bindings:
        model.attrs["raw"] = {"Bindings": bindings}
    if any(layer.type is None for layer in layers):
        model.warn(document.line, "names-only", _NAMES_ONLY)
        model.graph.nodes = list(map(_named_node, layers))
        return model
    model.prints_settings = True
    if not bindings:
        bindings = _guess_bindings(layers)
        model.inform(document.line, "no-bindings", "the engine's inputs and outputs are told from its layers")
    _Linker(model.graph, layers, bindings).link()
    return model


def _first_profile(document: Document, model: Model) -> tuple[list[Layer], list[str]]:
    """An engine has all its layers once for each optimization profile, and runs those of one."""

    def profile_of(name: str) -> int:
        match = _PROFILE.search(name)
        return int(match[1]) if match else 0

    first, *others = sorted({profile_of(layer.name) for layer in document.layers})
    if others:
        message = f"the engine has {len(others) + 1} optimization profiles, and only the first is read"
        model.inform(document.line, "other-profiles", message)
    bindings = [name for name in document.bindings or () if profile_of(name) == first]
    return [layer for layer in document.layers if profile_of(layer.name) == first], bindings


def _named_node(layer: Layer) -> Node:
    node = new_node(layer)
    node.op, node.kind, node.takes_step = None, "Other", True
    return node


def _guess_bindings(layers: list[Layer]) -> list[str]:
    """What nothing reads, and what nothing writes, but for the constants of Myelin's kernels."""
    written = dict.fromkeys(tensor["Name"] for layer in layers for tensor in layer.tensors("Outputs"))
    read = {tensor["Name"] for layer in layers for tensor in layer.tensors("Inputs")}
    inputs = [
        tensor["Name"]
        for layer in layers
        for port, tensor in enumerate(layer.tensors("Inputs"))
        if tensor["Name"] not in written and (port == 0 or "Location" in tensor)
    ]
    names = [*inputs, *(name for name in written if name not in read)]
    return [name for name in names if not name.startswith("__my")]


class _Linker:
    def __init__(self, graph: Graph, layers: list[Layer], bindings: list[str]) -> None:
        self.graph = graph
        self.layers = layers
        self.bindings = dict.fromkeys(bindings)
        self.unwritten: dict[str, Value] = {}  # the engine's inputs and its stored tensors
        self.buffers: dict[str, Buffer] = {}
        self.places: dict[Node, int] = {}
        self.reads: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)  # as each reader lists a name
        for layer in layers:
            for tensor in layer.tensors("Inputs"):
                self.reads[tensor["Name"]].append(tensor)

    def link(self) -> None:
        self.add_inputs()
        for layer in self.layers:
            self.add_layer(layer)
        for name in self.bindings:
            if name in self.buffers:
                value = self.buffers[name].read(None)
                self.graph.nodes.append(Node(name, None, kind="Output", inputs=[Use(value, 0)]))

    def add_inputs(self) -> None:
        """The bindings that no layer writes. A kernel of Myelin, which has no Location, may reshape one."""
        written = {tensor["Name"] for layer in self.layers for tensor in layer.tensors("Outputs")}
        for name in self.bindings:
            if name not in written:
                reads = self.reads[name] or [{"Name": name}]
                self.add_unwritten(next((read for read in reads if "Location" in read), reads[0]), None)

    def add_unwritten(self, tensor: dict[str, Any], line: int | None) -> None:
        node = Node(tensor["Name"], None, line, "Input" if tensor["Name"] in self.bindings else "Constant")
        self.unwritten[tensor["Name"]] = add_tensor(node, tensor)
        self.graph.nodes.append(node)

    def add_layer(self, layer: Layer) -> None:
        node = new_node(layer)
        for port, tensor in enumerate(layer.tensors("Inputs") + layer.tensors("Constants")):
            node.inputs.append(Use(self.read(tensor, layer), port))
        for tensor in layer.tensors("Outputs"):
            value = add_tensor(node, tensor)
            if layer.type == "NoOp" and node.inputs:
                value.alias_of = owner_of(node.inputs[0].value)
            name = tensor["Name"]
            if name not in self.buffers:
                most_read = max((type_of(read).elements or 0 for read in self.reads[name]), default=0)
                self.buffers[name] = Buffer(name, self.graph, self.places, most_read)
            self.buffers[name].write(value)
        self.graph.nodes += [*describe(layer, node), node]
        self.places[node] = len(self.places)

    def read(self, tensor: dict[str, Any], reader: Layer) -> Value:
        name = tensor["Name"]
        if name in self.buffers:
            return self.buffers[name].read(tensor)
        if name not in self.unwritten:
            self.add_unwritten(tensor, reader.line)
        return self.unwritten[name]
