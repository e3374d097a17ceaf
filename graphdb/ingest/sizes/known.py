"""What is known of a value before the model runs, and an op's view of its operands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from graphdb.ingest.sizes.formulas import Formula, Size, Sizes
from graphdb.ir import UNKNOWN_TYPE, TensorType

MOST_FOLDED = 64  # elements of a tensor whose value is worked out
MOST_AXES = 64
MOST_ITEMS = 1024  # of a sequence whose items are told apart
LATEST_OPSET = 10_000


class CannotRun(Exception):
    """The operands do not fit the op. The message says how."""


class Untold(Exception):
    """A rule needs something that is not known."""


class Known(NamedTuple):
    """Each part is None where it is not known. A sequence has the dtype and shape that its items share."""

    dtype: str | None = None
    shape: Sizes | None = None
    values: tuple[Any, ...] | None = None  # of a small tensor, flat: numbers, formulas, and None
    extremes: tuple[int, int] | None = None  # the least and greatest element, however large the tensor
    is_container: bool = False
    items: tuple["Known", ...] | None = None  # of a sequence

    @property
    def elements(self) -> int | None:
        sizes = [size for size in self.shape or () if isinstance(size, int)]
        return prod(sizes) if self.shape is not None and len(sizes) == len(self.shape) else None

    @property
    def scalar(self) -> Any:
        return self.values[0] if self.values and len(self.values) == 1 else None

    @property
    def type(self) -> TensorType:
        return UNKNOWN_TYPE if self.is_container else _tensor_type(self.dtype, self.shape)


@lru_cache(maxsize=4096)
def _tensor_type(dtype: str | None, sizes: Sizes | None) -> TensorType:
    if sizes is None:
        return TensorType(dtype)
    shape = tuple(size if isinstance(size, int) else None for size in sizes)
    dims = tuple(str(size) if isinstance(size, Formula) and size.is_named else None for size in sizes)
    return TensorType(dtype, shape, dims if any(dims) else None)


UNKNOWN = Known()


def common(left: Known, right: Known) -> Known:
    """What holds for a value that is one or the other."""
    if left == right:
        return left
    shape = None
    if left.shape is not None and right.shape is not None and len(left.shape) == len(right.shape):
        shape = tuple(a if a == b else None for a, b in zip(left.shape, right.shape, strict=True))
    dtype = left.dtype if left.dtype == right.dtype else None
    return Known(dtype, shape, is_container=left.is_container or right.is_container)


@dataclass(slots=True)
class Call:
    """One op with its operands, in ONNX's terms. A tensor among the attributes is a Known."""

    op: str
    operands: Sequence[Known | None]  # None for one that is left out
    attributes: Mapping[str, Any] = field(default_factory=dict)
    results: int = 1
    domain: str = ""
    opset: int = LATEST_OPSET

    def has(self, port: int) -> bool:
        return port < len(self.operands) and self.operands[port] is not None

    def operand(self, port: int) -> Known:
        return (self.operands[port] if port < len(self.operands) else None) or UNKNOWN

    def shape(self, port: int = 0) -> Sizes:
        shape = self.operand(port).shape
        if shape is None:
            raise Untold
        return shape

    def shapes(self) -> list[Sizes]:
        return [self.shape(port) for port in range(len(self.operands))]

    def integer(self, name: str, default: int | None = None) -> int:
        value = self.attributes.get(name, default)
        if not isinstance(value, int):
            raise Untold
        return value

    def numbers(self, name: str | None, port: int | None = None) -> tuple[Any, ...]:
        """A list that is the attribute `name` in some opsets and an operand in others, or else empty.

        Its length is known, but an item may be a formula or None.
        """
        if name and name in self.attributes:
            return tuple(self.attributes[name])
        if port is None or not self.has(port):
            return ()
        operand = self.operand(port)
        if operand.values is not None:
            return operand.values
        if operand.elements is None or operand.elements > 2 * MOST_AXES:
            raise Untold
        return (None,) * operand.elements

    def integers(self, name: str | None, port: int | None = None) -> tuple[int, ...]:
        """As `numbers`, for a list that must be known in full."""
        numbers = self.numbers(name, port)
        if not all(isinstance(number, int) for number in numbers):
            raise Untold
        return numbers


def axis_in(shape: Sequence[Size], axis: int) -> int:
    """The axis counted from the front."""
    if not -len(shape) <= axis < len(shape):
        raise CannotRun(f"there is no axis {axis} at rank {len(shape)}")
    return axis % len(shape)


def with_size(shape: Sizes, axis: int, size: Size) -> Sizes:
    axis = axis_in(shape, axis)
    return (*shape[:axis], size, *shape[axis + 1 :])


def same_size(what: str, left: Size, right: Size) -> Size:
    """The better known of two sizes that must be equal."""
    if isinstance(left, int) and isinstance(right, int) and left != right:
        raise CannotRun(f"{what} are {left} and {right}")
    if left is None or isinstance(right, int) or (isinstance(left, Formula) and not left.is_named):
        return left if right is None else right
    return left


def check_at_most(what: str, size: Size, limit: Size) -> None:
    if isinstance(size, int) and isinstance(limit, int) and size > limit:
        raise CannotRun(f"{what} is {size}, and can be at most {limit}")
