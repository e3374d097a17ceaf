"""The settings of a convolution or pool, from XLA's one form of a window."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from graphdb.ir import Layout, Node, Shape
from graphdb.ir.layout import sizes_by_axis


class Axis(NamedTuple):
    """A window along one axis."""

    size: int = 1
    stride: int = 1
    before: int = 0  # padding
    after: int = 0
    spacing: int = 1  # of the operand's elements: XLA's lhs_dilate
    dilation: int = 1  # of the window's: rhs_dilate


class Factors(NamedTuple):
    operand: Shape | None
    weight: Shape | None
    result: Shape | None


def operand_shape(node: Node, port: int) -> Shape | None:
    return node.inputs[port].value.type.shape if port < len(node.inputs) else None


def result_shape(node: Node) -> Shape | None:
    return node.outputs[0].type.shape if node.outputs else None


def conv_settings(layout: str, window: Sequence[Axis], groups: object, shapes: Factors) -> dict[str, Any]:
    """A conv that spaces out its operand is a transposed one, whose stride is that spacing."""
    is_transposed = any(axis.spacing > 1 and not _is_batch(axis) for axis in window)
    settings = _transposed(window) if is_transposed else _sliding(window)
    settings |= {"layout": layout, "groups": groups, "transposed": is_transposed}
    if (macs := _macs_without_padding(layout, window, shapes)) is not None:
        settings["macs"] = macs
    return settings


def pool_settings(reducer: str | None, window: Sequence[Axis], operand: Shape | None) -> dict[str, Any]:
    """A `reduce-window` has a window along every axis. Those of the batch and the channels are trivial."""
    moving = [number for number, axis in enumerate(window) if axis != Axis()]
    if len(moving) == 1 and operand and len(operand) == len(window):
        axis = window[moving[0]]
        running = (Axis(axis.size, before=axis.size - 1), Axis(axis.size, after=axis.size - 1))
        if axis.size == operand[moving[0]] and axis in running:
            return {"reducer": f"running {reducer}", "axis": moving[0]}
    layout = "*->*"
    if len(window) > 2 and window[0] == window[-1] == Axis():
        layout, window = "b*f->b*f", window[1:-1]
    elif len(window) > 2 and window[0] == window[1] == Axis():
        layout, window = "bf*->bf*", window[2:]
    return _sliding(window) | {"layout": layout, "reducer": reducer}


def inner_size(operand: Shape | None, contracted: object) -> int | None:
    """The product of the sizes that a dot contracts."""
    if operand is None or not isinstance(contracted, list):
        return None
    sizes = [operand[axis] if axis in range(len(operand)) else None for axis in set(map(_axis, contracted))]
    return product(sizes)


def product(sizes: Sequence[int | None] | None) -> int | None:
    return None if sizes is None or None in sizes else prod(size or 0 for size in sizes)


def _axis(number: object) -> int:
    return number if type(number) is int else -1


def _sliding(window: Sequence[Axis]) -> dict[str, Any]:
    return {
        "kernel": [axis.size for axis in window],
        "stride": [axis.stride for axis in window],
        "padding": [axis.before for axis in window] + [axis.after for axis in window],
        "dilation": [axis.dilation for axis in window],
    }


def _transposed(window: Sequence[Axis]) -> dict[str, Any]:
    """The padding of a transposed conv is what it takes off the full result."""
    forward = []
    for axis in window:
        full = (axis.size - 1) * axis.dilation
        forward.append(axis._replace(stride=axis.spacing, before=full - axis.before, after=full - axis.after))
    return _sliding(forward)


def _is_batch(axis: Axis) -> bool:
    """A TPU writes the batch axis of a matmul as a window that meets one element at each position."""
    return axis.size > 1 and axis == Axis(axis.size, stride=axis.size - 1, spacing=axis.size)


def _macs_without_padding(layout: str, window: Sequence[Axis], shapes: Factors) -> int | None:
    """The cost where the window lies mostly on padding or gaps, so that the usual formulas overcount.

    That is so in a TPU's matmuls, and in the gradient of a transposed conv's weight. Otherwise None.
    """
    may_be_unusual = any(axis.spacing > 1 or 0 < axis.before == axis.size - 1 for axis in window)
    if not may_be_unusual or (parsed := Layout.parse(layout)) is None:
        return None
    operand, weight, result = (sizes_by_axis(*pair, len(window)) for pair in zip(parsed, shapes, strict=True))
    factors = [result.get("b"), result.get("f"), weight.get("i")]
    is_unusual = False
    for number, axis in enumerate(window):
        size, positions = operand.get(str(number)), result.get(str(number))
        if size is None or positions is None:
            return None
        is_free = size == 1 < axis.size and axis == Axis(axis.size, before=axis.size - 1, after=axis.size - 1)
        if is_free or _is_batch(axis):
            is_unusual = True
            factors.append(positions)
        elif axis.spacing > 1:
            is_unusual |= positions < axis.size
            factors.append(size * min(axis.size, positions))
        else:
            factors.append(positions * axis.size)
    return product(factors) if is_unusual else None
