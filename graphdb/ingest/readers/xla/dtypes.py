"""Sizes, and element types, which XLA and MLIR spell nearly alike: `u8` and `ui8`."""

import re
from functools import lru_cache

from graphdb.ir import DTYPE_BITS, Shape

MAX_RANK = 100  # beyond it a shape counts as unknown

_ELEMENT = re.compile(r"([a-z]++)(\d++)(e\d\w*+)?")
_FAMILIES = {"f": "float", "bf": "bfloat", "c": "complex", "u": "uint", "ui": "uint"}
_FAMILIES |= dict.fromkeys(("s", "si", "i"), "int")
_IRREGULAR = {
    "pred": "bool",
    "i1": "bool",
    "index": "int64",
    "tf32": "float32",
    "complex<f16>": "complex32",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    "f8e8m0fnu": "float8_e8m0",
    "f4e2m1fn": "float4_e2m1",
    "f6e2m3fn": "float6_e2m3",
    "f6e3m2fn": "float6_e3m2",
}


def sizes_of(dims: list[str]) -> Shape | None:
    """Whatever is no number, such as `?` or `<=8`, is a dynamic size."""
    if len(dims) > MAX_RANK:
        return None
    return tuple(int(dim) if dim.isdecimal() and len(dim) < 20 else None for dim in dims)


@lru_cache(maxsize=256)
def dtype_named(element: str) -> str | None:
    element = element.lower()
    match = _ELEMENT.fullmatch(element)
    if element in _IRREGULAR or not match or match[1] not in _FAMILIES:
        return _IRREGULAR.get(element)
    dtype = _FAMILIES[match[1]] + match[2] + (f"_{match[3]}" if match[3] else "")
    return dtype if dtype in DTYPE_BITS else None
