"""What a layer does: its kind and settings, what its operands are, and the weights inside it."""

from math import prod
from typing import Any

from graphdb.ingest.readers.tensorrt.document import TENSOR_LISTS, Layer
from graphdb.ingest.readers.tensorrt.names import origins_of, scope_of
from graphdb.ingest.readers.tensorrt.pointwise import pointwise_kind
from graphdb.ingest.readers.tensorrt.tensors import dtype_in, is_count, type_of
from graphdb.ir import Node, Shape, TensorType, Use

_NOT_RAW = {"Name", "LayerType", "Metadata", *TENSOR_LISTS}
_OPERAND_OF_WEIGHTS = {
    "Weights": "weight",
    "Scale": "weight",
    "Bias": "bias",
    "Shift": "bias",
    "Power": "other",
}
_CONVOLUTIONS = ("Convolution", "Deconvolution", "ConvActPool", "FullyConnected")
_MYELIN_CONVOLUTIONS = ("correlation", "deconv")
_PRODUCTS = ("gemm", "MatrixMultiply")
_MOST_SPATIAL_AXES = 3


def new_node(layer: Layer) -> Node:
    origins = origins_of(layer)
    node = Node(layer.name, layer.type, layer.line, scope=scope_of(origins))
    node.attrs = {"origins": origins} if origins else None
    node.raw = {key: value for key, value in layer.fields.items() if key not in _NOT_RAW} or None
    return node


def describe(layer: Layer, node: Node) -> list[Node]:
    """Completes `node`, which has its operands and results by now. Returns the nodes of its inner weights."""
    work = _work(layer)
    fields = layer.fields
    if work == "ConvActPool":  # a conv and the pool after it, whose keys start with Conv and Pooling
        fields = {key.removeprefix("Conv"): value for key, value in fields.items()}
    node.target = None if work == layer.type else work
    node.kind = _kind(work, fields, node)
    node.settings = {"activation": _activation(fields), **_window(fields)}
    shapes = [type_of(tensor).shape for tensor in layer.tensors("Inputs") + layer.tensors("Constants")]
    operand = shapes[0] if shapes else None
    result = node.outputs[0].type.shape if node.outputs else None
    if work in _CONVOLUTIONS:
        _name_operands(node, ["input", "weight" if fields.get("HasDynamicFilter") else "other"], "other")
    elif work in _MYELIN_CONVOLUTIONS:
        _describe_myelin_convolution(node, operand if work == "deconv" else result, shapes[1:])
    elif work in _PRODUCTS:
        _describe_product(node, shapes, result)
    elif work == "Shuffle":
        node.settings["perm"] = _permutation(fields, operand, result)
    if work == "ConvActPool":
        node.settings["macs"] = _macs_before_pool(fields, operand)
    if work != "Constant" and any(_count(fields[key]) for key in fields.keys() - _OPERAND_OF_WEIGHTS.keys()):
        node.settings["holds_weights"] = True  # under a key that is not known
    return _inner_weights(work, fields, node, operand)


def _work(layer: Layer) -> str:
    """`LayerType` names an implementation, and `ParameterType` or `PluginType` what is implemented."""
    work = layer.fields.get("PluginType") or layer.fields.get("ParameterType")
    if not isinstance(work, str):
        return str(layer.type)
    return "Deconvolution" if work == "Convolution" and "Deconv" in str(layer.type) else work


def _kind(work: str, fields: dict[str, Any], node: Node) -> str | None:
    """Where it takes more than the layer's type and one of its settings to tell."""
    if work == "PointWise":
        return pointwise_kind(fields.get("Operations"), fields.get("Literals"))
    if work == "Shuffle":
        return "Transpose" if _transpositions(fields) else None
    if work == "Scale":
        parts = [key for key in ("Scale", "Shift", "Power") if _count(fields.get(key))]
        return {"Scale": "Mul", "Shift": "Add", "Power": "Pow"}[parts[0]] if len(parts) == 1 else None
    if not (node.inputs and node.outputs):
        return None
    before, after = node.inputs[0].value.type, node.outputs[0].type
    if (
        work in ("Reformat", "MyelinReformat")
        and before.dtype
        and after.dtype
        and before.dtype != after.dtype
    ):
        return "Cast"
    return "Reshape" if work == "NoOp" and before.shape != after.shape else None


def _activation(fields: dict[str, Any]) -> str | None:
    word = fields.get("Activation", "RELU" if fields.get("HasReLU") else None)
    if word == "GENERIC":
        code = (fields.get(f"PointWiseExpression{part}") for part in ("Operations", "Literals"))
        return pointwise_kind(*code)
    return word if isinstance(word, str) else None


def _window(fields: dict[str, Any]) -> dict[str, Any]:
    if str(fields.get("PaddingMode")).startswith("kSAME_"):
        return {"auto_pad": fields["PaddingMode"].removeprefix("k")}
    before, after = _sizes(fields.get("PrePadding")), _sizes(fields.get("PostPadding"))
    settings: dict[str, Any] = {"padding": before + after} if before and after else {}
    return settings | ({"dilation": 1} if "WindowSize" in fields else {})


def _sizes(value: Any) -> list[int]:
    is_window = isinstance(value, list) and len(value) <= _MOST_SPATIAL_AXES and all(map(is_count, value))
    return value if is_window else []


def _count(weights: Any) -> int | None:
    count = weights.get("Count") if isinstance(weights, dict) else None
    return count if is_count(count) else None


