"""Finding a sequence that is longer than its table of positions, for which PyTorch states no guard."""

import re
from collections.abc import Container, Iterable

from graphdb.ingest.readers.fx.misfits import op_name
from graphdb.ir import Node, Sort, Value

_KEEPS_VALUES = {"unsqueeze", "view", "reshape", "expand", "repeat", "to", "long", "clone", "contiguous"}
_LONGEST_CHAIN = 8  # of ops, from `arange` to the look-up
_IN_PLACE = re.compile(r"[a-z]_(?:\.|$)|setitem$|^operator\.i")


def written_in_place(nodes: Iterable[Node]) -> set[Value]:
    """Dynamo goes on using a tensor's first name after an op has changed its values."""
    return {node.inputs[0].value for node in nodes if node.inputs and _IN_PLACE.search(node.op or "")}


def beyond_table(node: Node, written: Container[Value]) -> str | None:
    """If the node is an embedding that surely looks up a row which its table lacks, words that say so."""
    if op_name(node.op or "") != "embedding" or len(tensors := _tensors(node)) != 2:
        return None
    table, indices = tensors if tensors[1].type.dtype in ("int32", "int64") else reversed(tensors)
    rows = table.type.shape[0] if table.type.shape else None
    largest = _largest(indices, written) if indices.type.elements else None
    if rows is None or largest is None or largest < rows:
        return None
    return f"looks up position {largest:,} in a table of {rows:,} rows"


def _tensors(node: Node) -> list[Value]:
    return [use.value for use in node.inputs if use.value.sort is not Sort.PLAIN]


def _largest(indices: Value, written: Container[Value]) -> int | None:
    """Of indices that are an `arange`, perhaps with a number added."""
    added = 0
    for _ in range(_LONGEST_CHAIN):
        if indices in written:
            return None
        node = indices.producer
        name, literals = op_name(node.op or ""), node.literals or {}
        if name == "arange":
            start, length = _start(node), indices.type.elements
            return None if start is None or not length else added + start + length - 1
        if len(operands := _tensors(node)) != 1:
            return None
        if name == "add" and list(literals) == [1] and type(literals[1]) is int:
            added += literals[1]
        elif name not in _KEEPS_VALUES:
            return None
        indices = operands[0]
    return None


def _start(arange: Node) -> int | None:
    """Its first value, if that is a number and it counts in ones."""
    passed = {use.keyword or use.port: use.value.literal for use in arange.inputs} | (arange.literals or {})
    start = passed.get("start", passed.get(0) if 1 in passed or "end" in passed else 0)
    return start if type(start) is int and passed.get("step", passed.get(2, 1)) == 1 else None
