"""Ops that make tensors, or rearrange, join and split them."""

from math import prod

from graphdb.ingest.readers.openvino.rules.base import integer_at, onnx, same_as, vector, word
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.known import Call, CannotRun, Known, Untold, axis_in, check_at_most, same_size
from graphdb.ingest.sizes.rules.base import Rule, like, rule


def _reshape(call: Call) -> list[Known]:
    if call.shape(1) == ():
        raise Untold  # the number 1 makes a scalar, and the stated shape says so
    target, copies_zeros = call.numbers(None, 1), call.integer("special_zero", 0)
    if 0 in target and not copies_zeros:  # then no number of elements tells the -1
        target = tuple(None if size == -1 else size for size in target)
    return [onnx("Reshape", call.operand(0), vector(target), allowzero=int(not copies_zeros))]


def _squeeze(call: Call) -> list[Known]:
    """OpenVINO passes over a listed axis whose size is not 1."""
    shape = call.shape()
    axes = [axis_in(shape, axis) for axis in call.integers(None, 1)]
    if not axes:
        return [onnx("Squeeze", call.operand(0))]
    if call.integer("allow_axis_skip", 0) and any(shape[axis] is None for axis in axes):
        raise Untold
    dropped = [axis for axis in axes if shape[axis] in (1, None)]
    return [onnx("Squeeze", call.operand(0), vector(dropped)) if dropped else call.operand(0)]


def _transpose(call: Call) -> list[Known]:
    return [onnx("Transpose", call.operand(0), perm=call.integers(None, 1))]


def _broadcast(call: Call) -> list[Known]:
    mode, target = word(call, "mode", "numpy"), call.numbers(None, 1)
    if mode not in ("numpy", "bidirectional") or (mode == "numpy" and call.operand(0).shape is None):
        return [Known(shape=target)]
    result = onnx("Expand", call.operand(0), vector(target))
    if mode == "numpy":
        for size, wanted in zip(reversed(result.shape or ()), reversed(target), strict=False):
            same_size("a size of the operand and of the target", size, wanted)
    return [result]


def _tile(call: Call) -> list[Known]:
    """The shorter of the shape and the repeats gets ones in front."""
    shape, repeats = call.shape(), call.numbers(None, 1)
    operand = call.operand(0)._replace(shape=(1,) * (len(repeats) - len(shape)) + shape)
    return [onnx("Tile", operand, vector((1,) * (len(shape) - len(repeats)) + repeats))]


def _split(call: Call) -> list[Known]:
    shape, parts = call.shape(), call.numbers(None, 2)
    axis = axis_in(shape, integer_at(call, 1))
    rest = formulas.subtract(shape[axis], formulas.total(part for part in parts if part != -1))
    operands = [call.operand(0), vector([rest if part == -1 else part for part in parts]) if parts else None]
    return infer(Call("Split", operands, {"axis": axis}, call.results)) or []


def _pad(call: Call) -> list[Known]:
    amounts, mode = call.numbers(None, 1) + call.numbers(None, 2), word(call, "pad_mode")
    if mode in ("reflect", "symmetric"):
        for amount, size in zip(amounts, call.shape() * 2, strict=False):
            limit = formulas.subtract(size, 1) if mode == "reflect" else size
            check_at_most("the mirrored padding", amount or None, limit)
    return [onnx("Pad", call.operand(0), vector(amounts))]


def _range(call: Call) -> list[Known]:
    return [onnx("Range", *(onnx("Cast", operand, to=call.attributes["to"]) for operand in call.operands))]


def _in_blocks(size: Size, block: int) -> Size:
    if isinstance(size, int) and size % block:
        raise CannotRun(f"{size} does not divide into blocks of {block}")
    return formulas.divide(size, block)


def _depth_to_space(call: Call) -> Sizes:
    (batch, channels, *sizes), block = call.shape(), call.integer("block_size", 1)
    return batch, _in_blocks(channels, block ** len(sizes)), *(formulas.multiply(s, block) for s in sizes)


def _space_to_depth(call: Call) -> Sizes:
    (batch, channels, *sizes), block = call.shape(), call.integer("block_size", 1)
    return batch, formulas.multiply(channels, block ** len(sizes)), *(_in_blocks(s, block) for s in sizes)


def _blocks(call: Call) -> list[tuple[Size, int, Size]]:
    """For each axis after the batch: its size, its block, and what is padded or cropped at its two ends."""
    margins = map(formulas.add, call.numbers(None, 2), call.numbers(None, 3))
    return list(zip(call.shape(), call.integers(None, 1), margins, strict=True))[1:]


def _space_to_batch(call: Call) -> Sizes:
    sizes = [_in_blocks(formulas.add(size, padded), block) for size, block, padded in _blocks(call)]
    return formulas.product((call.shape()[0], *call.integers(None, 1))), *sizes


def _batch_to_space(call: Call) -> Sizes:
    sizes = [formulas.subtract(formulas.multiply(size, block), cut) for size, block, cut in _blocks(call)]
    return _in_blocks(call.shape()[0], prod(call.integers(None, 1))), *sizes


def _eye(call: Call) -> Sizes:
    return *call.numbers(None, 3), call.operand(0).scalar, call.operand(1).scalar


RULES: dict[str, Rule] = {
    "ShapeOf": same_as("Shape"),
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "Unsqueeze": same_as("Unsqueeze"),
    "Transpose": _transpose,
    "Broadcast": _broadcast,
    "Tile": _tile,
    "Concat": same_as("Concat"),
    "Split VariadicSplit": _split,
    "Pad": _pad,
    "Reverse ReverseSequence Roll ShuffleChannels": rule(like(0)),
    "DepthToSpace": rule(_depth_to_space),
    "SpaceToDepth": rule(_space_to_depth),
    "SpaceToBatch": rule(_space_to_batch),
    "BatchToSpace": rule(_batch_to_space),
    "Range": _range,
    "RandomUniform": rule(lambda call: call.numbers(None, 0)),
    "Eye": rule(_eye),
}
