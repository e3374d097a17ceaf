"""The results of If, Loop, Scan and SequenceMap, from those of their bodies."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Literal, Protocol

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size
from graphdb.ingest.sizes.known import UNKNOWN, Call, Known, axis_in, common, same_size
from graphdb.ingest.sizes.rules.sequences import any_item

_FIRST_OPSET_OF_UNBATCHED_SCAN = 9
_MOST_UNROLLED_NODES = 10_000
_NO_LIMIT = 2**63 - 1  # the trip count that exporters give a `while`

# Why a body is walked again: to find what holds for all its turns, or to follow each turn.
Purpose = Literal["settling", "unrolling"]


def spare_nodes(model_nodes: int) -> dict[Purpose, int]:
    """How many nodes may be walked again for each purpose. This keeps nested loops linear in time."""
    return {"settling": 5000 + 16 * model_nodes, "unrolling": _MOST_UNROLLED_NODES}


class Body(Protocol):
    """A graph that an op runs, as the walk of its format offers it."""

    runs: int | None  # set where it is known. The sizes that its rows show hold for every run.
    declared_inputs: list[Known]

    def outputs(
        self, arguments: Sequence[Known], is_certain: bool = False, record: bool = True
    ) -> list[Known]:
        """Walks the body. The last walk with `record` gives the types that its rows show."""

    def afford_walk(self, purpose: Purpose) -> bool:
        """Takes the body's nodes from `spare_nodes`, and tells whether there were enough."""

    def distrust_stated_numbers(self) -> None:
        """A size varies, so a number that the dump states for it may be that of one traced run."""


# From the state before a turn of a loop: all that its body gives.
_Turn = Callable[[list[Known]], list[Known]]


def _if(call: Call, bodies: Mapping[str, Body]) -> list[Known] | None:
    if bodies.keys() != {"then_branch", "else_branch"}:
        return None
    taken, other = bodies["then_branch"], bodies["else_branch"]
    condition = call.operand(0).scalar
    if not isinstance(condition, bool):
        one, another = taken.outputs([]), other.outputs([])
        if any(
            None not in (a.shape, b.shape) and a.shape != b.shape for a, b in zip(one, another, strict=False)
        ):
            taken.distrust_stated_numbers()
        return list(map(common, one, another))
    if not condition:
        taken, other = other, taken
    taken.runs, other.runs = 1, 0
    return taken.outputs([], is_certain=True)


def _loop(call: Call, bodies: Mapping[str, Body]) -> list[Known] | None:
    """The body takes the turn's number and the state, which is a condition and the carried values."""
    body = bodies.get("body")
    if body is None or len(body.declared_inputs) < 2:
        return None
    limit = call.operand(0).scalar if call.has(0) else _NO_LIMIT
    if isinstance(limit, float):
        return None
    condition = call.operand(1) if call.has(1) else Known("bool", (), (True,))
    start = [condition, *(call.operand(port) for port in range(2, len(call.operands)))]
    counter = Known("int64", (1,) if body.declared_inputs[0].shape == (1,) else ())
    is_certain = condition.scalar is True and formulas.at_least(limit, 1)
    state, outputs = _steady_state(body, start, lambda state: body.outputs([counter, *state], is_certain))
    scanned = outputs[len(state) :]
    is_steady = _has_sizes_of(state[1:], start[1:])
    trips = None
    if state[0].scalar is True and limit != _NO_LIMIT:
        trips = max(limit, 0) if isinstance(limit, int) else limit
    is_sized = is_steady and trips is not None and all(known.elements is not None for known in scanned)
    is_too_long = state[0].scalar is True and formulas.at_least(limit, _MOST_UNROLLED_NODES)
    may_unroll = not is_sized and not is_too_long
    if may_unroll and isinstance(limit, int) and (unrolled := _unrolled(body, start, counter, limit)):
        trips, state, scanned = unrolled
    if isinstance(trips, int):
        body.runs = trips
    return [*state[1:], *(_stacked(known, 0, trips) for known in scanned)]


