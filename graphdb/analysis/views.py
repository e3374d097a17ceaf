"""The strides of a view, from those of the tensor that it views."""

import re
from typing import NamedTuple

from graphdb.analysis.objects import Analysis, Op
from graphdb.analysis.settings import integers, is_passed, setting
from graphdb.analysis.strides import Sizes, broadcast_strides, reinterpreted_strides, reshaped_strides

_SLICE = re.compile(r"slice\(.*, (?:None|([0-9]{1,9}))\)")


class Viewing(NamedTuple):
    shape: Sizes
    strides: Sizes
    new_shape: Sizes
    bits: int | None  # of an element
    new_bits: int | None


def view_strides(analysis: Analysis, op: Op, viewing: Viewing) -> Sizes | None:
    """None if they cannot be told."""
    shape, strides, new_shape, bits, new_bits = viewing
    if bits and new_bits and bits != new_bits:
        if new_shape == shape:  # the real or imaginary parts
            return tuple(stride * bits // new_bits for stride in strides)
        return reinterpreted_strides(strides, new_shape, bits, new_bits)
    match op.kind:
        case "Transpose":
            perm = (op.attributes or {}).get("perm")
            return tuple(strides[axis] for axis in perm) if perm and len(perm) == len(shape) else None
        case "Expand":
            return broadcast_strides(shape, strides, new_shape)
        case "Slice" if "index" in op.entry.operands:
            return _indexed(op, strides)
        case "Slice" | "Split" if len(new_shape) < len(shape):
            axis = (op.attributes or {}).get("axis")
            return None if axis is None else strides[:axis] + strides[axis + 1 :]
        case "Slice":
            return _stepped(analysis, op, strides)
        case "Split":
            return strides
        case "Im2Col":
            return _unfolded(analysis, op, strides)
        case "Diagonal":
            return None
    return strides if new_shape == shape else reshaped_strides(shape, strides, new_shape)


def _axis(analysis: Analysis, op: Op, rank: int) -> int | None:
    axis = setting(analysis, op, "axis")
    return axis % rank if type(axis) is int and -rank <= axis < rank else None


def _stepped(analysis: Analysis, op: Op, strides: Sizes) -> Sizes | None:
    step = setting(analysis, op, "step") if is_passed(analysis, op, "step") else 1
    if step == 1:
        return strides
    axis = _axis(analysis, op, len(strides))
    if axis is None or not integers([step]):
        return None
    return (*strides[:axis], strides[axis] * step, *strides[axis + 1 :])


def _unfolded(analysis: Analysis, op: Op, strides: Sizes) -> Sizes | None:
    """The windows lie a step apart along the axis, and a new last axis runs through each."""
    axis = _axis(analysis, op, len(strides))
    windows = _stepped(analysis, op, strides)
    return None if axis is None or windows is None else (*windows, strides[axis])


def _indexed(op: Op, strides: Sizes) -> Sizes | None:
    """For Python's own indexing by numbers, slices, None and an ellipsis."""
    index = (op.node.literals or {}).get(1, 0)
    parts = list(index) if isinstance(index, list) else [index]
    for use in op.node.inputs[1:]:  # a None that stands for a value is a number
        if use.position is not None and use.position < len(parts) and parts[use.position] is None:
            parts[use.position] = 0
    if "Ellipsis" not in parts:
        parts.append("Ellipsis")
    skipped = len(strides) - sum(part not in (None, "Ellipsis") for part in parts)
    if skipped < 0 or parts.count("Ellipsis") > 1:
        return None
    remaining, new_strides = list(strides), []
    for part in parts:
        if part is None:
            new_strides.append(max(remaining, default=1))
        elif part == "Ellipsis":
            new_strides += remaining[:skipped]
            del remaining[:skipped]
        elif isinstance(part, int):
            del remaining[0]
        elif sliced := _SLICE.fullmatch(str(part)):
            new_strides.append(remaining.pop(0) * int(sliced[1] or 1))
        else:
            return None
    return tuple(new_strides)
