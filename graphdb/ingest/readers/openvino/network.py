"""The layers and edges of a <net>, and of the bodies nested in it, as a neutral graph."""

import re
from typing import Any, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.names import scope_of_name
from graphdb.ingest.readers.openvino import legacy
from graphdb.ingest.readers.openvino.document import Document, Element
from graphdb.ingest.readers.openvino.execution import read_execution_graph
from graphdb.ingest.readers.openvino.port_maps import PortMap, port_map_of
from graphdb.ingest.readers.openvino.values import DYNAMIC_RANK, attribute_value, port_type, tensor_names
from graphdb.ir import MAX_DEPTH, Graph, Model, Node, Order, TensorType, Use, Value

_PORT_MAP_OF_BODY = {"body": "port_map", "then_body": "then_port_map", "else_body": "else_port_map"}
_FIRST_VERSION_WITH_RESULTS = 10
# The rank of their result needs only the rank of their first operand, not its sizes.
_RANK_FOLLOWS_FIRST_OPERAND = ("Reduce", "Gather")
_OPSET = re.compile(r"opset([0-9]{1,4})")
_MODULE_ATTRIBUTE = re.compile(r"(?:self\.)?((?:\w+\.)+\w+?)(?:_compressed)?")
_PRODUCERS = {
    "rt_info/Runtime_version": "OpenVINO",
    "rt_info/MO_version": "Model Optimizer",
    "meta_data/MO_version": "Model Optimizer",
}


class _Layer(NamedTuple):
    element: Element
    node: Node
    input_ports: dict[str | None, int]  # the operand's index, by port id
    outputs: dict[str | None, Value]  # by port id
    bodies: list[Element]


class Network(NamedTuple):
    model: Model
    port_maps: dict[Graph, PortMap]  # of the bodies


def read_network(document: Document) -> Network:
    net = document.net
    model = Model("openvino", None, Order.READY_FIRST, Graph(net.get("name")), document.line)
    model.prints_settings = True
    model.attrs["raw"] = {key: attribute_value(text) for key, text in net.items()}
    for path, tool in _PRODUCERS.items():
        if (version := net.find(path)) is not None:
            model.producer = model.producer or f"{tool} {version.get('value', '')}".strip()
    reader = _NetworkReader(document, model)
    reader.read_graph(net, model.graph, None, depth=0)
    if not model.graph.nodes:
        raise DumpError("the OpenVINO IR has no layers", document.line)
    read_execution_graph(model)
    return Network(model, reader.port_maps)


def all_nodes(graph: Graph) -> list[Node]:
    """Those of its bodies too."""
    nodes = list(graph.nodes)
    for node in nodes:
        nodes += (inner for body in node.bodies for inner in body.nodes)
    return nodes


