"""The shared attributes of `schema.attributes`: one name and one form for a setting in every format."""

from typing import Any

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import integers, is_passed, setting
from graphdb.analysis.strides import static
from graphdb.analysis.windows import window_attributes
from graphdb.schema.kinds import FAMILY_OF

_WINDOWED = {"Conv", "ConvTranspose", "ConvGrad", "MaxPool", "AvgPool", "LpPool", "ReduceWindow"}
_WITH_AXIS = {
    *("Softmax", "LogSoftmax", "Hardmax", "Glu", "Concat", "Split", "Slice", "Gather", "Scatter"),
    *("TopK", "Sort", "ArgMax", "ArgMin", "CumSum", "CumProd", "CumMax", "CumMin"),
}
_WITH_AXES = {"Squeeze", "Unsqueeze", "Flip"}
# These count their axes in the result, which may have more than the operand.
_AXES_OF_RESULT = {"Unsqueeze", "Concat"}
# In other families a setting `activation` is a part of the op, as in a recurrent cell, and nothing fused.
_FUSING = {"Convolution", "Product", "Norm", "Pool", "Elementwise", "Layout"}


def fill_attributes(analysis: Analysis) -> None:
    """Fill `Op.attributes`."""
    for op in analysis.ops:
        if op.computes:
            found = _attributes(analysis, op)
            if op.family != "Activation" and (activation := _activation(analysis, op)):
                found = (found or {}) | {"activation": activation}
            if found:
                op.attributes = {name: value for name, value in found.items() if value is not None}


def _attributes(analysis: Analysis, op: Op) -> dict[str, Any] | None:
    kind = op.kind
    if kind in _WINDOWED:
        return window_attributes(analysis, op)
    if kind == "Transpose":
        return {"perm": _permutation(analysis, op) or _permutation_from_shapes(op)}
    if kind in _WITH_AXIS:
        axis = _axes(op, setting(analysis, op, "axis"))
        return {"axis": axis[0] if axis and len(axis) == 1 else None, "keepdims": _keepdims(analysis, op)}
    if kind in _WITH_AXES:
        return {"axes": _axes(op, _gathered(analysis, op, "axes"))}
    if op.family == "Reduction":
        return {"axes": _axes(op, setting(analysis, op, "axes")), "keepdims": _keepdims(analysis, op)}
    if op.family == "Norm":
        epsilon, groups = setting(analysis, op, "epsilon"), integers(setting(analysis, op, "groups"))
        return {
            "epsilon": float(epsilon) if isinstance(epsilon, float) and 0 <= epsilon < 1 else None,
            "groups": groups[0] if groups else None,
        }
    return None


def _activation(analysis: Analysis, op: Op) -> str | None:
    """The kind of the activation that is fused into `op`."""
    if op.entry.activation or not (op.node.raw or op.node.literals or op.node.settings):
        return op.entry.activation
    value = setting(analysis, op, "activation") if op.family in _FUSING or op.node.settings else None
    if value is None:
        return None
    word = str(value)
    kind = op.entry.conventions.activations.get(word.lower()) or word
    if FAMILY_OF.get(kind) != "Activation":
        kind = analysis.look_up(word, None).kind
    return kind if FAMILY_OF[kind] == "Activation" else None


def _gathered(analysis: Analysis, op: Op, name: str) -> Any:
    """A setting that may be spread over all further operands, as in `x.permute(0, 2, 1)`."""
    value = setting(analysis, op, name)
    spread = [literal for port, literal in (op.node.literals or {}).items() if isinstance(port, int)]
    return spread if isinstance(value, int) and len(spread) > 1 else value


def _keepdims(analysis: Analysis, op: Op) -> bool | None:
    keepdims = setting(analysis, op, "keepdims") if op.family == "Reduction" else None
    return bool(keepdims) if keepdims in (0, 1) else None


def _rank(op: Op) -> int | None:
    tensor: Tensor | None
    if op.kind in _AXES_OF_RESULT or not op.operands:
        tensor = op.results[0] if op.results else None
    else:
        tensor = op.operand("input") or op.operands[0].tensor
    return None if tensor is None or tensor.type.shape is None else len(tensor.type.shape)


def _axes(op: Op, value: Any) -> list[int] | None:
    axes, rank = integers(value), _rank(op)
    if axes is None or not rank:
        return axes
    return [axis % rank for axis in axes] if all(-rank <= axis < rank for axis in axes) else None


def _permutation(analysis: Analysis, op: Op) -> list[int] | None:
    rank = _rank(op)
    if is_passed(analysis, op, "perm"):
        perm = integers(_gathered(analysis, op, "perm")) or []
        perm = [axis + len(perm) if axis < 0 else axis for axis in perm]
        return perm if perm and sorted(perm) == list(range(len(perm))) else None
    if rank is None:
        return None
    if setting(analysis, op, "reversed"):
        return list(reversed(range(rank)))
    swapped = _axes(op, [setting(analysis, op, "first_axis"), setting(analysis, op, "second_axis")])
    if not swapped or not rank:
        return None
    perm = list(range(rank))
    perm[swapped[0]], perm[swapped[1]] = swapped[1], swapped[0]
    return perm


def _permutation_from_shapes(op: Op) -> list[int] | None:
    """Where no two sizes are equal, the shapes alone tell an order that the dump does not print."""
    operand = op.operand("input") or (op.operands[0].tensor if len(op.operands) == 1 else None)
    before = static(operand.type.shape) if operand else None
    after = static(op.results[0].type.shape) if op.results else None
    if not before or not after or len(set(before)) < len(before) or sorted(before) != sorted(after):
        return None
    axis_of_size = {size: axis for axis, size in enumerate(before)}
    return [axis_of_size[size] for size in after]
