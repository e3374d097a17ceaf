"""Finding the tensors that own no memory: views, in-place results and repeats of a stored tensor."""

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import setting
from graphdb.analysis.strides import (
    Sizes,
    dense_strides,
    is_contiguous,
    reshaped_strides,
    static,
    view_strides,
)
from graphdb.analysis.vocabulary import Trait

# Views of these kinds may leave gaps or change the order of elements.
_SCATTERS = {"Transpose", "Slice", "Split", "Expand", "Diagonal", "Complex"}
# New tensors of these families and kinds are laid out like their operand.
_KEEPS_LAYOUT = {"Elementwise", "Activation", "Conversion", "Attention"}

# The strides of each tensor that is not contiguous; None if they cannot be told.
_Layouts = dict[Tensor, Sizes | None]


def find_aliases(analysis: Analysis) -> None:
    """Fill `Tensor.alias_of`, always with the owner itself, and give each alias its owner's role."""
    stored: dict[str, Tensor] = {}
    layouts: _Layouts = {}
    for op in analysis.ops:
        in_place = op.computes and _writes_operand(analysis, op)
        if in_place:
            op.attributes = (op.attributes or {}) | {"in_place": True}
        for tensor in op.results:
            value = tensor.value
            if value.alias_of:
                source = analysis.tensor_of.get(value.alias_of)
            elif value.stored_as and op.family == "Stored":
                source = stored.setdefault(value.stored_as, tensor)
            elif op.operands and not analysis.model.states_aliases:
                source = _shared_operand(analysis, op, tensor, layouts, in_place)
            else:
                source = None
            if source and source.owner is not tensor and (source.op.id <= op.id or op.family == "Stored"):
                tensor.alias_of = source.owner
                tensor.role = source.owner.role
            if tensor.type.strides or layouts or (source and op.kind in _SCATTERS):
                _record_layout(op, tensor, source, layouts)


def _writes_operand(analysis: Analysis, op: Op) -> bool:
    if not op.operands or analysis.model.states_aliases:
        return False
    if Trait.IN_PLACE in op.entry.traits or op.operands[-1].name == "out":
        return True
    return bool(op.node.literals) and setting(analysis, op, "inplace") is True


def _shared_operand(
    analysis: Analysis, op: Op, result: Tensor, layouts: _Layouts, in_place: bool
) -> Tensor | None:
    """The operand whose memory `result` uses, if any."""
    traits = op.entry.traits
    if op.operands[-1].name == "out":
        return op.operands[-1].tensor
    if not traits and not in_place:
        return None
    first = op.operands[0]
    if first.position is not None:  # an op on a list of tensors: each result is the item at its place
        items = (
            flow.tensor for flow in op.operands if flow.port == first.port and flow.position == result.port
        )
        return next(items, None) if in_place else None
    if first.port is None and len(op.operands) > 1:
        first = next((flow for flow in op.operands if flow.tensor.role == "activation"), first)
    shares = in_place or Trait.VIEW in traits or _returns_operand(analysis, op, first.tensor, result, layouts)
    return first.tensor if shares else None


def _returns_operand(analysis: Analysis, op: Op, source: Tensor, result: Tensor, layouts: _Layouts) -> bool:
    traits = op.entry.traits
    if Trait.SELF_UNLESS_TRAINING in traits:
        return setting(analysis, op, "training") in (False, 0) or setting(analysis, op, "rate") == 0
    if Trait.SELF_IF_SAME_TYPE in traits:
        old, new = source.type, result.type
        moves = old.device != new.device if old.device and new.device else _names_device(op)
        return (
            old.dtype is not None
            and old.dtype == new.dtype
            and not moves
            and not setting(analysis, op, "copy")
        )
    if Trait.SELF_IF_CONTIGUOUS in traits:
        return source not in layouts
    if Trait.VIEW_IF_STRIDES_ALLOW in traits:
        if source not in layouts:
            return True
        shape, strides, new_shape = static(source.type.shape), layouts[source], static(result.type.shape)
        return bool(shape and strides and new_shape and reshaped_strides(shape, strides, new_shape))
    return False


def _names_device(op: Op) -> bool:
    """Whether a cast between tensors of unknown devices may be a move from one to another."""
    printed = f"{op.node.op} {op.node.literals}"
    return any(device in printed for device in op.entry.conventions.devices)


def _record_layout(op: Op, tensor: Tensor, source: Tensor | None, layouts: _Layouts) -> None:
    shape, strides = static(tensor.type.shape), static(tensor.type.strides)
    if strides is None or shape is None or len(strides) != len(shape):
        if source and (source in layouts or op.kind in _SCATTERS):
            strides = _strides_of_view(op, tensor, source, layouts)
        elif source or not (strides := _kept_strides(op, shape, layouts)):
            return
    if shape is None or strides is None or len(strides) != len(shape):
        layouts[tensor] = None
    elif not is_contiguous(shape, strides):
        layouts[tensor] = strides


def _strides_of_view(op: Op, view: Tensor, source: Tensor, layouts: _Layouts) -> Sizes | None:
    shape = static(source.type.shape)
    if shape is None:
        return None
    strides = layouts[source] if source in layouts else dense_strides(shape)
    return None if strides is None else view_strides(op, shape, strides, view)


def _kept_strides(op: Op, shape: Sizes | None, layouts: _Layouts) -> Sizes | None:
    if op.family not in _KEEPS_LAYOUT and op.kind not in _KEEPS_LAYOUT:
        return None
    operand = next((flow.tensor for flow in op.operands if flow.tensor.type.shape == shape), None)
    strides = layouts.get(operand) if operand else None
    if shape is None or strides is None or 0 in strides:
        return None
    return dense_strides(shape, sorted(range(len(shape)), key=lambda axis: -strides[axis]))
