"""Finding ops that cannot run at their bound sizes.

PyTorch simplifies the sizes that it prints by guards that it does not print, such as that two inputs are
equally long. Where a binding breaks one, some op's operands do not fit each other or its result.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from math import prod

from graphdb.ir import Node, Sort, Value

_Sizes = tuple[int, ...]
_Rule = Callable[[list[_Sizes], _Sizes], bool]  # whether the tensor operands and the result fit

_HIGHEST_RANK = 64  # that PyTorch can compute with

# The name within `aten.add_.Tensor`, `torch.add`, `operator.iadd` or `add`.
_OP_NAME = re.compile(
    r"(?:(?:executorch\.[\w.]*\.)?aten\.|operator\.i?|torch\.(?:_C\._nn\.|nn\.functional\.)?)?"
    r"_*+([a-z]\w*?)(?:[123]d)?(?:_copy)?_*(?:\.\w++)?"
)


def _broadcasts(shape: _Sizes, to: _Sizes) -> bool:
    return all(size in (1, other) for size, other in zip(reversed(shape), reversed(to), strict=False))


def _elementwise(operands: list[_Sizes], result: _Sizes) -> bool:
    return all(_broadcasts(operand, result) for operand in operands)


def _concatenation(operands: list[_Sizes], result: _Sizes) -> bool:
    parts = [operand for operand in operands if len(operand) == len(result)]  # any other is empty
    differing = [axis for axis, size in enumerate(result) if any(part[axis] != size for part in parts)]
    return len(differing) <= 1 and all(
        sum(part[axis] for part in parts) == result[axis] for axis in differing
    )


def _stack(operands: list[_Sizes], result: _Sizes) -> bool:
    return len(set(operands)) == 1


def _reshape(operands: list[_Sizes], result: _Sizes) -> bool:
    return prod(operands[0]) == prod(result)


def _slice(operands: list[_Sizes], result: _Sizes) -> bool:
    return all(part <= whole for part, whole in zip(result, operands[0], strict=False))


def _product(operands: list[_Sizes], result: _Sizes) -> bool:
    if len(operands) < 2 or min(len(operand) for operand in operands[-2:]) < 2:
        return True
    left, right = operands[-2:]
    return left[-1] == right[-2] and _elementwise([left[:-2], right[:-2]], result[:-2])


def _linear(operands: list[_Sizes], result: _Sizes) -> bool:
    return len(operands) < 2 or operands[0][-1:] == operands[1][-1:]


def _attention(operands: list[_Sizes], result: _Sizes) -> bool:
    if len(operands) < 3:
        return True
    _, key, value, *masks = operands
    return key[-2:-1] == value[-2:-1] and _elementwise(masks, result[:-1] + key[-2:-1])


def _window(operands: list[_Sizes], result: _Sizes) -> bool:
    """A kernel that is larger than its padded input leaves nothing."""
    return 0 not in result[2:]


_RULES: dict[str, _Rule] = {
    name: rule
    for names, rule in {
        "add sub mul div truediv pow maximum minimum and or eq ne lt le gt ge logical_and logical_or "
        "bitwise_and bitwise_or where masked_fill copy expand": _elementwise,
        "cat concat": _concatenation,
        "stack": _stack,
        "view unsafe_view reshape unflatten": _reshape,
        "slice narrow": _slice,
        "mm bmm matmul addmm baddbmm": _product,
        "linear": _linear,
        "scaled_dot_product_attention": _attention,
        "conv convolution max_pool avg_pool max_pool2d_with_indices max_pool3d_with_indices": _window,
    }.items()
    for name in names.split()
}


def is_misfit(node: Node, result: Value) -> bool:
    """Whether the sizes of the node's operands and of its first result are all known, and do not fit."""
    rule = _RULES.get(op_name(node.op or ""))
    operands = [use for use in node.inputs if use.value.sort is not Sort.PLAIN]
    # The rules go by the order of operands, which keywords do not keep.
    if rule is None or not operands or any(use.keyword for use in operands):
        return False
    tensors = [use.value for use in operands]
    shapes = [value.type.shape for value in [*tensors, result]]
    if any(shape is None or len(shape) > _HIGHEST_RANK or None in shape for shape in shapes):
        return False
    if rule is _reshape and tensors[0].type.dtype != result.type.dtype:
        return False  # a view as another dtype
    return not rule([_sizes(value) for value in tensors], _sizes(result))


def _sizes(value: Value) -> _Sizes:
    return tuple(size or 0 for size in value.type.shape or ())


@lru_cache(maxsize=4096)
def op_name(op: str) -> str:
    name = _OP_NAME.fullmatch(op[:200])
    return name[1] if name else ""
