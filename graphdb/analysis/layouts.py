"""Finding the channels and spatial sizes of a convolution or pool, in whatever order it has its axes."""

from typing import NamedTuple

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import setting
from graphdb.analysis.strides import static
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import Layout, Shape
from graphdb.ir.layout import sizes_by_axis, spatial_axes

_UNKNOWN_LAYOUT = Layout("?", "?", "?")


class Weight(NamedTuple):
    """The sizes of a convolution's weight. An axis that its layout lacks has the size 1."""

    outputs: int
    inputs: int
    groups: int | None  # only if the weight has an axis for them
    kernel: list[int]


class Convolution:
    """The operand, weight and result of a convolution or pool."""

    def __init__(self, analysis: Analysis, op: Op) -> None:
        self.op = op
        self.operand = _data_operand(op)
        self.result = op.results[0] if op.results else None
        stated = op.node.settings or {}
        text = stated.get("layout", op.entry.layout)
        self.states_layout = text is not None or "layout" in stated
        self.layout = (Layout.parse(text or "") or _UNKNOWN_LAYOUT) if self.states_layout else Layout()
        if setting(analysis, op, "channels_last") in (1, True):
            self.layout = self.layout._replace(operand="b*f", result="b*f")
        self.weight = self._weight()

    @property
    def unusual_layout(self) -> str | None:
        """The layout as text, unless channels come first or nothing is known of it."""
        if self.layout in (Layout(), _UNKNOWN_LAYOUT):
            return None
        return (
            f"{self.layout.operand}->{self.layout.result}" if self.op.family == "Pool" else str(self.layout)
        )

    def operand_sizes(self, rank: int) -> Shape:
        return _spatial_sizes(self.layout.operand, self.operand, rank)

    def result_sizes(self, rank: int) -> Shape:
        return _spatial_sizes(self.layout.result, self.result, rank)

    def operand_channels(self, rank: int) -> int | None:
        return sizes_by_axis(self.layout.operand, _shape(self.operand), rank).get("f")

    def result_channels(self, rank: int) -> int | None:
        return sizes_by_axis(self.layout.result, _shape(self.result), rank).get("f")

    def _weight(self) -> Weight | None:
        shape = static(_shape(_weight_operand(self.op)))
        if shape is None or self.layout.weight == "?":
            return None
        axes = "goi*" if self._has_groups_in_weight(len(shape)) else self.layout.weight
        named = sum(letter in "oig" for letter in axes)
        rank = len(shape) - named
        if rank < (0 if self.states_layout else 1) or ("*" not in axes and len(axes) != len(shape)):
            return None
        sizes = sizes_by_axis(axes, shape, rank)
        kernel = static([sizes.get(axis) for axis in spatial_axes(rank)])
        outputs, inputs = sizes.get("o", 1), sizes.get("i", 1)
        if not sizes or kernel is None or outputs is None or inputs is None:
            return None
        return Weight(outputs, inputs, sizes.get("g"), list(kernel))

    def _has_groups_in_weight(self, weight_rank: int) -> bool:
        """Where one op stands for plain and grouped convolutions, only the weight's extra axis tells."""
        traits, result = self.op.entry.traits, _shape(self.result)
        if Trait.GROUPS_MAY_BE_IN_WEIGHT in traits and result is not None:
            return weight_rank == len(result) + 1
        return Trait.GROUPS_IN_WEIGHT in traits


def _data_operand(op: Op) -> Tensor | None:
    """What a convolution or pool slides over."""
    unnamed = [flow.tensor for flow in op.operands if flow.name is None and flow.tensor.role != "weight"]
    return op.operand("input") or (unnamed[0] if len(unnamed) == 1 else None)


def _weight_operand(op: Op) -> Tensor | None:
    if weight := op.operand("weight"):
        return weight
    # Where the dump has no ports, the role must tell.
    weights = [flow.tensor for flow in op.operands if flow.name is None and flow.tensor.role == "weight"]
    return max(weights, key=lambda tensor: len(tensor.type.shape or ()), default=None)


def _shape(tensor: Tensor | None) -> Shape | None:
    return tensor.type.shape if tensor else None


def _spatial_sizes(axes: str, tensor: Tensor | None, rank: int) -> Shape:
    sizes = sizes_by_axis(axes, _shape(tensor), rank)
    return tuple(sizes.get(axis) for axis in spatial_axes(rank))
