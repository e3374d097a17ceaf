"""Ops that make tensors, or rearrange, join, split and pick their elements."""

from collections.abc import Callable
from dataclasses import replace

from graphdb.ingest.readers.tflite.rules.base import (
    by_onnx,
    like_onnx,
    scalar_at,
    shaped,
    vector,
    whole_quotient,
)
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import (
    Call,
    CannotRun,
    Known,
    Untold,
    axis_in,
    same_size,
)
from graphdb.ingest.sizes.rules.base import Rule

_FAR = 2**62  # a slice to here goes to the end


def _reshape(call: Call) -> list[Known]:
    has_shape = call.has(1) and len(call.shape(1)) == 1
    target = call.operand(1) if has_shape else vector(call.attributes["new_shape"])
    return by_onnx("Reshape", [call.operand(0), target], allowzero=1)


def _pack(call: Call) -> list[Known]:
    axis = call.integer("axis")
    items = [by_onnx("Unsqueeze", [operand], axes=[axis])[0] for operand in call.operands]
    return by_onnx("Concat", items, axis=axis)


def _unpack(call: Call) -> list[Known]:
    axis = axis_in(call.shape(), call.integer("axis"))
    same_size("the axis and the number of results", call.shape()[axis], call.results)
    indices = (Known("int64", (), (index,)) for index in range(call.results))
    return [by_onnx("Gather", [call.operand(0), index], axis=axis)[0] for index in indices]


def _split_by_sizes(call: Call) -> list[Known]:
    axis, sizes = scalar_at(call, 2), call.numbers(None, 1)
    whole = call.shape()[axis_in(call.shape(), axis)]
    rest = None if None in sizes else formulas.subtract(whole, formulas.total(s for s in sizes if s != -1))
    parts = vector([rest if size == -1 else size for size in sizes])
    return by_onnx("Split", [call.operand(0), parts], call.results, axis=axis)


def _slice(call: Call) -> list[Known]:
    starts, sizes = call.numbers(None, 1), call.numbers(None, 2)
    ends = [
        _FAR if size == -1 else formulas.add(start, size) for start, size in zip(starts, sizes, strict=True)
    ]
    for end, whole in zip(ends, call.shape(), strict=True):
        if isinstance(end, int) and isinstance(whole, int) and whole < end < _FAR:
            raise CannotRun(f"the slice ends at {end}, on an axis of size {whole}")
    [result] = by_onnx("Slice", [call.operand(0), vector(starts), vector(ends)])
    shape = (found if size == -1 else size for size, found in zip(sizes, result.shape or (), strict=True))
    return [result._replace(shape=tuple(shape))]


def _strided_slice(call: Call) -> list[Known]:
    """Each item of begin, end and strides is a range, an index, a new axis or an ellipsis, as in NumPy."""

    def has(mask: str, item: int) -> bool:
        return bool(call.integer(f"{mask}_mask") >> item & 1)

    items = list(zip(call.numbers(None, 1), call.numbers(None, 2), call.integers(None, 3), strict=True))
    new_axes = [item for item in range(len(items)) if has("new_axis", item) and not has("ellipsis", item)]
    result, axis = call.operand(0), 0
    for item, (start, end, step) in enumerate(items):
        if has("ellipsis", item):
            axis += len(call.shape()) + len(new_axes) - len(items) + 1
        elif item in new_axes:
            [result] = by_onnx("Unsqueeze", [result], axes=[axis])
            axis += 1
        elif has("shrink_axis", item):
            index = 0 if has("begin", item) else start
            [result] = by_onnx("Gather", [result, Known("int64", (), (index,))], axis=axis)
        else:
            if call.attributes.get("offset"):
                end = formulas.add(start, end)
            first, last = (0, _FAR) if step > 0 else (-1, -_FAR)
            cut = (first if has("begin", item) else start, last if has("end", item) else end, axis, step)
            [result] = by_onnx("Slice", [result, *(vector([number]) for number in cut)])
            axis += 1
    return [result]


def _gather(call: Call) -> list[Known]:
    axis, batch_axes = axis_in(call.shape(), call.integer("axis", 0)), call.integer("batch_dims", 0)
    if not batch_axes:
        return by_onnx("Gather", call.operands, axis=axis)
    return [Known(None, (*call.shape()[:axis], *call.shape(1)[batch_axes:], *call.shape()[axis + 1 :]))]


def _gather_nd(call: Call) -> Sizes:
    *leading, depth = call.shape(1)
    if not isinstance(depth, int):
        raise Untold
    return *leading, *call.shape()[depth:]


