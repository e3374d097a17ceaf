"""The arithmetic of strides, as far as it decides whether `reshape`, `contiguous` and `to` copy."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

Sizes = tuple[int, ...]


def static(sizes: Sequence[int | None] | None) -> Sizes | None:
    """`sizes`, if every one of them is known."""
    if sizes is None or None in sizes:
        return None
    return tuple(sizes)  # type: ignore[arg-type]


@lru_cache(maxsize=4096)
def dense_strides(shape: Sizes, order: Sizes | None = None) -> Sizes:
    """The strides of a tensor without gaps whose axes run from the slowest to the fastest in `order`."""
    strides, stride = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    return tuple(strides)


def channels_last_order(rank: int) -> Sizes:
    return (0, *range(2, rank), 1) if rank > 1 else tuple(range(rank))


@lru_cache(maxsize=4096)
def is_dense(shape: Sizes, strides: Sizes, order: Sizes | None = None) -> bool:
    """Whether the elements lie as `dense_strides` would put them. An axis of size 1 may have any stride."""
    axes = zip(shape, strides, dense_strides(shape, order), strict=True)
    return 0 in shape or all(size == 1 or stride == dense for size, stride, dense in axes)


def has_channels_last(shape: Sizes, strides: Sizes) -> bool:
    """Whether a batch of images or volumes has its axes in that order, with or without gaps."""
    if len(shape) not in (4, 5) or 0 in shape or strides[1] == 0:
        return False
    extent = 0  # of the faster axes
    for axis in reversed(channels_last_order(len(shape))):
        # Where only the batch has a size, the strides fit either order, and count as contiguous.
        if strides[axis] < extent or (axis == 0 and extent == strides[1]):
            return False
        extent = strides[axis] * shape[axis]
    return True


@lru_cache(maxsize=4096)
def reshaped_strides(shape: Sizes, strides: Sizes, new_shape: Sizes) -> Sizes | None:
    """The strides with which `new_shape` views the same elements, or None if there are none."""
    if prod(shape) != prod(new_shape):
        return None
    if 0 in shape:
        return dense_strides(new_shape)
    runs: list[list[int]] = []  # the size and stride of each evenly spaced run of axes, fastest first
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size > 1 and runs and stride == runs[-1][0] * runs[-1][1]:
            runs[-1][0] *= size
        elif size > 1:
            runs.append([size, stride])
    new_strides, extent = [], strides[-1] if strides else 1
    for size in reversed(new_shape):
        if size == 1:
            new_strides.append(extent)
            continue
        remaining, stride = runs[0]
        if remaining % size:
            return None
        new_strides.append(stride)
        extent = stride * size
        runs[:1] = [[remaining // size, extent]] if remaining > size else []
    return tuple(reversed(new_strides))


def broadcast_strides(shape: Sizes, strides: Sizes, new_shape: Sizes) -> Sizes | None:
    """The strides with which a tensor is repeated to fill `new_shape`, or None if it does not fit."""
    added = len(new_shape) - len(shape)
    if added < 0 or any(old not in (1, new) for old, new in zip(shape, new_shape[added:], strict=True)):
        return None
    axes = zip(shape, new_shape[added:], strides, strict=True)
    return (0,) * added + tuple(stride if old == new else 0 for old, new, stride in axes)


def elementwise_strides(shape: Sizes, operands: Sequence[Sizes]) -> Sizes:
    """The strides of a new tensor whose axes lie in the order that the strides of `operands` have.

    Of two axes, the first operand that is broadcast along neither decides which is the faster.
    """

    def is_slower(axis: int, other: int) -> bool | None:
        for strides in operands:
            if strides[axis] and strides[other]:
                if strides[axis] != strides[other]:
                    return strides[axis] > strides[other]
                if shape[axis] > shape[other]:
                    return True
        return None

    # An insertion sort, fastest axis first. No library's sort can pass over a pair that has no order.
    order = list(reversed(range(len(shape))))
    for start in range(1, len(order)):
        place = start
        for earlier in reversed(range(start)):
            slower = is_slower(order[earlier], order[place])
            if slower:
                order[earlier], order[place] = order[place], order[earlier]
                place = earlier
            elif slower is not None:
                break
    return dense_strides(shape, tuple(reversed(order)))


def reinterpreted_strides(strides: Sizes, new_shape: Sizes, bits: int, new_bits: int) -> Sizes | None:
    """The strides of a view with elements of another width, which split or merge along the last axis."""
    kept = strides[: len(new_shape) - 1] if len(new_shape) == len(strides) else strides[: len(new_shape)]
    if len(new_shape) > len(kept) + 1 or any(stride * bits % new_bits for stride in kept):
        return None
    return (*(stride * bits // new_bits for stride in kept), 1)[: len(new_shape)]
