"""Kernel, stride, padding, dilation and groups of convolutions and pools."""

from typing import Any

from graphdb.analysis.layouts import Convolution, convolution
from graphdb.analysis.objects import Analysis, Op
from graphdb.analysis.settings import integers, is_passed, setting
from graphdb.analysis.strides import static
from graphdb.ir import Shape


def window_attributes(analysis: Analysis, op: Op) -> dict[str, Any]:
    """Each is None where the dump does not tell it."""
    conv = convolution(analysis, op)
    weight = conv.weight
    stated = {name: integers(setting(analysis, op, name)) for name in ("kernel", "stride", "dilation")}
    groups = integers(setting(analysis, op, "groups"))
    if weight:
        stated["kernel"] = integers(weight.kernel)
        if weight.groups is not None:
            groups = [weight.groups]
        elif not groups and conv.states_layout and weight.inputs:
            channels = conv.operand_channels(len(weight.kernel))
            groups = [channels // weight.inputs] if channels and channels % weight.inputs == 0 else None
    rank = _spatial_rank(op, stated, kernel_is_whole=bool(weight))
    if rank is None:
        return {"groups": groups[0] if groups else None}
    kernel, stride, dilation = (_per_axis(values, rank) for values in stated.values())
    padding = _padding(analysis, op, conv, rank, kernel, stride, dilation)
    if not kernel and stride and padding and dilation:
        kernel = _kernel_from_shapes(analysis, op, conv, stride, padding, dilation)
    if op.family == "Pool" and not kernel:
        return {}  # adaptive or global
    return {
        "kernel": kernel,
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "groups": groups[0] if groups else None,
        "layout": conv.unusual_layout(op.family == "Pool"),
    }


def _spatial_rank(op: Op, stated: dict[str, list[int] | None], kernel_is_whole: bool) -> int | None:
    kernel = stated["kernel"]
    if kernel and kernel_is_whole:
        return len(kernel)
    if op.entry.spatial_rank:
        return op.entry.spatial_rank
    longest = max((len(values) for values in stated.values() if values), default=0)
    shape = op.results[0].type.shape if op.results else None
    if longest < 2 and shape and len(shape) > 2:
        return len(shape) - 2
    return longest or None


def _per_axis(values: list[int] | None, rank: int) -> list[int] | None:
    if values and len(values) == 1:
        return values * rank
    return values if values and len(values) == rank else None


def _padding(
    analysis: Analysis,
    op: Op,
    conv: Convolution,
    rank: int,
    kernel: list[int] | None,
    stride: list[int] | None,
    dilation: list[int] | None,
) -> list[int] | None:
    padding = setting(analysis, op, "padding")
    mode = str(padding if isinstance(padding, str) else setting(analysis, op, "auto_pad")).lower()
    if is_passed(analysis, op, "output_shape"):
        return None  # the runtime works it out from that, whatever else is stated
    if mode == "valid":
        return [0] * 2 * rank
    if mode.startswith("same"):
        if op.kind == "ConvTranspose" or not (kernel and stride and dilation):
            return None
        return _same_padding(conv.operand_sizes(rank), kernel, stride, dilation, mode == "same_lower")
    if is_passed(analysis, op, "pads_begin"):
        begins, ends = (
            _per_axis(integers(setting(analysis, op, n)), rank) for n in ("pads_begin", "pads_end")
        )
        return begins + ends if begins and ends else None
    amounts = integers(padding)
    if amounts and len(amounts) == 2 * rank:
        return amounts
    each_side = _per_axis(amounts, rank)
    return each_side * 2 if each_side else None


def _same_padding(
    sizes: Shape, kernel: list[int], stride: list[int], dilation: list[int], more_at_begin: bool
) -> list[int] | None:
    """The padding that makes each size of the result the operand's divided by the stride, rounded up."""
    totals = []
    for size, width, step, spacing in zip(sizes, kernel, stride, dilation, strict=True):
        if step < 1 or (size is None and step > 1):
            return None
        totals.append(max((width - 1) * spacing - ((size or 1) - 1) % step, 0))
    smaller, larger = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return integers(larger + smaller if more_at_begin else smaller + larger)


def _kernel_from_shapes(
    analysis: Analysis, op: Op, conv: Convolution, stride: list[int], padding: list[int], dilation: list[int]
) -> list[int] | None:
    """The one kernel size that leads from the operand's shape to the result's, if there is only one."""
    rank = len(stride)
    operand, result = conv.operand_sizes(rank), conv.result_sizes(rank)
    if op.kind == "ConvTranspose":
        large, small = static(result), static(operand)
        spare = _per_axis(integers(setting(analysis, op, "output_padding")), rank)
    else:  # a larger stride may leave over any number of elements at the end
        large, small = static(operand), static(result)
        spare = [0] * rank if op.kind == "Conv" and max(stride) == 1 else None
    if not (large and small and spare) or min(dilation) < 1:
        return None
    kernel = []
    for axis in range(rank):
        padded = large[axis] + padding[axis] + padding[rank + axis] - spare[axis]
        gaps, rest = divmod(padded - 1 - (small[axis] - 1) * stride[axis], dilation[axis])
        if gaps < 0 or rest:
            return None
        kernel.append(gaps + 1)
    return integers(kernel)