def _unrolled(
    body: Body, state: list[Known], counter: Known, limit: int
) -> tuple[int, list[Known], list[Known]] | None:
    """The trip count, last state and scanned values, from walking every turn. None if it ends by data."""
    turns: list[list[Known]] = []
    while len(turns) < limit and state[0].scalar is not False:
        if state[0].scalar is not True or not body.afford_walk("unrolling"):
            return None
        outputs = body.outputs(
            [counter._replace(values=(len(turns),)), *state], is_certain=True, record=False
        )
        if len(outputs) < len(state):
            return None
        turns.append(outputs[len(state) :])
        state = outputs[: len(state)]
    if not turns:
        return None
    return len(turns), state, [reduce(common, each_turn) for each_turn in zip(*turns, strict=True)]


def _scan(call: Call, bodies: Mapping[str, Body]) -> list[Known] | None:
    body, count = bodies.get("body"), call.attributes.get("num_scan_inputs")
    if body is None or not isinstance(count, int) or call.opset < _FIRST_OPSET_OF_UNBATCHED_SCAN:
        return None
    operands = [call.operand(port) for port in range(len(call.operands))]
    start, slices = operands[:-count], []
    trips: Size = None
    for index, scanned in enumerate(operands[-count:]):
        if (shape := scanned.shape) is not None:
            axis = axis_in(shape, _scan_axis(call, "scan_input_axes", index))
            trips = same_size("the lengths of the scanned operands", trips, shape[axis])
            shape = shape[:axis] + shape[axis + 1 :]
        slices.append(Known(scanned.dtype, shape))
    is_certain = isinstance(trips, int) and trips > 0
    state, outputs = _steady_state(body, start, lambda state: body.outputs([*state, *slices], is_certain))
    if isinstance(trips, int):
        body.runs = trips
    stacked = [
        _stacked(known, _scan_axis(call, "scan_output_axes", index), trips)
        for index, known in enumerate(outputs[len(state) :])
    ]
    return [*state, *stacked]


def _scan_axis(call: Call, attribute: str, index: int) -> int:
    axes = call.attributes.get(attribute)
    axis = axes[index] if isinstance(axes, list) and index < len(axes) else 0
    return axis if isinstance(axis, int) else 0


def _sequence_map(call: Call, bodies: Mapping[str, Body]) -> list[Known] | None:
    if "body" not in bodies:
        return None
    arguments = [any_item(call.operand(port)) for port in range(len(call.operands))]
    items, results = call.operand(0).items, []
    for output in bodies["body"].outputs(arguments):
        item = Known(
            output.dtype, output.shape and tuple(s if isinstance(s, int) else None for s in output.shape)
        )
        results.append(item._replace(is_container=True, items=items and (item,) * len(items)))
    return results


def _steady_state(body: Body, state: list[Known], turn: _Turn) -> tuple[list[Known], list[Known]]:
    """What holds of the state before every turn, and what the body gives for that."""
    while body.afford_walk("settling"):
        outputs = turn(state)
        wider = list(map(common, state, [*outputs, *[UNKNOWN] * len(state)]))
        if wider == state:
            return state, outputs
        if not _has_sizes_of(wider, state):
            body.distrust_stated_numbers()
        state = wider
    body.distrust_stated_numbers()
    state = [Known(known.dtype, is_container=known.is_container) for known in state]
    return state, turn(state)


def _has_sizes_of(state: list[Known], start: list[Known]) -> bool:
    return all(
        (now.shape, now.items) == (before.shape, before.items)
        for now, before in zip(state, start, strict=True)
    )


def _stacked(known: Known, axis: int, trips: Size) -> Known:
    if known.shape is None or trips == 0:  # runtimes disagree on the shape that no turn gives
        return Known(known.dtype)
    axis = axis_in((*known.shape, trips), axis)
    return Known(known.dtype, (*known.shape[:axis], trips, *known.shape[axis:]))


CONTROL_FLOW: dict[str, Callable[[Call, Mapping[str, Body]], list[Known] | None]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}
