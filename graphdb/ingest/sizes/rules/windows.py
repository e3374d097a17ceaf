"""Convolutions, pools and resizing."""

from dataclasses import replace
from typing import Any, NamedTuple

from numpy import float32

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import Call, CannotRun, Untold, axis_in, same_size
from graphdb.ingest.sizes.rules.base import (
    BLOCKED,
    CHANNELS_LAST,
    ONNX,
    RUNTIME,
    ShapeRule,
    Tables,
    like,
    rule,
    standard,
    with_operands,
)


class _Window(NamedTuple):
    """Along one axis."""

    span: int  # of the kernel with its dilation
    stride: int
    before: int
    after: int
    pads_to_fit: bool  # auto_pad is SAME_UPPER or SAME_LOWER


def _windows(call: Call, kernel: Sizes) -> list[_Window]:
    rank, mode = len(kernel), call.attributes.get("auto_pad", "NOTSET")
    pads = (mode != "VALID" and call.integers("pads")) or (0,) * 2 * rank
    strides, dilations = (call.integers(name) or (1,) * rank for name in ("strides", "dilations"))
    windows = []
    for axis, width in enumerate(kernel):
        if not isinstance(width, int) or strides[axis] < 1:
            raise Untold
        span = (width - 1) * dilations[axis] + 1
        windows.append(_Window(span, strides[axis], pads[axis], pads[rank + axis], "SAME" in mode))
    return windows


