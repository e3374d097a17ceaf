"""The ops that work on shapes, masks and weights, off the path that the data takes."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from graphdb.report.graph import Node

_LAYER_FAMILIES = ("Convolution", "Product", "Recurrent", "Norm")
_SOURCES_OF_FIXED_VALUES = ("Stored", "Creation", "Bookkeeping", "Plumbing")


class _Content(IntEnum):
    """What a result depends on. An op takes the greatest of its operands'."""

    FIXED = 0  # only on sizes and stored values
    MASK = 1  # on inputs of integers or booleans
    DATA = 2


class SideWork(NamedTuple):
    ops: set[Node]
    fixed: set[Node]  # those among them that depend on no input's values


def find_side_work(nodes: Sequence[Node]) -> SideWork:
    """`nodes` are all of a model's, in the order in which they run."""
    content: dict[Node, _Content] = {}
    for node in nodes:
        content[node] = _content(node, content)
    # What a model returns is data, and so are the integers that lead to a layer, such as tokens and pixels.
    needed: set[Node] = set()
    for node in reversed(nodes):
        if node in needed:
            content[node] = _Content.DATA
        if node in needed or (content[node] is _Content.DATA and _is_layer(node)):
            needed.update(use.source for use in node.uses if content[use.source] is _Content.MASK)
        if node.kind == "Output":
            needed.update(use.source for use in node.uses if content[use.source] is not _Content.DATA)
    ops = {node for node in nodes if node.step is not None and content[node] is not _Content.DATA}
    return SideWork(ops, {node for node in ops if content[node] is _Content.FIXED})


def _content(node: Node, known: dict[Node, _Content]) -> _Content:
    if node.family == "Stored":
        return _Content.FIXED
    if node.kind == "Input":
        return _input_content(node)
    if node.nested or node.bodies or node.family in _LAYER_FAMILIES or node.kind == "Other":
        return _Content.DATA
    if node.kind == "Shape" or (node.step is None and not node.results):
        return _Content.FIXED
    if _is_layer(node) and any(use.tensor and use.tensor.role == "weight" for use in node.uses):
        return _Content.DATA
    if not node.uses:
        return _Content.FIXED if node.family in _SOURCES_OF_FIXED_VALUES else _Content.DATA
    return max([known.get(use.source, _Content.DATA) for use in node.uses])


def _input_content(node: Node) -> _Content:
    if all(tensor.role in ("weight", "constant") for tensor in node.results):
        return _Content.FIXED
    is_mask = all((tensor.dtype or "").startswith(("int", "uint", "bool")) for tensor in node.results)
    return _Content.MASK if is_mask and not node.nested else _Content.DATA


def _is_layer(node: Node) -> bool:
    return node.kind in ("Gather", "EmbeddingBag") or (
        node.family in _LAYER_FAMILIES and node.kind != "Attention"
    )
