"""Weights that hold several numbers in each element."""

from math import prod

from graphdb.analysis.objects import Analysis, Op, Tensor, Unpacked
from graphdb.analysis.settings import integers, setting
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import DTYPE_BITS
from graphdb.ir.types import PACKED_DTYPES


def count_packed_weights(analysis: Analysis) -> None:
    """Fill `Analysis.unpacked`. Unless the dtype tells how many numbers there are, only the op can."""
    for tensor in analysis.tensors:
        if tensor.role == "weight" and (packed := PACKED_DTYPES.get(tensor.type.dtype or "")):
            elements = tensor.type.elements
            numbers = None if elements is None else elements * tensor.type.numbers_per_element
            analysis.unpacked[tensor] = Unpacked(numbers, packed)
    for op in analysis.ops:
        if op.entry.traits and Trait.PACKS_WEIGHT in op.entry.traits:
            for flow in op.operands:
                weight = flow.tensor
                if flow.name == "weight" and (DTYPE_BITS.get(weight.type.dtype or "") or 8) >= 8:
                    numbers = _count(analysis, op, weight)
                    _mark(analysis, weight, Unpacked(numbers, _dtype(analysis, op, weight, numbers)))


def numbers_in(analysis: Analysis, tensor: Tensor) -> int | None:
    return analysis.unpacked[tensor].numbers if tensor in analysis.unpacked else tensor.type.elements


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


def _dtype(analysis: Analysis, op: Op, weight: Tensor, numbers: int | None) -> str | None:
    """The numbers are integers, unless a setting says otherwise."""
    dtype = setting(analysis, op, "packed_dtype")
    if dtype is None:
        bits, stored = setting(analysis, op, "bits"), weight.type.bytes
        if bits is None and numbers and stored:
            bits = stored * 8 // numbers
        dtype = f"int{bits}"
    return dtype if isinstance(dtype, str) and dtype in DTYPE_BITS else None


def _mark(analysis: Analysis, weight: Tensor, unpacked: Unpacked) -> None:
    """Mark the stored tensors behind `weight` too. Of one that it is only a part of, the count is unknown."""
    pending = [weight]
    while pending:
        tensor = pending.pop()
        if tensor not in analysis.unpacked:
            is_whole = tensor.type.elements == weight.type.elements
            analysis.unpacked[tensor] = unpacked if is_whole else unpacked._replace(numbers=None)
            pending += (*tensor.made_from, tensor.owner)
