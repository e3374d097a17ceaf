"""The totals of a model. Each is None where it could count nothing."""

from itertools import accumulate
from math import prod

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import integers, setting
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import LARGEST_BIGINT

# Called as a module, these may keep weights to themselves, as norms do.
_MODULES_WITH_WEIGHTS = {"Gather", "EmbeddingBag", "PRelu", "Attention", "Call", "Other"}
_UNPACKED_DTYPES = {"int2", "uint2", "int4", "uint4"}


def add_up(analysis: Analysis) -> None:
    """Fill `Analysis.totals`."""
    totals = analysis.totals
    totals.steps = len(analysis.blocks[0].steps)
    totals.parameters = _parameters(analysis)
    totals.uncosted_ops = sum(op.macs is None for op in analysis.ops)
    macs = sum(op.macs for op in analysis.ops if op.macs)
    totals.macs = macs if macs or not totals.uncosted_ops else None
    _find_peak(analysis)


def _parameters(analysis: Analysis) -> int | None:
    """None unless all are counted: a part would pass for the whole."""
    if analysis.model.weights_among_inputs or any(_hides_weights(op) for op in analysis.ops):
        return None
    weights = (
        t for t in analysis.tensors if t.op.kind == "Parameter" and t.role == "weight" and not t.alias_of
    )
    sizes = [analysis.unpacked.get(tensor, tensor.type.elements) for tensor in weights]
    if None in sizes or not (sizes or analysis.model.prints_settings):
        return None
    return sum(size or 0 for size in sizes)


def count_packed_weights(analysis: Analysis) -> None:
    """Fill `Analysis.unpacked`. Only the op that reads such a weight can tell how many numbers it has."""
    for op in analysis.ops:
        if Trait.PACKS_WEIGHT not in op.entry.traits or (weight := op.operand("weight")) is None:
            continue
        if weight.type.dtype not in _UNPACKED_DTYPES:
            sizes = integers([setting(analysis, op, name) for name in ("rows", "columns")])
            analysis.unpacked.setdefault(weight, prod(sizes) if sizes and min(sizes) > 0 else None)


def _hides_weights(op: Op) -> bool:
    """Whether the op must, or may well, use weights that the dump does not declare."""
    if op.step is None or op.node.bodies:
        return False
    if Trait.HOLDS_WEIGHTS in op.entry.traits:
        return True
    if (op.family == "Norm" or op.kind in _MODULES_WITH_WEIGHTS) and op.node.calls_module:
        return True
    if op.family not in ("Convolution", "Recurrent") and op.kind != "MatMul":
        return False
    weights = [flow.tensor for flow in op.operands if flow.name == "weight"]
    undeclared = any(
        w.owner.op.kind == "Fill" or (w.role == "input" and not w.op.block.owner) for w in weights
    )
    return undeclared or (len(op.operands) < 2 and not any(f.operand == "weight" for f in op.operands))


def _find_peak(analysis: Analysis) -> None:
    totals, main = analysis.totals, analysis.blocks[0]
    changes = [0] * (len(main.steps) + 1)
    sized: list[Tensor] = []
    unsized = 0
    for op in main.steps:
        for tensor in op.results:
            if not (steps := tensor.live_steps):
                continue
            if (size := tensor.bytes) is None:
                unsized += 1
                continue
            sized.append(tensor)
            changes[steps.start] += size
            changes[steps.stop] -= size
    totals.unsized_tensors = unsized
    if unsized and all(map(_is_side_value, sized)) and _has_dynamic_input(analysis):
        return  # the few bytes of shapes and scales would pass for the peak
    live = list(accumulate(changes))
    if sized and max(live) <= LARGEST_BIGINT:
        totals.peak_bytes = max(live)
        totals.peak_step = live.index(totals.peak_bytes)


def _is_side_value(tensor: Tensor) -> bool:
    shape = tensor.type.shape
    return shape is not None and (len(shape) < 2 or tensor.type.dtype == "int64")


def _has_dynamic_input(analysis: Analysis) -> bool:
    inputs = (tensor.type.shape for tensor in analysis.tensors if tensor.role == "input")
    return any(shape is None or None in shape for shape in inputs)
