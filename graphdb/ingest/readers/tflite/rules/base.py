"""How a rule is put together."""

from collections.abc import Callable, Sequence
from typing import Any

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import (
    Call,
    CannotRun,
    Known,
)
from graphdb.ingest.sizes.rules.base import Rule


def by_onnx(op: str, operands: Sequence[Known | None], results: int = 1, **attributes: Any) -> list[Known]:
    return infer(Call(op, operands, attributes, results)) or []


def like_onnx(op: str, **spellings: str) -> Rule:
    """For an op with ONNX's operands. `spellings` are the options that ONNX's attributes stand for."""

    def rule(call: Call) -> list[Known]:
        attributes = {theirs: call.attributes[ours] for theirs, ours in spellings.items()}
        return by_onnx(op, call.operands, call.results, **attributes)

    return rule


def shaped(shape_of: Callable[[Call], Sequence[Size]]) -> Rule:
    return lambda call: [Known(None, tuple(shape_of(call)))] * call.results


def scalar_at(call: Call, port: int) -> int:
    [number] = call.integers(None, port)
    return number


def vector(numbers: Sequence[Size]) -> Known:
    return Known("int64", (len(numbers),), tuple(numbers))


def whole_quotient(size: Size, parts: Size) -> Size:
    quotient = formulas.divide(size, parts)
    if quotient is None and isinstance(size, int) and isinstance(parts, int):
        raise CannotRun(f"{size} is no multiple of {parts}")
    return quotient
