"""Elementwise ops, reductions, products, attention and recurrent layers."""

from graphdb.ingest.readers.openvino.rules.base import onnx, same_as, word
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import Call, Known, Untold, same_size
from graphdb.ingest.sizes.rules.base import Rule, broadcast, like, rule

# ONNX's names for the ops of one operand through which sizes may be computed.
_UNARY = {
    **{op: op for op in ("Abs", "Floor", "Identity", "Sign", "Sqrt")},
    "Ceiling": "Ceil",
    "LogicalNot": "Not",
    "Negative": "Neg",
    "ReLU": "Relu",
}
# ONNX's names for the ops that broadcast their operands.
_BROADCASTING = {
    **{op: op for op in ("Add", "Equal", "Greater", "Less")},
    "Subtract": "Sub",
    "Multiply": "Mul",
    "Power": "Pow",
    "FloorMod": "Mod",
    "Select": "Where",
    "Maximum": "Max",
    "Minimum": "Min",
    "GreaterEqual": "GreaterOrEqual",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalOr": "Or",
    "LogicalXor": "Xor",
}
_REDUCTIONS = {
    **{f"Reduce{name}": f"Reduce{name}" for name in ("Sum", "Prod", "Mean", "Max", "Min", "L1", "L2")},
    "ReduceLogicalAnd": "ReduceMin",
    "ReduceLogicalOr": "ReduceMax",
}


def _broadcasting(by_numpy: Rule) -> Rule:
    """PaddlePaddle's way to broadcast aligns the operands otherwise, and keeps the shape of one."""

    def results(call: Call) -> list[Known]:
        if word(call, "auto_broadcast") == "pdpd":
            return [Known(shape=call.shape(1 if call.op == "Select" else 0))]
        return by_numpy(call)

    return results


def _divide(call: Call) -> list[Known]:
    """By default integers are rounded down, where ONNX rounds them towards zero."""
    dividend, divisor = call.operands
    if "int" in (call.operand(0).dtype or "") and call.attributes.get("m_pythondiv", True):
        dividend = onnx("Sub", dividend, onnx("Mod", dividend, divisor))
    return [onnx("Div", dividend, divisor)]


def _round(call: Call) -> list[Known]:
    is_onnx_way = word(call, "mode") == "half_to_even"
    return [onnx("Round", call.operand(0)) if is_onnx_way else Known(shape=call.shape())]


def _reduction(op: str) -> Rule:
    return lambda call: [
        onnx(op, *call.operands, keepdims=call.integer("keep_dims", 0), noop_with_empty_axes=1)
    ]


def _matmul(call: Call) -> list[Known]:
    transposes = {"transA": call.integer("transpose_a", 0), "transB": call.integer("transpose_b", 0)}
    return [onnx("MatMul", *call.operands, **transposes)]


def _einsum(call: Call) -> Sizes:
    terms, arrow, result = str(call.attributes["equation"]).replace(" ", "").partition("->")
    sizes: dict[str, Size] = {}
    batch: Sizes = ()
    for term, shape in zip(terms.split(","), call.shapes(), strict=True):
        before, _, after = term.partition("...")
        end = len(shape) - len(after)
        batch = broadcast([batch, shape[len(before) : end]])
        for letter, size in zip(before + after, shape[: len(before)] + shape[end:], strict=True):
            [sizes[letter]] = broadcast([(sizes.get(letter, 1),), (size,)])
    if not arrow:
        result = "..." + "".join(sorted(letter for letter in sizes if terms.count(letter) == 1))
    before, ellipsis, after = result.partition("...")
    return (*map(sizes.get, before), *(batch if ellipsis else ()), *map(sizes.get, after))


def _attention(call: Call) -> Sizes:
    query, key, value = map(call.shape, range(3))
    keys = same_size("the numbers of keys and of values", key[-2], value[-2])
    scores = [(*query[:-1], keys), (*key[:-2], 1, 1), (*value[:-2], 1, 1)]
    if call.has(3) and not call.integer("causal", 0):
        scores.append(call.operand(3).shape or ())
    return *broadcast(scores)[:-1], value[-1]


def _recurrent(call: Call) -> list[Sizes | None]:
    """A cell takes (batch, channels), and a sequence (batch, steps, channels)."""
    batch, *steps, channels = call.shape(0)
    state_batch, *state = call.shape(1)
    batch = same_size("the batch sizes of the operand and of the state", batch, state_batch)
    weight = call.shape(1 + call.results)  # it follows the states, and a sequence's lengths
    same_size("the channels of the operand and of the weight", channels, weight[-1])
    if len(state) != len(steps) + 1:
        raise Untold
    states: list[Sizes | None] = [(batch, *state)] * 2
    return [(batch, state[0], *steps, state[1]), *states] if steps else states


RULES: dict[str, Rule] = {
    """Exp Log Erf ErfInv Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh BitwiseNot
    IsNaN IsInf IsFinite Clamp PReLU Elu Selu Gelu Swish Mish Sigmoid HardSigmoid HSigmoid HSwish SoftPlus
    SoftSign SoftMax Softmax LogSoftmax CumSum Inverse FakeQuantize FakeConvert Assign
    BatchNormInference GroupNormalization RMS MVN NormalizeL2 GRN LRN""": rule(like(0)),
    "Convert ConvertLike": lambda call: [onnx("Cast", call.operand(0), to=call.attributes["to"])],
    "ConvertPromoteTypes": lambda call: [onnx("Cast", o, to=call.attributes["to"]) for o in call.operands],
    **{op: same_as(name) for op, name in _UNARY.items()},
    "Round": _round,
    **{op: _broadcasting(same_as(name)) for op, name in _BROADCASTING.items()},
    "Divide": _broadcasting(_divide),
    "Mod": _broadcasting(same_as("Mod", fmod=1)),
    "NotEqual": _broadcasting(lambda call: [onnx("Not", onnx("Equal", *call.operands))]),
    """SquaredDifference Atan2 Xor BitwiseAnd BitwiseOr BitwiseXor
    BitwiseLeftShift BitwiseRightShift""": _broadcasting(rule(lambda call: broadcast(call.shapes()))),
    **{op: _reduction(name) for op, name in _REDUCTIONS.items()},
    "MatMul": _matmul,
    "Einsum": rule(_einsum),
    "ScaledDotProductAttention": rule(_attention),
    "RNNCell RNNSequence GRUCell GRUSequence LSTMCell LSTMSequence": rule(_recurrent),
}
