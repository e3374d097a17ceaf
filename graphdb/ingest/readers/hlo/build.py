"""From a parsed module to the neutral graph. Each call gets its own copy of the computation that it calls."""

from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.hlo.attributes import frame_sources, integer, metadata_of, value_of
from graphdb.ingest.readers.hlo.memory import Memory
from graphdb.ingest.readers.hlo.operations import describe
from graphdb.ingest.readers.hlo.syntax import Computation, Instruction, Module, names_in
from graphdb.ingest.readers.scanning import excerpt, stand_in
from graphdb.ingest.readers.xla.copying import Extent, check_copies
from graphdb.ingest.readers.xla.loops import count_turns
from graphdb.ingest.readers.xla.names import Caller, Names
from graphdb.ingest.readers.xla.notes import Warnings
from graphdb.ingest.readers.xla.reducers import reducer_name
from graphdb.ingest.readers.xla.tuples import Tuples
from graphdb.ingest.readers.xla.weights import declare_weights
from graphdb.ir import Graph, Model, Node, Sort, Use, Value

# The attributes that name bodies, in the order of the bodies. `to_apply` does so in a call.
_BODIES = (
    *("calls", "condition", "body", "true_computation", "false_computation", "branch_computations"),
    "called_computations",
)
_APPLIES_BODY = {"call", "call-start", "scan"}
_NOT_RAW = {*_BODIES, "to_apply", "select", "scatter", "metadata", "control-predecessors"}
_NO_STEPS = {"parameter", "constant", "tuple", "get-tuple-element"}
_LONGEST_LITERAL = 80


class _Frame(NamedTuple):
    """One copy of a computation, while it is built."""

    graph: Graph
    owner: Node | None
    caller: Caller
    values: dict[str, Value]
    parameters: dict[int, Value]


def build_model(model: Model, module: Module) -> None:
    check_copies(module.entry, lambda name: _extent(module, name), model.line or 1)
    _Builder(model, module).build()


def _callees(instruction: Instruction) -> list[str]:
    attributes = instruction.attributes
    if instruction.opcode in _APPLIES_BODY:
        return names_in(attributes.get("to_apply", ""))
    if attributes.keys().isdisjoint(_BODIES) or instruction.opcode.endswith(("-done", "-update")):
        return []
    if instruction.opcode == "custom-call":  # its computations are reducers and comparators
        return []
    return [name for key in _BODIES for name in names_in(attributes.get(key, ""))]


def _extent(module: Module, name: str) -> Extent:
    printed = tuples = 0
    calls = []
    leaves: dict[str, int] = {}  # of the tuples
    for instruction in module.computations[name].instructions:
        printed += len(instruction.operands) + instruction.shape.leaves + 1
        if leaves and instruction.opcode != "get-tuple-element":
            tuples += sum(leaves.get(operand, 0) for operand in instruction.operands)
        if instruction.shape.members:
            leaves[instruction.name] = instruction.shape.leaves
        calls += [
            (callee, instruction.line) for callee in _callees(instruction) if callee in module.computations
        ]
    return Extent(printed, printed + tuples, calls)


def _argument_name(parameter: Node) -> str:
    """Without metadata, it is the parameter's own name less its number."""
    return str((parameter.raw or {}).get("op_name") or (parameter.name or "").partition(".")[0])


