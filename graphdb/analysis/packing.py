"""Weights that hold several numbers in each element."""

from math import prod

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import integers, setting
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import DTYPE_BITS


def count_packed_weights(analysis: Analysis) -> None:
    """Fill `Analysis.unpacked`. Unless the dtype tells how many numbers there are, only the reader can."""
    for tensor in analysis.tensors:
        if tensor.type.numbers_per_element > 1 and tensor.role == "weight" and tensor.type.elements:
            analysis.unpacked[tensor] = tensor.type.elements * tensor.type.numbers_per_element
    for op in analysis.ops:
        if Trait.PACKS_WEIGHT in op.entry.traits:
            for flow in op.operands:
                if flow.name == "weight" and (DTYPE_BITS.get(flow.tensor.type.dtype or "") or 8) >= 8:
                    _mark(analysis, flow.tensor, _count(analysis, op, flow.tensor))


def numbers_in(analysis: Analysis, tensor: Tensor) -> int | None:
    return analysis.unpacked.get(tensor, tensor.type.elements)


def _count(analysis: Analysis, op: Op, weight: Tensor) -> int | None:
    sizes = integers([setting(analysis, op, name) for name in ("rows", "columns")])
    if sizes and min(sizes) > 0:
        return prod(sizes)
    bits, stored = setting(analysis, op, "bits"), weight.type.bytes
    if type(bits) is int and bits > 0 and stored is not None:
        return stored * 8 // bits
    operand = op.operand("input")
    if op.kind == "MatMul" and operand and operand.type.shape and op.results and op.results[0].type.shape:
        sizes = integers([operand.type.shape[-1], op.results[0].type.shape[-1]])
        return prod(sizes) if sizes else None
    return None


def _mark(analysis: Analysis, weight: Tensor, numbers: int | None) -> None:
    """Mark the stored tensors behind `weight` too. Of one that it is only a part of, the count is unknown."""
    pending = [weight]
    while pending:
        tensor = pending.pop()
        if tensor not in analysis.unpacked:
            analysis.unpacked[tensor] = numbers if tensor.type.elements == weight.type.elements else None
            pending += (*tensor.made_from, tensor.owner)
