"""Elementwise ops, reductions, windows and products."""

from collections.abc import Sequence
from dataclasses import replace

from graphdb.ingest.readers.tflite.rules.base import by_onnx, like_onnx, scalar_at, shaped, whole_quotient
from graphdb.ingest.readers.tflite.settings import per_axis, pool_kernel
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import (
    MOST_FOLDED,
    Call,
    CannotRun,
    Known,
    same_size,
    with_size,
)
from graphdb.ingest.sizes.rules.base import Rule, broadcast


def _windowed(call: Call, kernel: Sequence[Size], channels: Size) -> Sizes:
    batch, *sizes, _ = call.shape()
    strides, dilations = (
        per_axis(call.attributes, "stride_{}"),
        per_axis(call.attributes, "dilation_{}_factor", 1),
    )
    positions = []
    for size, width, stride, dilation in zip(sizes, kernel, strides, dilations, strict=True):
        if call.attributes["padding"] == "VALID":
            size = formulas.subtract(size, formulas.multiply(formulas.subtract(width, 1), dilation))
            if isinstance(size, int) and size < 1:
                raise CannotRun("the kernel is larger than the operand")
        positions.append(formulas.floor_divide(formulas.add(size, stride - 1), stride))
    return batch, *positions, channels


def _transposed(call: Call) -> Sizes:
    """The result's shape is the first operand."""
    batch, *sizes = call.numbers(None, 0)
    return same_size("the batch sizes of the result and of the operand", batch, call.shape(2)[0]), *sizes


def _fully_connected(call: Call) -> Sizes:
    units, inner = call.shape(1)
    if call.attributes.get("keep_num_dims"):
        same_size("the inner sizes", call.shape()[-1], inner)
        return with_size(call.shape(), -1, units)
    return whole_quotient(formulas.product(call.shape()), inner), units


def _batch_matmul(call: Call) -> list[Known]:
    left, right = (
        Known(None, (*shape[:-2], shape[-1], shape[-2]) if call.attributes.get(adjoint) else shape)
        for shape, adjoint in zip(call.shapes(), ("adj_x", "adj_y"), strict=True)
    )
    return by_onnx("MatMul", [left, right])


def _recurrent(call: Call, state_port: int) -> Sizes:
    """The layer's state is stored at one batch size, which the operand must have."""
    *leading, _ = call.shape()
    batch = leading[-1] if call.attributes.get("time_major") else leading[0]
    state = call.shape(state_port)
    same_size("the batch sizes of the operand and of the layer's state", batch, state[0])
    return *leading, state[-1]


def _reduce(op: str) -> Rule:
    def rule(call: Call) -> list[Known]:
        keeps = int(call.attributes.get("keep_dims", False))
        return by_onnx(op, call.operands, keepdims=keeps, noop_with_empty_axes=1)

    return rule


def _segment_product(call: Call) -> list[Known]:
    """The converter uses this op to multiply some sizes of a shape, where an einsum joins axes."""
    count, values = scalar_at(call, 2), call.operand(0).values
    shape = (count, *call.shape()[len(call.shape(1)) :])
    if values is None or len(shape) > 1 or count > MOST_FOLDED or call.operand(0).dtype != "int32":
        return [Known(None, shape)]
    members = list(zip(call.integers(None, 1), values, strict=True))
    products = (formulas.product(size for own, size in members if own == segment) for segment in range(count))
    return [Known("int32", shape, tuple(products))]


def _select(call: Call) -> list[Known]:
    """A condition that is a vector chooses whole rows."""
    if call.shape() in ((), call.shape(1)):
        return by_onnx("Where", call.operands)
    return [Known(None, call.shape(1))]


def _floor_divide(call: Call) -> list[Known]:
    """ONNX's Div rounds towards zero, and has no rounding for floats."""
    values = [value for port in (0, 1) for value in call.operand(port).values or ()]
    if any(
        value is not None and (isinstance(value, float) or not formulas.at_least(value, 0))
        for value in values
    ):
        call = replace(call, operands=[call.operand(port)._replace(values=None) for port in (0, 1)])
    return by_onnx("Div", call.operands)


