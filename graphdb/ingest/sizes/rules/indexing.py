"""Ops that pick elements."""

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import Call, CannotRun, Untold, axis_in, check_at_most, same_size, with_size
from graphdb.ingest.sizes.ranges import slice_length
from graphdb.ingest.sizes.rules.base import ONNX, RUNTIME, Tables, like, rule, standard


def slices(call: Call) -> dict[int, tuple[Size, Size, Size]]:
    """The start, end and step for each axis that a Slice cuts."""
    starts, ends = call.numbers("starts", 1), call.numbers("ends", 2)
    axes = call.integers("axes", 3) or range(len(starts))
    steps = call.numbers(None, 4) or (1,) * len(starts)
    return {
        axis_in(call.shape(), axis): (start, end, step)
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True)
    }


def _slice(call: Call) -> Sizes:
    shape = call.shape()
    try:
        cuts = slices(call)
    except Untold:
        return (None,) * len(shape)
    return tuple(slice_length(size, *cuts[axis]) if axis in cuts else size for axis, size in enumerate(shape))


def _gathered(call: Call, axis: int) -> Sizes:
    shape = call.shape(0)
    axis = axis_in(shape, axis)
    return (*shape[:axis], *call.shape(1), *shape[axis + 1 :])


def _gather(call: Call) -> Sizes:
    axis, indices = axis_in(call.shape(), call.integer("axis", 0)), call.operand(1)
    size = call.shape()[axis]
    for index in indices.extremes or indices.values or ():
        if isinstance(size, int) and isinstance(index, int) and not -size <= index < size:
            raise CannotRun(f"the index {index} lies outside an axis of size {size}")
    return _gathered(call, axis)


def _gather_elements(call: Call) -> Sizes:
    if shape := call.operand(0).shape:
        along = axis_in(shape, call.integer("axis", 0))
        for axis, (size, taken) in enumerate(zip(shape, call.shape(1), strict=False)):
            if axis != along:
                check_at_most(f"axis {axis} of the indices", taken, size)
    return call.shape(1)


def _gather_quantized(call: Call) -> Sizes:
    shape = _gathered(call, call.integer("gather_axis", 0))
    if call.operand(0).dtype != "uint8":
        return shape
    return with_size(shape, -1, formulas.multiply(shape[-1], 8 // call.integer("bits", 4)))


def _top_k(call: Call) -> list[Sizes | None]:
    shape, count = call.shape(), call.attributes.get("k", call.operand(1).scalar)
    axis = axis_in(shape, call.integer("axis", -1))
    check_at_most("k", count, shape[axis])
    return [with_size(shape, axis, count)] * 2


def _non_zero(call: Call) -> Sizes:
    operand, count = call.operand(0), None
    if operand.values is not None and all(isinstance(value, int | float) for value in operand.values):
        count = sum(map(bool, operand.values))
    elif operand.extremes and operand.extremes[0] > 0:  # as old exporters write `arange`
        count = operand.elements
    return len(call.shape()) or None, count


def _scatter_nd(call: Call) -> Sizes:
    shape, indices, updates = (call.operand(port).shape for port in range(3))
    if shape is not None and indices and updates is not None and isinstance(indices[-1], int):
        for wanted, given in zip(indices[:-1] + shape[indices[-1] :], updates, strict=False):
            same_size("the sizes of the place and of the updates", wanted, given)
    return call.shape()


def _unfold(call: Call) -> Sizes:
    shape, width = call.shape(), call.integer("size")
    axis = axis_in(shape, call.integer("dim", -1))
    check_at_most("the window", width, shape[axis])
    steps = formulas.floor_divide(formulas.subtract(shape[axis], width), call.integer("step", 1))
    return (*with_size(shape, axis, formulas.add(steps, 1)), width)


def _crop_and_resize(call: Call) -> Sizes:
    return call.shape(1)[0], call.shape(0)[1], *call.numbers(None, 3)


def _detections(call: Call) -> list[Sizes | None]:
    batch, most = call.shape()[0], call.integer("max_output_boxes")
    return [(batch, 1), (batch, most, 4), (batch, most), (batch, most)]


def _patches(call: Call) -> Sizes:
    side = call.integer("pooled_size")
    return *call.shape(0)[:2], call.shape(1)[1], side, side


RULES: Tables = {
    ONNX: {
        "Slice DynamicSlice": rule(_slice),
        "Gather": rule(_gather),
        "GatherElements": rule(_gather_elements),
        "Scatter ScatterElements": rule(like(0)),
        "ScatterND": rule(_scatter_nd),
        "TopK": rule(_top_k, 0, "int64"),
        "NonZero": rule(_non_zero, "int64"),
        "EfficientNMS_TRT": rule(_detections, "int32", 0, 0, "int32"),
        "MultilevelCropAndResize_TRT PyramidROIAlign_TRT": rule(_patches),
    },
    RUNTIME: {
        "GatherND": standard("GatherND"),
        "GridSample": standard("GridSample"),
        "TorchEmbedding": rule(lambda call: _gathered(call, 0)),
        "GatherBlockQuantized": rule(_gather_quantized, 2),
        "GatherPacked": rule(lambda call: (*call.shape(1), call.integer("K")), lambda call: None),
        "UnfoldTensor": rule(_unfold),
        "CropAndResize": rule(_crop_and_resize),
        "Unique": rule(lambda call: [(None,), call.operand(0).shape, (None,)], 0, "int64"),
        "DynamicTimeWarping": rule(lambda call: (2, None), "int32"),
    },
}
