"""What a dump can say about a tensor's type."""

from math import prod
from typing import NamedTuple

Shape = tuple[int | None, ...]

# Every spelling of `tensor.dtype`, with the bits of one element. Strings have no fixed size.
DTYPE_BITS: dict[str, int | None] = {
    "bool": 8,
    "string": None,
    **{f"int{bits}": bits for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"uint{bits}": bits for bits in (1, 2, 3, 4, 6, 8, 16, 32, 64)},
    **{f"float{bits}": bits for bits in (16, 32, 64)},
    **{f"complex{bits}": bits for bits in (32, 64, 128)},
    **{f"float8_{layout}": 8 for layout in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0")},
    **{f"float8_{layout}": 8 for layout in ("e4m3", "e4m3b11fnuz", "e3m4")},
    **{f"float6_{layout}": 6 for layout in ("e2m3", "e3m2")},
    "bfloat16": 16,
    "float4_e2m1": 4,
    "float4_e2m1_x2": 8,
    "nf4": 4,
}
# The dtypes with two numbers in each element, and the dtype of those numbers.
PACKED_DTYPES = {"float4_e2m1_x2": "float4_e2m1"}

LARGEST_BIGINT = 2**63 - 1


class TensorType(NamedTuple):
    """Each part is None where the dump does not tell it."""

    dtype: str | None = None  # a key of DTYPE_BITS
    shape: Shape | None = None  # None for a dynamic dimension, () for a scalar
    dims: tuple[str | None, ...] | None = None  # the symbols or bounds of dynamic dimensions
    strides: Shape | None = None
    device: str | None = None

    @property
    def elements(self) -> int | None:
        shape = self.shape
        return None if shape is None or None in shape else prod(shape)  # type: ignore[arg-type]

    @property
    def numbers_per_element(self) -> int:
        return 2 if self.dtype in PACKED_DTYPES else 1

    @property
    def bytes(self) -> int | None:
        elements, bits = self.elements, DTYPE_BITS.get(self.dtype or "")
        return None if elements is None or bits is None else (elements * bits + 7) // 8


UNKNOWN_TYPE = TensorType()
