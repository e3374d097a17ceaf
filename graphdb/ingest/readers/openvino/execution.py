"""What the execution graph of a compiled model says: when each layer ran, and what was fused into it."""

import re

from graphdb.ir import Model, Node, Order

_FUSING = {
    *("Convolution", "BinaryConvolution", "Deconvolution", "FullyConnected", "MatMul", "Gemm"),
    *("Eltwise", "MVN", "NormalizeL2", "Pooling"),
}
# By the words that converters put at the end of a layer's name.
_ACTIVATIONS = {
    "relu": "Relu",
    "leakyrelu": "LeakyRelu",
    "prelu": "PRelu",
    "elu": "Elu",
    "gelu": "Gelu",
    "swish": "Silu",
    "silu": "Silu",
    "hswish": "HardSwish",
    "hardswish": "HardSwish",
    "mish": "Mish",
    "relu6": "Clip",
    "clamp": "Clip",
    "clip": "Clip",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "hsigmoid": "HardSigmoid",
    "hardsigmoid": "HardSigmoid",
    "softplus": "Softplus",
}
# Beside a multiplication, one of these may be only a part of the activation, as in x * sigmoid(x).
_GATES = {"Sigmoid", "HardSigmoid", "Tanh", "Softplus", "Clip"}
_LAST_WORD = re.compile(r"([a-z]+)[0-9_]*")
_ABOUT_ACTIVATIONS = "An execution graph lists only the names of fused layers. `activation` is told by those."


def read_execution_graph(model: Model) -> None:
    """Such a graph leaves out the layers' settings. Any other model is left as it is."""
    places = {node: (node.raw or {}).get("execOrder") for node in model.graph.nodes}
    if not all(type(place) is int for place in places.values()):
        return
    model.graph.nodes.sort(key=lambda node: places[node] or 0)
    model.order, model.prints_settings = Order.LISTED, False
    model.attrs["optimized"] = True
    for node in model.graph.nodes:
        if node.op in _FUSING and (activation := _fused_activation(node)):
            node.settings = {"activation": activation}
    if any(node.settings for node in model.graph.nodes):
        model.inform(None, "fused-activations", _ABOUT_ACTIVATIONS)


def _fused_activation(node: Node) -> str | None:
    names = str((node.raw or {}).get("originalLayersNames", "")).split(",")
    words = set(map(_last_word, names))
    kinds = {_ACTIVATIONS[word] for word in words if word in _ACTIVATIONS}
    if len(names) < 2 or len(kinds) != 1 or (kinds <= _GATES and words & {"mul", "multiply"}):
        return None
    return kinds.pop()


def _last_word(name: str) -> str | None:
    """`relu` of `/block/Relu_1`, `relu3_2` or `aten::relu_/Relu`. Only TensorFlow's `Relu6` is a clip."""
    last = name.rpartition("/")[2]
    if last.partition("_")[0] in ("Relu6", "ReLU6"):
        return "relu6"
    match = _LAST_WORD.fullmatch(last.lower())
    return match[1] if match else None
