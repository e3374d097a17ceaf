"""From parsed FX statements to the neutral graph."""

import re
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.readers.fx.inputs import declare_lifted
from graphdb.ingest.readers.fx.operands import parse_operand
from graphdb.ingest.readers.fx.program import Module
from graphdb.ingest.readers.fx.statements import (
    CALL_MODULE,
    GET_ATTR,
    GETITEM,
    GRAPH_NAME,
    OUTPUT,
    PLACEHOLDER,
    RENAME,
    Function,
    Statement,
    is_aten_op,
)
from graphdb.ingest.readers.fx.types import parse_annotation
from graphdb.ingest.readers.pytorch import bind, mark_stored, module_scope
from graphdb.ingest.readers.scanning import excerpt, stand_in
from graphdb.ir import Graph, Model, Node, ScopePath, Sort, Use, Value

# A graph is copied for each call of it, so a few nested lines could stand for any number of nodes.
MAX_COPIED_NODES = 500_000
_NODE_LENGTH = 200  # a longer line counts as several nodes

# Attributes that hold neither a tensor nor a graph.
_OBJECT_NAME = re.compile(r"_packed_(?:weight|params)|_torchbind_obj|_tree_spec|_opaque_obj|^_spec_[0-9]")
# Their bodies take other values than the operands after them.
_UNBOUND_OPS = {"higher_order.flex_attention", "higher_order.flex_attention_backward"}
_GUARDS = "_guards_fn"  # the module that checks an exported program's inputs
_LOWERED_MODULE = re.compile(r"lowered_module_[0-9]++")  # what ExecuTorch hands to a delegate


def build_graphs(model: Model, function: Function, modules: dict[str, Module]) -> dict[Value, str]:
    """Fill `model.graph`, and return the annotations of the values."""
    dump = _Dump(model, modules)
    _GraphBuilder(dump, function, model.graph, "", ()).build()
    return dump.annotations


class _Dump:
    """What the graphs of one dump share."""

    def __init__(self, model: Model, modules: dict[str, Module]) -> None:
        self.model = model
        self.modules = modules
        self.classes = {path: module.class_name for path, module in modules.items()}
        self.annotations: dict[Value, str] = {}
        self._built: set[Function] = set()
        self._copied = 0
        self._scopes: dict[str, ScopePath] = {}

    def scope_of(self, path: str) -> ScopePath:
        if path not in self._scopes:
            self._scopes[path] = module_scope(path, self.classes)
        return self._scopes[path]

    def count_call(self, function: Function, line: int | None) -> None:
        if function in self._built:
            lengths = [sum(map(len, statement.arguments)) for statement in function.statements]
            self._copied += len(lengths) + sum(lengths) // _NODE_LENGTH
        self._built.add(function)
        if self._copied > MAX_COPIED_NODES:
            raise DumpError(f"repeated calls of nested graphs add more than {MAX_COPIED_NODES:,} nodes", line)