def _positions(size: Size, window: _Window, round_up: bool = False) -> Size:
    """How many places the window takes along an axis."""
    if window.pads_to_fit:
        return formulas.floor_divide(formulas.add(size, window.stride - 1), window.stride)
    room = formulas.add(size, window.before + window.after - window.span)
    if not isinstance(room, int) or not isinstance(size, int):
        return formulas.add(room, 1) if window.stride == 1 else None
    if round_up:  # but no window starts in the padding at the end
        return (
            min((room + window.stride - 1) // window.stride, (size + window.before - 1) // window.stride) + 1
        )
    return room // window.stride + 1


def _image(call: Call, spatial_rank: int) -> Sizes:
    shape = call.operand(0).shape or (None,) * (2 + spatial_rank)
    same_size("the ranks of the operand and of the kernel", len(shape), 2 + spatial_rank)
    return shape


def _conv(call: Call) -> Sizes:
    filters, group_channels, *kernel = call.shape(1)
    batch, channels, *sizes = _image(call, len(kernel))
    if call.domain != BLOCKED:  # which pads its channels
        wanted = formulas.multiply(group_channels, call.integer("group", 1))
        same_size("the channels of the operand and of the weight", channels, wanted)
    positions = list(map(_positions, sizes, _windows(call, call.integers("kernel_shape") or tuple(kernel))))
    if any(isinstance(count, int) and count < 1 for count in positions):
        raise CannotRun("the kernel is larger than the padded operand")
    return batch, filters, *positions


def _conv_transpose(call: Call) -> Sizes:
    weight_channels, group_filters, *kernel = call.shape(1)
    batch, channels, *sizes = _image(call, len(kernel))
    same_size("the channels of the operand and of the weight", channels, weight_channels)
    filters = formulas.multiply(group_filters, call.integer("group", 1))
    if stated := call.integers("output_shape"):
        return batch, filters, *stated[-len(sizes) :]
    extras = call.integers("output_padding") or (0,) * len(sizes)
    grown = []
    for size, window, extra in zip(sizes, _windows(call, tuple(kernel)), extras, strict=True):
        overhang = window.span + extra - window.stride
        overhang = min(overhang, 0) if window.pads_to_fit else overhang - window.before - window.after
        grown.append(formulas.add(formulas.multiply(size, window.stride), overhang))
    return batch, filters, *grown


def _conv_transpose_with_pads(call: Call) -> Sizes:
    return _conv_transpose(replace(call, attributes={**call.attributes, "pads": call.integers(None, 2)}))


def _pool(call: Call) -> list[Sizes | None]:
    kernel, round_up = call.integers("kernel_shape"), bool(call.integer("ceil_mode", 0))
    batch, channels, *sizes = _image(call, len(kernel))
    positions: list[Size] = []
    for size, width, window in zip(sizes, kernel, _windows(call, kernel), strict=True):
        count = _positions(size, window, round_up)
        # Runtimes disagree on a kernel that is a little too large, and on padding to fit a dilated one.
        is_disputed = count in (0, -1) or (window.pads_to_fit and window.span != width)
        positions.append(None if is_disputed else count)
    return [(batch, channels, *positions)] * 2


def _global_pool(call: Call) -> Sizes:
    return call.shape()[:2] + (1,) * (len(call.shape()) - 2)


def _resize(call: Call) -> Sizes:
    shape = list(call.shape())
    axes = [axis_in(shape, axis) for axis in call.integers("axes")] or list(range(len(shape)))
    old = [shape[axis] for axis in axes]
    try:
        new = _resized(call, old)
    except Untold:
        new = [None] * len(axes)
    for axis, size in zip(axes, new, strict=True):
        shape[axis] = size
    return tuple(shape)


def _resized(call: Call, old: list[Any]) -> list[Size]:
    if sizes := call.numbers(None, 3):
        policy = call.attributes.get("keep_aspect_ratio_policy", "stretch")
        if policy == "stretch":
            return list(sizes)
        if not all(isinstance(size, int) and size for size in (*old, *sizes)):
            raise Untold
        ratios = [float32(new) / float32(size) for new, size in zip(sizes, old, strict=True)]
        scale = min(ratios) if policy == "not_larger" else max(ratios)
        return [int(float(scale * float32(size)) + 0.5) for size in old]
    if call.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise Untold  # runtimes disagree on whether the region counts
    scales = call.numbers("scales", 1 if len(call.operands) == 2 else 2)
    return [_scaled(size, scale) for size, scale in zip(old, scales, strict=True)]


def _scaled(size: Size, scale: float | None) -> Size:
    if scale is not None and scale == int(scale):
        return formulas.multiply(size, int(scale))
    if scale is None or not isinstance(size, int):
        return None
    return int(
        float32(size) * float32(scale)
    )  # as runtimes do: 150 x 0.7 is 105, and 104 in double precision


def _channels_last(shapes: ShapeRule, ports: tuple[int, ...] = (0,)) -> ShapeRule:
    """The rule for the same op with the channels of these operands, and of its result, at the end."""

    def moved(call: Call) -> Sizes:
        operands = list(call.operands)
        for port in ports:
            batch, *sizes, channels = call.shape(port)
            operands[port] = call.operand(port)._replace(shape=(batch, channels, *sizes))
        found = shapes(replace(call, operands=operands))
        batch, channels, *sizes = (found[0] if isinstance(found, list) else found) or ()
        return batch, *sizes, channels

    return moved


def _either_layout(shapes: ShapeRule) -> ShapeRule:
    return lambda call: (_channels_last(shapes) if call.integer("channels_last", 0) else shapes)(call)


def _state_conv(call: Call) -> list[Sizes | None]:
    if call.integer("input_channels", 0):
        raise Untold
    return [call.operand(0).shape, call.operand(3).shape]


_QUANTIZED_CONV = with_operands(_conv, slice(0, 4, 3))

RULES: Tables = {
    ONNX: {
        "Conv": rule(_conv, 1),
        "ConvInteger": rule(_conv, "int32"),
        "QLinearConv": rule(_QUANTIZED_CONV, 7),
        "ConvTranspose": rule(_conv_transpose, 1),
        "MaxPool AveragePool LpPool": rule(_pool, 0, "int64"),
        "GlobalMaxPool GlobalAveragePool GlobalLpPool": rule(_global_pool),
        "Resize Upsample": rule(_resize),
    },
    RUNTIME: {
        "FusedConv": rule(_conv),
        "NhwcConv": rule(_channels_last(_conv, ports=(0, 1))),
        "NhwcFusedConv": rule(_channels_last(_conv)),
        "QLinearConv": rule(_either_layout(_QUANTIZED_CONV), 7),
        "ConvTransposeWithDynamicPads": rule(_conv_transpose_with_pads),
        "CausalConvWithState": rule(_state_conv),
        "VarlenCausalConvWithState": rule(like(0, 4)),
        "MaxpoolWithMask": rule(_pool),
        "NhwcMaxPool": rule(_channels_last(_pool)),
        "QLinearAveragePool": rule(_either_layout(_pool)),
        "QLinearGlobalAveragePool": rule(_either_layout(_global_pool)),
    },
    BLOCKED: {
        "Conv": rule(_conv),
        "MaxPool AveragePool": rule(_pool),
        "GlobalMaxPool GlobalAveragePool": rule(_global_pool),
        "Upsample": rule(_resize),
    },
    CHANNELS_LAST: {
        "Conv": rule(_channels_last(_conv)),
        "QLinearConv": rule(_channels_last(_QUANTIZED_CONV), 7),
        "ConvTranspose": rule(_channels_last(_conv_transpose)),
        "QLinearConvTranspose": rule(_channels_last(with_operands(_conv_transpose, slice(0, 4, 3))), 7),
        "MaxPool AveragePool LpPool QLinearAveragePool": rule(_channels_last(_pool), 0, "int64"),
        "GlobalMaxPool GlobalAveragePool GlobalLpPool": rule(_channels_last(_global_pool)),
        "Resize": rule(_resize),
        "DepthToSpace SpaceToDepth GridSample": rule(
            _channels_last(lambda call: [standard(call.op)(call)[0].shape])
        ),
    },
}