def _spectrum(call: Call) -> Sizes:
    rows, columns = call.integers(None, 1)
    return *call.shape()[:-2], rows, columns // 2 + 1


def _detections(call: Call) -> list[Known]:
    count = call.integer("max_detections") * call.integer("max_classes_per_detection")
    return [Known(None, shape) for shape in ((1, count, 4), (1, count), (1, count), (1,))]


RULES: dict[str, Rule] = {
    """LOGISTIC TANH RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU ELU GELU HARD_SWISH SOFTMAX LOG_SOFTMAX
    EXP LOG SIN COS RSQRT SQUARE ROUND SIGN LOGICAL_NOT REAL IMAG COMPLEX_ABS BUCKETIZE CUMSUM ADD_N
    QUANTIZE DEQUANTIZE FAKE_QUANT L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION""": shaped(Call.shape),
    "SQUARED_DIFFERENCE PRELU ATAN2 NOT_EQUAL BITWISE_XOR RIGHT_SHIFT": shaped(
        lambda call: broadcast(call.shapes())
    ),
    **{op: like_onnx(op.title()) for op in ("ADD", "SUB", "MUL", "DIV", "POW", "EQUAL", "LESS", "GREATER")},
    **{op: like_onnx(op.title()) for op in ("NEG", "ABS", "SQRT", "FLOOR", "CEIL")},
    "MAXIMUM": like_onnx("Max"),
    "MINIMUM": like_onnx("Min"),
    "FLOOR_MOD": like_onnx("Mod"),
    "FLOOR_DIV": _floor_divide,
    "LESS_EQUAL": like_onnx("LessOrEqual"),
    "GREATER_EQUAL": like_onnx("GreaterOrEqual"),
    "LOGICAL_AND": like_onnx("And"),
    "LOGICAL_OR": like_onnx("Or"),
    "SELECT_V2": like_onnx("Where"),
    "SELECT": _select,
    "CAST": like_onnx("Cast", to="to"),
    "SUM": _reduce("ReduceSum"),
    "REDUCE_PROD": _reduce("ReduceProd"),
    "REDUCE_MAX": _reduce("ReduceMax"),
    "REDUCE_MIN": _reduce("ReduceMin"),
    "MEAN REDUCE_ANY REDUCE_ALL": _reduce("ReduceMean"),
    "ARG_MAX ARG_MIN": lambda call: by_onnx("ArgMax", [call.operand(0)], axis=scalar_at(call, 1), keepdims=0),
    "UNSORTED_SEGMENT_PROD": _segment_product,
    "UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN": shaped(
        lambda call: (call.operand(2).scalar, *call.shape()[len(call.shape(1)) :])
    ),
    "CONV_2D": shaped(lambda call: _windowed(call, call.shape(1)[1:3], call.shape(1)[0])),
    "DEPTHWISE_CONV_2D": shaped(lambda call: _windowed(call, call.shape(1)[1:3], call.shape(1)[3])),
    "CONV_3D": shaped(lambda call: _windowed(call, call.shape(1)[:3], call.shape(1)[4])),
    "TRANSPOSE_CONV CONV_3D_TRANSPOSE": shaped(_transposed),
    "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D": shaped(
        lambda call: _windowed(call, pool_kernel(call.attributes), call.shape()[-1])
    ),
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": shaped(
        lambda call: (call.shape()[0], *call.numbers(None, 1), call.shape()[3])
    ),
    "FULLY_CONNECTED": shaped(_fully_connected),
    "BATCH_MATMUL": _batch_matmul,
    "UNIDIRECTIONAL_SEQUENCE_LSTM LSTM": shaped(lambda call: _recurrent(call, state_port=18)),
    "UNIDIRECTIONAL_SEQUENCE_RNN RNN": shaped(lambda call: _recurrent(call, state_port=4)),
    "RFFT2D": shaped(_spectrum),
    "TFLite_Detection_PostProcess": _detections,
}
