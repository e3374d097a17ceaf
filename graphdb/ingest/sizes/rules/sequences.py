"""Sequences and optional values."""

from collections.abc import Sequence
from functools import reduce

from graphdb.ingest.sizes.formulas import Sizes
from graphdb.ingest.sizes.known import (
    MOST_ITEMS,
    Call,
    CannotRun,
    Known,
    Untold,
    axis_in,
    common,
    with_size,
)
from graphdb.ingest.sizes.rules.base import ONNX, Tables, rule
from graphdb.ingest.sizes.rules.layout import concatenated


def sequence_of(items: Sequence[Known]) -> Known:
    shared = reduce(common, items) if items else Known()
    kept = tuple(item._replace(items=None) for item in items) if len(items) <= MOST_ITEMS else None
    return Known(shared.dtype, shared.shape, is_container=True, items=kept)


def any_item(sequence: Known) -> Known:
    return Known(sequence.dtype, sequence.shape)


def _any_number_of(item: Known) -> Known:
    return Known(item.dtype, item.shape, is_container=True)


def _insert(call: Call) -> list[Known]:
    sequence, item = call.operand(0), call.operand(1)._replace(items=None)
    shared = item if sequence.items == () else common(any_item(sequence), item)
    items, place = sequence.items, call.operand(2).scalar if call.has(2) else MOST_ITEMS
    if items is None or len(items) == MOST_ITEMS or not isinstance(place, int):
        return [_any_number_of(shared)]
    return [_any_number_of(shared)._replace(items=(*items[:place], item, *items[place:]))]


def _erase(call: Call) -> list[Known]:
    sequence, place = call.operand(0), call.operand(1).scalar if call.has(1) else -1
    if not sequence.items or not isinstance(place, int):
        return [_any_number_of(sequence)]
    items = list(sequence.items)
    del items[place]
    return [sequence._replace(items=tuple(items))]


def _at(call: Call) -> list[Known]:
    items, place = call.operand(0).items, call.operand(1).scalar
    if items is None or not isinstance(place, int):
        return [any_item(call.operand(0))]
    if not -len(items) <= place < len(items):
        raise CannotRun(f"a sequence of {len(items)} items has no item {place}")
    return [items[place]]


def _length(call: Call) -> list[Known]:
    items = call.operand(0).items
    return [Known("int64", (), None if items is None else (len(items),))]


def _split(call: Call) -> list[Known]:
    dtype, shape, split = call.operand(0).dtype, call.operand(0).shape, call.operand(1)
    if shape is None:
        return [_any_number_of(Known(dtype))]
    axis = axis_in(shape, call.integer("axis", 0))
    size, width = shape[axis], split.scalar if split.shape == () else None
    if not call.has(1):
        kept = with_size(shape, axis, 1) if call.integer("keepdims", 1) else shape[:axis] + shape[axis + 1 :]
        item = Known(dtype, kept)
        items = (item,) * size if isinstance(size, int) and size <= MOST_ITEMS else None
        return [_any_number_of(item)._replace(items=items)]
    if split.shape != () and split.values is not None:
        parts = list(split.values)
    elif isinstance(size, int) and isinstance(width, int) and 0 < size <= width * MOST_ITEMS:
        parts = [min(width, size - start) for start in range(0, size, width)]
    else:
        return [_any_number_of(Known(dtype, with_size(shape, axis, None)))]
    return [sequence_of([Known(dtype, with_size(shape, axis, part)) for part in parts])]


def _concat(call: Call) -> Sizes:
    sequence, axis = call.operand(0), call.integer("axis")
    shapes = []
    for item in sequence.items or [sequence]:
        if (shape := item.shape) is None:
            raise Untold
        if call.integer("new_axis", 0):
            place = axis_in((*shape, 1), axis)
            shape = (*shape[:place], 1, *shape[place:])
        shapes.append(shape)
    return concatenated(shapes, axis) if sequence.items else with_size(shapes[0], axis, None)


RULES: Tables = {
    ONNX: {
        "SequenceEmpty": lambda call: [sequence_of([])],
        "SequenceConstruct": lambda call: [sequence_of([call.operand(p) for p in range(len(call.operands))])],
        "SequenceInsert": _insert,
        "SequenceErase": _erase,
        "SequenceAt": _at,
        "SequenceLength": _length,
        "SplitToSequence": _split,
        "ConcatFromSequence": rule(_concat),
        "Optional OptionalGetElement": lambda call: [call.operand(0)],
        "OptionalHasElement": rule(lambda call: (), "bool"),
    }
}
