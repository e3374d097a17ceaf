"""The settings whose place depends on the overload, which TorchScript does not name."""

from typing import Any

from graphdb.ir import Node

# A constant prints a memory format as its number.
_MEMORY_FORMATS = {0: "contiguous_format", 1: "preserve_format", 2: "channels_last", 3: "channels_last_3d"}
_LIKE = ("empty", "zeros", "ones", "full", "rand", "randn", "randint")
ENDS_IN_MEMORY_FORMAT = {
    f"aten::{name}" for name in ("to", "_to_copy", "contiguous", "clone", *(f"{word}_like" for word in _LIKE))
}


def memory_settings(node: Node) -> dict[str, Any]:
    """The last operand is the memory format, unless the overload or the release has none.

    Every overload of `to` has `copy` just before it.
    """
    literals = [use.value.literal for use in node.inputs[1:]]
    settings = {}
    if literals and not isinstance(literals[-1], bool):
        number = literals.pop()
        if isinstance(number, int) and number in _MEMORY_FORMATS:
            settings["memory_format"] = _MEMORY_FORMATS[number]
    if node.op == "aten::to" and len(literals) > 1:
        settings["copy"] = literals[-1]
    return settings
