"""The calls that do work: of generated kernels, of library kernels and of PyTorch's ops."""

import ast
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from graphdb.ingest.readers.inductor.kernels import Access, Kernel, has_no_macs, origins_in
from graphdb.ingest.readers.inductor.memory import Held, Items, Memory, View
from graphdb.ingest.readers.inductor.syntax import literal
from graphdb.ir import Node, Use

# Returning nothing, these write their first operand. Waiting for a collective is what makes its result valid.
_WRITES_FIRST = re.compile(r"[^._]_(?:\.\w++)?$|\.wait_tensor\b")
_LAUNCH_SETTINGS = {"grid", "stream"}


class Argument(NamedTuple):
    key: int | str  # its place or keyword
    code: ast.expr
    held: Held


def launch(
    memory: Memory, name: str, kernel: Kernel | None, arguments: Sequence[Argument], origins: list[str] | None
) -> None:
    """Run a generated kernel. Without its source, it writes the buffers that are new or reused."""
    origins = origins or origins_in(name)
    node = Node(name, name, memory.line, "Fusion", attrs={"origins": origins} if origins else None)
    node.settings = {"macs": 0 if has_no_macs(name, kernel, origins) else None}
    accesses: dict[int | str, Access | None] = {}
    for (key, _, held), (access, dtype) in zip(arguments, kernel.parameters if kernel else (), strict=False):
        accesses[key] = access
        if isinstance(held, View) and held.dtype is None:
            held.buffer.dtype = held.buffer.dtype or dtype
    _connect(memory, node, [each for each in arguments if each.key not in _LAUNCH_SETTINGS], accesses)


def call_op(
    memory: Memory, op: str, arguments: Sequence[Argument], origins: list[str] | None, *, is_assigned: bool
) -> Node:
    """Run an op. Its results that are no arguments are still to be added."""
    node = Node(None, op, memory.line, attrs={"origins": origins} if origins else None)
    accesses: dict[int | str, Access | None] = {"out": "write"}
    if not is_assigned and _WRITES_FIRST.search(op):
        accesses[0] = "update"
    elif is_assigned or any(each.key == "out" for each in arguments):
        accesses |= {each.key: "read" for each in arguments if each.key != "out"}
    literals: dict[int | str, Any] = {key: literal(code) for key, code, held in arguments if held is None}
    node.literals = literals or None
    _connect(memory, node, arguments, accesses)
    node.name = node.outputs[0].name if node.outputs else None
    return node


def _connect(
    memory: Memory, node: Node, arguments: Sequence[Argument], accesses: dict[int | str, Access | None]
) -> None:
    written: dict[View, None] = {}
    for key, _, held in arguments:
        port, keyword = (key, None) if isinstance(key, int) else (None, key)
        for position, view in held.items.items() if isinstance(held, Items) else [(None, held)]:
            if not isinstance(view, View):
                continue
            buffer = view.buffer
            access = accesses.get(key) or _likely_access(view)
            # A kernel that writes a tensor which already has a value may change only part of it.
            has_value = view.name in buffer.contents and not buffer.is_reused
            if access == "read" or (buffer.contents and access == "update") or (has_value and key != "out"):
                node.inputs.append(Use(memory.read(node, view), port, position, keyword))
                if access != "read":
                    node.attrs = (node.attrs or {}) | {"in_place": True}
            if access != "read":
                written[view] = None
    for view in written:
        memory.write(node, view)
    memory.add_step(node)


def _likely_access(view: View) -> Access:
    buffer = view.buffer
    if not buffer.contents or (view.is_part and view.name not in buffer.contents):
        return "write"
    return "update" if buffer.is_reused else "read"
