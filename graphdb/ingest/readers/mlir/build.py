"""From a module's functions to the neutral graph. Each call gets its own copy of its callee."""

from collections import ChainMap
from collections.abc import MutableMapping
from typing import Any, NamedTuple

from graphdb.ingest.readers.mlir.aliases import Locations
from graphdb.ingest.readers.mlir.forms import Argument
from graphdb.ingest.readers.mlir.linalg import describe_linalg
from graphdb.ingest.readers.mlir.operations import XLA_DIALECTS, describe, direction_of
from graphdb.ingest.readers.mlir.program import Function, Program, Section, Statement, sections_within
from graphdb.ingest.readers.mlir.types import PLAIN
from graphdb.ingest.readers.scanning import check_depth, stand_in
from graphdb.ingest.readers.xla.loops import count_turns
from graphdb.ingest.readers.xla.names import Caller, Names
from graphdb.ingest.readers.xla.notes import Warnings
from graphdb.ingest.readers.xla.reducers import reducer_name
from graphdb.ingest.readers.xla.tuples import Shape, Tuples
from graphdb.ingest.readers.xla.weights import declare_weights
from graphdb.ir import Graph, Model, Node, Sort, Use, Value

# The regions of these ops, and those of linalg's, work on single elements, and only tell the kind.
_REDUCING = {"reduce", "reduce_window", "scatter", "all_reduce", "reduce_scatter"}
_ON_ELEMENTS = {*_REDUCING, "select_and_scatter", "sort", "map", "pad", "generate"}
_ENDS_REGION = ("return", "yield", "condition", "fetch")
_NAMES_ITS_OPS = (
    "sdy.manual_computation",
    "sdy.named_computation",
)  # relative to its own name, as a call does
_LOADS_GLOBAL = ("util.global.load", "ml_program.global_load", "memref.get_global", "torch.global_slot.get")
_DONATES = ("tf.aliasing_output", "jax.buffer_donor")
_EXPORTED = "_wrapped_jax_export_main"


class _Frame(NamedTuple):
    """One copy of a function or region, while it is built."""

    graph: Graph
    owner: Node | None
    caller: Caller
    values: MutableMapping[str, Value]
    depth: int


