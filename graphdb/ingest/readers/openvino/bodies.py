"""The results of If, Loop and TensorIterator, by the rules for ONNX's If and Loop."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphdb.ingest.readers.openvino.port_maps import Link, PortMap
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.bodies import CONTROL_FLOW, Purpose
from graphdb.ingest.sizes.formulas import Size
from graphdb.ingest.sizes.known import UNKNOWN, Call, Known, axis_in, same_size, with_size
from graphdb.ir import Node

_TRUE = Known("bool", (), (True,))
_ENDLESS = -1  # as a trip count
_WHOLE_AXIS = ((0, -1), (-1, 0))  # as the start and end of the slices


class Subgraph(NamedTuple):
    """A body, and what the walk can do with it."""

    ports: PortMap
    # Takes the values of the Parameters, `is_certain` and `record`, and gives the values of the Results.
    walk: Callable[[dict[Node, Known], bool, bool], dict[Node, Known]]
    afford_walk: Callable[[Purpose], bool]


class _Branch:
    """A body as the `Body` that the shared rules take."""

    def __init__(self, call: Call, graph: Subgraph) -> None:
        self.runs: int | None = None
        self.declared_inputs: list[Known] = []
        self.call, self.graph = call, graph
        self.arguments = {link.inner: _operand(call, link) for link in graph.ports.inputs}
        self.returned = {link.outer: link for link in graph.ports.outputs if link.outer is not None}

    def outputs(
        self, arguments: Sequence[Known], is_certain: bool = False, record: bool = True
    ) -> list[Known]:
        return self.owner_results(self.graph.walk(self.arguments, is_certain, record))

    def owner_results(self, found: dict[Node, Known]) -> list[Known]:
        links = map(self.returned.get, range(self.call.results))
        return [found.get(link.inner, UNKNOWN) if link else UNKNOWN for link in links]

    def afford_walk(self, purpose: Purpose) -> bool:
        return self.graph.afford_walk(purpose)

    def distrust_stated_numbers(self) -> None:
        """OpenVINO states a size only if it holds for every turn and branch."""


class _LoopBody(_Branch):
    """It takes the turn's number, the condition and the carried values, as the body of ONNX's Loop does.

    After the condition and the carried values it gives what it has for each of the owner's results.
    """

    def __init__(self, call: Call, graph: Subgraph) -> None:
        super().__init__(call, graph)
        self.declared_inputs = [UNKNOWN, UNKNOWN]
        self.counter = _with_purpose(graph.ports.inputs, "current_iteration")
        self.condition = _with_purpose(graph.ports.outputs, "execution_condition")
        self.carried = graph.ports.back_edges

    def outputs(
        self, arguments: Sequence[Known], is_certain: bool = False, record: bool = True
    ) -> list[Known]:
        turn, _, *state = arguments
        given = self.arguments | dict(zip(self.carried, state, strict=True))
        if self.counter and (shape := self.counter.outputs[0].type.shape) in ((), (1,)):
            given[self.counter] = turn._replace(shape=shape)
        found = self.graph.walk(given, is_certain, record)
        goes_on = found.get(self.condition, UNKNOWN) if self.condition else _TRUE
        state = [found.get(result, UNKNOWN) for result in self.carried.values()]
        return [_as_scalar(goes_on), *state, *self.owner_results(found)]


def _with_purpose(links: list[Link], purpose: str) -> Node | None:
    return next((link.inner for link in links if link.attributes.get("purpose") == purpose), None)


def _as_scalar(condition: Known) -> Known:
    return Known("bool", (), condition.values)


def _operand(call: Call, link: Link) -> Known:
    """What a body gets of an operand: all of it, or in each turn a slice."""
    operand = UNKNOWN if link.outer is None else call.operand(link.outer)
    axis, part = link.attributes.get("axis"), link.attributes.get("part_size", 1)
    if not isinstance(axis, int):
        return operand
    if operand.shape is None or not isinstance(part, int) or part < 1:
        return Known(operand.dtype)
    return Known(operand.dtype, with_size(operand.shape, axis, part))


def _slices(call: Call, link: Link) -> Size:
    """How many slices a loop takes of an operand. OpenVINO's devices agree only on those of a whole axis."""
    said = link.attributes
    axis, part, stride = said["axis"], said.get("part_size", 1), said.get("stride", 1)
    shape = None if link.outer is None else call.operand(link.outer).shape
    if shape is None or not (isinstance(axis, int) and isinstance(part, int) and part > 0):
        return None
    if (said.get("start", 0), said.get("end", -1)) not in _WHOLE_AXIS or stride not in (part, -part):
        return None
    return formulas.divide(shape[axis_in(shape, axis)], part)


def _limit_and_condition(call: Call, ports: PortMap) -> tuple[Known | None, Known]:
    counts = [_slices(call, link) for link in ports.inputs if "axis" in link.attributes]
    slices: Size = None
    for count in counts:
        slices = same_size("the numbers of slices of two operands", slices, count)
    if call.op == "TensorIterator":
        return Known("int64", (), (slices,)), _TRUE
    limit, condition = call.operand(0), _as_scalar(call.operand(1))
    if counts and (slices is None or limit.scalar != slices):
        return UNKNOWN, condition
    return None if limit.scalar == _ENDLESS else limit, condition


def _loop(call: Call, graphs: dict[str | None, Subgraph]) -> tuple[list[Known], dict[str, int | None]]:
    body = _LoopBody(call, graphs["body"])
    start = [body.arguments.get(parameter, UNKNOWN) for parameter in body.carried]
    loop = Call("Loop", [*_limit_and_condition(call, body.graph.ports), *start])
    found = CONTROL_FLOW["Loop"](loop, {"body": body}) or []
    last_values = dict(zip(body.carried.values(), found, strict=False))
    results = []
    for port, turns in enumerate(found[len(start) :]):
        link = body.returned.get(port)
        axis = link.attributes.get("axis") if link else None
        if link and axis is None and link.inner in last_values:
            results.append(last_values[link.inner])
        else:
            results.append(_joined(turns, axis))
    return results, {"body": body.runs}


def _joined(turns: Known, axis: object) -> Known:
    """From the values of all turns, stacked: one of them, or all joined along `axis`."""
    if not turns.shape:
        return UNKNOWN
    trips, shape = turns.shape[0], turns.shape[1:]
    if not isinstance(axis, int):
        return Known(turns.dtype, shape)
    if not shape:
        return Known(turns.dtype, (trips,))
    return Known(turns.dtype, with_size(shape, axis, formulas.multiply(shape[axis_in(shape, axis)], trips)))


def _if(call: Call, graphs: dict[str | None, Subgraph]) -> tuple[list[Known], dict[str, int | None]]:
    then, otherwise = _Branch(call, graphs["then_body"]), _Branch(call, graphs["else_body"])
    results = CONTROL_FLOW["If"](call, {"then_branch": then, "else_branch": otherwise}) or []
    for branch in (then, otherwise):
        if branch.runs == 0:
            branch.outputs([])
    return results, {"then_body": then.runs, "else_body": otherwise.runs}


def control_flow(call: Call, graphs: dict[str | None, Subgraph]) -> tuple[list[Known], dict[str, int | None]]:
    """A layer's results as far as they are known, and how often each of its bodies runs, by their names."""
    if call.op == "If" and graphs.keys() == {"then_body", "else_body"}:
        return _if(call, graphs)
    if call.op in ("Loop", "TensorIterator") and graphs.keys() == {"body"}:
        return _loop(call, graphs)
    return [], {}