def _name_operands(node: Node, first_names: list[str], other_name: str) -> None:
    node.inputs = [
        use._replace(keyword=first_names[port] if port < len(first_names) else other_name)
        for port, use in enumerate(node.inputs)
    ]


def _inner_weights(work: str, fields: dict[str, Any], node: Node, operand: Shape | None) -> list[Node]:
    nodes = []
    for key, operand_name in _OPERAND_OF_WEIGHTS.items():
        if count := _count(fields.get(key)):
            shape = _weight_shape(work, fields, count, operand) if key == "Weights" else None
            kind = "Parameter"
            if work == "Scale" and count == 1:  # a scalar factor or term
                kind, shape = "Constant", ()
            weight = Node(f"{node.name}/{key}", None, node.line, kind, node.scope)
            dtype = dtype_in(fields[key].get("Type"))
            value = weight.add_output(weight.name, TensorType(dtype, (count,) if shape is None else shape))
            node.inputs.append(Use(value, len(node.inputs), keyword=operand_name))
            nodes.append(weight)
    return nodes


def _weight_shape(work: str, fields: dict[str, Any], count: int, operand: Shape | None) -> Shape | None:
    """Weights have only a count. The layer's settings tell their shape, which is as in ONNX."""
    kernel, first = _sizes(fields.get("Kernel")), fields.get("OutMaps")
    if work == "Deconvolution":
        first = operand[-len(kernel) - 1] if operand and len(operand) > len(kernel) else None
    if not is_count(first) or not first or 0 in kernel:
        return None
    second, rest = divmod(count, first * prod(kernel))
    return None if rest else (first, second, *kernel)


def _known(shape: Shape | None) -> list[int] | None:
    sizes = [size for size in shape or () if size is not None]
    return sizes if shape is not None and len(sizes) == len(shape) else None


def _macs_before_pool(fields: dict[str, Any], operand: Shape | None) -> int | None:
    """The conv's own result, which is larger than the layer's, is listed nowhere."""
    sizes, macs = _known(operand), _count(fields.get("Weights"))
    window = [
        _sizes(fields.get(key)) for key in ("Kernel", "Stride", "Dilation", "PrePadding", "PostPadding")
    ]
    if not sizes or not macs or fields.get("PaddingMode") != "kEXPLICIT_ROUND_DOWN":
        return None
    if any(len(part) != len(sizes) - 2 for part in window) or 0 in window[1]:
        return None
    for size, kernel, stride, dilation, before, after in zip(sizes[2:], *window, strict=True):
        macs *= max((size + before + after - (kernel - 1) * dilation - 1) // stride + 1, 0)
    return macs * sizes[0]


def _describe_myelin_convolution(node: Node, applied_at: Shape | None, others: list[Shape | None]) -> None:
    """It has no settings, and may list its weight. Each element of that is used once at each position."""
    assert node.settings is not None
    sizes, weight = _known(applied_at), _known(others[0]) if others else None
    is_stored = len(node.inputs) > 1 and node.inputs[1].value.producer.kind == "Constant"
    if is_stored and sizes and weight and len(weight) == len(sizes) > 2 and weight[0] == sizes[1]:
        _name_operands(node, ["input", "weight"], "other")
    else:
        node.settings |= {"macs": None, "holds_weights": True, "layout": "?"}


def _describe_product(node: Node, shapes: list[Shape | None], result: Shape | None) -> None:
    """Some releases list the weight, alpha, beta and the bias as operands. Others list none of them."""
    assert node.settings is not None
    inner = _shared_size(shapes[0], shapes[1], result) if len(shapes) > 1 else None
    names = ["input"]
    if inner is None and node.op == "gemm":
        node.settings["holds_weights"] = True
        if shapes and shapes[0] and result and shapes[0][-2:-1] == result[-2:-1]:
            inner = shapes[0][-1]
    else:
        names.append("other")
    for use in node.inputs[len(names) :]:
        is_stored = use.value.producer.kind == "Constant"
        names.append("other" if not is_stored else "scale" if use.value.type.elements == 1 else "bias")
    _name_operands(node, names, "other")
    if inner is not None or node.op == "gemm":
        node.settings["inner_size"] = inner


def _shared_size(left: Shape | None, right: Shape | None, result: Shape | None) -> int | None:
    """The K of (M, K) x (K, N), where either factor may be transposed and the two may be swapped."""
    if not (left and right and result) or min(len(left), len(right), len(result)) < 2:
        return None
    for own, inner in (left[-2:], left[:-3:-1]):
        for other_inner, other in (right[-2:], right[:-3:-1]):
            if inner == other_inner and result[-2:] in ((own, other), (other, own)):
                return inner
    return None


def _transpositions(fields: dict[str, Any]) -> list[list[int]]:
    orders = (fields.get(key) for key in ("FirstTranspose", "SecondTranspose"))
    return [
        order
        for order in orders
        if isinstance(order, list) and all(map(is_count, order)) and order != sorted(order)
    ]


def _permutation(fields: dict[str, Any], operand: Shape | None, result: Shape | None) -> list[int] | None:
    """Only of a Shuffle that does nothing but transpose."""
    orders = _transpositions(fields)
    if len(orders) != 1 or operand is None or sorted(orders[0]) != list(range(len(operand))):
        return None
    return orders[0] if tuple(operand[axis] for axis in orders[0]) == result else None
