"""What the TorchScript and FX readers both know about PyTorch."""

import re
from collections.abc import Mapping, Sequence

from graphdb.ir import LARGEST_BIGINT, MAX_DEPTH, Graph, Node, ScopeLevel, ScopePath, Sort, Use, Value

# Our dtype, then how TorchScript and FX spell it. None for packed types, which have no dtype of ours.
_SPELLINGS = {
    "bool": "Bool b8",
    "uint8": "Byte QUInt8 u8",
    "uint16": "UInt16 u16",
    "uint32": "UInt32 u32",
    "uint64": "UInt64 u64",
    "int8": "Char QInt8 i8",
    "int16": "Short i16",
    "int32": "Int QInt32 i32",
    "int64": "Long i64",
    "uint4": "QUInt4x2",
    "uint2": "QUInt2x4",
    "float16": "Half f16",
    "bfloat16": "BFloat16 bf16",
    "float32": "Float f32",
    "float64": "Double f64",
    "complex32": "ComplexHalf c32",
    "complex64": "ComplexFloat c64",
    "complex128": "ComplexDouble c128",
    "float8_e4m3fn": "Float8_e4m3fn f8e4m3fn",
    "float8_e4m3fnuz": "Float8_e4m3fnuz f8e4m3fnuz",
    "float8_e5m2": "Float8_e5m2 f8e5m2",
    "float8_e5m2fnuz": "Float8_e5m2fnuz f8e5m2fnuz",
    "float8_e8m0": "Float8_e8m0fnu f8e8m0fnu",
    "float4_e2m1_x2": "Float4_e2m1fn_x2 f4e2m1fnx2",
    None: "Bits1x8 b1x8 Bits2x4 b2x4 Bits4x2 b4x2 Bits8 b8x1 Bits16 b16x1",
}
DTYPES = {spelling: dtype for dtype, spellings in _SPELLINGS.items() for spelling in spellings.split()}

# The names under which torch.nn, quantization, tracing and Transformers keep tensors that are not trained.
_BUFFER = re.compile(
    r"(?:^|[._])(?:running_mean|running_var|num_batches_tracked|position_ids|token_type_ids|inv_freq"
    r"|cos_cached|sin_cached|causal_mask|masked_bias|relative_position_index|fake_quant_enabled"
    r"|observer_enabled|min_val|max_val|zero_point(?:_?[0-9]++)?|(?<=_)scale_[0-9]++|tensor_constant[0-9]++"
    r"|lifted_tensor_[0-9]++)$"
)
_UNTRAINED_DTYPES = {"bool", "int64"}
_SIZE = re.compile(r"[0-9]{1,19}")
# Code that FX generated, and PyTorch's own, installed or not. A user may have a folder named torch too.
_OWN_FILE = re.compile(
    r"^<eval_with_key>|-packages[/\\]torch[/\\]|(?:^|[/\\])torch[/\\](?:functional\.py|_[a-z]"
    r"|(?:nn|fx|ao|amp|autograd|export|distributed|distributions|utils)[/\\])"
)


def is_users_file(path: str) -> bool:
    return _OWN_FILE.search(path) is None


def size_or_none(text: str) -> int | None:
    """A dimension or stride, if it is printed as a plain number."""
    return int(text) if _SIZE.fullmatch(text) and int(text) <= LARGEST_BIGINT else None


def is_buffer(name: str) -> bool:
    return _BUFFER.search(name) is not None


def mark_stored(value: Value, name: str) -> None:
    """Mark a tensor that is kept in a module, where the dump does not say whether it is trained."""
    value.sort, value.stored_as = Sort.TENSOR, name
    if is_buffer(name) or value.type.shape == () or value.type.dtype in _UNTRAINED_DTYPES:
        value.producer.kind, value.role = "Constant", "constant"
    else:
        value.producer.kind = "Parameter"


def module_scope(path: str, classes: Mapping[str, str]) -> ScopePath:
    """The scope of a dotted module path, given the classes that are known for such paths."""
    names = path.split(".", MAX_DEPTH) if path else []
    return tuple(
        ScopeLevel(name, classes.get(".".join(names[:depth]))) for depth, name in enumerate(names, start=1)
    )


def bind(inputs: Sequence[Value], operands: Sequence[Use]) -> None:
    """Tie a body's inputs to the operands that they start as, if there is one for each."""
    if len(inputs) == len(operands):
        for value, operand in zip(inputs, operands, strict=True):
            value.bound_to = operand.value


def add_input(graph: Graph, name: str, line: int) -> Value:
    graph.nodes.append(Node(name, None, line, "Input"))
    return graph.nodes[-1].add_output(name, sort=Sort.UNKNOWN)
