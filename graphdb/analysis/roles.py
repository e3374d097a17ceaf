"""Telling inputs, weights, constants and activations apart."""

from graphdb.analysis.objects import Analysis, Flow, Op, Tensor
from graphdb.ir import DTYPE_BITS, Role

# Applied to stored tensors alone, these prepare a weight ahead of the run, and take no step.
_PREPARES = {"Cast", "Identity", "Copy", "DequantizeLinear", "QuantizeLinear", "FakeQuantize"}
# These take a step, as views do, but what they make of a weight is still a weight.
_REARRANGES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Concat"}
# After a cast or a look-up in a codebook, these apply the zero point and the scale of a compressed weight.
_RESCALES = {"Sub", "Mul"}
_CARRIES = _PREPARES | _REARRANGES | _RESCALES | {"Gather"}

# An operand that the vocabulary names otherwise is a setting: a shape, a scale, a running mean.
_DATA_OPERANDS = {None, "input", "other", "weight", "bias", "query", "key", "value"}
_TAKES_BIAS = {"Conv", "ConvTranspose", "MatMul"}
_WEIGHT_DTYPES = {
    dtype
    for dtype, bits in DTYPE_BITS.items()
    if "float" in dtype or (bits and bits <= 8 and dtype != "bool")
}

# For each tensor made from stored ones alone, those that it carries the data of.
_Sources = dict[Tensor, list[Tensor]]


def assign_roles(analysis: Analysis) -> None:
    """Fill `Tensor.role`, and tell Parameter nodes from Constant ones."""
    sources = _follow_stored(analysis)
    as_data, as_weight = _uses(sources)
    for tensor in analysis.tensors:
        if tensor.value.role:
            tensor.role = tensor.value.role
        elif tensor.op.kind == "Parameter":
            tensor.role = "weight"
        elif tensor.op.kind == "Constant":
            tensor.role = _stored_role(tensor, tensor in as_data, tensor in as_weight)
        elif tensor.op.kind == "Input":
            tensor.role = "input"
    for tensor, carried in sources.items():
        if carried:
            tensor.made_from = carried
            tensor.role = "weight" if any(source.role == "weight" for source in carried) else "constant"
        elif tensor.op.family == "Stored":
            tensor.op.set_kind("Parameter" if tensor.role == "weight" else "Constant")


def name_operands(analysis: Analysis) -> None:
    """Find the adds that are a BiasAdd, and fill `Flow.operand`. Views must have their roles by now."""
    for op in analysis.ops:
        if op.kind == "Add" and any(flow.tensor.role == "weight" and _is_bias(flow) for flow in op.operands):
            op.set_kind("BiasAdd")
        for flow in op.operands:
            if flow.name in ("weight", "bias"):
                flow.operand = flow.name
            if flow.tensor.role == "weight" and flow.name != "bias":
                flow.operand = "bias" if _looks_like_bias(flow) else "weight"


def _follow_stored(analysis: Analysis) -> _Sources:
    sources: _Sources = {}
    prepares = not analysis.model.runs_ops_on_weights
    for op in analysis.ops:
        if op.family == "Stored":
            sources.update((tensor, []) for tensor in op.results)
        elif op.kind == "Input" and op.block.owner and not op.block.repeats:
            for inner in op.results:
                outer = analysis.tensor_of.get(inner.value.bound_to) if inner.value.bound_to else None
                if outer in sources:
                    sources[inner] = [outer]
        elif op.kind in _CARRIES and prepares and (carried := _carried(op, sources)):
            sources.update((tensor, carried) for tensor in op.results)
            op.computes = op.computes and (op.kind in _REARRANGES or op.entry.aliases_operand)
    return sources


def _carried(op: Op, sources: _Sources) -> list[Tensor]:
    """The operands whose data `op` passes on, if it reads nothing but stored tensors."""
    if op.kind == "Gather":
        return _codes(op, sources)
    data = [flow.tensor for flow in op.operands if flow.name in _DATA_OPERANDS]
    if op.kind == "FakeQuantize" and op.operands and op.operands[0].port is not None:
        data = data[:1]  # the others are its range
    if not all(tensor in sources for tensor in data):
        return []
    if op.kind in _RESCALES:
        cast = [tensor for tensor in data if tensor.op.kind in ("Cast", "Gather", *_RESCALES)]
        return cast[:1] if len(data) == 2 else []
    return data


def _codes(op: Op, sources: _Sources) -> list[Tensor]:
    """A weight may be stored as narrow integers that index a codebook, which is a short vector of floats."""
    book, codes = op.operand("input"), op.operand("indices")
    if book not in sources or codes not in sources:
        return []
    stored = next(iter(sources[codes]), codes)  # before it was cast to a type that Gather takes
    is_book = len(book.type.shape or ()) == 1 and "float" in (book.type.dtype or "")
    return [codes] if is_book and stored.type.dtype in _WEIGHT_DTYPES else []


def _uses(sources: _Sources) -> tuple[set[Tensor], set[Tensor]]:
    """The tensors whose data some op computes on, and those that one takes as its weight or bias."""
    as_data: set[Tensor] = set()
    as_weight: set[Tensor] = set()
    for tensor in reversed(sources):
        if not tensor.readers:
            as_data.add(tensor)
        for flow in tensor.readers:
            reader = flow.reader
            if reader.node.bodies or (reader.results and reader.results[0] in sources):
                continue
            if flow.name in _DATA_OPERANDS and not multiplies_scales(reader):
                as_data.add(tensor)
                if flow.name in ("weight", "bias") or reader.kind in _TAKES_BIAS or _is_bias(flow):
                    as_weight.add(tensor)
        for uses in (as_data, as_weight):
            if tensor in uses:
                uses.update(sources[tensor])
    return as_data, as_weight


def multiplies_scales(op: Op) -> bool:
    """Dynamic quantization multiplies a weight's scales by the one that it has just chosen for the input."""
    return op.kind == "Mul" and any(
        flow.tensor.op.kind == "QuantizeLinear" and flow.tensor.port == 1 for flow in op.operands
    )


def _stored_role(tensor: Tensor, used_as_data: bool, used_as_weight: bool) -> Role:
    dtype, shape = tensor.type.dtype, tensor.type.shape
    if shape == () or not used_as_data or (dtype is None and tensor.value.literal is not None):
        return "constant"
    if used_as_weight:
        return "constant" if dtype in ("bool", "int64") else "weight"
    if tensor.type.elements == 1:
        return "constant"
    if dtype is None:
        return "weight" if shape and len(shape) > 1 else "constant"
    return "weight" if dtype in _WEIGHT_DTYPES else "constant"


def _is_bias(flow: Flow) -> bool:
    """Whether this is added straight to the result of a conv or matmul."""
    operands = flow.reader.operands
    if flow.reader.kind != "Add" or len(operands) != 2:
        return False
    other = operands[0] if flow is operands[1] else operands[1]
    return other.tensor.op.kind in _TAKES_BIAS


def _looks_like_bias(flow: Flow) -> bool:
    """For dumps without ports, and operands that list weights and biases together."""
    op, tensor = flow.reader, flow.tensor
    if op.kind == "BiasAdd":
        return True
    if op.family not in ("Convolution", "Product", "Norm", "Recurrent"):
        return False
    if flow.name is not None and flow.position is None:
        return False
    if "bias" in (tensor.owner.value.stored_as or "").rpartition(".")[2]:
        return True
    return op.family != "Norm" and tensor.type.shape is not None and len(tensor.type.shape) == 1
