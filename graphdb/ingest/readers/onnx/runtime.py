"""What can be told of a model that ONNX Runtime saved after optimizing it."""

from collections.abc import Mapping

from onnx import ModelProto, NodeProto

from graphdb.ingest.sizes.known import UNKNOWN, Known
from graphdb.ingest.sizes.rules.base import BLOCKED, RUNTIME

_QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
_FUSED_WITH_QUANTIZERS = ("QLinearConv", "QLinearMatMul")


def is_optimized(model: ModelProto) -> bool:
    """The runtime then imports all its domains. It also does at its lowest level, which fuses nothing."""
    if not any(opset.domain == BLOCKED for opset in model.opset_import):
        return False
    return any(
        node.op_type in _FUSED_WITH_QUANTIZERS
        or (node.domain in (RUNTIME, BLOCKED) and node.op_type not in _QUANTIZERS)
        for node in model.graph.node
    )


def blocked_operands(nodes: list[NodeProto], stored: Mapping[str, Known]) -> dict[str, Known]:
    """The channels of what blocked convs read, by its name.

    ReorderInput pads channels to blocks of 8 or 16, by the processor. Only the conv's weight tells which.
    """
    operands = {}
    for node in nodes:
        if node.domain == BLOCKED and node.op_type == "Conv" and len(node.input) > 1:
            groups = next((attribute.i for attribute in node.attribute if attribute.name == "group"), 1)
            weight = stored.get(node.input[1], UNKNOWN).shape
            if weight and len(weight) == 4 and isinstance(weight[1], int) and groups > 0:
                operands[node.input[0]] = Known(shape=(None, weight[1] * groups, None, None))
    return operands
