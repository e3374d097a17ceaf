"""Convolutions, pools and resizing."""

from typing import Any

from numpy import float32

from graphdb.ingest.readers.openvino.rules.base import listed, onnx, word
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import Call, Known, Untold, axis_in, check_at_most, same_size
from graphdb.ingest.sizes.rules.base import Rule, rule

_PADS_TO_FIT = ("same_upper", "same_lower", "auto")
_SCALE_NUDGE = float32(1e-6)  # which OpenVINO adds to a scale before it multiplies and rounds down


def _pads(call: Call, rank: int) -> tuple[int, ...]:
    """Those before each axis, and then those after. They count only where `auto_pad` leaves them be."""
    none = (0,) * rank
    if word(call, "auto_pad") in ("valid", *_PADS_TO_FIT):
        return none + none
    return (listed(call, "pads_begin") or none) + (listed(call, "pads_end") or none)


def _conv_operands(call: Call, port: int) -> tuple[Known, dict[str, Any]]:
    """The weight and the attributes in ONNX's terms. The weight of a grouped op has the groups first."""
    shape, groups = call.shape(port), call.attributes.get("group", 1)
    if call.op.startswith("Group"):
        groups, shape = shape[0], (formulas.multiply(shape[0], shape[1]), *shape[2:])
    attributes = {name: listed(call, name) for name in ("strides", "dilations", "output_padding")}
    if not attributes["strides"]:
        raise Untold
    return Known(shape=shape), {**attributes, "group": groups, "pads": _pads(call, len(shape) - 2)}


def _conv(call: Call) -> list[Known]:
    weight, attributes = _conv_operands(call, 2 if call.op == "DeformableConvolution" else 1)
    auto_pad = "SAME_UPPER" if word(call, "auto_pad") in _PADS_TO_FIT else "NOTSET"
    return [onnx("Conv", call.operand(0), weight, auto_pad=auto_pad, **attributes)]


def _conv_transpose(call: Call) -> Sizes:
    """Unlike ONNX's, it pads to fit only where a third operand gives the sizes of the result."""
    weight, attributes = _conv_operands(call, 1)
    if call.has(2):
        attributes["output_shape"] = (1,) * len(attributes["strides"])
    shape = onnx("ConvTranspose", call.operand(0), weight, **attributes).shape
    if shape is None:
        raise Untold
    return (*shape[:2], *call.numbers(None, 2)) if call.has(2) else shape


def _pool(call: Call) -> list[Sizes | None]:
    batch, channels, *sizes = call.shape()
    kernel, strides, pads = listed(call, "kernel"), listed(call, "strides"), _pads(call, len(sizes))
    same_size("the numbers of spatial axes of the operand and of the kernel", len(sizes), len(kernel))
    dilations = listed(call, "dilations") or (1,) * len(sizes)
    positions: list[Size] = []
    for axis, size in enumerate(sizes):
        span = (kernel[axis] - 1) * dilations[axis] + 1
        if isinstance(size, int):
            positions.append(_positions(call, size, span, strides[axis], pads[axis], pads[len(sizes) + axis]))
        else:
            positions.append(None)
    return [(batch, channels, *positions)] * 2


def _positions(call: Call, size: int, span: int, stride: int, before: int, after: int) -> int:
    """How many places a pool's window takes. Of the ways to round, only `ceil_torch` is ONNX's."""
    if word(call, "auto_pad") in _PADS_TO_FIT:
        padding = max((size - 1) // stride * stride + span - size, 0)
        before = padding // 2 if word(call, "auto_pad") != "same_lower" else padding - padding // 2
        after = padding - before
    check_at_most("the kernel", span, before + size + after)
    room, rounding = before + size + after - span, word(call, "rounding_type", "floor")
    last = room // stride if rounding == "floor" else (room + stride - 1) // stride
    starts_in_padding = last * stride >= before + size
    return last if rounding == "ceil_torch" and starts_in_padding else last + 1


def _adaptive_pool(call: Call) -> list[Sizes | None]:
    return [(*call.shape()[:2], *call.numbers(None, 1))] * 2


def _interpolate(call: Call) -> Sizes:
    """Version 1 takes sizes, version 4 sizes, scales and axes, and version 11 sizes or scales, and axes."""
    shape, by_scales = list(call.shape()), word(call, "shape_calculation_mode") == "scales"
    if "axes" in call.attributes:
        port, axes = 1, listed(call, "axes")
    else:
        has_both = 4 <= call.opset < 11
        port = 2 if by_scales and has_both else 1
        axes = call.integers(None, 3 if has_both else 2) or tuple(range(len(shape)))
        for name in ("pads_begin", "pads_end"):
            for axis, amount in enumerate(listed(call, name)[: len(shape)]):
                shape[axis] = formulas.add(shape[axis], amount)
    for axis, given in zip(axes, call.numbers(None, port)[: len(axes)], strict=True):
        axis = axis_in(shape, axis)
        shape[axis] = _scaled(shape[axis], given) if by_scales else given
    return tuple(shape)


def _scaled(size: Size, scale: float | None) -> Size:
    if scale == 1:
        return size
    if scale is None or not isinstance(size, int):
        return None
    return int(float32(size) * (float32(scale) + _SCALE_NUDGE))


def _regions(call: Call) -> Sizes:
    return call.shape(1)[0], call.shape(0)[1], call.integer("pooled_h"), call.integer("pooled_w")


RULES: dict[str, Rule] = {
    "Convolution GroupConvolution BinaryConvolution DeformableConvolution": _conv,
    "ConvolutionBackpropData GroupConvolutionBackpropData": rule(_conv_transpose),
    "MaxPool AvgPool": rule(_pool),
    "AdaptiveMaxPool AdaptiveAvgPool": rule(_adaptive_pool),
    "Interpolate": rule(_interpolate),
    "GridSample": rule(lambda call: (*call.shape(0)[:2], *call.shape(1)[1:3])),
    "ROIAlign ROIAlignRotated ROIPooling": rule(_regions),
}
