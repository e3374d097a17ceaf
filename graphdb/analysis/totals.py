"""The totals of a model. Each is None where it counts nothing, or where a part would pass for the whole."""

from collections.abc import Iterable

from graphdb.analysis.lifetimes import live_bytes
from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.packing import numbers_in
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import LARGEST_BIGINT
from graphdb.schema.kinds import FAMILIES

# Called as a module, these may keep weights to themselves, as norms do.
_MODULES_WITH_WEIGHTS = {"Gather", "EmbeddingBag", "PRelu", "Attention", "Call", "Other"}
_NEED_WEIGHTS = {"MatMul", "MoE", *FAMILIES["Convolution"].kinds, *FAMILIES["Recurrent"].kinds}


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
    steps = [op for block in analysis.blocks for op in block.steps if not op.node.bodies]
    layers = [op for op in steps if op.kind in _NEED_WEIGHTS]
    if any(map(_holds_weights, steps)) or any(map(_lacks_weight, layers)):
        return
    # A reader may declare an input of the main graph to be a weight or a constant, and leave it an Input.
    stored = [tensor for tensor in inputs if tensor.role != "input"]
    stored += (tensor for tensor in analysis.tensors if tensor.op.kind in ("Parameter", "Constant"))
    stored = [tensor for tensor in stored if not tensor.alias_of]
    stored_bytes = _whole_sum(tensor.bytes for tensor in stored)
    if model.weights_among_inputs or any(map(_takes_input_as_weight, layers)):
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


def _holds_weights(op: Op) -> bool:
    """Whether the op does, or may well, use weights that the dump does not show."""
    if op.node.calls_module and (op.family == "Norm" or op.kind in _MODULES_WITH_WEIGHTS):
        return True
    if op.node.settings and op.node.settings.get("holds_weights"):
        return True
    return bool(op.entry.traits) and Trait.HOLDS_WEIGHTS in op.entry.traits


def _lacks_weight(layer: Op) -> bool:
    for flow in layer.operands:
        if flow.name == "weight" and flow.tensor.owner.op.kind == "Fill":
            return True  # a placeholder for a weight that was stripped
    return len(layer.operands) < 2 and not any(flow.operand == "weight" for flow in layer.operands)


def _takes_input_as_weight(layer: Op) -> bool:
    weights = (flow.tensor for flow in layer.operands if flow.name == "weight")
    return any(weight.role == "input" and not weight.op.block.owner for weight in weights)


def _find_peak(analysis: Analysis, inputs: list[Tensor]) -> None:
    totals, main = analysis.totals, analysis.blocks[0]
    counted = [tensor for op in main.steps for tensor in op.results if tensor.live_steps]
    sized = [tensor for tensor in counted if tensor.bytes is not None]
    totals.unsized_tensors = len(counted) - len(sized)
    if totals.unsized_tensors and (any(map(_is_dynamic, inputs)) or all(map(_is_side_value, sized))):
        return  # what has a size does not grow with the input, and would pass for the peak
    live = live_bytes(main)
    if sized and (peak := max(live)) <= LARGEST_BIGINT:
        totals.peak_bytes = peak
        totals.peak_step = live.index(totals.peak_bytes)


def _is_dynamic(tensor: Tensor) -> bool:
    return tensor.type.shape is not None and None in tensor.type.shape


def _is_side_value(tensor: Tensor) -> bool:
    """Whether it looks like a shape or a scale."""
    shape = tensor.type.shape
    return shape is not None and (len(shape) < 2 or tensor.type.dtype == "int64")
