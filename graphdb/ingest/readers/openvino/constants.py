"""The few small constants that shapes are computed from, out of the .bin beside the XML."""

import struct
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from graphdb.ingest.readers.base import Source
from graphdb.ingest.sizes.known import MOST_FOLDED, Known
from graphdb.ir import Node, Value

_STRUCT_CODES = {
    "bool": "?",
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
}
_DTYPES_OF_SIZES = ("bool", "int32", "int64", "uint32", "uint64")
# The ops that take sizes in floats too, and the first port at which they do.
_FIRST_FLOAT_PORT = {"Range": 0, "Interpolate": 1}


class Constants(NamedTuple):
    """What was read of the .bin. It can be written as JSON."""

    spans: dict[str, str]  # the bytes in hex, by "offset+size"
    file: str  # the .bin's name
    fault: str | None  # why nothing was read, as words that follow that name


def read_constants(nodes: list[Node], source: Source) -> Constants:
    end = max((sum(span) for node in nodes if (span := _span(node))), default=0)
    if not end:
        return Constants({}, "", None)
    name = f"{PurePosixPath(source.name).stem or 'model'}.bin"
    spans = {}
    for offset, size in sorted({span for node in _needed(nodes) if (span := _span(node))}):
        if (data := source.sibling(name, offset, size)) is None:
            break
        spans[f"{offset}+{size}"] = data.hex()
    # OpenVINO writes nothing after the last constant, so a file of another length is another model's, or cut.
    tail = source.sibling(name, end - 1, 2)
    if tail is None:
        return Constants({}, name, "is not beside the XML")
    if len(tail) != 1:
        return Constants({}, name, f"does not have the {end:,} bytes that the XML describes")
    return Constants(spans, name, None)


def values_of(nodes: list[Node], constants: Constants) -> dict[Node, Known]:
    values = {}
    for node in nodes:
        if (span := _span(node)) and (text := constants.spans.get("{}+{}".format(*span))) is not None:
            type, data = node.outputs[0].type, bytes.fromhex(text)
            if _is_small(node.outputs[0]) and len(data) == type.bytes:
                numbers: tuple[Any, ...] = struct.unpack(
                    f"<{type.elements}{_STRUCT_CODES[type.dtype or '']}", data
                )
                values[node] = Known(type.dtype, type.shape, numbers)
    return values


def _span(node: Node) -> tuple[int, int] | None:
    if node.op != "Const" or not node.raw or not node.outputs:
        return None
    offset, size = node.raw.get("offset"), node.raw.get("size")
    return (offset, size) if type(offset) is int and type(size) is int and min(offset, size) >= 0 else None


def _is_small(value: Value) -> bool:
    elements = value.type.elements
    return value.type.dtype in _STRUCT_CODES and elements is not None and elements <= MOST_FOLDED


def _needed(nodes: list[Node]) -> list[Node]:
    """The small constants that are integers or truth values, or from which such or a scale is computed."""
    pending = [value for node in nodes for value in node.outputs if value.type.dtype in _DTYPES_OF_SIZES]
    for node in nodes:
        if node.op in _FIRST_FLOAT_PORT:
            pending += [use.value for use in node.inputs[_FIRST_FLOAT_PORT[node.op] :]]
    reached: set[Node] = set()
    while pending:
        value = pending.pop()
        node = value.producer
        may_be_small = _is_small(value) or value.type.shape is None
        if may_be_small and node not in reached and node.op != "ShapeOf":
            reached.add(node)
            pending += [use.value for use in node.inputs]
            pending += [value.bound_to] if value.bound_to else []
    return [node for node in reached if (span := _span(node)) and span[1] == node.outputs[0].type.bytes]
