"""A program as a neutral graph."""

from typing import Any

from graphdb.ingest.readers.tflite.names import name_and_scope
from graphdb.ingest.readers.tflite.program import Operator, Program, Subgraph, Tensor, passed_to_bodies
from graphdb.ingest.readers.tflite.settings import kind_by_body, settings_of
from graphdb.ingest.readers.tflite.sizing import Types, size_program
from graphdb.ir import Binding, Graph, Model, Node, Order, ScopePath, Sort, Use, Value

# With five operands, an LSTM is the basic cell. The vocabulary has the operands of the full one.
_BASIC_LSTM = ("input", "state", "weight", "bias", "state")
_TARGETS = {"STABLEHLO_COMPOSITE": "name", "STABLEHLO_CUSTOM_CALL": "call_target_name"}


def build_model(program: Program, binding: Binding) -> Model:
    model = Model("tflite", None, Order.LISTED, Graph(program.main.name), producer=program.producer)
    model.prints_settings = model.states_aliases = True
    model.attrs = {"optimized": True, "raw": program.raw}
    if program.signature:
        model.tags["signature"] = program.signature
    types = size_program(program, binding, model)
    main = _GraphBuilder(program, model, {}, program.main, types, model.graph)
    main.build(passed=[])
    for index, key in program.input_keys.items():
        if value := main.values.get(index):
            value.raw = {**(value.raw or {}), "signature_name": key}
    if len(program.subgraphs) == 1 and not (model.sizes and model.sizes.bound):
        _measure_arena(program.main, model, main.values)
    return model


def _measure_arena(main: Subgraph, model: Model, values: dict[int, Value]) -> None:
    """The end of the highest tensor, if the file's plan places every tensor that needs memory."""
    ends = []
    for index, value in values.items():
        tensor = main.tensors[index]
        if tensor.buffer is None and not tensor.is_state:
            if "arena_offset" not in tensor.raw or value.type.bytes is None:
                return
            ends.append(tensor.raw["arena_offset"] + value.type.bytes)
    if ends:
        model.attrs["arena_bytes"] = max(ends)


class _GraphBuilder:
    def __init__(
        self,
        program: Program,
        model: Model,
        stored: dict[Any, Value],
        subgraph: Subgraph,
        types: Types,
        graph: Graph,
    ) -> None:
        self.program = program
        self.model = model
        self.stored = stored  # the first value that was made of each buffer, in any graph of the model
        self.subgraph = subgraph
        self.types = types
        self.graph = graph
        self.values: dict[int, Value] = {}
        self.written = {index for operator in subgraph.operators for index in operator.outputs}

    def build(self, passed: list[Value | None]) -> None:
        tensors = self.subgraph.tensors
        for port, index in enumerate(self.subgraph.inputs):
            value = self.add_value(self.add_node(Node(tensors[index].name, None, kind="Input")), index)
            value.bound_to = passed[port] if port < len(passed) else None
        for number, operator in enumerate(self.subgraph.operators):
            self.add_operator(number, operator)
        returned = [self.value_of(index, None) for index in self.subgraph.outputs]
        for index, tensor in enumerate(tensors):
            if tensor.buffer and index not in self.values:
                self.add_stored(index, None)
        for result in filter(None, returned):
            self.add_node(Node(result.name, None, kind="Output", inputs=[Use(result, 0)]))

    def add_node(self, node: Node) -> Node:
        self.graph.nodes.append(node)
        return node

    def add_value(self, node: Node, index: int) -> Value:
        tensor = self.subgraph.tensors[index]
        sort = Sort.PLAIN if tensor.is_handle else Sort.TENSOR
        value = self.values[index] = node.add_output(tensor.name, self.types.tensors[index], sort)
        value.raw = tensor.raw or None
        return value

    def add_operator(self, number: int, operator: Operator) -> None:
        tensors = self.subgraph.tensors
        results = [index for index in operator.outputs if index != -1]
        name, scope = name_and_scope(tensors[results[0]].name if results else None)
        node = Node(
            name, operator.op, scope=scope or self.scope_of_weight(operator), raw=operator.options or None
        )
        if operator.op in _TARGETS:
            node.target = operator.options.get(_TARGETS[operator.op])
        is_basic_lstm = operator.op == "LSTM" and len(operator.inputs) == len(_BASIC_LSTM)
        for port, index in enumerate(operator.inputs):
            if value := self.value_of(index, operator):
                node.inputs.append(Use(value, port, keyword=_BASIC_LSTM[port] if is_basic_lstm else None))
                scales = (self.value_of(scale, operator) for scale in tensors[index].scales)
                node.inputs += [Use(scale, None, keyword="scale") for scale in scales if scale]
        passed = [self.values.get(index) for index in passed_to_bodies(operator)]
        for body, types in zip(operator.bodies, self.types.bodies.get(number, ()), strict=True):
            subgraph = self.program.subgraphs[body]
            graph = Graph(subgraph.name, is_one_kernel=operator.op == "STABLEHLO_COMPOSITE")
            _GraphBuilder(self.program, self.model, self.stored, subgraph, types, graph).build(passed)
            node.bodies += (graph,)
        for index in results:
            self.add_value(node, index)
        node.kind = kind_by_body(operator, node)
        node.settings = settings_of(operator, node)
        self.add_node(node)

    def scope_of_weight(self, operator: Operator) -> ScopePath:
        """The converter renames what a model returns, and so the last layer's result tells no scope."""
        operands = [self.subgraph.tensors[index] for index in operator.inputs[1:2] if index != -1]
        if (
            operands
            and operands[0].buffer
            and len(operands[0].shape or ()) > 1
            and operands[0].values is None
        ):
            return name_and_scope(operands[0].name)[1]
        return ()

    def value_of(self, index: int, reader: Operator | None) -> Value | None:
        """A tensor that nothing has made yet gets its node here, just before its first reader."""
        if index == -1 or index in self.values:
            return self.values.get(index)
        tensor = self.subgraph.tensors[index]
        if index in self.written and not (tensor.buffer or tensor.is_state):
            message = f"tensor {index} is read before the operator that writes it"
            self.model.warn(None, "undefined-value", message)
            return None
        return self.add_stored(index, reader)

    def add_stored(self, index: int, reader: Operator | None) -> Value:
        """Without data it is a layer's state, a custom op's scratch memory, or a weight that was stripped."""
        tensor = self.subgraph.tensors[index]
        value = self.add_value(self.add_node(Node(tensor.name, None, kind="Constant")), index)
        if tensor.is_state:
            value.role = "constant"
        elif tensor.buffer:
            value.literal = _literal(tensor)
            value.bytes = tensor.stored_bytes  # less than the shape says, if it is sparse or compressed
            # The converter also merges equal bytes of different uses, as the zeros of a bias and an index.
            first = self.stored.setdefault((tensor.buffer, tensor.dtype, tensor.values is None), value)
            value.alias_of = None if first is value else first
        elif reader and reader.is_custom:
            value.role = "workspace"
            message = f"the peak leaves out {tensor.name or index}, which is a custom op's scratch memory"
            self.model.warn(None, "scratch-memory", message)
        return value


def _literal(tensor: Tensor) -> Any:
    if tensor.values is None or tensor.shape is None or len(tensor.shape) > 1:
        return None
    return tensor.values if tensor.shape else tensor.values[0]
