"""One pass over a model's nodes that finds the type of every value from those of the inputs."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple

from onnx import GraphProto, ModelProto, NodeProto, OperatorSetIdProto

from graphdb.errors import DumpError
from graphdb.ingest.readers.onnx import protos, stated
from graphdb.ingest.readers.onnx.functions import Functions, body_for_call
from graphdb.ingest.readers.onnx.protos import text
from graphdb.ingest.readers.onnx.runtime import blocked_operands
from graphdb.ingest.sizes.bodies import CONTROL_FLOW, Purpose, spare_nodes
from graphdb.ingest.sizes.formulas import UNNAMED, symbol
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.inputs import BoundInputs, shape_text
from graphdb.ingest.sizes.known import LATEST_OPSET, UNKNOWN, Call, CannotRun, Known
from graphdb.ingest.sizes.rules.base import BLOCKED
from graphdb.ingest.sizes.standard import known_of
from graphdb.ir import MAX_DEPTH

_SIZED_BY_DATA = {"NonZero", "NonMaxSuppression", "Unique", "Compress", "RemovePadding"}
_OPERANDS_SHOWN = 6


class TypedNode(NamedTuple):
    proto: NodeProto
    call: Call
    results: list[Known]
    bodies: list["TypedGraph"]  # in the order of the attributes, and then that of a function
    calls_function: bool


@dataclass
class TypedGraph:
    proto: GraphProto
    stored: dict[str, Known]
    inputs: dict[str, Known] = field(default_factory=dict)
    nodes: list[TypedNode] = field(default_factory=list)  # in the file's order
    outputs: list[Known] = field(default_factory=list)
    runs: int | None = None  # for each run of its owner


class _Scope(NamedTuple):
    """What a graph takes from those around it."""

    values: ChainMap[str, Known]
    opsets: Mapping[str, int]
    depth: int
    is_certain: bool  # that it runs, so that a node which cannot run stops the model


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {protos.domain_of(opset): opset.version for opset in imports}


def walk_model(model: ModelProto, inputs: BoundInputs) -> tuple[TypedGraph, dict[str, str]]:
    """The main graph, and warnings by their code. Raises DumpError if it cannot run at the user's binding."""
    walk = _Walk(model, inputs, uses_stated=True)
    graph = walk.main_graph()
    warnings = {"contradicted-shapes": walk.contradiction} if walk.contradiction else {}
    if walk.stated_is_stale and walk.took_stated:
        walk = _Walk(model, inputs, uses_stated=False)
        graph = walk.main_graph()
    if walk.failure:
        if inputs.bound:
            raise DumpError(walk.failure)
        warnings["cannot-run"] = walk.failure
    return graph, warnings


