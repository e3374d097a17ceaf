"""Ops that pick elements, or write some."""

from dataclasses import replace

from graphdb.ingest.readers.openvino.rules.base import integer_at, listed, onnx, same_as, vector
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import Call, Known, Untold, axis_in, same_size, with_size
from graphdb.ingest.sizes.rules.base import Rule, like, rule
from graphdb.ir import LARGEST_BIGINT

_FIRST_OPSET_THAT_KEEPS_BATCH_AXES = 8


def _slice(call: Call) -> list[Known]:
    data, starts, ends, steps, *axes = call.operands
    return [onnx("Slice", data, starts, ends, axes[0] if axes else None, steps)]


def _strided_slice(call: Call) -> list[Known]:
    """NumPy's indexing: the masks say which entries are `:`, `None`, `...` or a single index."""
    shape, starts, ends = call.shape(), call.numbers(None, 1), call.numbers(None, 2)
    steps = call.numbers(None, 3) or (1,) * len(starts)
    no_start, no_end, new, single, ellipsis = (
        {entry for entry, bit in enumerate(listed(call, f"{name}_mask")[: len(starts)]) if bit == 1}
        for name in ("begin", "end", "new_axis", "shrink_axis", "ellipsis")
    )
    cuts: list[tuple[Size, Size, Size]] = []  # for each axis of the operand
    kept: list[int | None] = []  # for each axis of the result: that of the operand, or None for a new one
    for entry, (start, end, step) in enumerate(zip(starts, ends, steps, strict=True)):
        if entry in ellipsis:
            for _ in range(len(shape) - len(starts) + len(new - ellipsis) + 1):
                kept.append(len(cuts))
                cuts.append((0, LARGEST_BIGINT, 1))
        elif entry in new:
            kept.append(None)
        elif entry in single:
            index = None if entry in no_start else start
            cuts.append((index, formulas.add(index, 1) if index != -1 else LARGEST_BIGINT, 1))
        else:
            first, last = (-1, -LARGEST_BIGINT) if step is not None and step < 0 else (0, LARGEST_BIGINT)
            kept.append(len(cuts))
            cuts.append((first if entry in no_start else start, last if entry in no_end else end, step))
    kept += range(len(cuts), len(shape))
    starts, ends, steps = zip(*cuts, strict=True) if cuts else ((), (), ())
    cut = onnx("Slice", call.operand(0), vector(starts), vector(ends), None, vector(steps))
    if cut.shape is None:
        raise Untold
    sizes = tuple(1 if axis is None else cut.shape[axis] for axis in kept)
    return [Known(cut.dtype, sizes, cut.values or None)]


def _batch(call: Call, axes: int) -> Sizes:
    pairs = zip(call.shape(0)[:axes], call.shape(1)[:axes], strict=True)
    return tuple(same_size("the batch sizes of the operand and of the indices", *pair) for pair in pairs)


def _gather(call: Call) -> list[Known]:
    """Unlike ONNX, OpenVINO gives zeros for an index that lies outside the axis."""
    shape, indices = call.shape(0), call.shape(1)
    axis, batch_axes = axis_in(shape, integer_at(call, 2)), call.integer("batch_dims", 0)
    if batch_axes < 0:
        batch_axes += len(indices)
    sizes = (*_batch(call, batch_axes), *shape[batch_axes:axis], *indices[batch_axes:], *shape[axis + 1 :])
    if batch_axes:
        return [Known(shape=sizes)]
    return infer(Call("Gather", call.operands[:2], {"axis": axis}), rule(lambda call: sizes)) or []


def _gather_nd(call: Call) -> Sizes:
    *indices, depth = call.shape(1)
    if not isinstance(depth, int):
        raise Untold
    batch_axes = call.integer("batch_dims", 0)
    batch = _batch(call, batch_axes)
    if batch and call.opset < _FIRST_OPSET_THAT_KEEPS_BATCH_AXES:
        batch = (formulas.product(batch),)
    return *batch, *indices[batch_axes:], *call.shape(0)[batch_axes + depth :]


def _scatter(call: Call) -> list[Known]:
    """ONNX's op gives the same shape, and for a list the same values."""
    return same_as("ScatterElements")(replace(call, operands=call.operands[:3]))


def _top_k(call: Call) -> list[Sizes | None]:
    """OpenVINO's releases and devices differ on a k that is larger than the axis."""
    shape, count = call.shape(), call.operand(1).scalar
    axis = axis_in(shape, call.integer("axis"))
    return [with_size(shape, axis, count if formulas.at_least(shape[axis], count) else None)] * 2


def _one_hot(call: Call) -> Sizes:
    shape = call.shape()
    axis = axis_in((*shape, None), call.integer("axis"))
    return *shape[:axis], call.operand(1).scalar, *shape[axis:]


def _bags(port: int) -> Rule:
    """An embedding bag, whose operand at `port` has a row for each bag."""
    return rule(lambda call: (call.shape(port)[0], *call.shape(0)[1:]))


RULES: dict[str, Rule] = {
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    "Gather": _gather,
    "GatherND": rule(_gather_nd),
    "GatherElements SearchSorted": rule(like(1)),
    "ScatterUpdate ScatterElementsUpdate": _scatter,
    "ScatterNDUpdate": same_as("ScatterND"),
    "SliceScatter GatherTree Bucketize": rule(like(0)),
    "TopK": rule(_top_k),
    "NonZero": same_as("NonZero"),
    "OneHot": rule(_one_hot),
    "EmbeddingBagOffsets EmbeddingBagOffsetsSum": _bags(2),
    "EmbeddingBagPacked EmbeddingBagPackedSum": _bags(1),
}
