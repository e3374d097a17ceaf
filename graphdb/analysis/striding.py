"""Following the strides of tensors from op to op, where the dump does not print them."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from math import isqrt, prod
from operator import attrgetter

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import integers, is_passed, setting
from graphdb.analysis.strides import (
    Sizes,
    broadcast_strides,
    channels_last_order,
    dense_strides,
    elementwise_strides,
    has_channels_last,
    is_dense,
    reshaped_strides,
    static,
)
from graphdb.analysis.views import Viewing, view_strides
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import DTYPE_BITS

_ROW_MAJOR: Sizes = ()  # stands for the strides of a contiguous tensor, whose shape may be unknown
_MAX_RANK = 64  # PyTorch's own limit for most ops
_MAX_ELEMENTWISE_OPERANDS = 8

# Views of these kinds may leave gaps or change the order of elements.
_SCATTERS = {"Transpose", "Slice", "Split", "Expand", "Diagonal", "Complex", "Im2Col"}
# Unless a trait says otherwise, a new tensor of these families has its axes in the order of all its operands.
_ELEMENTWISE = {"Elementwise", "Activation", "Conversion"}
# These may be told how to lay out a new tensor.
_TAKES_FORMAT = {"Copy", "Cast", "Fill", "Random"}
_TENSOR = attrgetter("tensor")
_PRODUCT = re.compile(r"\w{1,18}(?:\*\w{1,18}){0,8}", re.ASCII)


class Striding:
    """The strides of the tensors so far. Each question gives None if the dump does not tell its answer."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._strided: dict[Tensor, Sizes | None] = {}  # the tensors that are not known to be row-major
        self._stand_ins: dict[str, int] = {}
        self._primes = _primes()

    def shape(self, tensor: Tensor) -> Sizes | None:
        """With a prime for each symbol, so that sizes divide only where they do for all its values."""
        shape, dims = tensor.type.shape, tensor.type.dims
        if shape is None or len(shape) > _MAX_RANK:
            return None
        if not dims or len(dims) != len(shape):
            return static(shape)
        axes = zip(shape, dims, strict=True)
        return static([self._stand_in(dim) if size is None and dim else size for size, dim in axes])

    def strides(self, tensor: Tensor) -> Sizes | None:
        if tensor in self._strided:
            return self._strided[tensor]
        shape = self.shape(tensor)
        return None if shape is None else dense_strides(shape)

    def is_contiguous(self, tensor: Tensor, channels_last: bool = False) -> bool | None:
        if tensor not in self._strided and not channels_last:
            return True
        shape, strides = self.shape(tensor), self.strides(tensor)
        if shape is None or strides is None:
            return None
        return is_dense(shape, strides, channels_last_order(len(shape)) if channels_last else None)

    def has_channels_last(self, tensor: Tensor) -> bool | None:
        if tensor not in self._strided:
            return False
        if tensor.type.shape is not None and len(tensor.type.shape) not in (4, 5):
            return False
        shape, strides = self.shape(tensor), self._strided[tensor]
        return None if shape is None or strides is None else has_channels_last(shape, strides)

    def allows_view(self, source: Tensor, result: Tensor) -> bool | None:
        """Whether the shape of `result` can be strided over `source`."""
        if self.is_contiguous(source):
            return True
        shape, strides, new_shape = self.shape(source), self._strided[source], self.shape(result)
        if shape is None or new_shape is None or prod(shape) != prod(new_shape):
            return None
        if strides is None:
            # Splitting axes works with any strides, even with these, which let no two axes merge.
            return None if reshaped_strides(shape, (1,) * len(shape), new_shape) is None else True
        return reshaped_strides(shape, strides, new_shape) is not None

    def follow(self, op: Op, sources: Mapping[Tensor, Tensor]) -> None:
        """Work out the strides of each result of `op`, given whose memory it uses."""
        is_strided = not self._strided.keys().isdisjoint(map(_TENSOR, op.operands))
        if is_strided and op.kind == "Output" and op.block.owner:
            for tensor in op.block.owner.results:
                self._record(tensor, None)
        by_place = _operands_by_place(op) if is_strided and len(op.results) > 1 else {}
        channels_last = wants_channels_last(self._analysis, op) if op.kind in _TAKES_FORMAT else None
        for tensor in op.results:
            printed = tensor.type.strides
            if printed and None not in printed and static(tensor.type.shape):
                strides = static(printed)
            elif tensor.value.bound_to:
                strides = self._strides_of_body_input(tensor)
            elif op.family == "Numerics" or (op.entry.traits and Trait.OWN_STRIDES in op.entry.traits):
                strides = None
            elif "strides" in op.entry.operands and is_passed(self._analysis, op, "strides"):
                strides = static(integers(setting(self._analysis, op, "strides")))
            elif tensor in sources:
                strides = self._strides_of_view(op, tensor, sources[tensor])
            elif channels_last is not None:
                strides = self._in_format(tensor, channels_last)
            elif is_strided and not (op.node.bodies and op.family == "Control"):
                strides = self._kept_strides(op, tensor, by_place.get(tensor.port))
            else:
                strides = _ROW_MAJOR
            if strides != _ROW_MAJOR or printed:
                self._record(tensor, strides)

    def _record(self, tensor: Tensor, strides: Sizes | None) -> None:
        """What the dump prints comes first. Of dynamic strides it gives too little to use, but may refute."""
        shape, printed = self.shape(tensor), tensor.type.strides
        if printed and shape and len(printed) == len(shape):
            followed = dense_strides(shape) if strides == _ROW_MAJOR else strides
            if None not in printed:
                strides = static(printed)
            elif followed and not _agree(tensor, shape, followed):
                strides = None
        elif printed and printed[-1] != 1:
            strides = None
        if strides == _ROW_MAJOR or (shape is not None and strides == dense_strides(shape)):
            self._strided.pop(tensor, None)
        elif shape is None or strides is None or len(strides) != len(shape):
            self._strided[tensor] = None
        else:
            self._strided[tensor] = strides

    def _strides_of_body_input(self, inner: Tensor) -> Sizes | None:
        outer = self._analysis.tensor_of.get(inner.value.bound_to) if inner.value.bound_to else None
        if outer is None or outer not in self._strided:
            return _ROW_MAJOR
        return self._strided[outer] if outer.type.shape == inner.type.shape else None

    def _strides_of_view(self, op: Op, view: Tensor, source: Tensor) -> Sizes | None:
        if source not in self._strided and op.kind not in _SCATTERS:
            return _ROW_MAJOR
        shape, strides, new_shape = self.shape(source), self.strides(source), self.shape(view)
        if shape is None or strides is None or new_shape is None:
            return None
        bits, new_bits = (DTYPE_BITS.get(tensor.type.dtype or "") for tensor in (source, view))
        return view_strides(self._analysis, op, Viewing(shape, strides, new_shape, bits, new_bits))

    def _in_format(self, tensor: Tensor, channels_last: bool) -> Sizes | None:
        if not channels_last:
            return _ROW_MAJOR
        shape = self.shape(tensor)
        return None if shape is None else dense_strides(shape, channels_last_order(len(shape)))

    def _kept_strides(self, op: Op, result: Tensor, items: list[Tensor] | None) -> Sizes | None:
        """Of a new tensor, when an operand is not row-major. `items` are its own, if `op` works on lists."""
        traits = op.entry.traits
        if Trait.CONTIGUOUS_RESULT in traits or result.type.shape == ():
            return _ROW_MAJOR
        if Trait.KEEPS_CHANNELS_LAST in traits:
            return self._kept_format(op, result)
        if Trait.KEEPS_STRIDES in traits:
            if op.kind == "Attention" and not self._runs_fused(op):
                return None
            return self._ordered_like(result, [op.operands[0].tensor])
        if op.family in _ELEMENTWISE:
            operands = items or [flow.tensor for flow in op.operands[:_MAX_ELEMENTWISE_OPERANDS]]
            return self._ordered_like(result, operands)
        return None

    def _runs_fused(self, attention: Op) -> bool:
        """Whether every device has one kernel for it, which lays out the result like the query."""
        operands = [attention.operand(name) for name in ("query", "key", "value")]
        strides = [self.strides(operand) if operand else None for operand in operands]
        fits = all(each and len(each) == 4 and each[-1] == 1 for each in strides)
        return fits and not setting(self._analysis, attention, "rate")

    def _kept_format(self, op: Op, result: Tensor) -> Sizes | None:
        is_batch_of_images = len(result.type.shape or ()) == 4 and op.entry.spatial_rank in (None, 2)
        if not is_batch_of_images and op.kind != "Concat":
            return None  # it depends on the kernel that runs
        formats = {self.has_channels_last(flow.tensor) for flow in op.operands}
        deciding = op.kind != "Concat"  # a concat's channels are last only if those of every operand are
        if deciding in formats:
            return self._in_format(result, deciding)
        return None if None in formats else self._in_format(result, not deciding)

    def _ordered_like(self, result: Tensor, operands: list[Tensor]) -> Sizes | None:
        if not any(operand in self._strided for operand in operands):
            return _ROW_MAJOR
        if (new_shape := self.shape(result)) is None:
            return None
        broadcast = []
        for operand in operands:
            shape, strides = self.shape(operand), self.strides(operand)
            repeated = (
                None if shape is None or strides is None else broadcast_strides(shape, strides, new_shape)
            )
            if repeated is None:
                return None
            broadcast.append(repeated)
            if shape == new_shape and 0 not in repeated:
                break  # this operand orders all the axes
        return elementwise_strides(new_shape, broadcast)

    def _stand_in(self, dim: str) -> int:
        factors = dim.split("*") if _PRODUCT.fullmatch(dim) else [f"({dim})"]
        for factor in factors:
            if factor not in self._stand_ins:
                self._stand_ins[factor] = int(factor) if factor.isdigit() else next(self._primes)
        return prod(self._stand_ins[factor] for factor in factors)


def wants_channels_last(analysis: Analysis, op: Op) -> bool | None:
    """False if `op` asks for a contiguous result, and None if it asks for no format."""
    memory_format = str(setting(analysis, op, "memory_format"))
    if "channels_last" in memory_format:
        return True
    return False if "contiguous" in memory_format else None


def _operands_by_place(op: Op) -> dict[int, list[Tensor]]:
    """For an op on lists of tensors, the items at each place."""
    places: dict[int, list[Tensor]] = {}
    for flow in op.operands:
        if flow.position is not None:
            places.setdefault(flow.position, []).append(flow.tensor)
    return places


def _agree(tensor: Tensor, shape: Sizes, strides: Sizes) -> bool:
    axes = zip(shape, strides, tensor.type.strides or (), strict=True)
    return all(size == 1 or printed in (None, stride) for size, stride, printed in axes)


def _primes() -> Iterator[int]:
    """Those that are too large to divide a usual size."""
    return (n for n in count(10_001, 2) if all(n % factor for factor in range(3, isqrt(n) + 1, 2)))