class _Walk:
    def __init__(self, model: ModelProto, inputs: BoundInputs, uses_stated: bool) -> None:
        self.model = model
        self.inputs = inputs
        self.uses_stated = uses_stated
        self.functions = Functions(model)
        self.stated_types = stated.StatedTypes(inputs.values)
        self.blocked_operands: dict[str, Known] = {}
        self.attributes = protos.AttributeReader()
        self.inferred: dict[tuple[object, ...], list[Known] | None] = {}
        self.unnamed = count()
        self.failure: str | None = None  # of the first node that cannot run
        self.contradiction: str | None = None  # the first between a stated type and the ops
        self.stated_is_stale = False
        self.took_stated = False
        # A number that the file states for a size which the ops leave open may be that of one traced run.
        self.trusts_numbers = not inputs.bound

    @cached_property
    def spare_nodes(self) -> dict[Purpose, int]:
        return spare_nodes(self.functions.unfolded_size(self.model.graph.node))

    def main_graph(self) -> TypedGraph:
        graph = self.model.graph
        arguments = [Known(shape=self.inputs.shapes.get(text(info.name))) for info in graph.input]
        return self.graph(graph, arguments, _Scope(ChainMap(), opsets_of(self.model.opset_import), 0, True))

    def graph(self, proto: GraphProto, arguments: Sequence[Known], outer: _Scope) -> TypedGraph:
        if outer.depth > MAX_DEPTH:
            raise DumpError(f"graphs are nested more than {MAX_DEPTH} deep")
        typed = TypedGraph(proto, dict(protos.stored_tensors(proto)))
        types = self.stated_types.of(proto)
        for port, info in enumerate(proto.input):
            if info.name not in typed.stored:
                argument = arguments[port] if port < len(arguments) else None
                typed.inputs[info.name] = self.input(argument, types[info.name], outer.depth == 0)
        local = typed.stored | typed.inputs
        scope = outer._replace(values=outer.values.new_child(local))
        nodes, done = list(proto.node), {}
        if BLOCKED in outer.opsets:
            self.blocked_operands |= blocked_operands(nodes, typed.stored)
        for index in protos.execution_order(nodes):
            done[index] = self.node(nodes[index], scope, types)
        typed.nodes = [done[index] for index in range(len(nodes))]
        typed.outputs = [scope.values.get(info.name, UNKNOWN) for info in proto.output]
        return typed

    def input(self, argument: Known | None, declared: Known, is_main: bool) -> Known:
        """An argument of None is one that an op passes to its body in a way that is not known."""
        if argument is None:
            return self.named(declared)
        if stated.contradicts(declared, argument):
            return self.named(argument._replace(dtype=argument.dtype or declared.dtype))
        return self.named(stated.completed(argument, declared, with_numbers=is_main or self.trusts_numbers))

    def node(self, proto: NodeProto, scope: _Scope, types: Mapping[str, Known]) -> TypedNode:
        local, domain, outputs = scope.values.maps[0], protos.domain_of(proto), list(proto.output)
        operands = [
            (local.get(name) or scope.values.get(name, UNKNOWN)) if name else None for name in proto.input
        ]
        opset = scope.opsets.get(domain, LATEST_OPSET)
        attributes = self.attributes.of(proto)
        call = Call(text(proto.op_type), operands, attributes.values, len(outputs), domain, opset)
        node = TypedNode(proto, call, [], [], self.functions.called_by(proto) is not None)
        try:
            if attributes.has_graphs or node.calls_function:
                inferred = self.results_of_bodies(node, scope)
            else:
                inferred = self.infer_once(call, attributes)
        except CannotRun as error:
            if scope.is_certain and not self.failure:
                self.failure = f"{_node_text(node)}: {error}"
            inferred = None
        for port, name in enumerate(outputs):
            known = inferred[port] if inferred and port < len(inferred) else UNKNOWN
            if call.op == "ReorderInput" and name in self.blocked_operands and len(known.shape or ()) == 4:
                known = stated.completed(known, self.blocked_operands[name], with_numbers=True)
            if call.op in _SIZED_BY_DATA and known.elements is None:
                self.trusts_numbers = False
            if self.uses_stated and name in types:
                known = self.reconciled(name, known, types[name], is_unknown_op=inferred is None)
            node.results.append(self.named(known))
            local.setdefault(name, node.results[-1])
        return node

    def infer_once(self, call: Call, attributes: protos.Attributes) -> list[Known] | None:
        """The layers of a model repeat, so most calls have been inferred before."""
        key = (call.op, call.domain, call.opset, call.results, attributes, *call.operands)
        if key not in self.inferred:
            self.inferred[key] = infer(call)
        return self.inferred[key]

    def results_of_bodies(self, node: TypedNode, scope: _Scope) -> list[Known] | None:
        """Also fills `node.bodies`. None for an op that is not known."""
        call = node.call
        graphs = [(a.name, graph) for a in node.proto.attribute for graph in protos.subgraphs(a)]
        bodies = [_Body(self, graph, scope._replace(depth=scope.depth + 1)) for _, graph in graphs]
        try:
            if not call.domain and call.op in CONTROL_FLOW and not node.calls_function:
                by_attribute = {name: body for (name, _), body in zip(graphs, bodies, strict=True)}
                return CONTROL_FLOW[call.op](call, by_attribute)
        finally:  # every body gets its rows, also one that no rule has walked
            node.bodies.extend(body.typed() for body in bodies)
        if function := self.functions.called_by(node.proto):
            opsets = {**scope.opsets, **opsets_of(function.opset_import)}
            inner = _Scope(ChainMap(), opsets, scope.depth + 1, scope.is_certain)
            arguments = [operand for operand in call.operands if operand]
            node.bodies.append(self.graph(body_for_call(function, node.proto), arguments, inner))
            return node.bodies[-1].outputs
        return infer(call)

    def reconciled(self, name: str, inferred: Known, declared: Known, is_unknown_op: bool) -> Known:
        if inferred.shape == declared.shape and inferred.dtype == declared.dtype and inferred.dtype:
            return inferred
        if declared.shape == () and inferred.shape:  # a common way to say nothing of the shape
            return inferred
        if stated.contradicts(declared, inferred):
            self.stated_is_stale = True
            self.contradiction = self.contradiction or (
                f"the file states {_type_text(declared)} for {text(name)}, but its ops give "
                f"{_type_text(inferred)}. The types that it states are ignored."
            )
            return inferred
        if stated.fixes_a_symbol(declared, inferred):
            self.stated_is_stale = True
        known = stated.completed(inferred, declared, with_numbers=is_unknown_op or self.trusts_numbers)
        if known != inferred:
            self.took_stated = True
        return known

    def named(self, known: Known) -> Known:
        """With a symbol for each open size, which can cancel out where a Reshape divides by it."""
        if known.shape is None or None not in known.shape or known.is_container:
            return known
        shape = (symbol(f"{UNNAMED}{next(self.unnamed)}") if size is None else size for size in known.shape)
        return known._replace(shape=tuple(shape))


