"""What costs and parameters depend on, where an op has it in a form that the vocabulary cannot describe."""

from collections.abc import Callable
from typing import Any

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Formula, Size
from graphdb.ingest.sizes.known import Call, Known, Untold
from graphdb.ingest.sizes.rules.base import ML, ONNX, RUNTIME
from graphdb.ingest.sizes.rules.products import factor

_Find = Callable[[Call], Size | str]

_FLOAT4 = "float4_e2m1"


def _keys(call: Call) -> Size:
    total = call.operand(6).scalar
    if call.integer("sliding_window_cache", 0):
        return formulas.smaller(total, formulas.add(call.shape(3)[-2], call.shape(0)[1]))
    return total if isinstance(total, int) else None


def _depthwise_macs(call: Call) -> Size:
    if call.integer("input_channels", 0):
        raise Untold
    return formulas.product((*call.shape(0), *call.shape(1)[2:]))


def _projections_macs(*columns: str) -> _Find:
    """For an op that multiplies one input by several weights, whose widths these attributes give."""
    return lambda call: formulas.product((*call.shape(), sum(map(call.integer, columns))))


def _linear_model_macs(call: Call) -> Size:
    return formulas.product((*call.shape()[:-1], len(call.numbers("coefficients"))))


def _expert_bits(call: Call) -> Size:
    """None if the weights differ in it."""
    bits = call.integer("expert_weight_bits", 4)
    widths = {call.integer(f"fc{layer}_expert_weight_bits", bits) for layer in (1, 2, 3)}
    return widths.pop() if len(widths) == 1 else None


def _expert_dtype(call: Call) -> str | None:
    """None for integers, and for 8-bit floats, which are not packed."""
    return _FLOAT4 if "fp4" in call.attributes.get("quant_type", "int") else None


_TABLE: dict[str, dict[str, _Find]] = {
    "GroupQueryAttention": {"keys": _keys},
    "FusedMatMul FusedMatMulActivation GroupedMatMul": {"inner_size": lambda call: factor(call, 0, "A")[-1]},
    "CausalConvWithState VarlenCausalConvWithState": {"macs": _depthwise_macs},
    "MatMulNBitsMlp": {"macs": _projections_macs("N", "N")},
    "MatMulNBitsQkv": {"macs": _projections_macs("Nq", "Nkv", "Nkv")},
    "LinearClassifier LinearRegressor": {"macs": _linear_model_macs},
    "MatMulBnb4": {"packed_dtype": lambda call: "nf4" if call.integer("quant_type") else _FLOAT4},
    "QMoE": {"bits": _expert_bits, "packed_dtype": _expert_dtype},
}
_SETTINGS = {op: settings for ops, settings in _TABLE.items() for op in ops.split()}


def settings_of(call: Call) -> dict[str, Any] | None:
    """For `Node.settings`."""
    if call.op != "Constant" and any(map(_is_weight, call.attributes.values())):
        return {"holds_weights": True}
    if call.op not in _SETTINGS or call.domain not in (ONNX, ML, RUNTIME):
        return None
    return {name: _value(find, call) for name, find in _SETTINGS[call.op].items()}


def _value(find: _Find, call: Call) -> int | str | None:
    try:
        value = find(call)
    except (Untold, LookupError, TypeError):
        return None
    return None if isinstance(value, Formula) else value


def _is_weight(attribute: object) -> bool:
    if not isinstance(attribute, Known):
        return False
    return "float" in (attribute.dtype or "") and attribute.elements not in (0, 1)
