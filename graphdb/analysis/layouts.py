"""Finding the channels and spatial sizes of a convolution or pool, in whatever order it has its axes."""

from functools import lru_cache
from typing import NamedTuple

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import setting
from graphdb.analysis.strides import Sizes, static
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import Layout, Shape
from graphdb.ir.layout import sizes_by_axis, spatial_axes

_USUAL_LAYOUT = Layout()
_UNKNOWN_LAYOUT = Layout("?", "?", "?")


class Weight(NamedTuple):
    """The sizes of a convolution's weight. An axis that its layout lacks has the size 1."""

    outputs: int
    inputs: int
    groups: int | None  # only if the weight has an axis for them
    kernel: Sizes


class Convolution(NamedTuple):
    """The shapes in a convolution or pool, and the order of their axes."""

    layout: Layout
    states_layout: bool
    operand: Shape | None
    result: Shape | None
    weight: Weight | None

    def unusual_layout(self, is_pool: bool) -> str | None:
        """The layout as text, unless channels come first or nothing is known of it."""
        if self.layout in (_USUAL_LAYOUT, _UNKNOWN_LAYOUT):
            return None
        return f"{self.layout.operand}->{self.layout.result}" if is_pool else str(self.layout)

    def operand_sizes(self, rank: int) -> Shape:
        return _spatial_sizes(self.layout.operand, self.operand, rank)

    def result_sizes(self, rank: int) -> Shape:
        return _spatial_sizes(self.layout.result, self.result, rank)

    def operand_channels(self, rank: int) -> int | None:
        return _channels(self.layout.operand, self.operand, rank)

    def result_channels(self, rank: int) -> int | None:
        return _channels(self.layout.result, self.result, rank)


def convolution(analysis: Analysis, op: Op) -> Convolution:
    stated = op.node.settings or {}
    return _convolution(
        (stated["layout"] or "unknown") if "layout" in stated else op.entry.layout,
        setting(analysis, op, "channels_last") in (1, True),
        op.entry.traits,
        _shape(_data_operand(op)),
        _shape(_weight_operand(op)),
        op.results[0].type.shape if op.results else None,
    )


@lru_cache(maxsize=4096)
def _convolution(
    stated_layout: str | None,
    channels_last: bool,
    traits: frozenset[Trait],
    operand: Shape | None,
    weight: Shape | None,
    result: Shape | None,
) -> Convolution:
    layout = _USUAL_LAYOUT if stated_layout is None else Layout.parse(stated_layout) or _UNKNOWN_LAYOUT
    if channels_last:
        layout = layout._replace(operand="b*f", result="b*f")
    states_layout = stated_layout is not None
    if weight is None or None in weight or layout.weight == "?":
        return Convolution(layout, states_layout, operand, result, None)
    axes = "goi*" if _has_groups_in_weight(traits, weight, result) else layout.weight
    return Convolution(layout, states_layout, operand, result, _weight(axes, weight, states_layout))


def _weight(axes: str, shape: Shape, states_layout: bool) -> Weight | None:
    rank = len(shape) - sum(letter in "oig" for letter in axes)
    if rank < (0 if states_layout else 1) or ("*" not in axes and len(axes) != len(shape)):
        return None
    sizes = sizes_by_axis(axes, shape, rank)
    kernel = static([sizes.get(axis) for axis in spatial_axes(rank)])
    outputs, inputs = sizes.get("o", 1), sizes.get("i", 1)
    if not sizes or kernel is None or outputs is None or inputs is None:
        return None
    return Weight(outputs, inputs, sizes.get("g"), kernel)


def _has_groups_in_weight(traits: frozenset[Trait], weight: Shape, result: Shape | None) -> bool:
    """Where one op stands for plain and grouped convolutions, only the weight's extra axis tells."""
    if Trait.GROUPS_MAY_BE_IN_WEIGHT in traits and result is not None:
        return len(weight) == len(result) + 1
    return Trait.GROUPS_IN_WEIGHT in traits


def _data_operand(op: Op) -> Tensor | None:
    """What a convolution or pool slides over."""
    if operand := op.operand("input"):
        return operand
    unnamed = [flow.tensor for flow in op.operands if flow.name is None and flow.tensor.role != "weight"]
    return unnamed[0] if len(unnamed) == 1 else None


def _weight_operand(op: Op) -> Tensor | None:
    if weight := op.operand("weight"):
        return weight
    # Where the dump has no ports, the role must tell.
    weights = [flow.tensor for flow in op.operands if flow.name is None and flow.tensor.role == "weight"]
    return max(weights, key=lambda tensor: len(tensor.type.shape or ()), default=None)


def _shape(tensor: Tensor | None) -> Shape | None:
    return tensor.type.shape if tensor else None


@lru_cache(maxsize=4096)
def _spatial_sizes(axes: str, shape: Shape | None, rank: int) -> Shape:
    sizes = sizes_by_axis(axes, shape, rank)
    return tuple(sizes.get(axis) for axis in spatial_axes(rank))


@lru_cache(maxsize=4096)
def _channels(axes: str, shape: Shape | None, rank: int) -> int | None:
    return sizes_by_axis(axes, shape, rank).get("f")
