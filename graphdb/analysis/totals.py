"""The totals of a model. Each is None where it counts nothing, or where a part would pass for the whole."""

from collections.abc import Iterable

from graphdb.analysis.lifetimes import live_bytes
from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.packing import numbers_in
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import LARGEST_BIGINT

# Called as a module, these may keep weights to themselves, as norms do.
_MODULES_WITH_WEIGHTS = {"Gather", "EmbeddingBag", "PRelu", "Attention", "Call", "Other"}


def add_up(analysis: Analysis) -> None:
    """Fill `Analysis.totals`."""
    totals = analysis.totals
    totals.steps = len(analysis.blocks[0].steps)
    totals.uncosted_ops = sum(op.macs is None for op in analysis.ops)
    macs = sum(op.macs for op in analysis.ops if op.macs)
    totals.macs = macs if macs or not totals.uncosted_ops else None
    inputs = [
        tensor for tensor in analysis.tensors if tensor.op.kind == "Input" and not tensor.op.block.owner
    ]
    _count_weights_and_inputs(analysis, inputs)
    _find_peak(analysis, inputs)


def _count_weights_and_inputs(analysis: Analysis, inputs: list[Tensor]) -> None:
    totals, model = analysis.totals, analysis.model
    # A dump that leaves out settings may leave out its inputs and weights too, so there none is not 0.
    if inputs or model.prints_settings:
        totals.input_bytes = _whole_sum(tensor.bytes for tensor in inputs if tensor.role == "input")
    steps = [op for op in analysis.ops if op.step is not None and not op.node.bodies]
    if any(map(_hides_weights, steps)):
        return
    stored = [tensor for tensor in analysis.tensors if _is_stored(tensor)]
    stored_bytes = _whole_sum(tensor.bytes for tensor in stored)
    if model.weights_among_inputs or any(map(_takes_input_as_weight, steps)):
        totals.resident_bytes = _whole_sum([stored_bytes, totals.input_bytes])
        return
    weights = [tensor for tensor in stored if tensor.role == "weight"]
    if weights or model.prints_settings:
        totals.parameters = _whole_sum(numbers_in(analysis, tensor) for tensor in weights)
        totals.weight_bytes = stored_bytes
        totals.resident_bytes = _whole_sum([stored_bytes, totals.input_bytes])


def _whole_sum(sizes: Iterable[int | None]) -> int | None:
    total = 0
    for size in sizes:
        if size is None:
            return None
        total += size
    return total if total <= LARGEST_BIGINT else None


def _is_stored(tensor: Tensor) -> bool:
    """A reader may declare an input of the main graph to be a weight or a constant, and leave it an Input."""
    op = tensor.op
    is_declared = op.kind == "Input" and not op.block.owner and tensor.role != "input"
    return (op.family == "Stored" or is_declared) and not tensor.alias_of


def _hides_weights(op: Op) -> bool:
    """Whether the op must, or may well, use weights that the dump does not show."""
    if Trait.HOLDS_WEIGHTS in op.entry.traits or (op.node.settings or {}).get("holds_weights"):
        return True
    if op.node.calls_module and (op.family == "Norm" or op.kind in _MODULES_WITH_WEIGHTS):
        return True
    if not _needs_weight(op):
        return False
    if any(flow.name == "weight" and flow.tensor.owner.op.kind == "Fill" for flow in op.operands):
        return True  # a placeholder for a weight that was stripped
    return len(op.operands) < 2 and not any(flow.operand == "weight" for flow in op.operands)


def _takes_input_as_weight(op: Op) -> bool:
    weights = (flow.tensor for flow in op.operands if flow.name == "weight")
    return _needs_weight(op) and any(w.role == "input" and not w.op.block.owner for w in weights)


def _needs_weight(op: Op) -> bool:
    return op.family in ("Convolution", "Recurrent") or op.kind in ("MatMul", "MoE")


def _find_peak(analysis: Analysis, inputs: list[Tensor]) -> None:
    totals, main = analysis.totals, analysis.blocks[0]
    counted = [tensor for op in main.steps for tensor in op.results if tensor.live_steps]
    sized = [tensor for tensor in counted if tensor.bytes is not None]
    totals.unsized_tensors = len(counted) - len(sized)
    if totals.unsized_tensors and (any(map(_is_dynamic, inputs)) or all(map(_is_side_value, sized))):
        return  # what has a size does not grow with the input, and would pass for the peak
    live = live_bytes(main)
    if sized and max(live) <= LARGEST_BIGINT:
        totals.peak_bytes = max(live)
        totals.peak_step = live.index(totals.peak_bytes)


def _is_dynamic(tensor: Tensor) -> bool:
    return tensor.type.shape is not None and None in tensor.type.shape


def _is_side_value(tensor: Tensor) -> bool:
    """Whether it looks like a shape or a scale."""
    shape = tensor.type.shape
    return shape is not None and (len(shape) < 2 or tensor.type.dtype == "int64")