class _GraphBuilder:
    def __init__(self, dump: _Dump, function: Function, graph: Graph, path: str, scope: ScopePath) -> None:
        self.dump, self.function, self.graph = dump, function, graph
        self.path = path  # of the module that `self` means here, with a dot after it
        self.scope = scope
        self.values: dict[str, Value] = {}
        self.inputs: list[Value] = []
        self.subgraphs: dict[Value, str] = {}  # the results of get_attr that are graphs, and their targets

    def build(self) -> list[Value]:
        """Fill the graph, and return its inputs."""
        for statement in self.function.statements:
            if statement.op == PLACEHOLDER:
                node = Node(statement.name, None, statement.line, "Input")
                self.graph.nodes.append(node)
                self.inputs.append(self._add_result(node, statement.name, statement.annotation))
            elif statement.op == RENAME:
                self.values[statement.name] = self._value(statement.arguments[0], statement.line)
            elif statement.op == OUTPUT:
                self._add_output(statement)
            else:
                self._add_op(statement)
        _mark_containers(self.graph.nodes)
        return self.inputs

    def _add_op(self, statement: Statement) -> None:
        line, name, op, arguments, annotation, target, source, module, results = statement
        scope = self.scope if module is None else self.dump.scope_of(module)
        node = Node(name or None, op, line, scope=scope, source=source)
        literals: dict[int | str, Any] = {}
        values, is_code = self.values, self.function.is_code
        for port, text in enumerate(arguments):
            # Most operands are one value, which needs no parsing.
            if (is_code or text.startswith("%")) and (value := values.get(text.removeprefix("%"))):
                node.inputs.append(Use(value, port))
                continue
            keyword, literal, has_literal, mentions = parse_operand(text, is_code)
            if has_literal:
                # `x[[0, 2]]` gathers, and keeps its brackets to differ from the view `x[(0, 2)]`.
                is_list_index = op == GETITEM and text.startswith("[")
                literals[keyword or port] = [literal] if is_list_index else literal
            for mentioned, position, is_sure in mentions:
                if is_sure or mentioned in values:
                    value = self._value(mentioned, line)
                    node.inputs.append(Use(value, None if keyword else port, position, keyword))
        node.literals = literals or None
        self.graph.nodes.append(node)
        if results is None:
            self._add_result(node, name, annotation)
        else:
            for result in results:
                self._add_result(node, *result)

        if op == GET_ATTR:
            self._describe_attribute(node, target)
        elif op == CALL_MODULE:
            self._describe_module_call(node, target)
        elif self.subgraphs:
            self._add_subgraphs(node)

    def _add_result(self, node: Node, name: str, annotation: str | None) -> Value:
        sort, tensor_type = parse_annotation(annotation)
        value = self.values[name] = node.add_output(name or None, tensor_type, sort)
        if annotation:
            self.dump.annotations[value] = annotation
        return value

    def _add_output(self, statement: Statement) -> None:
        # Here both forms print a value as a bare name.
        mentions = parse_operand(statement.arguments[0], True).mentions
        returned = [each for each in mentions if each.is_sure or each.name in self.values]
        # A None in a flat list keeps its place, so that each port is the index that a caller reads.
        is_flat = len({each.position for each in returned}) == len(returned)
        uses = [
            Use(self._value(each.name, statement.line), each.position or 0 if is_flat else port)
            for port, each in enumerate(returned)
        ]
        self.graph.nodes.append(Node(None, None, statement.line, "Output", inputs=uses))

    def _value(self, name: str, line: int | None) -> Value:
        if name not in self.values:
            if line is None:  # in an archive, which nobody shortens by hand
                raise DumpError(f"the program is damaged: '{excerpt(name)}' is used but never defined")
            self.values[name] = stand_in(self.dump.model, line, name)
            self.graph.nodes.append(self.values[name].producer)
        return self.values[name]

    def _describe_attribute(self, node: Node, target: str) -> None:
        value = node.outputs[0]
        node.raw = {"target": target}
        is_untyped = value.sort is Sort.UNKNOWN
        is_graph = GRAPH_NAME.fullmatch(target) or _LOWERED_MODULE.fullmatch(target)
        if is_untyped and (target in self.function.children or is_graph):
            value.sort = Sort.PLAIN
            self.subgraphs[value] = target
        elif is_untyped and (target in self.dump.modules or _OBJECT_NAME.search(target)):
            value.sort = Sort.PLAIN
        elif is_untyped or value.sort is Sort.TENSOR:
            mark_stored(value, self.path + target)
            node.scope = self._scope_of(target.rpartition(".")[0])

    def _describe_module_call(self, node: Node, target: str) -> None:
        node.scope, node.raw, node.calls_module = self._scope_of(target), {"target": target}, True
        if target in self.function.children:
            node.bodies = (self._body(node, target, node.scope, node.inputs),)
        elif target == _GUARDS:
            node.outputs[0].sort = Sort.PLAIN
        elif module := self.dump.modules.get(target):
            node.op, node.raw = module.class_name, module.settings | node.raw

    def _scope_of(self, path: str) -> ScopePath:
        return self.scope + self.dump.scope_of(path)

    def _add_subgraphs(self, node: Node) -> None:
        """Give a higher-order op the graphs among its operands. They take the operands after the last."""
        places = [place for place, use in enumerate(node.inputs) if use.value in self.subgraphs]
        operands = node.inputs[places[-1] + 1 :] if places and node.op not in _UNBOUND_OPS else []
        bodies = []
        for target in (self.subgraphs[node.inputs[place].value] for place in places):
            if _LOWERED_MODULE.fullmatch(target):
                bodies += self._delegated(node, target, operands)
            elif target in self.function.children:
                is_gradient = target.startswith("bwd_")
                bodies.append(self._body(node, target, node.scope, [] if is_gradient else operands))
            else:
                # Only a printed class can hold nested ones, so only there is one amiss.
                note = self.dump.model.warn if self.function.prints_children else self.dump.model.inform
                message = f"The graph {excerpt(target)} is not in the dump, so its ops are missing."
                note(node.line, "missing-body", message)
        node.bodies = tuple(bodies)

    def _delegated(self, node: Node, target: str, operands: list[Use]) -> list[Graph]:
        """The graph that an ExecuTorch delegate runs. It has weights of its own, before its other inputs."""
        if target not in self.function.children:
            node.settings = {"holds_weights": True}
            message = (
                f"The ops and weights of {target} are not in the dump. format_delegated_graph prints them."
            )
            self.dump.model.inform(node.line, "missing-body", message)
            return []
        if backend := self.function.children[target].backend:
            node.raw = {"backend_id": backend}
        graph = self._body(node, target, node.scope, [])
        inputs = [each.outputs[0] for each in graph.nodes if each.kind == "Input"]
        own = max(len(inputs) - len(operands), 0)
        for value in inputs[:own]:
            declare_lifted(value)
        bind(inputs[own:], operands)
        return [graph]

    def _body(self, node: Node, target: str, scope: ScopePath, operands: list[Use]) -> Graph:
        function, graph = self.function.children[target], Graph(target)
        self.dump.count_call(function, node.line)
        bind(_GraphBuilder(self.dump, function, graph, f"{self.path}{target}.", scope).build(), operands)
        return graph


def _mark_containers(nodes: list[Node]) -> None:
    """Tell the tuples that getitem takes apart from the tensors that it indexes, where the dump allows."""
    is_aten_level = any(is_aten_op(node.op) for node in nodes) and not any(
        node.op and node.op.startswith("torch.") and not node.op.startswith("torch.sym_") for node in nodes
    )
    picks = [node for node in nodes if node.op == GETITEM and node.inputs and node.inputs[0].port == 0]
    typed = set()
    for node in picks:
        whole, part = node.inputs[0].value, node.outputs[0]
        # Where a part is annotated, a tensor that it came from would have been too.
        if part.sort is Sort.TENSOR:
            typed.add(whole)
        by_number = isinstance((node.literals or {}).get(1), int)
        if whole.sort is Sort.UNKNOWN and by_number and (is_aten_level or whole in typed):
            whole.sort = Sort.CONTAINER
    # A part without annotation that nothing reads, beside annotated ones, is None: a gradient not asked for.
    untyped = {
        node.outputs[0]
        for node in picks
        if node.outputs[0].sort is Sort.UNKNOWN and node.inputs[0].value in typed
    }
    if untyped and is_aten_level:
        for part in untyped - {use.value for node in nodes for use in node.inputs}:
            part.sort = Sort.PLAIN
