"""Multiply-accumulates. Each formula returns None unless the dump tells all that it needs."""

from collections.abc import Callable
from math import isqrt, prod

from graphdb.analysis.layouts import Convolution, convolution
from graphdb.analysis.objects import Analysis, Block, Op, Tensor
from graphdb.analysis.packing import numbers_in
from graphdb.analysis.settings import integers, is_passed, setting
from graphdb.analysis.strides import Sizes, static
from graphdb.analysis.vocabulary import Trait

# The families and kinds that do not multiply and accumulate. Without a formula, any other's cost is unknown.
_WITHOUT_MACS = {
    *("Boundary", "Stored", "Activation", "Norm", "Pool", "Elementwise", "Reduction", "Layout", "Indexing"),
    *("Conversion", "Quantization", "Creation", "Stochastic", "Detection", "Training", "Collective", "State"),
    *("Bookkeeping", "Plumbing", "Resize", "GridSample", "StringOp", "ImageOp", "Feature", "Guard"),
    *("ActivationGrad", "NormGrad", "PoolGrad", "BiasAddGrad", "ElementwiseGrad", "LayoutGrad", "GatherGrad"),
    *("ResizeGrad", "DropoutGrad", "LossGrad"),
}


def count_macs(analysis: Analysis) -> None:
    """Fill `Op.macs`. The ops of a body carry its cost, and its owner only what it computes itself."""
    runs: dict[Block, int] = {}
    for block in analysis.blocks:
        own_runs = 1 if block.graph.runs is None else block.graph.runs
        runs[block] = own_runs * runs[block.owner.block] if block.owner else 1
    costly_graphs = set()
    for op in reversed(analysis.ops):
        if op.step is None or not runs[op.block]:
            continue
        costly = [body for body in op.node.bodies if body in costly_graphs] if op.node.bodies else ()
        if costly and op.kind not in ("Call", "Fusion") and any(body.runs is None for body in costly):
            op.macs = None  # how often a loop runs, or which branch does, is known only when the model runs
        else:
            macs = _macs(analysis, op)
            op.macs = None if macs is None else macs * runs[op.block]
        if costly or op.macs != 0:
            costly_graphs.add(op.block.graph)


def _macs(analysis: Analysis, op: Op) -> int | None:
    if op.node.settings and "macs" in op.node.settings:
        return _count(op.node.settings["macs"])
    traits = op.entry.traits
    if (traits and Trait.NO_MACS in traits) or (op.node.bodies and op.family == "Control"):
        return 0
    if traits and Trait.UNCOSTED in traits:
        return None
    if op.kind in _FORMULAS:
        return _FORMULAS[op.kind](analysis, op)
    return 0 if op.family in _WITHOUT_MACS or op.kind in _WITHOUT_MACS else None


def _count(value: object) -> int | None:
    """A setting, if it is one number that counts something."""
    numbers = integers(value)
    return numbers[0] if numbers and len(numbers) == 1 and numbers[0] >= 0 else None


def _shape(tensor: Tensor | None) -> Sizes | None:
    return static(tensor.type.shape) if tensor else None


def _result_shape(op: Op) -> Sizes | None:
    return _shape(next((tensor for tensor in op.results if tensor.port == 0), None))


def _times(shape: Sizes | None, factor: int | None) -> int | None:
    return None if shape is None or factor is None else prod(shape) * factor