def _pad(call: Call) -> list[Known]:
    amounts = call.numbers(None, 1)
    return by_onnx("Pad", [call.operand(0), vector(amounts[::2] + amounts[1::2])])


def _one_hot(call: Call) -> Sizes:
    shape = call.shape()
    axis = axis_in((*shape, None), call.integer("axis"))
    return *shape[:axis], call.operand(1).scalar, *shape[axis:]


def _space_to_batch(call: Call) -> Sizes:
    blocks, pads, (batch, *sizes) = call.integers(None, 1), call.numbers(None, 2), call.shape()
    for axis, block in enumerate(blocks):
        sizes[axis] = whole_quotient(formulas.total((sizes[axis], *pads[2 * axis : 2 * axis + 2])), block)
    return formulas.product((batch, *blocks)), *sizes


def _batch_to_space(call: Call) -> Sizes:
    blocks, crops, (batch, *sizes) = call.integers(None, 1), call.numbers(None, 2), call.shape()
    for axis, block in enumerate(blocks):
        cropped = formulas.total(crops[2 * axis : 2 * axis + 2])
        sizes[axis] = formulas.subtract(formulas.multiply(sizes[axis], block), cropped)
    return whole_quotient(batch, formulas.product(blocks)), *sizes


def _moved_blocks(call: Call, of_space: Callable[..., Size], of_depth: Callable[..., Size]) -> Sizes:
    block, (batch, height, width, depth) = call.integer("block_size"), call.shape()
    return batch, of_space(height, block), of_space(width, block), of_depth(depth, block * block)


def _shape(call: Call) -> list[Known]:
    return by_onnx("Cast", by_onnx("Shape", call.operands), to=call.attributes["to"])


def _fill(call: Call) -> list[Known]:
    return by_onnx("Expand", [call.operand(1), call.operand(0)])


def _broadcast_arguments(call: Call) -> list[Known]:
    return _shape(
        replace(call, operands=by_onnx("Add", [Known(None, call.numbers(None, n)) for n in (0, 1)]))
    )


RULES: dict[str, Rule] = {
    "ZEROS_LIKE DENSIFY": shaped(Call.shape),
    "REVERSE_V2 REVERSE_SEQUENCE MATRIX_SET_DIAG DYNAMIC_UPDATE_SLICE": shaped(Call.shape),
    "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL": shaped(lambda call: call.numbers(None, 0)),
    "RANGE": like_onnx("Range"),
    "FILL": _fill,
    "SHAPE": _shape,
    "RANK": lambda call: [Known("int32", (), (len(call.shape()),))],
    "RESHAPE": _reshape,
    "SQUEEZE": like_onnx("Squeeze", axes="squeeze_dims"),
    "EXPAND_DIMS": like_onnx("Unsqueeze"),
    "TRANSPOSE": lambda call: by_onnx("Transpose", [call.operand(0)], perm=call.integers(None, 1)),
    "TILE": like_onnx("Tile"),
    "BROADCAST_TO": like_onnx("Expand"),
    "BROADCAST_ARGS": _broadcast_arguments,
    "CONCATENATION": like_onnx("Concat", axis="axis"),
    "PACK": _pack,
    "UNPACK": _unpack,
    "SPLIT": lambda call: by_onnx("Split", [call.operand(1)], call.results, axis=scalar_at(call, 0)),
    "SPLIT_V": _split_by_sizes,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "PAD PADV2 MIRROR_PAD": _pad,
    "SPACE_TO_BATCH_ND": shaped(_space_to_batch),
    "BATCH_TO_SPACE_ND": shaped(_batch_to_space),
    "SPACE_TO_DEPTH": shaped(lambda call: _moved_blocks(call, whole_quotient, formulas.multiply)),
    "DEPTH_TO_SPACE": shaped(lambda call: _moved_blocks(call, formulas.multiply, whole_quotient)),
    "GATHER": _gather,
    "GATHER_ND": shaped(_gather_nd),
    "EMBEDDING_LOOKUP": shaped(lambda call: call.shape() + call.shape(1)[1:]),
    "SCATTER_ND": shaped(lambda call: call.numbers(None, 2)),
    "SPARSE_TO_DENSE": shaped(lambda call: call.numbers(None, 1)),
    "ONE_HOT": shaped(_one_hot),
    "MATRIX_DIAG": shaped(lambda call: (*call.shape(), call.shape()[-1])),
    "TOPK_V2": like_onnx("TopK"),
    "WHERE": shaped(lambda call: (None, len(call.shape()))),
    "UNIQUE": lambda call: [Known(None, (None,)), Known(None, call.shape())],
}
