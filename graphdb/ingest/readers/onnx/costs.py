"""What a cost depends on, where an op has it in a form that the vocabulary cannot describe."""

from collections.abc import Callable
from typing import Any

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size
from graphdb.ingest.sizes.known import Call, Known, Untold
from graphdb.ingest.sizes.rules.base import ML, ONNX, RUNTIME
from graphdb.ingest.sizes.rules.products import factor

_Find = Callable[[Call, list[Known]], Size]


def _inner_size(call: Call, results: list[Known]) -> Size:
    return factor(call, 0, "A")[-1]


def _depthwise_macs(call: Call, results: list[Known]) -> Size:
    return formulas.product((results[0].elements, *call.shape(1)[2:]))


def _projections_macs(*columns: str) -> _Find:
    """For an op that multiplies one input by several weights, whose widths these attributes give."""
    return lambda call, results: formulas.multiply(call.operand(0).elements, sum(map(call.integer, columns)))


def _linear_model_macs(call: Call, results: list[Known]) -> Size:
    return formulas.product((*call.shape()[:-1], len(call.numbers("coefficients"))))


_SETTINGS: dict[str, tuple[str, _Find]] = {
    op: setting
    for ops, setting in {
        "GroupQueryAttention": ("keys", lambda call, results: call.operand(6).scalar),
        "FusedMatMul FusedMatMulActivation GroupedMatMul": ("inner_size", _inner_size),
        "CausalConvWithState VarlenCausalConvWithState": ("macs", _depthwise_macs),
        "MatMulNBitsMlp": ("macs", _projections_macs("N", "N")),
        "MatMulNBitsQkv": ("macs", _projections_macs("Nq", "Nkv", "Nkv")),
        "LinearClassifier LinearRegressor": ("macs", _linear_model_macs),
    }.items()
    for op in ops.split()
}


def cost_settings(call: Call, results: list[Known]) -> dict[str, Any] | None:
    """For `Node.settings`."""
    if call.op != "Constant" and any(_is_weight(attribute) for attribute in call.attributes.values()):
        return {"holds_weights": True}
    if call.op not in _SETTINGS or call.domain not in (ONNX, ML, RUNTIME):
        return None
    name, find = _SETTINGS[call.op]
    try:
        value = find(call, results)
    except (Untold, LookupError, TypeError):
        value = None
    return {name: value if isinstance(value, int) else None}


def _is_weight(attribute: object) -> bool:
    return (
        isinstance(attribute, Known)
        and "float" in (attribute.dtype or "")
        and attribute.elements not in (0, 1)
    )
