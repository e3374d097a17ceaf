"""Putting channels first in a model that has them last, so that it can be compared with another format's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphdb.ir.layout import sizes_by_axis, spatial_axes
from graphdb.report.graph import Node

# Ops of these families and kinds leave the axes in the order in which they get them.
_KEEP_AXES = {
    *("Elementwise", "Activation", "Norm", "Pool", "Reduction", "Conversion", "Quantization", "Resampling"),
    *("Concat", "Split", "Slice", "Pad", "Copy", "Identity", "Dropout", "Input"),
}


def result_layouts(nodes: Sequence[Node]) -> dict[Node, str]:
    """The layout of each conv's and pool's result, such as `b*f`, spread over the ops around them."""
    neighbours = defaultdict(list)
    for node in nodes:
        for use in node.uses:
            if use.tensor and use.tensor.role in ("activation", "input"):
                neighbours[node].append(use.source)
                neighbours[use.source].append(node)
    layouts = {node: node.attrs["layout"].rpartition("->")[2] for node in nodes if "layout" in node.attrs}
    reached = list(layouts)
    for node in reached:
        for other in neighbours[node]:
            if other not in layouts and (other.family in _KEEP_AXES or other.kind in _KEEP_AXES):
                layouts[other] = layouts[node]
                reached.append(other)
    return layouts


def channels_first(node: Node, facts: dict[str, Any], layout: str) -> dict[str, Any]:
    """The node's facts as they would be with the batch first, then the channels, then the spatial axes."""
    facts = dict(facts)
    if order := _order(layout, facts.get("shape")):
        facts["shape"] = [facts["shape"][axis] for axis in order]
    operand = next((use.tensor.shape for use in node.uses if use.tensor), None)
    if order := _order(layout, operand):
        if facts.get("axis") in order:
            facts["axis"] = order.index(facts["axis"])
        if "axes" in facts and set(facts["axes"]) <= set(order):
            facts["axes"] = sorted(map(order.index, facts["axes"]))
    return facts


def _order(layout: str, shape: Sequence[int | None] | None) -> list[int] | None:
    """Where the batch, the channels and each spatial axis stand in a shape of this layout."""
    if shape is None or len(shape) < 3:
        return None
    rank = len(shape) - 2
    place_of = sizes_by_axis(layout, tuple(range(len(shape))), rank)
    order = [place for axis in ("b", "f", *spatial_axes(rank)) if (place := place_of.get(axis)) is not None]
    return order if len(order) == len(shape) else None
