"""The least and greatest of a long list of positions, which tell whether a table has a row for each."""

from graphdb.ingest.sizes.known import Call, Known
from graphdb.ingest.sizes.rules.layout import fill_of

_KEEP_ELEMENTS = {"Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile"}


def extremes_of(call: Call, result: Known) -> tuple[int, int] | None:
    if result.dtype not in ("int32", "int64") or not (count := result.elements):
        return None
    first, second = call.operand(0), call.operand(1)
    if call.op in _KEEP_ELEMENTS:
        return first.extremes
    if call.op == "ConstantOfShape" and isinstance(fill := fill_of(call).scalar, int):
        return fill, fill
    if (
        call.op == "Range"
        and isinstance(first.scalar, int)
        and isinstance(step := call.operand(2).scalar, int)
    ):
        last = first.scalar + (count - 1) * step
        return min(first.scalar, last), max(first.scalar, last)
    if call.op == "Add" and first.extremes and isinstance(second.scalar, int):
        return first.extremes[0] + second.scalar, first.extremes[1] + second.scalar
    return None
