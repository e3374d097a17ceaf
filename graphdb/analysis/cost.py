"""Multiply-accumulates. Each formula returns None unless the dump tells all that it needs."""

from collections.abc import Callable
from math import isqrt, prod

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import setting
from graphdb.analysis.strides import Sizes, static
from graphdb.analysis.vocabulary import Trait
from graphdb.analysis.windows import data_operand, has_groups_in_weight, weight_shape

# Kinds that multiply and accumulate, or may, in ways for which we have no formula.
_UNCOSTED = {
    *("Other", "Call", "Fusion", "If", "Loop", "Scan", "DeformConv", "Estimator"),
    *("MatMulGrad", "AttentionGrad", "RecurrentGrad", "Autograd"),
}


def count_macs(analysis: Analysis) -> None:
    """Fill `Op.macs`. The ops of a body carry its cost, for one run of it, and its owner carries none."""
    costly_blocks = set()
    for op in reversed(analysis.ops):
        if op.step is None:
            continue
        if op.node.bodies:
            costly = any(body in costly_blocks for body in op.node.bodies)
            # How often a loop runs, or which branch does, is known only when the model runs.
            op.macs = None if costly and op.kind in ("If", "Loop", "Scan") else 0
        else:
            if op.kind in _UNCOSTED or Trait.UNCOSTED in op.entry.traits:
                op.macs = None
            elif op.kind in _FORMULAS:
                op.macs = _FORMULAS[op.kind](analysis, op)
            costly = op.macs != 0
        if costly:
            costly_blocks.add(op.block.graph)


def _shape(tensor: Tensor | None) -> Sizes | None:
    return static(tensor.type.shape) if tensor else None


def _result_shape(op: Op) -> Sizes | None:
    return _shape(next((tensor for tensor in op.results if tensor.port == 0), None))


def _times(shape: Sizes | None, factor: int | None) -> int | None:
    return None if shape is None or factor is None else prod(shape) * factor


def _macs_per_element(op: Op, other_side: Sizes | None = None) -> int | None:
    """For each element of a conv's result, or of a transposed conv's operand.

    Without the weight's shape, `other_side` (the operand, or the result) tells the channels.
    """
    if weight := weight_shape(op):
        return prod(weight[2 if has_groups_in_weight(op, weight) else 1 :])
    attributes = op.attributes or {}
    kernel, groups = attributes.get("kernel", []), attributes.get("groups", 0)
    if not kernel or groups < 1 or Trait.CHANNELS_LAST in op.entry.traits:
        return None
    if other_side is None or len(other_side) <= len(kernel):
        return None
    return int(other_side[-len(kernel) - 1] // groups * prod(kernel))


def _conv(analysis: Analysis, op: Op) -> int | None:
    return _times(_result_shape(op), _macs_per_element(op, _shape(data_operand(op))))


def _conv_transpose(analysis: Analysis, op: Op) -> int | None:
    return _times(_shape(data_operand(op)), _macs_per_element(op, _result_shape(op)))


def _conv_gradient(analysis: Analysis, op: Op) -> int | None:
    """The gradients of the operand and of the weight each cost what the forward conv does."""
    wanted, transposed = setting(analysis, op, "mask"), setting(analysis, op, "transposed")
    if not isinstance(wanted, list) or transposed is None:
        return None
    forward = _times(_shape(op.operand("input" if transposed else "gradient")), _macs_per_element(op))
    return None if forward is None else forward * len([flag for flag in wanted[:2] if flag])


def _matmul(analysis: Analysis, op: Op) -> int | None:
    result = _result_shape(op)
    return None if result is None else _times(result, _inner_size(op, result))


def _inner_size(op: Op, result: Sizes) -> int | None:
    """The K of (M, K) x (K, N), from sizes alone: some dumps do not say which factors are transposed."""
    left, weight = _shape(op.operand("input")), _shape(op.operand("weight"))
    if op.operand("weight"):  # a linear layer, whose weight may also be packed or unprinted
        if weight and len(weight) == 2 and result and weight[0] == result[-1]:
            return weight[1]
        return left[-1] if left and left[:-1] == result[:-1] else None
    factors = [
        flow for flow in op.operands if flow.name in (None, "input", "other") and flow.operand != "bias"
    ]
    shapes = [shape for flow in factors if (shape := _shape(flow.tensor))]
    if len(factors) == 2 and (vectors := [shape for shape in shapes if len(shape) == 1]):
        return vectors[0][0]
    if len(result) < 2 or not prod(result[-2:]):
        return None
    if len(factors) == len(shapes) == 2:
        square, rest = divmod(prod(shapes[0][-2:]) * prod(shapes[1][-2:]), prod(result[-2:]))
        return isqrt(square) if not rest and isqrt(square) ** 2 == square else None
    if left and len(left) > 1 and result[-2] in left[-2:]:
        return prod(left[-2:]) // result[-2]
    return None


def _einsum(analysis: Analysis, op: Op) -> int | None:
    """One multiply-accumulate for each combination of the indices of two operands."""
    equation = setting(analysis, op, "equation")
    terms = equation.replace(" ", "").partition("->")[0].split(",") if isinstance(equation, str) else []
    if len(terms) == 1:
        return 0
    if len(terms) != 2 or len(op.operands) != 2:
        return None
    sizes: dict[str | int, int] = {}
    for term, flow in zip(terms, op.operands, strict=True):
        shape = _shape(flow.tensor)
        before, ellipsis, after = term.partition("...")
        unnamed = len(shape or ()) - len(before) - len(after)
        if shape is None or unnamed < 0 or (unnamed and not ellipsis):
            return None
        indices: list[str | int] = [*before, *range(-unnamed, 0), *after]
        for index, size in zip(indices, shape, strict=True):
            sizes[index] = max(size, sizes.get(index, 0))
    return prod(sizes.values())


def _attention(analysis: Analysis, op: Op) -> int | None:
    """Each element of the query meets each key, and each element of the result each value."""
    query, key, result = _shape(op.operand("query")), _shape(op.operand("key")), _result_shape(op)
    past = _shape(op.operand("past_key")) if op.operand("past_key") else (0, 0)
    if not (query and key and result and past) or len(key) != len(query) or min(len(key), len(past)) < 2:
        return None
    return (prod(query) + prod(result)) * (key[-2] + past[-2])


def _recurrent(analysis: Analysis, op: Op) -> int | None:
    """Every weight matrix, of every layer and direction, is applied once to each token."""
    operand = _shape(op.operand("input"))
    flows = [flow for flow in op.operands if flow.name == "weight"]
    weights = [_shape(flow.tensor) for flow in flows]
    matrices = [prod(shape) for shape in weights if shape and len(shape) > 1]
    # With a packed sequence the operands shift, and the listed "weights" are the three-dimensional state.
    is_state = any(flow.position is not None and len(_shape(flow.tensor) or ()) > 2 for flow in flows)
    if not operand or None in weights or not matrices or is_state:
        return None
    return prod(operand[:-1]) * sum(matrices)


_FORMULAS: dict[str, Callable[[Analysis, Op], int | None]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "ConvGrad": _conv_gradient,
    "MatMul": _matmul,
    "Einsum": _einsum,
    "Attention": _attention,
    "RNN": _recurrent,
    "LSTM": _recurrent,
    "GRU": _recurrent,
}
