"""What an operator's options say, where the vocabulary cannot read it from one of them."""

from collections.abc import Mapping
from typing import Any

from graphdb.ingest.readers.tflite.program import Operator
from graphdb.ir import Node, Shape

_TRANSPOSED = {"TRANSPOSE_CONV": slice(1, 3), "CONV_3D_TRANSPOSE": slice(0, 3)}  # the kernel in the weight
# The kind of a StableHLO reduction, by the one op of its body.
_REDUCERS = {
    "STABLEHLO_REDUCE": {
        "ADD": "ReduceSum",
        "MULTIPLY": "ReduceProd",
        "MAXIMUM": "ReduceMax",
        "MINIMUM": "ReduceMin",
        "AND": "ReduceAll",
        "OR": "ReduceAny",
    },
    "STABLEHLO_REDUCE_WINDOW": {"ADD": "AvgPool", "MAXIMUM": "MaxPool"},
}


def per_axis(options: Mapping[str, Any], pattern: str, default: int | None = None) -> list[Any]:
    """Depth, height and width, from the options that are named like `stride_{}`."""
    axes = "dhw" if "stride_d" in options else "hw"
    return [options.get(pattern.format(axis), default) for axis in axes]


def pool_kernel(options: Mapping[str, Any]) -> list[Any]:
    return [options.get("filter_height"), options.get("filter_width")]


def settings_of(operator: Operator, node: Node) -> dict[str, Any] | None:
    op, options = operator.op, operator.options
    if operator.is_custom:
        # A Flex op keeps TensorFlow's layouts, not those of the builtin op that has its name.
        return {"layout": "?", "macs": None} if op.startswith("Flex") and "Conv" in op else None
    settings: dict[str, Any] = {}
    if "stride_w" in options:
        settings["stride"] = per_axis(options, "stride_{}")
        settings["dilation"] = per_axis(options, "dilation_{}_factor", 1)
    if "filter_width" in options:
        settings["kernel"] = pool_kernel(options)
    if op in _TRANSPOSED and options.get("padding") == "SAME":
        settings["padding"] = _transposed_padding(node, _TRANSPOSED[op], settings)
    if op == "STABLEHLO_CONVOLUTION" and "window_strides" in options:
        settings |= _stablehlo_convolution(options)
    if op == "STABLEHLO_COMPOSITE":
        settings["macs"] = 0  # its body has them, whatever kind a user's vocabulary gives it
    if "fused_activation_function" in options:
        is_part_of_cell = "LSTM" in op or "RNN" in op
        settings["activation"] = None if is_part_of_cell else options["fused_activation_function"]
    return settings or None


def kind_by_body(operator: Operator, node: Node) -> str | None:
    if operator.op not in _REDUCERS or not node.bodies:
        return None
    ops = [inner.op.removeprefix("STABLEHLO_") for inner in node.bodies[0].nodes if inner.op]
    return _REDUCERS[operator.op].get(ops[0]) if len(ops) == 1 else None


def _transposed_padding(node: Node, kernel_axes: slice, settings: dict[str, Any]) -> list[int] | None:
    """What is cut off the full result to leave the one that the op has."""
    shapes: dict[int | None, Shape] = {use.port: use.value.type.shape or () for use in node.inputs}
    result = (node.outputs[0].type.shape if node.outputs else None) or ()
    sizes = shapes.get(2, ())[1:-1], result[1:-1], shapes.get(1, ())[kernel_axes]
    axes: list[Any] = list(
        zip(*sizes, settings.get("stride", ()), settings.get("dilation", ()), strict=False)
    )
    if not axes or len(axes) < len(settings["stride"]) or any(None in axis for axis in axes):
        return None
    totals = [
        max((small - 1) * stride + (kernel - 1) * dilation + 1 - large, 0)
        for small, large, kernel, stride, dilation in axes
    ]
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]


def _stablehlo_convolution(options: dict[str, Any]) -> dict[str, Any]:
    def letters(side: str, **named: str) -> str:
        places = {options[f"{side}_{name}_dimension"]: letter for letter, name in named.items()}
        places |= {axis: str(n) for n, axis in enumerate(options[f"{side}_spatial_dimensions"])}
        return "".join(letter for _, letter in sorted(places.items()))

    if "input_spatial_dimensions" not in options:
        return {}
    operand, result = (letters(side, b="batch", f="feature") for side in ("input", "output"))
    weight = letters("kernel", i="input_feature", o="output_feature")
    settings = {
        "layout": f"{operand}_{weight}->{result}",
        "stride": options["window_strides"] or 1,
        "dilation": options["rhs_dilation"] or 1,
        "padding": options["padding"][::2] + options["padding"][1::2] or 0,
        "groups": options["feature_group_count"],
    }
    if max(options["lhs_dilation"], default=1) > 1:
        settings["macs"] = None  # a transposed conv, most of whose products are with the gaps of its operand
    return settings