class _NetworkReader:
    def __init__(self, document: Document, model: Model) -> None:
        self.document = document
        self.model = model
        version = model.attrs["raw"].get("version")
        self.is_legacy = isinstance(version, int) and version < _FIRST_VERSION_WITH_RESULTS
        self.offsets_of_stored: dict[str, Any] = {}
        self.port_maps: dict[Graph, PortMap] = {}

    def read_graph(self, element: Element, graph: Graph, owner: _Layer | None, depth: int) -> None:
        layers: dict[str | None, _Layer] = {}
        for child in element.iterfind("layers/layer"):
            layer = self.read_layer(child)
            if layers.setdefault(child.get("id"), layer) is not layer:
                raise DumpError(f"two layers have the id {child.get('id')}", layer.node.line)
            if self.is_legacy:
                legacy.modernise(layer.node)
                graph.nodes += legacy.weight_nodes(child, layer.node, len(layer.input_ports))
            graph.nodes.append(layer.node)
        for edge in element.iterfind("edges/edge"):
            self.read_edge(edge, layers)
        if owner:
            tag, nodes = _PORT_MAP_OF_BODY[str(element.tag)], {id: layer.node for id, layer in layers.items()}
            self.read_port_map(owner, tag, layers, graph)
            self.port_maps[graph] = port_map_of(owner.element, tag, nodes)
        elif self.is_legacy:
            _return_unread(graph)
        for layer in layers.values():
            self.check_inputs(layer)
            _doubt_scalars(layer.node)
            if layer.bodies and depth == MAX_DEPTH:
                raise DumpError(f"graphs are nested more than {MAX_DEPTH} deep", layer.node.line)
            for body in layer.bodies:
                layer.node.bodies += (Graph(str(body.tag)),)
                self.read_graph(body, layer.node.bodies[-1], layer, depth + 1)

    def read_layer(self, element: Element) -> _Layer:
        name, op, line = element.get("name"), element.get("type"), self.document.layer_lines.get(element)
        if not op:
            raise DumpError(f"layer {element.get('id')} has no type", line)
        node = Node(name, op, line, scope=scope_of_name(name or ""))
        layer = _Layer(element, node, {}, {}, [])
        raw: dict[str, Any] = {}
        data = outputs = None
        for child in element:
            tag = child.tag
            if tag == "input":
                layer.input_ports.update((port.get("id"), index) for index, port in enumerate(child))
            elif tag == "output":
                outputs = child
            elif tag == "data" or str(tag).endswith(("_data", "-data")):
                data = child
                raw.update((key, attribute_value(text)) for key, text in child.items())
            elif tag in _PORT_MAP_OF_BODY:
                layer.bodies.append(child)
            elif tag == "rt_info":
                raw["rt_info"] = {item.get("name", str(item.tag)): item.get("value", True) for item in child}
        if version := element.get("version"):
            if opset := _OPSET.fullmatch(version):
                node.opset = int(opset[1])
            else:
                raw["version"] = version
        node.raw = raw or None
        for port in () if outputs is None else outputs:
            layer.outputs[port.get("id")] = _read_output(layer, port, data)
        if op == "Const" and name and node.outputs:
            node.outputs[0].stored_as = self.stored_name(name, raw.get("offset"))
        return layer

    def stored_name(self, layer_name: str, offset: Any) -> str | None:
        """The weight's name in the user's code, unless another constant has it already."""
        match = (
            _MODULE_ATTRIBUTE.fullmatch(layer_name) if "." in layer_name and len(layer_name) < 500 else None
        )
        return match[1] if match and self.offsets_of_stored.setdefault(match[1], offset) == offset else None

    def read_edge(self, edge: Element, layers: dict[str | None, _Layer]) -> None:
        source, target = layers.get(edge.get("from-layer")), layers.get(edge.get("to-layer"))
        value = source.outputs.get(edge.get("from-port")) if source else None
        port = target.input_ports.get(edge.get("to-port")) if target else None
        if value and target and port is not None:
            target.node.inputs.append(Use(value, port))
            return
        end = "to" if value else "from"
        self.model.warn(
            self.document.line + edge.sourceline - 1 if edge.sourceline else None,
            "undefined-value",
            f"an edge runs {end} port {edge.get(f'{end}-port')} of layer {edge.get(f'{end}-layer')},"
            " which is not declared",
        )

    def check_inputs(self, layer: _Layer) -> None:
        inputs = layer.node.inputs
        if len(inputs) > 1:
            inputs.sort(key=lambda use: use.port or 0)
        if len(inputs) < len(layer.input_ports) or self.is_legacy:
            connected = {use.port for use in inputs}
            for port_id, index in layer.input_ports.items():
                if index not in connected:
                    message = f"no edge reaches port {port_id} of layer {layer.node.name}"
                    self.model.warn(layer.node.line, "undefined-value", message)

    def read_port_map(self, owner: _Layer, tag: str, layers: dict[str | None, _Layer], body: Graph) -> None:
        """Bind a body's inputs to its owner's. Before version 10 a body has no Parameter or Result."""
        operands = {use.port: use.value for use in owner.node.inputs}
        for link in owner.element.iterfind(f"{tag}/*"):
            inner, inner_port = layers.get(link.get("internal_layer_id")), link.get("internal_port_id")
            outer = operands.get(owner.input_ports.get(link.get("external_port_id")))
            if inner is None:
                message = f"the port map names layer {link.get('internal_layer_id')}, which is not declared"
                self.model.warn(owner.node.line, "undefined-value", message)
            elif link.tag == "input" and inner_port in inner.input_ports:
                body.nodes.append(Node(None, None, inner.node.line, "Input"))
                value = body.nodes[-1].add_output()
                value.bound_to = outer
                inner.node.inputs.append(Use(value, inner.input_ports[inner_port]))
            elif link.tag == "input" and inner.node.outputs:
                inner.node.outputs[0].bound_to = outer
            elif link.tag == "output" and inner_port in inner.outputs:
                body.nodes.append(
                    Node(None, None, inner.node.line, "Output", inputs=[Use(inner.outputs[inner_port], 0)])
                )


def _read_output(layer: _Layer, port: Element, data: Element | None) -> Value:
    declared = data if data is not None and layer.node.op in ("Const", "Parameter") else None
    precision = port.get("precision") or layer.element.get("precision")
    declared_shape = None
    if declared is not None:
        precision, declared_shape = declared.get("element_type") or precision, declared.get("shape")
    dims = tuple([dim.text for dim in port.iterchildren("dim")])
    names = port.get("names")
    all_names = tensor_names(names) if names else [layer.node.name or ""]
    value = layer.node.add_output(all_names[0] or None, port_type(precision, dims, declared_shape))
    if len(all_names) > 1:
        value.raw = {"names": all_names}
    return value


def _doubt_scalars(node: Node) -> None:
    """A port of dynamic rank is printed as a scalar's is, so the layer's operands must tell them apart."""
    for value in node.outputs:
        if value.type.shape == () and _may_lose_rank(node):
            value.type = TensorType(value.type.dtype)


def _may_lose_rank(node: Node) -> bool:
    if (node.raw or {}).get("variable_shape") == DYNAMIC_RANK:
        return True
    shapes = [use.value.type.shape for use in node.inputs]
    if node.op and node.op.startswith(_RANK_FOLLOWS_FIRST_OPERAND) and shapes and shapes[0]:
        del shapes[0]
    return any(shape is None or None in shape for shape in shapes)


def _return_unread(graph: Graph) -> None:
    """Before version 10, the outputs of a model are the ports that no edge leaves."""
    read = {use.value for node in graph.nodes for use in node.inputs}
    for node in graph.nodes:
        for value in node.outputs:
            value.returned = value not in read and node.op != "Const"
