"""The wrapper's inputs and constants, with the types that its benchmark gives them."""

import ast
import re

from graphdb.ingest.readers.inductor.memory import Layout, Memory, View
from graphdb.ingest.readers.inductor.syntax import device_in, dotted, dtype_in, parse, sizes, too_deep
from graphdb.ingest.readers.inductor.wrapper import MAIN, Wrapper
from graphdb.ingest.readers.pytorch import add_input
from graphdb.ingest.readers.scanning import stand_in
from graphdb.ir import Model, Node, Sort

_SYMBOL = re.compile(r"([su][0-9]++) = (\w++)")
_CONSTANT = re.compile(r"_frozen_param[0-9]++|_?(?:tensor_)?constant[0-9]++\w*+")
_TENSOR = re.compile(r"(?:buf|primals_|tangents_|arg)[0-9][0-9_]*+")
_NOT_SAVED = re.compile(r"primals_[0-9]++|arg[0-9]++_1|bwd_rng_state\w*+")


class Arguments:
    def __init__(self, model: Model, wrapper: Wrapper, memory: Memory) -> None:
        self.model, self.memory = model, memory
        self.inputs: dict[str, View] = {}
        self._outer: dict[str, View] = {}
        symbols = [found for line in wrapper.functions[MAIN] if (found := _SYMBOL.match(line.code))]
        self.symbols = [found[1] for found in symbols if found[1][0] == "s"]
        self._numbers = {found[2] for found in symbols}
        self._examples: dict[str, tuple[Layout, str | None, str | None]] = {}
        for line in wrapper.examples:
            try:
                self._read_example(parse(line))
            except RecursionError:
                raise too_deep(line) from None

    def _read_example(self, statements: list[ast.stmt] | None) -> None:
        match statements:
            case [ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(args=[*_, shape, strides]) as call)]:
                # An input that is a view of another's memory names that first.
                _, dtype, device = self._examples.get(
                    dotted(call.args[0]), (None, dtype_in(call), device_in(call))
                )
                self._examples[name] = Layout(sizes(shape), sizes(strides)), dtype, device
            case [ast.Assign(targets=[ast.Name(id=name)])]:
                self._numbers.add(name)

    def declare(self, names: list[str]) -> dict[str, View | None]:
        """What a backward pass is given to free is the result of its first step, to count in its peak."""
        if any(name.startswith("tangents_") for name in names):
            self.model.tags["phase"] = "backward"
        is_backward = self.model.tags.get("phase") == "backward"
        handed = Node("args", "args.clear", self.memory.line)
        declared: dict[str, View | None] = {}
        for name in names:
            if name in self._numbers:
                add_input(self.model.graph, name, self.memory.line or 0).sort = Sort.PLAIN
                declared[name] = None
            elif is_backward and not _NOT_SAVED.fullmatch(name):
                view = declared[name] = self.inputs[name] = self._typed(handed, name)
                if (
                    name.startswith("tangents_")
                    and name in self._examples
                    and not self._examples[name][0].shape
                ):
                    self.memory.hold(view)  # the loss's own gradient, which the caller of `backward` keeps
            else:
                self.model.graph.nodes.append(Node(name, None, self.memory.line, "Input"))
                declared[name] = self.inputs[name] = self._typed(self.model.graph.nodes[-1], name)
        if handed.outputs:
            self.memory.add_step(handed)
        return declared

    def undefined(self, name: str) -> View | None:
        """A name that the function does not define is a constant, a symbol, or from a line that is lost."""
        is_constant = _CONSTANT.fullmatch(name) or (name in self._examples and name not in self.inputs)
        if name not in self._outer and (is_constant or _TENSOR.fullmatch(name)):
            node = Node(name, None, self.memory.line, "Constant")
            if not is_constant:
                node = stand_in(self.model, self.memory.line or 0, name).producer
                node.outputs.clear()
            self.model.graph.nodes.append(node)
            self._outer[name] = self._typed(node, name)
        return self._outer.get(name)

    def _typed(self, node: Node, name: str) -> View:
        view = self.memory.result(node, name)
        if name in self._examples:
            layout, view.buffer.dtype, view.buffer.device = self._examples[name]
            if not self.symbols or node.kind == "Constant":  # otherwise its sizes are only an example
                view.layout.shape, view.layout.strides = layout.shape, layout.strides
        return view