def _macs_per_element(op: Op, conv: Convolution, transposed: bool) -> int | None:
    """For each element of a conv's result, or of a transposed conv's operand."""
    if weight := conv.weight:
        if not (transposed and conv.states_layout):
            # In the usual layout of either, the weight's second axis has the channels that an element meets.
            return weight.inputs * prod(weight.kernel)
        channels = conv.operand_channels(len(weight.kernel)) or weight.inputs * (weight.groups or 1)
        elements = weight.outputs * weight.inputs * (weight.groups or 1) * prod(weight.kernel)
        return elements // channels if channels else 0
    attributes = op.attributes or {}
    kernel, groups = attributes.get("kernel", []), attributes.get("groups", 0)
    if not kernel or groups < 1:
        return None
    others = conv.result_channels(len(kernel)) if transposed else conv.operand_channels(len(kernel))
    return None if others is None else int(others // groups * prod(kernel))


def _conv(analysis: Analysis, op: Op) -> int | None:
    return _times(_result_shape(op), _macs_per_element(op, convolution(analysis, op), transposed=False))


def _conv_transpose(analysis: Analysis, op: Op) -> int | None:
    conv = convolution(analysis, op)
    return _times(static(conv.operand), _macs_per_element(op, conv, transposed=True))


def _conv_gradient(analysis: Analysis, op: Op) -> int | None:
    """The gradients of the operand and of the weight each cost what the forward conv does."""
    wanted, transposed = setting(analysis, op, "mask"), setting(analysis, op, "transposed")
    if not isinstance(wanted, list) or transposed is None:
        return None
    conv = convolution(analysis, op)
    per_element = _macs_per_element(op, conv, bool(transposed)) if conv.weight else None
    forward = _times(_shape(op.operand("input" if transposed else "gradient")), per_element)
    return None if forward is None else forward * len([flag for flag in wanted[:2] if flag])


def _matmul(analysis: Analysis, op: Op) -> int | None:
    result = _result_shape(op)
    if result is None:
        return None
    if is_passed(analysis, op, "inner_size"):
        return _times(result, _count(setting(analysis, op, "inner_size")))
    operand = op.operand("input")
    left = _shape(operand)
    if is_passed(analysis, op, "contracted"):
        axes = integers(setting(analysis, op, "contracted"))
        if left is None or axes is None or not all(-len(left) <= axis < len(left) for axis in axes):
            return None
        return prod(result) * prod(left[axis] for axis in axes)
    if Trait.PACKS_WEIGHT in op.entry.traits:
        return _times(result, _count(setting(analysis, op, "rows")) or (left[-1] if left else None))
    if left and len(left) == len(_shape(op.operand("other")) or ()) == len(result) - 1 == 2:
        result = result[1:]  # a grouped matmul whose groups share out the inner size
    inner = _inner_size(op, result)
    packing = operand.type.numbers_per_element if operand else 1
    return None if inner is None else prod(result) * inner * packing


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
    result = _result_shape(op)
    if result is None:
        return None
    if "keys" in op.entry.operands or is_passed(analysis, op, "keys"):
        return _times((2, *result), _count(setting(analysis, op, "keys")))
    past = _shape(op.operand("past_key")) if op.operand("past_key") else (0, 0)
    if not past or len(past) < 2 or op.operand("filled"):  # of a shared buffer, only a part is past keys
        return None
    if Trait.PROJECTS_INPUT in op.entry.traits:
        return _projecting_attention(analysis, op, result, past[-2])
    query, key = _shape(op.operand("query")), _shape(op.operand("key"))
    if Trait.PACKS_QKV in op.entry.traits and query and len(query) > 2:
        if op.operand("key") is None:  # (batch, sequence, ...) holds query, key and value
            return 2 * prod(result) * (query[1] + past[-2])
        if key and len(key) > 2:  # (batch, heads, sequence, size), or else (batch, sequence, ...)
            return (prod(query) + prod(result)) * (key[2 if len(key) == 4 else 1] + past[-2])
    if not (query and key) or len(key) != len(query) or len(key) < 2:
        return None
    return (prod(query) + prod(result)) * (key[-2] + past[-2])


def _attention_gradient(analysis: Analysis, op: Op) -> int | None:
    """Three products have the query's size, since the scores are made again, and two the result's."""
    query, key, gradient = (_shape(op.operand(name)) for name in ("query", "key", "gradient"))
    if not (query and key and gradient) or len(key) != len(query) or len(key) < 2:
        return None
    return (3 * prod(query) + 2 * prod(gradient)) * key[-2]


def _projecting_attention(analysis: Analysis, op: Op, result: Sizes, past_keys: int) -> int | None:
    """One weight makes query, key and value from an input of (batch, sequence, channels)."""
    operand, weight = _shape(op.operand("input")), _shape(op.operand("weight"))
    if not operand or not weight or len(operand) != 3:
        return None
    tokens = prod(operand[:-1])
    widths = integers(setting(analysis, op, "qkv_sizes"))
    query = tokens * (widths[0] if widths else weight[-1] // 3)
    return tokens * prod(weight) + (query + prod(result)) * (operand[1] + past_keys)


def _mixture(analysis: Analysis, op: Op) -> int | None:
    """Each token goes through `top_k` experts. The first axis of every weight counts the experts."""
    operand, chosen = _shape(op.operand("input")), _count(setting(analysis, op, "top_k"))
    per_token = 0
    for weight in (flow.tensor for flow in op.operands if flow.name == "weight"):
        shape, numbers = _shape(weight), numbers_in(analysis, weight)
        if not shape or not numbers:
            return None
        per_token += numbers // shape[0]
    if not operand or not per_token or chosen is None:
        return None
    return prod(operand[:-1]) * chosen * per_token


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
    "AttentionGrad": _attention_gradient,
    "MoE": _mixture,
    "RNN": _recurrent,
    "LSTM": _recurrent,
    "GRU": _recurrent,
}
