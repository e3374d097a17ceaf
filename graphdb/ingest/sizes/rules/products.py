"""Matrix products, recurrent layers, mixtures of experts, and classical estimators."""

from graphdb.ingest.sizes.formulas import Sizes
from graphdb.ingest.sizes.known import Call, CannotRun, Untold, same_size
from graphdb.ingest.sizes.rules.base import (
    ML,
    ONNX,
    RUNTIME,
    ShapeRule,
    Tables,
    broadcast,
    dtype_of,
    like,
    rule,
    with_operands,
)

_FIRST_OPSET_WITH_BATCHED_GEMM = 29


def _product(left: Sizes, right: Sizes) -> Sizes:
    if not left or not right:
        raise CannotRun("a factor is a scalar")
    same_size("the inner sizes", left[-1], right[-2] if len(right) > 1 else right[0])
    columns = right[-1:] if len(right) > 1 else ()
    return broadcast([left[:-2], right[:-2]]) + left[-2:-1] + columns


def factor(call: Call, port: int, letter: str) -> Sizes:
    """The shape of the operand A or B, after the transposes that the attributes ask for."""
    shape = call.shape(port)
    if len(shape) > 2 and call.integer(f"transBatch{letter}", 0):
        shape = (*shape[1:-1], shape[0], shape[-1])
    if len(shape) > 1 and call.integer(f"trans{letter}", 0):
        shape = (*shape[:-2], shape[-1], shape[-2])
    return shape


def _matmul(call: Call) -> Sizes:
    return _product(factor(call, 0, "A"), factor(call, 1, "B"))


def _gemm(call: Call) -> Sizes:
    is_matrix = call.operand(0).shape is None and call.opset < _FIRST_OPSET_WITH_BATCHED_GEMM
    left = (None, None) if is_matrix else factor(call, 0, "A")
    if len(left) != 2 and call.opset < _FIRST_OPSET_WITH_BATCHED_GEMM:
        raise Untold  # Caffe2's exports rely on a flattening that the op does not define
    result = _product(left, factor(call, 1, "B"))
    broadcast([result, call.operand(2).shape or ()])  # the bias must fit
    return result


def _packed_matmul(call: Call) -> Sizes:
    return _product(call.shape(), (call.integer("K"), call.integer("N")))


def _packed_mlp(call: Call) -> list[Sizes | None]:
    return [_packed_matmul(call), call.shape()]


def _packed_qkv(call: Call) -> list[Sizes | None]:
    rows = call.shape()[:-1]
    return [*((*rows, call.integer(columns)) for columns in ("Nq", "Nkv", "Nkv")), call.shape()]


def _recurrent(call: Call) -> list[Sizes | None]:
    batch_first = call.integer("layout", 0)
    steps, batch, features = call.operand(0).shape or (None, None, None)
    if batch_first:
        steps, batch = batch, steps
    if call.domain == ONNX:
        same_size("the features of the input and of the weight", features, call.shape(1)[2])
    directions = 2 if call.attributes.get("direction") == "bidirectional" else 1
    hidden = call.attributes.get("hidden_size") or call.shape(2)[2]
    if first_state := call.operand(5).shape:
        batch = same_size(
            "the batches of the input and of the state", batch, first_state[0 if batch_first else 1]
        )
    if batch_first:
        return [(batch, steps, directions, hidden), *[(batch, directions, hidden)] * 2]
    return [(steps, directions, batch, hidden), *[(directions, batch, hidden)] * 2]


def _predictions(attribute: str | None) -> ShapeRule:
    """A row for each sample, with as many columns as the attribute says."""

    def shape(call: Call) -> Sizes:
        samples = call.shape()[0] if len(call.shape()) > 1 else 1
        return samples, call.integer(attribute, 1) if attribute else 1

    return shape


def _tree_classes(call: Call) -> list[Sizes | None]:
    samples = call.shape()[0] if len(call.shape()) > 1 else 1
    labels = call.numbers("classlabels_strings") or call.numbers("classlabels_int64s")
    return [(samples,), (samples, len(labels) or None)]


def _label_dtype(call: Call) -> str:
    return "string" if call.attributes.get("classlabels_strings") else "int64"


_QUANTIZED_MATMUL = with_operands(_matmul, slice(0, 4, 3))

RULES: Tables = {
    ONNX: {
        "MatMul": rule(_matmul, lambda call: call.operand(0).dtype or call.operand(1).dtype),
        "Gemm": rule(_gemm, 1),
        "MatMulInteger": rule(_matmul, "int32"),
        "QLinearMatMul": rule(_QUANTIZED_MATMUL, 7),
        "RNN GRU LSTM": rule(_recurrent),
    },
    ML: {
        "LinearRegressor": rule(_predictions("targets"), "float32"),
        "TreeEnsembleRegressor": rule(_predictions("n_targets"), "float32"),
        "SVMRegressor": rule(_predictions(None), "float32"),
        "TreeEnsembleClassifier": rule(_tree_classes, _label_dtype, "float32"),
    },
    RUNTIME: {
        """FusedMatMul FusedMatMulActivation TransposeMatMul FusedGemm GemmFastGelu
        DynamicQuantizeMatMul SparseToDenseMatMul""": rule(_matmul),
        "GemmFloat8": rule(_matmul, lambda call: None),
        "MatMulInteger16": rule(_matmul, "int32"),
        "MatMulIntegerToFloat": rule(_matmul, 2),
        "QGemm": rule(_QUANTIZED_MATMUL, dtype_of(8, "float32")),
        "QOrderedMatMul": rule(with_operands(_matmul, slice(0, 3, 2))),
        "MatMulNBits MatMulNBitsQLoRA MatMulBnb4 MatMulPacked": rule(_packed_matmul),
        "MatMulFpQ4": rule(lambda call: _product(call.shape(), call.numbers(None, 2))),
        "MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight": rule(
            lambda call: (*call.shape(0)[:-1], call.shape(1)[0])
        ),
        "MatMulNBitsMlp": rule(_packed_mlp),
        "MatMulNBitsQkv": rule(_packed_qkv),
        "MoE QMoE MoEPacked": rule(like(0)),
        "DynamicQuantizeLSTM AttnLSTM": rule(_recurrent),
        "CDist": rule(lambda call: (call.shape(0)[0], call.shape(1)[0])),
    },
}