class _Body:
    """A graph in an attribute, for the rules of `bodies.py` to walk."""

    def __init__(self, walk: _Walk, proto: GraphProto, scope: _Scope) -> None:
        self.runs: int | None = None
        self.declared_inputs = [known_of(info.type, lambda name: None) for info in proto.input]
        self._walk, self._proto, self._scope = walk, proto, scope
        self._recorded: TypedGraph | None = None

    def outputs(
        self, arguments: Sequence[Known], is_certain: bool = False, record: bool = True
    ) -> list[Known]:
        scope = self._scope._replace(is_certain=is_certain and self._scope.is_certain)
        typed = self._walk.graph(self._proto, arguments, scope)
        if record:
            self._recorded = typed
        return typed.outputs

    def afford_walk(self, purpose: Purpose) -> bool:
        spare = self._walk.spare_nodes
        if spare[purpose] > 0:
            spare[purpose] -= 1 + self._walk.functions.unfolded_size(self._proto.node)
        return spare[purpose] > 0

    def distrust_stated_numbers(self) -> None:
        self._walk.trusts_numbers = False

    def typed(self) -> TypedGraph:
        typed = self._recorded or self._walk.graph(self._proto, [], self._scope._replace(is_certain=False))
        typed.runs = self.runs
        return typed


def _node_text(node: TypedNode) -> str:
    name = text(node.proto.name or next(iter(node.proto.output), ""))
    operands = ", ".join(_operand_text(known) for known in node.call.operands[:_OPERANDS_SHOWN] if known)
    return f"{name} ({node.call.op}) cannot run on {operands}"


def _type_text(known: Known) -> str:
    return (known.dtype or "") + ("" if known.shape is None else shape_text(known.shape))


def _operand_text(known: Known) -> str:
    if known.values and known.dtype == "int64" and len(known.values) <= _OPERANDS_SHOWN:
        return f"the value {shape_text(known.values)}"
    return shape_text(known.shape)