class _Builder:
    def __init__(self, model: Model, module: Module) -> None:
        self._model, self._module = model, module
        self._tuples = Tuples()
        self._memory = Memory(self._tuples, model.runs_ops_on_weights)
        self._sources = frame_sources(module.tables)
        self._partitions = integer(module.attributes.get("num_partitions"))
        self._names = Names()
        self._constants: list[Value] = []
        self._reducers: dict[str, str] = {}
        self._warnings = Warnings(model)

    def build(self) -> None:
        entry = self._module.computations[self._module.entry]
        frame = _Frame(self._model.graph, None, Caller(), {}, {})
        root = self._fill(frame, entry, [])
        self._add_output(frame, root)
        self._memory.note_returned(self._tuples.leaves(root), "output")
        self._memory.donate(self._module.attributes, frame.parameters, root)
        self._memory.explain_copies()
        self._names.mark_optimizer(frame.graph)
        inputs = [value.producer for value in frame.parameters.values()]
        names = {node: _argument_name(node) for node in inputs}
        declare_weights(self._model, names, self._constants, self._names.scopes)
        if any(value.members for value in frame.parameters.values()):
            self._model.weights_among_inputs = True

    def _fill(self, frame: _Frame, computation: Computation, arguments: list[Value]) -> Value:
        """Add the nodes of a computation to its graph, and return its root."""
        frame.graph.name = computation.name
        root = None
        for instruction in computation.instructions:
            value = frame.values[instruction.name] = self._add(frame, instruction)
            if instruction is computation.root:
                root = value
            if instruction.opcode == "parameter" and (number := integer(instruction.literal)) is not None:
                frame.parameters[number] = value
                if 0 <= number < len(arguments):
                    self._tuples.bind(value, arguments[number])
        assert root
        return root

    def _add(self, frame: _Frame, instruction: Instruction) -> Value:
        name, opcode, shape = instruction.name, instruction.opcode, instruction.shape
        node = Node(name, opcode, instruction.line)
        for port, operand in enumerate(instruction.operands):
            node.inputs.append(Use(frame.values.get(operand) or self._undefined(frame, operand, node), port))
        op_name = self._read_attributes(frame, node, instruction)
        frame.graph.nodes.append(node)
        if opcode == "tuple":
            return self._tuples.pack(node, name, shape)
        if opcode == "get-tuple-element":
            return self._tuples.take(node, name, shape, integer(instruction.attributes.get("index")))
        whole = self._tuples.add_results(node, name, shape)
        if shape.sort is Sort.TENSOR and shape.type.dtype is None:
            self._warnings.unknown_type(node, shape.element)
        if shape.sort is Sort.TENSOR and node.raw and "sharding" in node.raw:
            whole.attrs = (whole.attrs or {}) | {"sharding": str(node.raw["sharding"])}
        if opcode == "constant":
            self._read_constant(node, instruction)
        elif opcode != "parameter":
            node.takes_step = True
            describe(node, instruction, self._partitions)
            returned = self._add_bodies(frame, node, instruction, op_name)
            self._memory.alias(node, instruction, whole, returned)
        return whole

    def _read_attributes(self, frame: _Frame, node: Node, instruction: Instruction) -> str | None:
        """Fill `raw`, the control edges and what the metadata tell, and return the name that these give."""
        attributes = instruction.attributes
        raw = {key: value_of(text) for key, text in attributes.items() if key not in _NOT_RAW}
        op_name, source, stack_frame = metadata_of(attributes.get("metadata", ""))
        node.source = self._sources.get(stack_frame) or source
        is_parameter = instruction.opcode == "parameter"
        if op_name and not (is_parameter and frame.owner):
            raw["op_name"] = op_name
        computes = instruction.opcode not in _NO_STEPS
        self._names.place(node, None if is_parameter else op_name, frame.caller, frame.owner, computes)
        if "to_apply" in attributes and instruction.opcode not in _APPLIES_BODY:
            raw["reducer"] = self._reducer(node, attributes["to_apply"])
        if before := attributes.get("control-predecessors"):
            values = (
                frame.values.get(name) or self._undefined(frame, name, node) for name in names_in(before)
            )
            node.after = tuple(value.producer for value in values)
        node.raw = raw or None
        return op_name

    def _reducer(self, node: Node, name: str) -> str | None:
        if name not in self._reducers and (computation := self._computation(node, name.removeprefix("%"))):
            steps = [each for each in computation.instructions if each.opcode not in ("parameter", "tuple")]
            directions = [step.attributes.get("direction") for step in steps]
            is_pair = bool(computation.root and computation.root.shape.leaves == 2)
            self._reducers[name] = reducer_name([step.opcode for step in steps], directions, is_pair)
        return self._reducers.get(name)

    def _read_constant(self, node: Node, instruction: Instruction) -> None:
        is_short = len(instruction.literal) <= _LONGEST_LITERAL and "..." not in instruction.literal
        if is_short:
            node.raw = (node.raw or {}) | {"value": value_of(instruction.literal)}
            if instruction.shape.type.shape == ():
                node.outputs[0].literal = node.raw["value"]
        self._constants += [value for value in node.outputs if value.type.shape]

    def _add_bodies(
        self, frame: _Frame, node: Node, instruction: Instruction, op_name: str | None
    ) -> list[Value]:
        """Returns the leaves that the last body returns."""
        if not (callees := _callees(instruction)):
            return []
        opcode, operands = instruction.opcode, [use.value for use in node.inputs]
        caller = frame.caller.enter(op_name) if opcode.startswith("call") else frame.caller
        returned, bodies = [], []
        for number, name in enumerate(callees):
            if (computation := self._computation(node, name)) is None:
                continue
            inner = _Frame(Graph(), node, caller, {}, {})
            root = self._fill(
                inner, computation, operands[number + 1 : number + 2] if opcode == "conditional" else operands
            )
            self._add_output(inner, root)
            bodies.append(inner.graph)
            returned = self._tuples.leaves(root)
            if opcode == "while":
                state = [leaf for value in inner.parameters.values() for leaf in self._tuples.leaves(value)]
                self._memory.note_returned([*returned, *state], "loop state")
            elif opcode == "conditional":
                self._memory.note_returned(returned, "output")
        node.bodies = tuple(bodies)
        if opcode == "fusion":
            self._names.place_fusion(node)
        elif opcode == "while" and not node.attrs:
            count_turns(node, self._tuples)
        return returned

    def _add_output(self, frame: _Frame, root: Value) -> None:
        scope = frame.owner.scope if frame.owner else ()
        frame.graph.nodes.append(Node(None, None, root.producer.line, "Output", scope, [Use(root, 0)]))

    def _computation(self, node: Node, name: str) -> Computation | None:
        computation = self._module.computations.get(name)
        if computation is None and self._module.name is None:
            cause = f"the dump is cut short: it lacks its start, with the computation {excerpt(name)}"
            raise DumpError(cause, node.line)
        if computation is None:
            self._warnings.missing_callee(node, name)
        return computation

    def _undefined(self, frame: _Frame, name: str, user: Node) -> Value:
        value = frame.values[name] = stand_in(self._model, user.line or 0, name)
        frame.graph.nodes.append(value.producer)
        return value
