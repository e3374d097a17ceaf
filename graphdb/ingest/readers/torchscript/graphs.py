"""Building a model from a TorchScript graph, its blocks and the `with` subgraphs after it."""

import re
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.pytorch import add_input, bind
from graphdb.ingest.readers.scanning import (
    Lines,
    check_depth,
    cut_between_graphs,
    cut_short,
    excerpt,
    stand_in,
    warn_unread,
)
from graphdb.ingest.readers.torchscript import syntax
from graphdb.ingest.readers.torchscript.attributes import fill_constant, parse_attributes, parse_value
from graphdb.ingest.readers.torchscript.modules import ModuleTree, name_frozen_tensor
from graphdb.ingest.readers.torchscript.overloads import ENDS_IN_MEMORY_FORMAT, memory_settings
from graphdb.ingest.readers.torchscript.profiles import follow_specialised_code, read_profile
from graphdb.ingest.readers.torchscript.types import parse_type
from graphdb.ir import UNKNOWN_TYPE, Graph, Model, Node, Order, Sort, Use, Value

_CONSTANT_OPS = {"prim::Constant", "onnx::Constant", "Constant"}
_NONE_OPS = {"prim::None", "prim::Undefined", "Undefined"}
_LOOP_OPS = {"prim::Loop", "onnx::Loop", "Loop"}
# A call of a subgraph is numbered. Other ops may end in a number too, and keep it unless a subgraph follows.
_NUMBERED = re.compile(r"_[0-9]++$")
_SURELY_A_CALL = re.compile(r"^prim::|[Gg]roup_[0-9]++$")
_NEXT_GRAPH = re.compile(r"graph\((?:%|\)\s?[:{])")


class _Call(NamedTuple):
    node: Node
    depth: int


class _Block(NamedTuple):
    outer: Graph
    hidden: list[tuple[str, Value | None]]  # what the names that it defines meant outside it


class DumpReader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.model = Model("torchscript", "torch", Order.LISTED, Graph(), lines.number, prints_settings=True)
        self.modules = ModuleTree()

    def read(self) -> Model:
        # A subgraph's own subgraphs follow it at once and reuse the numbers, so the innermost call wins.
        waiting = [_GraphReader(self, self.model.graph, None).read(next(self.lines))]
        while subgraph := self._next_subgraph(waiting):
            label, head = subgraph.groups()
            while label not in waiting[-1]:
                self._warn_of_missing(waiting.pop())
            call = waiting[-1].pop(label)
            check_depth(call.depth + 1, self.lines.number)
            call.node.op = _NUMBERED.sub("", label)
            call.node.bodies += (Graph(label),)
            waiting.append(_GraphReader(self, call.node.bodies[-1], call).read(head))
        missing = [label for calls in waiting for label in calls if _SURELY_A_CALL.search(label)]
        # People leave out all the subgraphs on purpose, but not the last few.
        if missing and self.lines.is_cut_before("with ", is_owed=len(waiting) > 1):
            raise cut_between_graphs(missing[0], self.lines.number)
        for calls in waiting:
            self._warn_of_missing(calls)
        self.modules.fill_scopes()
        follow_specialised_code(self.model.graph)
        return self.model

    def _next_subgraph(self, waiting: list[dict[str, _Call]]) -> re.Match[str] | None:
        """Move on to the next `with` line, if there is one that belongs to this dump."""
        ahead = self.lines.ahead()
        line = next(ahead, "")
        if line == "}":
            self.lines.skip_to(ahead)
            line = next(ahead, "")
        subgraph = syntax.SUBGRAPH.match(line)
        if not subgraph or not any(subgraph[1] in calls for calls in reversed(waiting)):
            return None
        self.lines.skip_to(ahead)
        return subgraph

    def _warn_of_missing(self, calls: dict[str, _Call]) -> None:
        for label, call in calls.items():
            if _SURELY_A_CALL.search(label):
                message = f"The subgraph of {excerpt(label)} is not in the dump, so its ops are missing."
                self.model.warn(call.node.line, "missing-body", message)


