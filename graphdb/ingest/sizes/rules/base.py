"""How a rule is declared, and the rules that several topics use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from graphdb.ingest.sizes.formulas import Size, Sizes, is_capped
from graphdb.ingest.sizes.known import Call, CannotRun, Known, Untold
from graphdb.ingest.sizes.standard import infer_by_schema

ONNX, ML = "", "ai.onnx.ml"
RUNTIME, BLOCKED, CHANNELS_LAST = "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc"
QONNX_DOMAINS = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")

Rule = Callable[[Call], list[Known]]
Tables = dict[str, dict[str, Rule]]  # by domain, then by the names of the ops that share a rule
# Gives the shape of the first result, or a list with that of each.
ShapeRule = Callable[[Call], Sizes | list[Sizes | None]]
# A dtype's name, the port of the operand that has it, or a function that finds it.
Dtype = str | int | Callable[[Call], str | None]


def rule(shapes: ShapeRule, *dtypes: Dtype) -> Rule:
    """`dtypes` are those of the results, the last also for the rest. The default is the first operand's."""
    dtypes = dtypes or (0,)

    def results(call: Call) -> list[Known]:
        try:
            found = shapes(call)
        except Untold:
            found = []
        listed = found if isinstance(found, list) else [found]
        return [
            Known(
                find_dtype(call, dtypes[min(port, len(dtypes) - 1)]),
                listed[port] if port < len(listed) else None,
            )
            for port in range(call.results)
        ]

    return results


def find_dtype(call: Call, dtype: Dtype) -> str | None:
    if isinstance(dtype, int):
        return call.operand(dtype).dtype
    return dtype if isinstance(dtype, str) else dtype(call)


def dtype_of(port: int, otherwise: str) -> Dtype:
    """That of an operand that may be left out."""
    return lambda call: call.operand(port).dtype if call.has(port) else otherwise


def like(*ports: int) -> ShapeRule:
    """Each result has the shape of the operand at its port."""
    return lambda call: [call.operand(port).shape for port in ports]


def with_operands(shapes: ShapeRule, ports: slice) -> ShapeRule:
    """For an op that has scales and zero points between the operands that the rule expects."""
    return lambda call: shapes(replace(call, operands=call.operands[ports]))


def standard(op: str) -> Rule:
    """By the schema that ONNX has for `op`."""
    return lambda call: infer_by_schema(Call(op, call.operands, call.attributes, call.results)) or []


def broadcast(shapes: Sequence[Sizes]) -> Sizes:
    result = max(shapes, key=len)
    for shape in shapes:
        if shape != result:
            extra = len(result) - len(shape)
            result = result[:extra] + tuple(map(_broadcast_size, result[extra:], shape))
    return result


def _broadcast_size(left: Size, right: Size) -> Size:
    if left == right or right == 1:
        return left
    if left == 1:
        return right
    if isinstance(left, int) and isinstance(right, int):
        raise CannotRun(f"{left} and {right} do not broadcast")
    if isinstance(left, int) or is_capped(right, left):
        return left
    return right if isinstance(right, int) or is_capped(left, right) else None
