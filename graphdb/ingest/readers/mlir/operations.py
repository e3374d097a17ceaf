"""The settings of ops in our words, where the vocabulary cannot take them from the attributes."""

import re
from collections.abc import Callable
from typing import Any

from graphdb.ingest.readers.mlir.forms import Form
from graphdb.ingest.readers.xla.collectives import group_attributes, parse_groups
from graphdb.ingest.readers.xla.dtypes import MAX_RANK
from graphdb.ingest.readers.xla.windows import (
    Axis,
    Factors,
    conv_settings,
    inner_size,
    operand_shape,
    pool_settings,
    result_shape,
)
from graphdb.ir import Node

XLA_DIALECTS = ("stablehlo", "mhlo", "chlo", "xla_hlo")

_LABELS = re.compile(r"\[([^][]*+)\]\s*+x\s*+\[([^][]*+)\]\s*+->\s*+\[([^][]*+)\]")
# Each part of a window, as the pretty form of a conv, its generic form and `reduce_window` call it.
_STRIDE = ("stride", "window_strides")
_SPACING = ("lhs_dilate", "lhs_dilation", "base_dilations")
_DILATION = ("rhs_dilate", "rhs_dilation", "window_dilations")
_PADDING = ("pad", "padding")
_DIRECTIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")
_PREDICATES = {
    "arith.cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}
_ONNX_PREFIX = "torch.onnx."


def describe(node: Node, op: str, raw: dict[str, Any], form: Form) -> None:
    dialect, _, name = op.partition(".")
    if describer := _XLA_DESCRIBERS.get(name) if dialect in XLA_DIALECTS else _DESCRIBERS.get(op):
        describer(node, raw, form)
    elif groups := raw.get("replica_groups", raw.get("source_target_pairs")):
        node.attrs = group_attributes(parse_groups(str(groups)))


def direction_of(form: Form) -> str | None:
    """That of a comparison."""
    words = [form.attributes.get("comparison_direction"), *form.bare]
    return next((word for word in words if word in _DIRECTIONS), None)


def _compare(node: Node, raw: dict[str, Any], form: Form) -> None:
    raw.pop("comparison_direction", None)
    raw["direction"] = direction_of(form)


def _arith_compare(node: Node, raw: dict[str, Any], form: Form) -> None:
    """A predicate such as `ult` starts with how it treats signs or NaNs. The generic form numbers it."""
    predicate = form.bare[0] if form.bare else raw.get("predicate")
    if type(predicate) is int:
        predicate = dict(enumerate(_PREDICATES[node.op or ""].split())).get(predicate)
    node.settings = {"predicate": str(predicate)[-2:]}


def _get_tuple_element(node: Node, raw: dict[str, Any], form: Form) -> None:
    if form.bare and isinstance(form.bare[0], list) and form.bare[0]:
        raw["index"] = form.bare[0][0]


def _integers(value: Any) -> list[int] | None:
    is_list = isinstance(value, list) and all(type(item) is int for item in value)
    return value if is_list and len(value) <= 2 * MAX_RANK else None


def _window(settings: dict[str, Any], sizes: list[int]) -> list[Axis] | None:
    def given(names: tuple[str, ...], default: Any) -> Any:
        return next((settings[name] for name in names if settings.get(name)), [default] * len(sizes))

    pairs = given(_PADDING, [0, 0])
    is_pairs = isinstance(pairs, list) and all(len(_integers(pair) or ()) == 2 for pair in pairs)
    stride, spacing, dilation = (_integers(given(names, 1)) for names in (_STRIDE, _SPACING, _DILATION))
    if not is_pairs or stride is None or spacing is None or dilation is None:
        return None
    if any(len(values) != len(sizes) for values in (pairs, stride, spacing, dilation)):
        return None
    before, after = ([pair[side] for pair in pairs] for side in (0, 1))
    return list(map(Axis, sizes, stride, before, after, spacing, dilation))


def _layout(numbers: Any) -> str | None:
    """From `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, or from the record that older releases print."""
    if not isinstance(numbers, dict):
        labels = _LABELS.search(str(numbers))
        return (
            "{}_{}->{}".format(*(re.sub(r"[\s,]", "", part) for part in labels.groups())) if labels else None
        )
    parts = []
    for side, letters in (("input", "bf"), ("kernel", "io"), ("output", "bf")):
        names = ("batch", "feature") if letters == "bf" else ("input_feature", "output_feature")
        axes = [numbers.get(f"{side}_{name}_dimension", 0) for name in names]
        spatial = _integers(numbers.get(f"{side}_spatial_dimensions", [])) or []
        if _integers(axes) is None:
            return None
        labelled = zip([*axes, *spatial], [*letters, *map(str, range(len(spatial)))], strict=True)
        parts.append("".join(letter for _, letter in sorted(labelled)))
    return "{}_{}->{}".format(*parts)


def _convolution(node: Node, raw: dict[str, Any], form: Form) -> None:
    layout = _layout(raw.get("dim_numbers", raw.get("dimension_numbers"))) or "?"
    shapes = Factors(operand_shape(node, 0), operand_shape(node, 1), result_shape(node))
    letters = layout.partition("_")[2].partition("->")[0]
    kernel = sorted(pair for pair in zip(letters, shapes.weight or (), strict=False) if pair[0].isdigit())
    pretty = raw.get("window")
    sizes = _integers([size for _, size in kernel])
    window = None if sizes is None else _window(pretty if isinstance(pretty, dict) else raw, sizes)
    if window is None:
        node.settings = {"layout": layout, "macs": None, "padding": None}
    else:
        node.settings = conv_settings(layout, window, raw.get("feature_group_count", 1), shapes)


def _reduce_window(node: Node, raw: dict[str, Any], form: Form) -> None:
    window = _window(raw, _integers(raw.get("window_dimensions")) or [])
    node.settings = pool_settings(raw.get("reducer"), window or [], operand_shape(node, 0))


def _dot(node: Node, raw: dict[str, Any], form: Form) -> None:
    operand = operand_shape(node, 0)
    node.settings = {"inner_size": operand[-1] if operand else None}


def _dot_general(node: Node, raw: dict[str, Any], form: Form) -> None:
    numbers = raw.get("dot_dimension_numbers", raw.get("ragged_dot_dimension_numbers"))
    contracted: Any = None
    if "contracting_dims" in raw:
        left = str(raw["contracting_dims"]).partition("x")[0]
        contracted = [int(axis) for axis in re.findall(r"\d{1,9}", left)]
    elif isinstance(numbers, dict):
        inner = numbers.get("dot_dimension_numbers")
        contracted = (inner if isinstance(inner, dict) else numbers).get("lhs_contracting_dimensions", [])
        if numbers.get("lhs_ragged_dimensions") == contracted:
            contracted = None  # each group has only a share of the contracted axis
    elif str(numbers).endswith("dot<>"):
        contracted = []
    node.settings = {"inner_size": inner_size(operand_shape(node, 0), contracted)}


def _custom_call(node: Node, raw: dict[str, Any], form: Form) -> None:
    node.target = form.symbol or str(raw.get("call_target_name", ""))


def _composite(node: Node, raw: dict[str, Any], form: Form) -> None:
    """Its name is not looked up, since its body tells what it does."""
    node.attrs = {"target": str(form.bare[0] if form.bare else raw.get("name"))}


def _torch_operator(node: Node, raw: dict[str, Any], form: Form) -> None:
    """An op that the dialect lacks, such as one of ONNX before it is converted."""
    node.target = str(form.bare[0] if form.bare else raw.get("name", ""))
    for key in [key for key in raw if key.startswith(_ONNX_PREFIX)]:
        raw[key.removeprefix(_ONNX_PREFIX)] = raw.pop(key)


def _tosa_window(node: Node, raw: dict[str, Any], form: Form) -> None:
    """TOSA lists the padding axis by axis. That of a transposed conv adds to the result."""
    if padding := _integers(raw.get("pad")):
        node.settings = {"padding": padding[::2] + padding[1::2]}
    elif added := _integers(raw.get("out_pad")):
        node.settings = {"padding": [-amount for amount in added[::2] + added[1::2]]}


_Describer = Callable[[Node, dict[str, Any], Form], None]
_XLA_DESCRIBERS: dict[str, _Describer] = {
    **dict.fromkeys(("compare", "broadcast_compare"), _compare),
    **dict.fromkeys(("convolution", "dynamic_conv"), _convolution),
    **dict.fromkeys(("dot_general", "ragged_dot"), _dot_general),
    "get_tuple_element": _get_tuple_element,
    "reduce_window": _reduce_window,
    "dot": _dot,
    "custom_call": _custom_call,
    "composite": _composite,
}
_TOSA_WINDOWS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d", "max_pool2d")
_DESCRIBERS: dict[str, _Describer] = {
    **{f"tosa.{name}": _tosa_window for name in _TOSA_WINDOWS},
    **dict.fromkeys(_PREDICATES, _arith_compare),
    "torch.operator": _torch_operator,
}
