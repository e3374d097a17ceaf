"""One pass over the layers that finds the shape of every value from those of the inputs."""

from collections.abc import Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.openvino import layers
from graphdb.ingest.readers.openvino.bodies import Subgraph, control_flow
from graphdb.ingest.readers.openvino.inputs import empty_axes
from graphdb.ingest.readers.openvino.layers import stated
from graphdb.ingest.readers.openvino.network import Network, all_nodes
from graphdb.ingest.sizes.bodies import Purpose, spare_nodes
from graphdb.ingest.sizes.inputs import shape_text
from graphdb.ingest.sizes.known import UNKNOWN, Call, CannotRun, Known
from graphdb.ir import Graph, Node, Value

_MOST_NESTED = 32  # bodies that are followed. Each level takes some ten frames of Python's stack.
_OPERANDS_SHOWN = 6
_NOT_STORED = {"Parameter", "Result", "ReadValue", "If", "Loop", "TensorIterator"}


class Contradiction(DumpError):
    """A layer gives other sizes than the XML states for its result."""


class _Mode(NamedTuple):
    is_certain: bool  # that the graph runs, so that a layer which cannot run stops the model
    record: bool
    depth: int


class Walk:
    """`run` fills `found` and `runs`. It raises DumpError if the model cannot run, or Contradiction.

    `past` is the length of a state along the axis on which it starts empty.
    """

    def __init__(
        self, network: Network, constants: Mapping[Node, Known], past: int | None, uses_stated: bool = True
    ) -> None:
        self.found: dict[Value, Known] = {}
        self.runs: dict[Graph, int | None] = {}
        self._network, self._constants, self._past, self._uses_stated = network, constants, past, uses_stated
        self._spare_nodes = spare_nodes(len(all_nodes(network.model.graph)))
        self._orders: dict[Graph, list[Node]] = {}
        self._node_counts: dict[Graph, int] = {}

    def run(self, inputs: Mapping[Node, Known]) -> None:
        self._graph(self._network.model.graph, inputs, _Mode(is_certain=True, record=True, depth=0))

    def _graph(self, graph: Graph, given: Mapping[Node, Known], mode: _Mode) -> dict[Node, Known]:
        """What each Result gets."""
        if graph not in self._orders:
            self._orders[graph] = _execution_order(graph.nodes)
        found: dict[Value, Known] = {}
        returned = {}
        stored: set[Value] = set()  # the constants, and what is computed from them alone
        for node in self._orders[graph]:
            operands = [found.get(use.value, UNKNOWN) for use in node.inputs]
            is_stored = node.op not in _NOT_STORED and all(use.value in stored for use in node.inputs)
            if is_stored:
                stored.update(node.outputs)
            if is_stored and _is_only_sized(node, operands):
                found.update((value, self._constants.get(node) or stated(value)) for value in node.outputs)
            elif node in given:
                found.update((v, self._with_stated(v, given[node], False)) for v in node.outputs)
            elif node.outputs:
                found.update(zip(node.outputs, self._layer(node, operands, mode), strict=True))
            elif operands:
                returned[node] = operands[0]
        if mode.record:
            self.found.update(found)
        return returned

    def _layer(self, node: Node, operands: list[Known], mode: _Mode) -> list[Known]:
        call = layers.call_of(node, operands)
        try:
            inferred = self._infer(node, call, mode)
            inferred += [UNKNOWN] * (call.results - len(inferred))
            results = [
                self._with_stated(value, known, mode.is_certain)
                for value, known in zip(node.outputs, inferred, strict=False)
            ]
            if node.op == "Reshape" and inferred[0].elements is None:
                results[0] = layers.reshaped(call.operand(0), results[0])
        except CannotRun as error:
            if mode.is_certain:
                shown = ", ".join(map(_operand_text, operands[:_OPERANDS_SHOWN]))
                fault = f"{node.name} ({node.op}) gets {shown}: {error}"
                raise DumpError(f"the model cannot run at these sizes. {fault}", node.line) from None
            return [self._with_stated(value, UNKNOWN, False) for value in node.outputs]
        return results

    def _infer(self, node: Node, call: Call, mode: _Mode) -> list[Known]:
        if any(use.port != port for port, use in enumerate(node.inputs)):
            return []  # an edge is missing
        if node.bodies and mode.depth < _MOST_NESTED:
            results, runs = control_flow(
                call, {body.name: self._subgraph(body, mode) for body in node.bodies}
            )
            if mode.record:
                self.runs.update((body, runs.get(body.name or "")) for body in node.bodies)
            return results
        if node.op == "ReadValue":
            return [self._state(node, call.operand(0))]
        by_any_axes = layers.results_for_any_axes(node, call) if self._uses_stated else None
        return by_any_axes or layers.results_of(call)

    def _state(self, node: Node, initial: Known) -> Known:
        """A state that the user gives no shape has that of its initial value, but for `past`."""
        if initial.shape is None:
            return UNKNOWN
        empty = empty_axes(node)
        return Known(shape=tuple(self._past if axis in empty else s for axis, s in enumerate(initial.shape)))

    def _with_stated(self, value: Value, known: Known, is_certain: bool) -> Known:
        said = stated(value)
        if known.dtype != said.dtype:
            known = known._replace(dtype=said.dtype)
        if not self._uses_stated:
            return known
        if not layers.contradicts(said, known):
            return layers.completed(known, said)
        if is_certain:
            node = value.producer
            raise Contradiction(
                f"the XML states {shape_text(said.shape)} for {node.name} ({node.op}), "
                f"but its operands give {shape_text(known.shape)}",
                node.line,
            )
        return known

    def _subgraph(self, body: Graph, outer: _Mode) -> Subgraph:
        def walk(given: dict[Node, Known], is_certain: bool, record: bool) -> dict[Node, Known]:
            mode = _Mode(outer.is_certain and is_certain, outer.record and record, outer.depth + 1)
            return self._graph(body, given, mode)

        return Subgraph(self._network.port_maps[body], walk, partial(self._afford_walk, body))

    def _afford_walk(self, body: Graph, purpose: Purpose) -> bool:
        if self._spare_nodes[purpose] > 0:
            if body not in self._node_counts:
                self._node_counts[body] = 1 + len(all_nodes(body))
            self._spare_nodes[purpose] -= self._node_counts[body]
        return self._spare_nodes[purpose] > 0


def _is_only_sized(node: Node, operands: list[Known]) -> bool:
    """Whether a layer on constants has nothing to work out, as when it decompresses a weight."""
    has_values = node.op == "ShapeOf" or any(operand.values is not None for operand in operands)
    return not has_values and all(value.type.elements is not None for value in node.outputs)


def _operand_text(known: Known) -> str:
    if known.values and known.dtype in ("int32", "int64") and len(known.values) <= _OPERANDS_SHOWN:
        return f"the value {shape_text(known.values)}"
    return shape_text(known.shape)


def _execution_order(nodes: list[Node]) -> list[Node]:
    """The file's, unless it has a layer before one whose result that layer takes."""
    places = {node: place for place, node in enumerate(nodes)}
    if all(places[use.value.producer] < places[node] for node in nodes for use in node.inputs):
        return nodes
    needs = {node: [use.value.producer for use in node.inputs] for node in nodes}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return nodes