class Builder:
    def __init__(self, model: Model, program: Program, locations: Locations) -> None:
        self._model, self._program, self._locations = model, program, locations
        self._tuples, self._names = Tuples(), Names()
        self._constants: list[Value] = []
        self._arguments: dict[Node, str] = {}  # those of the main function, with their names in the program
        self._warnings = Warnings(model)

    def build(self, main: Function) -> None:
        frame = _Frame(self._model.graph, None, Caller(), {}, 0)
        frame.graph.name = main.name
        for argument in main.arguments:
            node = self._add_argument(frame, argument, main.line).producer
            self._arguments[node] = ""
            self._name_argument(node, argument)
            for leaf in node.outputs:
                leaf.attrs = _tensor_attributes(argument.attributes) or None
        self._fill(frame, main.sections)
        self._names.mark_optimizer(frame.graph)
        declare_weights(self._model, self._arguments, self._constants, self._names.scopes)

    def _name_argument(self, node: Node, argument: Argument) -> None:
        name = argument.attributes.get("jax.arg_info") or self._locations.resolve(argument.location).name
        if name and node in self._arguments:
            node.name = self._arguments[node] = str(name)

    def _add_argument(self, frame: _Frame, argument: Argument, line: int) -> Value:
        node = Node(argument.name, None, line, "Input", raw=argument.attributes or None)
        self._names.place(node, None, frame.caller, frame.owner, computes=False)
        frame.graph.nodes.append(node)
        value = frame.values[argument.name] = self._tuples.add_results(node, argument.name, argument.shape)
        return value

    def _fill(self, frame: _Frame, sections: list[Section]) -> None:
        first, *later = sections
        for statement in first.statements:
            self._add(frame, statement)
        if later and first.statements:
            self._add_blocks(frame, frame.graph.nodes[-1], later)

    def _add_blocks(self, frame: _Frame, branch: Node, sections: list[Section]) -> None:
        """The blocks after the first are the bodies of its branch, which gives what the function returns."""
        check_depth(frame.depth + 1, sections[0].block.line)
        branch.kind, seen = "If", set()
        returned: list[Use] = []
        for section in sections:
            inner = frame._replace(graph=Graph(section.block.label), owner=branch, depth=frame.depth + 1)
            self._add_body(inner, [section], section.arguments, [], section.block.line)
            seen.add(section.block.label)
            for last in section.statements[-1:]:
                end = inner.graph.nodes[-1]
                if end.kind == "Output":
                    returned = end.inputs
                elif successors := last.operation.successors:
                    end.kind = "Output"
                    branch.kind = branch.kind if seen.isdisjoint(successors) else "Loop"
        results = [branch.add_output(None, use.value.type, use.value.sort) for use in returned]
        uses = [Use(value, value.port) for value in results]
        frame.graph.nodes.append(Node(None, None, branch.line, "Output", branch.scope, uses))

    def _add(self, frame: _Frame, statement: Statement) -> None:
        op, form = statement.op, statement.form
        dialect, _, name = op.partition(".")
        node = Node(statement.results[0][0] if statement.results else None, op, statement.operation.line)
        node.inputs = [
            Use(self._value(frame, name, statement), port) for port, name in enumerate(statement.operands)
        ]
        location = self._locations.resolve(statement.operation.location)
        node.source = location.user_source or location.source
        if not statement.results and op.endswith(_ENDS_REGION):
            node.kind = "Output"
        is_constant = not statement.operands and (
            "const" in name or "literal" in name or op.startswith(_LOADS_GLOBAL)
        )
        is_plumbing = dialect in XLA_DIALECTS and name in ("tuple", "get_tuple_element")
        computes = not (node.kind or is_constant or is_plumbing)
        self._names.place(node, location.name, frame.caller, frame.owner, computes)
        if computes and dialect in XLA_DIALECTS:
            node.takes_step = True

        raw = dict(form.attributes)
        if location.name:
            raw["op_name"] = location.name
        works_on_elements = name in _ON_ELEMENTS or dialect == "linalg"
        if dialect in XLA_DIALECTS and name in _REDUCING:
            raw["reducer"] = _reducer(statement)
        elif form.bare and not is_plumbing:
            raw["value" if is_constant else "arguments"] = form.bare[0] if is_constant else form.bare
        if is_plumbing:
            describe(node, op, raw, form)
            self._add_plumbing(frame, node, statement, raw.get("index"))
        else:
            self._add_results(frame, node, statement)
            describe(node, op, raw, form)
        if is_constant:
            self._read_constant(node, statement, raw.get("value"))
        elif works_on_elements:
            self._read_scalar_body(frame, node, statement, raw)
        elif statement.regions or statement.callee:
            self._add_bodies(frame, node, statement, location.name)
        node.raw = raw or None
        frame.graph.nodes.append(node)

    def _value(self, frame: _Frame, name: str, user: Statement) -> Value:
        value = frame.values.get(name) or frame.values.get(name.removesuffix("#0"))
        if value is None:
            value = frame.values[name] = stand_in(self._model, user.operation.line, name)
            frame.graph.nodes.append(value.producer)
        return value

    def _add_plumbing(self, frame: _Frame, node: Node, statement: Statement, index: Any) -> None:
        name, shape = node.name or "", (statement.form.types or [Shape()])[-1]
        if statement.op.endswith(".tuple"):
            frame.values[name] = self._tuples.pack(node, name, shape)
        else:
            frame.values[name] = self._tuples.take(node, name, shape, index if type(index) is int else None)

    def _add_results(self, frame: _Frame, node: Node, statement: Statement) -> None:
        """The results have the last of the types that are printed, or all the only one."""
        names = [
            f"{name}#{n}" if count > 1 else name for name, count in statement.results for n in range(count)
        ]
        types = statement.form.types or [Shape() if statement.operands or statement.regions else PLAIN]
        shapes = types[-len(names) :] if len(types) >= len(names) else _repeated(types, len(names))
        for name, shape in zip(names, shapes, strict=False):
            value = frame.values[name] = self._tuples.add_results(node, name, shape)
            if name.endswith("#0"):
                frame.values[name.removesuffix("#0")] = value
            if shape.element and shape.type.dtype is None:
                self._warnings.unknown_type(node, shape.element)

    def _read_constant(self, node: Node, statement: Statement, literal: Any) -> None:
        form = statement.form
        for value in node.outputs:
            rank = len(value.type.shape or ())
            if (
                value.sort is Sort.PLAIN
                or value.type.shape == ()
                or (rank == 1 and isinstance(literal, list))
            ):
                value.literal = literal
            if statement.op.startswith(_LOADS_GLOBAL) and form.symbol:
                value.stored_as = form.symbol.removeprefix("__auto.")
            if form.is_splat and rank > 1 and statement.op.startswith(XLA_DIALECTS):
                value.role = "constant"  # a broadcast that was folded
            elif rank:
                self._constants.append(value)

    def _read_scalar_body(self, frame: _Frame, node: Node, statement: Statement, raw: dict[str, Any]) -> None:
        """The tensors that the body reads from around it become operands."""
        inner = _statements_in(statement)
        outer = (frame.values.get(name) for each in inner for name in each.operands)
        node.inputs += [
            Use(value, None) for value in dict.fromkeys(outer) if value and value.sort is Sort.TENSOR
        ]
        if statement.op.startswith("linalg."):
            body = [each.op for each in inner if each.results and "constant" not in each.op]
            raw |= {"body": body} if body else {}
            describe_linalg(node, raw, body)

    def _add_bodies(self, frame: _Frame, node: Node, statement: Statement, name: str | None) -> None:
        check_depth(frame.depth + 1, statement.operation.line)
        operands = [use.value for use in node.inputs]
        caller = (
            frame.caller.enter(name) if statement.callee or statement.op in _NAMES_ITS_OPS else frame.caller
        )
        function = self._program.functions.get(statement.callee or "")
        if statement.callee and function is None:
            self._warnings.missing_callee(node, statement.callee)
        elif function and function.sections:
            inner = _Frame(Graph(function.name), node, caller, {}, frame.depth + 1)
            self._add_body(inner, function.sections, function.arguments, operands, function.line)
            if function.name == _EXPORTED:  # only this function's arguments have their names
                for operand, argument in zip(operands, function.arguments, strict=False):
                    self._name_argument(operand.producer, argument)
        for sections in statement.regions:
            inner = _Frame(Graph(), node, caller, ChainMap({}, frame.values), frame.depth + 1)
            arguments, passed = sections[0].arguments or statement.arguments, operands
            if statement.carried and not arguments:
                arguments, passed = self._carried(frame, statement)
            self._add_body(inner, sections, arguments, passed, sections[0].block.line)
        if statement.op.endswith("hlo.while"):
            count_turns(node, self._tuples)

    def _carried(self, frame: _Frame, loop: Statement) -> tuple[list[Argument], list[Value]]:
        """The values that a loop names in its own text. Those with results come last, as the results do."""
        starts = [self._value(frame, start, loop) for _, start in loop.carried if start]
        types = loop.form.types if loop.results else []
        shapes = ([PLAIN] * len(loop.carried) + types)[-len(loop.carried) :]
        return [
            Argument(name, shape, {}, "") for (name, _), shape in zip(loop.carried, shapes, strict=True)
        ], starts

    def _add_body(
        self,
        frame: _Frame,
        sections: list[Section],
        arguments: list[Argument],
        operands: list[Value],
        line: int,
    ) -> None:
        """The last arguments start as the last operands: a loop's first ones may be its bounds."""
        parameters = [self._add_argument(frame, argument, line) for argument in arguments]
        for parameter, operand in zip(reversed(parameters), reversed(operands), strict=False):
            self._tuples.bind(parameter, operand)
        self._fill(frame, sections)
        assert frame.owner
        frame.owner.bodies += (frame.graph,)


def _tensor_attributes(stated: dict[str, Any]) -> dict[str, Any]:
    attrs: dict[str, Any] = {"donated": True} if not stated.keys().isdisjoint(_DONATES) else {}
    if sharding := stated.get("sdy.sharding") or stated.get("mhlo.sharding"):
        attrs["sharding"] = str(sharding)
    return attrs


def _repeated(types: list[Shape], count: int) -> list[Shape]:
    return [types[0] if len(types) == 1 and not types[0].members else Shape()] * count


def _statements_in(statement: Statement) -> list[Statement]:
    sections = sections_within([section for region in statement.regions for section in region])
    return [each for section in sections for each in section.statements]


def _reducer(statement: Statement) -> str:
    """The short form has no region: `applies stablehlo.add`."""
    if not statement.regions:
        return next(
            (str(word).partition(".")[2] for word in statement.form.bare if "." in str(word)), "other"
        )
    inner = _statements_in(statement)
    steps = [each for each in inner if each.results and not each.op.endswith(".tuple")]
    opcodes = [each.op.partition(".")[2] for each in steps]
    gives_pair = sum(count for _, count in statement.results) == 2
    return reducer_name(opcodes, [direction_of(each.form) for each in steps], gives_pair)
