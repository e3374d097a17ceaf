"""Ops that make tensors, or rearrange, join and split them."""

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import (
    MOST_ITEMS,
    Call,
    CannotRun,
    Known,
    Untold,
    axis_in,
    same_size,
    with_size,
)
from graphdb.ingest.sizes.ranges import range_length
from graphdb.ingest.sizes.rules.base import BLOCKED, ONNX, RUNTIME, Tables, broadcast, rule, with_operands

# Blocks have 8 or 16 channels, by the processor on which ONNX Runtime optimized the model.
_LARGEST_CHANNEL_BLOCK = 16
_CONSTANT_DTYPES = {"value_int": "int64", "value_float": "float32", "value_string": "string"}


def _reshape(call: Call) -> Sizes:
    if not (call.has(1) or "shape" in call.attributes):
        raise Untold
    shape, target = call.operand(0).shape, list(call.numbers("shape", 1))
    if not call.integer("allowzero", 0):
        for axis in [axis for axis, size in enumerate(target) if size == 0]:
            target[axis] = None if shape is None else shape[axis_in(shape, axis)]
    elements = None if shape is None else formulas.product(shape)
    if target.count(-1) > 1:
        raise CannotRun("the new shape has several sizes of -1")
    if -1 not in target:
        same_size("the numbers of elements before and after", elements, formulas.product(target))
        return tuple(target)
    others = formulas.product(size for size in target if size != -1)
    rest = formulas.divide(elements, others)
    if rest is None and isinstance(elements, int) and isinstance(others, int):
        if elements or others or not call.integer("allowzero", 0):
            raise CannotRun(f"{elements} elements do not fill the shape {target}")
        rest = _rest_of_empty(call.shape(), target)
    return tuple(rest if size == -1 else size for size in target)


def _rest_of_empty(shape: Sizes, target: list[Size]) -> Size:
    """With `allowzero`, ONNX Runtime finds the -1 of an empty tensor from the sizes other than 0."""
    return formulas.divide(
        formulas.product(size for size in shape if size != 0),
        formulas.product(size for size in target if size not in (0, -1)),
    )


def _flatten(call: Call) -> Sizes:
    shape, axis = call.shape(), call.integer("axis", 1)
    if axis != len(shape):
        axis = axis_in(shape, axis)
    return formulas.product(shape[:axis]), formulas.product(shape[axis:])


def _squeeze(call: Call) -> Sizes:
    shape = call.shape()
    axes = {axis_in(shape, axis) for axis in call.integers("axes", 1)}
    if not axes:
        if not all(isinstance(size, int) for size in shape):
            raise Untold
        return tuple(size for size in shape if size != 1)
    for axis in axes:
        if isinstance(shape[axis], int) and shape[axis] != 1:
            raise CannotRun(f"axis {axis} has the size {shape[axis]}, not 1")
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _unsqueeze(call: Call) -> Sizes:
    shape, axes = list(call.shape()), call.integers("axes", 1)
    grown = [*shape, *axes]
    for axis in sorted(axis_in(grown, axis) for axis in axes):
        shape.insert(axis, 1)
    return tuple(shape)


def permutation(call: Call) -> tuple[int, ...]:
    return call.integers("perm") or tuple(reversed(range(len(call.shape()))))


def _transpose(call: Call) -> Sizes:
    if call.operand(0).shape is None and "perm" in call.attributes:
        return (None,) * len(permutation(call))
    shape, axes = call.shape(), permutation(call)
    same_size("the ranks of the operand and of the permutation", len(shape), len(axes))
    return tuple(shape[axis] for axis in axes)


def _tile(call: Call) -> Sizes:
    shape, repeats = call.shape(), call.numbers(None, 1)
    same_size("the numbers of axes and of repeats", len(shape), len(repeats))
    return tuple(map(formulas.multiply, shape, repeats))


def concatenated(shapes: list[Sizes], axis: int) -> Sizes:
    # ONNX Runtime lets the other sizes of an empty operand differ.
    result, *others = [shape for shape in shapes if 0 not in shape] or shapes[:1]
    axis = axis_in(result, axis)
    for shape in others:
        same_size("the ranks of the operands", len(result), len(shape))
        result = tuple(
            None if index == axis else same_size(f"the sizes of axis {index}", left, right)
            for index, (left, right) in enumerate(zip(result, shape, strict=True))
        )
    return with_size(result, axis, formulas.total(shape[axis] for shape in shapes if shape != (0,)))


