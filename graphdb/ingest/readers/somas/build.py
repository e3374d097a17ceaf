"""A SOMAS plan as a neutral graph."""

from graphdb.errors import DumpError
from graphdb.ingest.readers.somas import names
from graphdb.ingest.readers.somas.plan import Kernel, Plan
from graphdb.ir import Graph, Model, Node, Order, Use, Value

_UNASSIGNED_STREAM = "@4294967295"
_LONGEST_QUOTE = 80


def build_model(plan: Plan) -> Model:
    _require_whole(plan)
    model = Model("somas", None, Order.LISTED, Graph(), plan.line, weights_among_inputs=True)
    model.states_steps = model.states_aliases = model.runs_ops_on_weights = True
    model.attrs["lower_bound"] = plan.lower_bound()
    if (arena_bytes := plan.arena_bytes()) is not None:
        model.attrs["arena_bytes"] = arena_bytes
    for line, row in plan.stray_lines:
        model.warn(line, "unknown-line", f"not understood: {row[:_LONGEST_QUOTE]}")
    _Builder(plan, model).build()
    return model


def _require_whole(plan: Plan) -> None:
    cut_short = f"the SOMAS dump that starts on line {plan.line} is cut short"
    if not plan.kernels:
        raise DumpError(f"{cut_short}: it lists no nodes", plan.last_line)
    lives = plan.lives()
    has_later_sections = plan.sections[-1] != "Nodes"
    for name, buffer in plan.buffers.items():
        if buffer.life and buffer.life[1] >= len(plan.kernels):
            raise DumpError(
                f"{cut_short}: {name} lives to node ${buffer.life[1]}, which is missing", plan.last_line
            )
        if name not in lives and not has_later_sections:
            raise DumpError(f"{cut_short}: no node makes {name}", plan.last_line)
    shared = {name for row in plan.unions for name in row}
    if "Stream Groups" not in plan.sections:
        for name, buffer in plan.buffers.items():
            if buffer.type == "Union" and name not in shared:
                raise DumpError(
                    f"{cut_short}: the list of tensors that share with {name} is missing", plan.last_line
                )


class _Builder:
    def __init__(self, plan: Plan, model: Model) -> None:
        self.plan = plan
        self.model = model
        self.values: dict[str, Value] = {}
        self.controls: dict[str, Node] = {}

    def build(self) -> None:
        for name, parameter in self.plan.parameters.items():
            value = self.add_source(name, parameter.name, parameter.line)
            value.bytes = parameter.size
        nodes = [self.make_node(kernel) for kernel in self.plan.kernels]
        follow_gradients: set[Node] = set()
        for kernel, node in zip(self.plan.kernels, nodes, strict=True):
            self.connect(kernel, node)
            follows_gradient = any(use.value.producer in follow_gradients for use in node.inputs)
            node.phase = names.phase_of(node.scope, follows_gradient)
            if follows_gradient or node.phase == "backward":
                follow_gradients.add(node)
        self.model.graph.nodes += nodes
        for group in self.plan.shared_buffers():
            sharing = [self.values[name] for name in group if name in self.values]
            for value in sharing[1:]:
                value.alias_of = sharing[0]
        self.compare_lives()

    def add_source(self, value_name: str, name: str | None, line: int) -> Value:
        node = Node(name or value_name, None, line, names.kind_of_parameter(name))
        self.model.graph.nodes.append(node)
        value = self.values[value_name] = node.add_output(value_name)
        if node.kind == "Constant":
            value.role = "constant"
        elif node.kind == "Parameter":
            value.stored_as = name
        return value

    def make_node(self, kernel: Kernel) -> Node:
        op = names.op_of(kernel.name)
        node = Node(
            kernel.name, op, kernel.line, names.kind_of(op), names.scope_of(kernel.name.rpartition("/")[0])
        )
        stream = "".join(kernel.lists["streamID"])
        if stream != _UNASSIGNED_STREAM and stream[1:].isdecimal():
            node.raw = {"streamID": int(stream[1:19])}
        for name in kernel.lists["outputs"]:
            self.add_result(node, name)
        for name in kernel.lists.get("workspace", ()):
            self.add_result(node, name).role = "workspace"
        self.controls.update(dict.fromkeys(kernel.lists.get("ctrl_outputs", ()), node))
        return node

    def add_result(self, node: Node, name: str) -> Value:
        value = node.add_output(name)
        first = self.values.setdefault(name, value)
        if first is not value:  # a kernel that runs again writes the same memory
            value.alias_of = first
        if buffer := self.plan.buffers.get(name):
            value.bytes, value.returned = buffer.size, buffer.type == "GraphOutput"
            value.held_from_start, value.held_to_end = buffer.held_from_start, buffer.held_to_end
            value.raw = {"aligned_size": buffer.padded_size, "offset": buffer.offset, "type": buffer.type}
        else:
            self.model.warn(node.line, "undefined-value", f"{name} is not in the list of tensors")
        return value

    def connect(self, kernel: Kernel, node: Node) -> None:
        for port, name in enumerate(kernel.lists["inputs"]):
            if name not in self.values:
                # One kind of SOMAS file leaves out the list of parameters.
                if self.plan.parameters or not name.endswith("P"):
                    self.model.warn(kernel.line, "undefined-value", f"{name} is used but never defined")
                self.add_source(name, None, kernel.line)
            value = self.values[name]
            if value.producer.op is not None and (value.producer.line or 0) >= kernel.line:
                value.producer.after += (node,)  # it clears the memory of a later kernel, and reads nothing
            else:
                node.inputs.append(Use(value, port))
        node.after += tuple(
            self.controls[n] for n in kernel.lists.get("ctrl_inputs", ()) if n in self.controls
        )
        parameters = (use.value for use in node.inputs if use.value.producer.op is None)
        for value in node.outputs:
            if value.raw and value.raw["type"] == "GraphInput":  # overwrites a parameter
                value.alias_of = next(parameters, None)

    def compare_lives(self) -> None:
        for name, life in self.plan.lives().items():
            buffer = self.plan.buffers.get(name)
            if buffer and buffer.life and buffer.life != life:
                message = f"{name} is said to live over steps {buffer.life}, but the nodes use it over {life}"
                self.model.warn(buffer.line, "lifetime-differs", message)
