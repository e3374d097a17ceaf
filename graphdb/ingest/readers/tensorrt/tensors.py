"""A tensor's dtype, shape and layout, from the words in which the inspector describes them."""

import re
from functools import lru_cache
from typing import Any

from graphdb.ir import DTYPE_BITS, LARGEST_BIGINT, Node, TensorType, Value

_DTYPES = {
    **{dtype: dtype for dtype in DTYPE_BITS},
    **dict.fromkeys(("fp32", "float"), "float32"),
    **dict.fromkeys(("fp16", "half"), "float16"),
    **dict.fromkeys(("fp4", "fp4e2m1"), "float4_e2m1"),
    "bf16": "bfloat16",
    "fp8": "float8_e4m3fn",
    "e8m0": "float8_e8m0",
    "double": "float64",
    "floatcomplex": "complex64",
    "doublecomplex": "complex128",
}
_DEVICES = {"Device": "cuda", "Host": "cpu"}
_WIDTHS = {"two": 2, "four": 4, "eight": 8, "sixteen": 16, "thirty-two": 32, "sixty-four": 64}
_VECTORIZED = re.compile(r"([a-z-]{3,12}) wide channel vectorized")
_CHANNEL_MULTIPLE = re.compile(r"channel (?:% ([0-9]{1,3}) == 0|== ([0-9]{1,3}))")
_MOST_AXES = 64


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= LARGEST_BIGINT


def dtype_in(description: Any) -> str | None:
    return _dtype_in(description) if isinstance(description, str) else None


def type_of(tensor: dict[str, Any]) -> TensorType:
    """The dimensions are in the network's order, whatever the layout, and without its padding."""
    sizes, shape = tensor.get("Dimensions"), None
    if isinstance(sizes, list) and len(sizes) <= _MOST_AXES:
        shape = tuple(size if is_count(size) else None for size in sizes)
    dtype = dtype_in(tensor.get("Datatype", tensor.get("Format/Datatype")))
    return TensorType(dtype, shape, device=_DEVICES.get(str(tensor.get("Location"))))


def add_tensor(node: Node, tensor: dict[str, Any]) -> Value:
    value = node.add_output(tensor["Name"], type_of(tensor))
    description = tensor.get("Format", tensor.get("Format/Datatype"))
    if isinstance(description, str):
        value.raw = {"format": description}
        if layout := _layout_in(description):
            value.attrs = {"layout": layout}
    return value


@lru_cache(maxsize=256)
def _dtype_in(description: str) -> str | None:
    return next((_DTYPES[word] for word in re.findall(r"\w+", description.lower()) if word in _DTYPES), None)


@lru_cache(maxsize=256)
def _layout_in(description: str) -> str | None:
    """As TensorRT's TensorFormat names it: `linear`, `chw32`, `hwc8`, `dhwc8` or `dla_linear`."""
    words = description.lower()
    space = "dhw" if "3 spatial" in words else "hw"
    engine = "dla_" if "column stride" in words else ""
    if vectorized := _VECTORIZED.search(words):
        return f"c{space}{_WIDTHS[vectorized[1]]}" if vectorized[1] in _WIDTHS else None
    if "channel major" in words:
        multiple = _CHANNEL_MULTIPLE.search(words)
        return f"{engine}{space}c{multiple[1] or multiple[2] if multiple else ''}"
    return f"{engine}linear" if "row major" in words else None