class _GraphReader:
    """Reads from one `graph(` to its `return`. Value names mean nothing outside that."""

    def __init__(self, dump: DumpReader, graph: Graph, call: _Call | None) -> None:
        self.lines, self.model, self.modules = dump.lines, dump.model, dump.modules
        self.graph = graph  # or the block of it that is open
        self.call = call
        self.depth = call.depth + 1 if call else 0
        self.first_line = self.last_line = self.lines.number
        self.values: dict[str, Value] = {}
        self.blocks: list[_Block] = []
        self.owners: set[Node] = set()  # of the open blocks
        self.bodies: dict[Node, list[Graph]] = {}
        self.undefined: list[Node] = []
        self.calls: dict[str, _Call] = {}

    def read(self, head: str) -> dict[str, _Call]:
        """Fill the graph, and return its calls of subgraphs by their labels."""
        inputs, first_type = self._read_inputs(head.removeprefix("graph("))
        if self.call:
            bind(inputs, self.call.node.inputs)
        else:
            self.model.weights_among_inputs = self.modules.declare_inputs(inputs, first_type)
        self._read_body()
        for owner, blocks in self.bodies.items():
            owner.bodies = tuple(blocks)
        self.graph.nodes[len(inputs) : len(inputs)] = self.undefined
        return self.calls

    def _read_inputs(self, line: str) -> tuple[list[Value], str]:
        """Read the head of a graph or block, from just after its bracket."""
        inputs: list[Value] = []
        first_type, line = "", line.strip()
        while True:
            code = syntax.COMMENT.sub("", line)
            if code.startswith(("%", ")")) and " = " not in code:
                self.last_line = self.lines.number
                end = syntax.HEAD_END.search(code)
                for name, type_text in syntax.parse_declarations(code[: end.start()] if end else code):
                    if not inputs:
                        first_type = type_text
                    inputs.append(add_input(self.graph, name, self.lines.number))
                    inputs[-1].sort, inputs[-1].type = parse_type(type_text)
                    self._define(name, inputs[-1])
                if end:
                    return inputs, first_type
            elif syntax.parse_statement(line) or syntax.RETURN.match(line):
                raise DumpError("the list of inputs above this line is never closed", self.lines.number)
            elif line:
                self._skip(line)
            line = self._next_line()

    def _read_body(self) -> None:
        while True:
            line = self._next_line()
            number = self.lines.number
            if line[0] in "%=" and line[-1] in ",(":
                line = self._join_wrapped(line)
            if statement := syntax.parse_statement(line):
                self._add_node(statement, number)
            elif (block := syntax.BLOCK.match(line)) and self.graph.nodes and self.graph.nodes[-1].op:
                self._open_block(block[1], block[2])
            elif self.blocks and (returned := syntax.BLOCK_RETURN.match(line)):
                self._add_output(returned[1])
                self._close_block()
            elif returned := syntax.RETURN.match(self._join_wrapped(line) if line[:6] == "return" else line):
                if self.blocks:
                    raise DumpError("the graph returns inside a block: a line '-> (...)' is missing", number)
                self._add_output(returned[1] or returned[2] or "")
                return
            else:
                self._skip(line)
                continue
            self.last_line = self.lines.number

    def _next_line(self) -> str:
        if line := next(self.lines, ""):
            return line
        raise cut_short(self.first_line, self.last_line)

    def _join_wrapped(self, line: str) -> str:
        """Hand-written IR wraps long lists of operands."""
        parts = [line]
        while parts[-1][-1] in ",(":
            following = next(self.lines.ahead(), "")
            if not following.startswith(("%", ")")) or " = " in following:
                break
            parts.append(next(self.lines))
        return " ".join(parts)

    def _skip(self, line: str) -> None:
        if not syntax.is_filler(line):
            if not line.startswith("%") and _NEXT_GRAPH.search(line):
                raise cut_short(self.first_line, self.last_line)
            if line[0] in "%=" and syntax.BLOCK.match(next(self.lines.ahead(), "")):
                raise DumpError(
                    "this line is not understood, so the blocks below have no op", self.lines.number
                )
            warn_unread(self.model, self.lines.number, line)

    def _add_node(self, statement: syntax.Statement, number: int) -> None:
        results, op, attributes, python_arguments, operands, trailer = statement
        declarations = syntax.parse_declarations(results)
        node = Node(declarations[0][0] if declarations else None, op, number)
        self.graph.nodes.append(node)
        if operands:
            node.inputs = self._uses(operands)
        if attributes:
            node.raw = dict(parse_attributes(attributes))
        for name, type_text in declarations:
            sort, tensor_type = parse_type(type_text)
            self._define(name, node.add_output(name, tensor_type, sort))
        if trailer:
            self._read_trailer(node, trailer)

        if op[0] == "^":
            node.op = "prim::PythonOp"
            node.raw = {**(node.raw or {}), "name": op[1:], "arguments": parse_value(f"[{python_arguments}]")}
        elif op[-1].isdigit() and _NUMBERED.search(op):
            self.calls[op] = _Call(node, self.depth + len(self.blocks))
            node.op = _NUMBERED.sub("", op) if _SURELY_A_CALL.search(op) else op
        elif op == "prim::CallMethod":
            self.modules.call(node)
        elif len(declarations) == 1:
            self._describe_result(node, declarations[0][1], attributes or "")

    def _describe_result(self, node: Node, type_text: str, attributes: str) -> None:
        value = node.outputs[0]
        if node.op in _CONSTANT_OPS and node.raw:
            fill_constant(value, node.raw.get("value"), type_text, attributes)
            name_frozen_tensor(value)
        elif node.op in _CONSTANT_OPS or node.op in _NONE_OPS:
            value.sort, value.type = Sort.PLAIN, UNKNOWN_TYPE
        elif node.op == "prim::GetAttr":
            self.modules.look_up(node, type_text)
        elif node.op == "prim::profile":
            read_profile(node)
        elif node.op in ENDS_IN_MEMORY_FORMAT:
            node.settings = memory_settings(node)

    def _read_trailer(self, node: Node, trailer: str) -> None:
        if parts := syntax.parse_trailer(trailer):
            scope, node.source = parts
            if scope:
                self.modules.place(node, scope)
        else:
            message = f"The end of this line was not understood, and is left out: {excerpt(trailer.strip())}"
            self.model.warn(node.line, "unread-line", message)

    def _add_output(self, operands: str) -> None:
        self.graph.nodes.append(Node(None, None, self.lines.number, "Output", inputs=self._uses(operands)))

    def _open_block(self, name: str, head: str) -> None:
        check_depth(self.depth + len(self.blocks) + 1, self.lines.number)
        owner = self.graph.nodes[-1]
        self.blocks.append(_Block(self.graph, []))
        self.owners.add(owner)
        self.graph = Graph(name)
        self.bodies.setdefault(owner, []).append(self.graph)
        inputs, _ = self._read_inputs(head)
        if owner.op in _LOOP_OPS:
            # The first input counts the iterations. The others start as the last operands.
            bind(inputs[1:], owner.inputs[len(owner.inputs) - len(inputs[1:]) :])
        else:
            bind(inputs, owner.inputs)

    def _close_block(self) -> None:
        self.graph, hidden = self.blocks.pop()
        self.owners.remove(self.graph.nodes[-1])
        for name, value in reversed(hidden):
            if value:
                self.values[name] = value
            else:
                del self.values[name]

    def _define(self, name: str, value: Value) -> None:
        if self.blocks:
            self.blocks[-1].hidden.append((name, self.values.get(name)))
        self.values[name] = value

    def _uses(self, operands: str) -> list[Use]:
        known = self._known_in_block if self.blocks else self.values.get
        return [
            Use(known(name) or self._stand_in(name), port)
            for port, name in enumerate(syntax.parse_operands(operands))
        ]

    def _known_in_block(self, name: str) -> Value | None:
        """The results of a node do not exist yet within its own blocks."""
        value = self.values.get(name)
        return None if value and value.producer in self.owners else value

    def _stand_in(self, name: str) -> Value:
        value = stand_in(self.model, self.lines.number, name)
        self._define(name, value)
        self.undefined.append(value.producer)
        return value
