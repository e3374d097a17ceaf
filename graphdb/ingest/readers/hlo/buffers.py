"""XLA's buffer assignment: the allocations of a module, and where each value lies in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphdb.ingest.readers.base import Source
from graphdb.ingest.source import Place
from graphdb.ir import Graph, Model, Node

_SUFFIX = "-buffer-assignment.txt"
_TITLE = "BufferAssignment:"
_TITLE_OR_MODULE = re.compile(rf"{_TITLE}|HloModule |ENTRY ")
_ROW = re.compile(
    r"\s*+(?:allocation (\d{1,9}): (?:0x\w++, )?size (\d{1,18})([^\n]*):[ \t\r]*+$"
    r"|value: <\d++ ([^\s{}>]++)(\{[\d,]*+\})?+[^>\n]*+> \(size=(\d{1,18}),offset=(\d{1,18})\)[^\n]*+)",
    re.MULTILINE,
)
_OTHER_MEMORY = re.compile(r"color [1-9]")
# The results of these are always values of their own in the table.
_LISTED = {"parameter", "fusion", "copy", "dot", "convolution"}


class _Table(NamedTuple):
    allocations: list[tuple[int, str]]  # the size and the flags of each
    places: dict[str, dict[str, int]]  # by the name of a value
    instructions: set[str]


def add_buffers(model: Model, content: str, end: int, source: Source) -> None:
    """Join the table that follows a module's `end` in its text, or that lies in a file beside it."""
    following = _TITLE_OR_MODULE.search(content, end)
    if following and following[0] == _TITLE:
        _join(model, _parse(content, following.end()), "below it")
    elif beside := source.ask(_file_beside):
        name, data = beside
        _join(model, _parse(data.decode(errors="replace").partition(_TITLE)[2], 0), f"in {name}")


def _file_beside(place: Place) -> tuple[str, bytes] | None:
    name = place.name.removesuffix(".txt") + _SUFFIX
    data = place.sibling(name) if place.name.endswith(".txt") else None
    return None if data is None else (name, data)


def _parse(content: str, position: int) -> _Table:
    table = _Table([], {}, set())
    while row := _ROW.match(content, position):
        position = row.end()
        number, size, flags, name, index, padded, offset = row.groups()
        if number is None:
            table.instructions.add(name)
            place = {"allocation": len(table.allocations) - 1, "offset": int(offset), "size": int(padded)}
            table.places[name if index in (None, "{}") else name + index] = place
        elif int(number) == len(table.allocations):
            table.allocations.append((int(size), flags))
        else:
            break
    return table


def _join(model: Model, table: _Table, where: str) -> None:
    nodes = list(_allocating(model.graph))
    listed = (node for node in nodes if node.op in _LISTED and _has_own_value(node))
    missing = next((node.name for node in listed if node.name not in table.instructions), None)
    if missing or not table.allocations:
        lack = f"lacks {missing}" if missing else "is empty"
        cause = (
            f"The buffer assignment {where} {lack}: it is cut short, or of another module. It is left out."
        )
        model.warn(model.line, "unread-buffers", cause)
        return

    def total(*flags: str) -> int:
        return sum(size for size, text in table.allocations if all(flag in text for flag in flags))

    temporaries = [(size, text) for size, text in table.allocations if "preallocated-temp" in text]
    model.attrs |= {
        "arena_bytes": sum(size for size, text in temporaries if not _OTHER_MEMORY.search(text)),
        "argument_bytes": total(", parameter "),
        "output_bytes": total("maybe-live-out"),
        "donated_bytes": total(", parameter ", "maybe-live-out"),
        "allocated_bytes": total(),
    }
    for node in nodes:
        for value in node.outputs:
            value.raw = table.places.get(value.name or "")


def _has_own_value(node: Node) -> bool:
    return any(value.type.bytes and not (value.bound_to or value.alias_of) for value in node.outputs)


def _allocating(main: Graph) -> Iterator[Node]:
    """The nodes of all graphs but those of fusions and asynchronous calls, which own no memory."""
    graphs = [main]
    for graph in graphs:
        for node in graph.nodes:
            yield node
            if node.op in ("while", "conditional", "call"):
                graphs += node.bodies