def _concat(call: Call) -> Sizes:
    return concatenated(call.shapes(), call.integer("axis", 1))


def _split(call: Call) -> list[Sizes | None]:
    shape = call.shape()
    axis = axis_in(shape, call.integer("axis", 0))
    size, count = shape[axis], call.results
    if call.has(1) and call.operand(1).values is None:
        parts: Sizes = (None,) * count
    elif parts := call.numbers("split", 1):
        same_size("the axis and the sum of its parts", size, formulas.total(parts))
    elif isinstance(size, int) and size % count:
        if "num_outputs" not in call.attributes:
            raise CannotRun(f"{size} does not split into {count} equal parts")
        most = size // count + 1
        parts = (*[most] * (count - 1), size - most * (count - 1))
    else:
        parts = (formulas.divide(size, count),) * count
    return [with_size(shape, axis, part) for part in parts]


def _pad(call: Call) -> Sizes:
    shape = list(call.shape())
    amounts = call.numbers("paddings" if "paddings" in call.attributes else "pads", 1)
    axes = [axis_in(shape, axis) for axis in call.integers(None, 3)] or range(len(shape))
    same_size("the numbers of amounts and of sides", len(amounts), 2 * len(axes))
    for index, axis in enumerate(axes):
        shape[axis] = formulas.total((amounts[index], shape[axis], amounts[index + len(axes)]))
    return tuple(shape)


def selected_sizes(call: Call) -> Sizes:
    """The value of a Shape."""
    return call.shape()[call.attributes.get("start") : call.attributes.get("end")]


def _constant(call: Call) -> list[Known]:
    [(name, value)] = call.attributes.items()
    if isinstance(value, Known):
        return [value]
    dtype = _CONSTANT_DTYPES[name.removesuffix("s")]
    shape, values = ((len(value),), tuple(value)) if isinstance(value, list) else ((), (value,))
    return [Known(dtype, shape, None if dtype == "string" or len(values) > MOST_ITEMS else values)]


def fill_of(call: Call) -> Known:
    fill: Known = call.attributes.get("value", Known("float32", (1,), (0.0,)))
    return fill


def _range(call: Call) -> Sizes:
    step = call.operand(2).scalar if call.has(2) else 1
    return (range_length(call.operand(0).scalar, call.operand(1).scalar, step),)


def _reorder_input(call: Call) -> Sizes:
    batch, *rest = call.shape()
    channels = rest.pop(-1 if call.integer("channels_last", 0) else 0)
    is_whole_blocks = formulas.divide(channels, _LARGEST_CHANNEL_BLOCK) is not None
    return batch, channels if is_whole_blocks else None, *rest


def _reorder_output(call: Call) -> Sizes:
    batch, _, *spatial = call.shape()
    channels = call.integer("channels")
    return (batch, *spatial, channels) if call.integer("channels_last", 0) else (batch, channels, *spatial)


RULES: Tables = {
    ONNX: {
        "Constant": _constant,
        "ConstantOfShape": rule(lambda call: call.numbers(None, 0), lambda call: fill_of(call).dtype),
        "Range": rule(_range),
        "Shape": rule(
            lambda call: (None if call.operand(0).shape is None else len(selected_sizes(call)),), "int64"
        ),
        "Size": rule(lambda call: (), "int64"),
        "Reshape": rule(_reshape),
        "Flatten": rule(_flatten),
        "Squeeze": rule(_squeeze),
        "Unsqueeze": rule(_unsqueeze),
        "Transpose": rule(_transpose),
        "Expand": rule(lambda call: broadcast([call.shape(), call.numbers(None, 1)])),
        "Tile": rule(_tile),
        "Concat": rule(_concat),
        "Split": rule(_split),
        "Pad": rule(_pad),
    },
    RUNTIME: {
        "Range": rule(_range),
        "ExpandDims": rule(_unsqueeze),
        "Pad": rule(_pad),
        "QLinearConcat": rule(with_operands(_concat, slice(2, None, 3)), 2),
    },
    BLOCKED: {"ReorderInput": rule(_reorder_input), "ReorderOutput": rule(_reorder_output)},
}
