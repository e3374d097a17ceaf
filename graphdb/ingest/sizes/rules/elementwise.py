"""Ops that keep or broadcast shapes, and norms and reductions."""

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Sizes
from graphdb.ingest.sizes.known import Call, Known, axis_in, check_at_most, same_size, with_size
from graphdb.ingest.sizes.rules.base import (
    CHANNELS_LAST,
    ML,
    ONNX,
    QONNX_DOMAINS,
    RUNTIME,
    Dtype,
    Tables,
    broadcast,
    dtype_of,
    find_dtype,
    like,
    rule,
    standard,
    with_operands,
)
from graphdb.ingest.sizes.standard import dtype_named

_FIRST_OPSET_THAT_BROADCASTS = 7


def _broadcast(call: Call) -> Sizes:
    if call.domain == ONNX and call.opset < _FIRST_OPSET_THAT_BROADCASTS:
        return call.shape(0)
    return broadcast(call.shapes())


def _dtype_in(attribute: str, otherwise: Dtype = lambda call: None) -> Dtype:
    """The dtype that an attribute names, by ONNX's number or by graphdb's word."""

    def dtype(call: Call) -> str | None:
        named = call.attributes.get(attribute)
        return dtype_named(named) if named else find_dtype(call, otherwise)

    return dtype


def _reduced(call: Call, axes: tuple[int, ...]) -> Sizes:
    shape = call.shape()
    if not shape:
        return ()
    reduced = {axis_in(shape, axis) for axis in axes}
    if call.integer("keepdims", 1):
        return tuple(1 if axis in reduced else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in reduced)


def _reduce(call: Call) -> Sizes:
    axes = call.integers("axes", 1)
    if not axes and not call.integer("noop_with_empty_axes", 0):
        axes = tuple(range(len(call.shape())))
    return _reduced(call, axes)


def _layer_norm(call: Call) -> list[Sizes | None]:
    shape = call.shape()
    axis = axis_in(shape, call.integer("axis", -1))
    broadcast([shape, call.operand(1).shape or ()])  # the scale must fit
    statistics = shape[:axis] + (1,) * (len(shape) - axis)
    return [shape, statistics, statistics]


def _skip_norm(call: Call) -> list[Sizes | None]:
    shape = call.shape()
    broadcast([shape, call.operand(1).shape or ()])  # the residual must fit
    statistics = with_size(shape, -1, 1)
    return [shape, statistics, statistics, shape]


def _embed_norm(call: Call) -> list[Sizes | None]:
    (batch, tokens), hidden = call.shape(0), call.shape(2)[1]
    if call.op == "QEmbedLayerNormalization" or not call.has(8):  # no positions are given
        check_at_most("the sequence's length", tokens, call.shape(3)[0])
    if call.has(7):
        tokens = same_size("the lengths of the tokens and of their mask", tokens, call.shape(7)[1])
    return [(batch, tokens, hidden), (batch,), (batch, tokens, hidden)]


def _last_axis_halved(call: Call) -> Sizes:
    return with_size(call.shape(), -1, formulas.divide(call.shape()[-1], 2))


def _dropout_mask(call: Call) -> str | None:
    return "bool" if call.domain == RUNTIME or call.opset >= 10 else call.operand(0).dtype


def _identity(call: Call) -> list[Known]:
    return [call.operand(0)]


_SAME = rule(like(0))

