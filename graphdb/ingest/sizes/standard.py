"""Asking ONNX's own schema about one op, for those that have no rule here. Only this imports `onnx`."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, cast

from graphdb.ingest.sizes.formulas import Formula, Size
from graphdb.ingest.sizes.known import UNKNOWN, Call, CannotRun, Known
from graphdb.ir import DTYPE_BITS

if TYPE_CHECKING:
    import onnx

_RENAMED = {"float": "float32", "double": "float64"}
_SHAPE_ERROR = "[ShapeInferenceError]"


@cache
def dtypes() -> dict[int, str]:
    """graphdb's words for ONNX's numbers."""
    from onnx import TensorProto

    words = {}
    for name, number in TensorProto.DataType.items():
        word = re.sub(r"(?<=[0-9])(e[0-9]m)", r"_\1", name.lower())
        words[number] = _RENAMED.get(word, word)
    return {number: word for number, word in words.items() if word in DTYPE_BITS}


def dtype_named(name: int | str) -> str | None:
    """From ONNX's number, its oldest opsets' word, or graphdb's own."""
    if isinstance(name, int):
        return dtypes().get(name)
    word = _RENAMED.get(name.lower(), name.lower())
    return word if word in DTYPE_BITS else None


def infer_by_schema(call: Call) -> list[Known] | None:
    """None if ONNX does not define the op."""
    import onnx

    schema = _schema(call.op, call.opset, call.domain)
    if schema is None:
        return None
    operands = {f"in{port}": operand for port, operand in enumerate(call.operands) if operand is not None}
    if any(operand.dtype is None or operand.is_container for operand in operands.values()):
        return [Known(is_container=call.op == "ZipMap")]
    symbols = {
        str(s): s for operand in operands.values() for s in operand.shape or () if isinstance(s, Formula)
    }
    try:
        node = _node(call, schema)
    except AssertionError:  # how `onnx.helper` refuses an attribute of the wrong type
        return []
    try:
        types = {name: _type(operand) for name, operand in operands.items()}
        data = {name: _tensor(operand) for name, operand in operands.items() if _has_numbers(operand)}
        opsets = [onnx.helper.make_opsetid(call.domain, schema.since_version)]
        results = onnx.shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=opsets)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError) as error:
        if _SHAPE_ERROR in str(error) and all(operand.elements is not None for operand in operands.values()):
            raise CannotRun(str(error).rpartition(_SHAPE_ERROR)[2].strip().partition("\n")[0][:200]) from None
        return []
    return [known_of(results[name], symbols.get) if name in results else UNKNOWN for name in node.output]


def known_of(proto: "onnx.TypeProto", size_named: Callable[[str], Size]) -> Known:
    """`size_named` gives the size for the text of a symbolic one."""
    while proto.HasField("optional_type"):
        proto = proto.optional_type.elem_type
    if proto.HasField("sequence_type"):
        return known_of(proto.sequence_type.elem_type, size_named)._replace(is_container=True)
    if proto.HasField("map_type"):
        return Known(is_container=True)
    tensor = proto.sparse_tensor_type if proto.HasField("sparse_tensor_type") else proto.tensor_type
    if not tensor.HasField("shape"):
        return Known(dtypes().get(tensor.elem_type))
    shape = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else size_named(dim.dim_param)
        for dim in tensor.shape.dim
    ]
    return Known(dtypes().get(tensor.elem_type), tuple(shape))


@lru_cache(maxsize=1024)
def _schema(op: str, opset: int, domain: str) -> "onnx.defs.OpSchema | None":
    import onnx

    try:
        schema = onnx.defs.get_schema(op, opset, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None
    return schema if schema.has_type_and_shape_inference_function else None


def _node(call: Call, schema: "onnx.defs.OpSchema") -> "onnx.NodeProto":
    from onnx import helper

    inputs = [f"in{port}" if call.has(port) else "" for port in range(len(call.operands))]
    node = helper.make_node(
        call.op, inputs, [f"out{port}" for port in range(call.results)], domain=call.domain
    )
    declared = schema.attributes
    for name, value in call.attributes.items():
        if name in declared:
            value = _tensor(value) if isinstance(value, Known) else value
            node.attribute.append(
                helper.make_attribute(name, value, attr_type=int(cast(int, declared[name].type)))
            )
    return node


def _dtype_number(dtype: str | None) -> int:
    return next((number for number, word in dtypes().items() if word == dtype), 0)


def _type(known: Known) -> "onnx.TypeProto":
    from onnx import helper

    shape = known.shape and [str(size) if isinstance(size, Formula) else size for size in known.shape]
    return helper.make_tensor_type_proto(_dtype_number(known.dtype), shape)  # type: ignore[arg-type]


def _has_numbers(known: Known) -> bool:
    return known.values is not None and all(isinstance(value, int | float) for value in known.values)


def _tensor(known: Known) -> "onnx.TensorProto":
    from onnx import TensorProto, helper

    dims = [size for size in known.shape or () if isinstance(size, int)]
    if known.values is None:
        return TensorProto(data_type=_dtype_number(known.dtype), dims=dims)
    return helper.make_tensor("", _dtype_number(known.dtype), dims, list(known.values))
