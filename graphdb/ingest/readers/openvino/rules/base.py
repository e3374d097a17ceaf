"""Putting a layer to ONNX's rules. A layer's call has its `<data>` as attributes, and its dtype as `to`."""

from collections.abc import Sequence
from typing import Any

from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import UNKNOWN, Call, Known, Untold
from graphdb.ingest.sizes.rules.base import Rule


def onnx(op: str, *operands: Known | None, **attributes: Any) -> Known:
    """The result of one of ONNX's ops."""
    return (infer(Call(op, operands, attributes)) or [UNKNOWN])[0]


def same_as(op: str, **attributes: Any) -> Rule:
    """For an op whose operands and attributes mean what they do in ONNX's `op`."""
    return lambda call: [onnx(op, *call.operands, **{**call.attributes, **attributes})]


def vector(values: Sequence[Any]) -> Known:
    return Known("int64", (len(values),), tuple(values))


def listed(call: Call, name: str) -> tuple[int, ...]:
    """An attribute that is a list of integers. The XML writes a list of one as it does a number."""
    value = call.attributes.get(name, "")
    items = value if isinstance(value, list) else [] if value == "" else [value]
    if not all(isinstance(item, int) for item in items):
        raise Untold
    return tuple(items)


def word(call: Call, name: str, default: str = "") -> str:
    """An attribute that is one of a few words, which OpenVINO reads in any case."""
    return str(call.attributes.get(name, default)).lower()


def integer_at(call: Call, port: int) -> int:
    [value] = call.integers(None, port) or [None]
    if value is None:
        raise Untold
    return value