RULES: Tables = {
    ONNX: {
        "Identity MemcpyFromHost MemcpyToHost": _identity,
        """Abs Neg Sign Reciprocal Sqrt Exp Log Erf Floor Ceil Round Not BitwiseNot Clip
        Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
        Relu LeakyRelu PRelu ThresholdedRelu Elu Selu Celu Gelu Swish Mish Sigmoid HardSigmoid HardSwish
        Softplus Softsign Shrink Softmax LogSoftmax Hardmax CumSum Trilu
        InstanceNormalization GroupNormalization LpNormalization MeanVarianceNormalization LRN
        Affine ImageScaler ParametricSoftplus Scale ScaledTanh DisentangledAttention_TRT""": _SAME,
        "IsNaN IsInf": rule(like(0), "bool"),
        "Add Sub Mul Div Mod Pow Max Min Sum Mean BitShift BitwiseAnd BitwiseOr BitwiseXor": rule(_broadcast),
        "Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor": rule(_broadcast, "bool"),
        "Where": rule(_broadcast, lambda call: call.operand(1).dtype or call.operand(2).dtype),
        "Cast": rule(like(0), _dtype_in("to")),
        "CastLike": rule(like(0), 1),
        "QuantizeLinear": rule(like(0), _dtype_in("output_dtype", dtype_of(2, "uint8"))),
        "DequantizeLinear": rule(like(0), _dtype_in("output_dtype", 1)),
        "DynamicQuantizeLinear": rule(
            lambda call: [call.operand(0).shape, (), ()], "uint8", "float32", "uint8"
        ),
        "Dropout": rule(like(0, 0), 0, _dropout_mask),
        "BatchNormalization SpatialBN": rule(like(0, 3, 3, 3, 3), 0, 3),
        "LayerNormalization": rule(_layer_norm, 0, _dtype_in("stash_type", "float32")),
        "SimplifiedLayerNormalization RMSNormalization": rule(_layer_norm, 1, "float32"),
        """ReduceSum ReduceSumSquare ReduceMean ReduceMax ReduceMin ReduceProd
        ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp""": rule(_reduce),
        "ArgMax ArgMin": rule(lambda call: _reduced(call, (call.integer("axis", 0),)), "int64"),
    },
    ML: {"Imputer": _SAME, "Normalizer Scaler": rule(like(0), "float32")},
    RUNTIME: {
        """Gelu FastGelu BiasGelu QuickGelu BiasAdd BiasSoftmax GatedAdd ScaledSiLU Trilu Inverse SampleOp
        GroupNorm GatedRMSNorm BranchwiseRMSNorm RotaryEmbedding MRotaryEmbedding
        QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QOrderedGelu QOrderedLayerNormalization""": _SAME,
        "SwiGLU": rule(lambda call: call.shape() if call.has(1) else _last_axis_halved(call)),
        "BiasSplitGelu": rule(_last_axis_halved),
        "ComplexMul ComplexMulConj": rule(_broadcast),
        "QLinearAdd QLinearMul": rule(with_operands(_broadcast, slice(0, 4, 3))),
        "MulInteger": rule(with_operands(_broadcast, slice(0, 3, 2)), "int32"),
        "QLinearWhere": rule(lambda call: broadcast([call.shape(0), call.shape(1), call.shape(4)]), 1),
        "QuantizeLinear": standard("QuantizeLinear"),
        "DequantizeLinear": rule(like(0), 1),
        "QuantizeWithOrder": rule(like(0), "int8"),
        "DequantizeWithOrder": rule(like(0), _dtype_in("to")),
        "BiasDropout": rule(like(0, 0), 0, _dropout_mask),
        "BitmaskDropout BitmaskBiasDropout": rule(like(0), 0, "uint32"),
        "SkipLayerNormalization SkipSimplifiedLayerNormalization": rule(
            _skip_norm, 0, "float32", "float32", 0
        ),
        "SkipGroupNorm": rule(like(0, 0)),
        "EmbedLayerNormalization": rule(_embed_norm, 2, "int32", 2),
        "QEmbedLayerNormalization": rule(_embed_norm, "float32", "int32"),
        "GemmaRotaryEmbedding": rule(like(1, 3), 1),
        "LinearAttentionGate": rule(like(0, 3)),
        "NGramRepeatBlock": rule(like(1), 1),
        "MurmurHash3": rule(like(0), lambda call: "uint32" if call.integer("positive", 1) else "int32"),
        "IsAllFinite": rule(lambda call: (), "bool"),
        "QLinearReduceMean": rule(with_operands(_reduce, slice(1))),
        "ReduceSumInteger": rule(
            _reduce, lambda call: "int32" if call.operand(0).dtype == "int8" else "uint32"
        ),
    },
    CHANNELS_LAST: {"BatchNormalization InstanceNormalization LRN": _SAME},
    **{
        domain: {"Quant IntQuant FloatQuant BipolarQuant Trunc MultiThreshold": _SAME}
        for domain in QONNX_DOMAINS
    },
}
