"""One layer's results, from its operands and from the sizes that the XML states for them."""

from dataclasses import replace
from functools import reduce
from itertools import combinations, permutations

from graphdb.ingest.readers.openvino.rules import RULES
from graphdb.ingest.readers.openvino.rules.base import onnx, vector
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import LATEST_OPSET, UNKNOWN, Call, CannotRun, Known, common
from graphdb.ir import Node, Value

# The port of the operand that lists axes, for the ops whose stated shapes can tell which they are.
_AXES_PORT = {
    **dict.fromkeys(("Transpose", "Squeeze", "Unsqueeze", "Split", "VariadicSplit"), 1),
    **dict.fromkeys((op for op in RULES if op.startswith("Reduce")), 1),
    "Gather": 2,
    "Slice": 4,
}
_MOST_AXES_TRIED = 5


def stated(value: Value) -> Known:
    return Known(value.type.dtype, value.type.shape)


def call_of(node: Node, operands: list[Known]) -> Call:
    attributes = {**(node.raw or {}), "to": node.outputs[0].type.dtype}
    return Call(
        node.op or "", operands, attributes, len(node.outputs), "openvino", node.opset or LATEST_OPSET
    )


def results_of(call: Call) -> list[Known]:
    """Raises CannotRun."""
    return (call.op in RULES and infer(call, RULES[call.op])) or [UNKNOWN] * call.results


def results_for_any_axes(node: Node, call: Call) -> list[Known] | None:
    """For a layer whose axes are not known: what holds for all those that would give the stated shapes."""
    port = _AXES_PORT.get(call.op)
    if port is None or not call.has(port) or call.operand(port).values is not None:
        return None
    if node.inputs[port].value.producer.op != "Const":
        return None  # OpenVINO may not have known them either
    operand, count, result = call.operand(0), call.operand(port).elements, node.outputs[0].type
    if operand.shape is None or result.shape is None or not count:
        return None
    rank = len(result.shape if call.op == "Unsqueeze" else operand.shape)
    if rank > _MOST_AXES_TRIED:
        return None
    as_stated = replace(call, operands=[stated(use.value) for use in node.inputs])
    # The order of a Slice's axes goes with its starts and ends.
    orders = permutations if call.op in ("Transpose", "Slice") else combinations
    outcomes, fault = [], None
    for axes in orders(range(rank), count):
        if _gives_stated(node, _with_axes(as_stated, port, axes)):
            try:
                outcomes.append(results_of(_with_axes(call, port, axes)))
            except CannotRun as error:
                fault = error
    if fault and not outcomes:
        raise fault
    return [reduce(common, results) for results in zip(*outcomes, strict=True)] or None


def _with_axes(call: Call, port: int, axes: tuple[int, ...]) -> Call:
    return replace(call, operands=[*call.operands[:port], vector(axes), *call.operands[port + 1 :]])


def _gives_stated(node: Node, call: Call) -> bool:
    """Whether it may be so. OpenVINO states every size that follows from the operands' stated sizes."""
    try:
        results = results_of(call)
    except CannotRun:
        return False
    for result, value in zip(results, node.outputs, strict=True):
        if result.shape is not None and (sizes := value.type.shape) is not None:
            pairs = zip(result.shape, sizes, strict=False)
            if len(result.shape) != len(sizes) or any(size not in (None, said) for size, said in pairs):
                return False
    return True


def contradicts(said: Known, found: Known) -> bool:
    """A stated scalar is passed over, since a dynamic rank is written in the same way."""
    if not said.shape or found.shape is None or said.shape == found.shape:
        return False
    pairs = zip(said.shape, found.shape, strict=False)
    return len(said.shape) != len(found.shape) or any(
        None not in pair and pair[0] != pair[1] for pair in pairs
    )


def completed(found: Known, said: Known) -> Known:
    """`found`, with the sizes that it lacks from `said`, which does not contradict it."""
    if found.shape is None:
        return Known(found.dtype, said.shape)
    if not said.shape or None not in found.shape:
        return found
    sizes = (other if size is None else size for size, other in zip(found.shape, said.shape, strict=True))
    return found._replace(shape=tuple(sizes))


def reshaped(operand: Known, result: Known) -> Known:
    """A Reshape keeps the number of elements, which tells one open size and checks the stated ones."""
    if result.shape is None or result.shape.count(None) > 1 or not operand.elements:
        return result
    target = vector([-1 if size is None else size for size in result.shape])
    return onnx("Reshape", operand, target, allowzero=1)
