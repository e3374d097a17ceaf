"""The annotations of FX values: `f32[s0, 16][16, 1]cuda:0`, `Sym(s0)`, `torch.Tensor`."""

import re
from functools import lru_cache

from graphdb.ingest.readers.pytorch import DTYPES, size_or_none
from graphdb.ingest.readers.scanning import split_commas
from graphdb.ir import UNKNOWN_TYPE, Sort, TensorType

# A subclass wraps the annotation of its tensor: `DTensor(f32[8], S(0))`.
_TENSOR = re.compile(r"(?:\w++\()?([a-z]++[0-9]\w*+)\[([^][]*+)\](?:\[([^][]*+)\])?([a-z]++(?::[0-9]++)?)?")
_TENSOR_CLASS = re.compile(r"(?:(?:typing[._])?Optional\[)?[\w.]*(?:Tensor|Parameter)(?:\]| \| None)?")
_PLAIN = re.compile(r"Sym\(|(?:torch\.)?(?:Sym(?:Int|Float|Bool)|Size|dtype|device|int|float|bool|str)$")
_SYMBOLIC = re.compile(r"Sym\((.*)\)")
_CONTAINER = re.compile(r"(?:typing[._])?(?:list|tuple|dict|sequence)\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def parse_annotation(text: str | None) -> tuple[Sort, TensorType]:
    if text is None:
        return Sort.UNKNOWN, UNKNOWN_TYPE
    text = _unquoted(text)
    if tensor := _TENSOR.match(text):
        return Sort.TENSOR, _tensor_type(*tensor.groups())
    if _PLAIN.match(text):
        return Sort.PLAIN, UNKNOWN_TYPE
    if _CONTAINER.match(text):
        return Sort.CONTAINER, UNKNOWN_TYPE
    return Sort.TENSOR if _TENSOR_CLASS.fullmatch(text) else Sort.UNKNOWN, UNKNOWN_TYPE


def printed_sizes(text: str | None) -> tuple[list[str], list[str]] | None:
    """The sizes and the strides in a tensor's annotation, as they are printed."""
    tensor = _TENSOR.match(_unquoted(text or ""))
    return (split_commas(tensor[2]), split_commas(tensor[3] or "")) if tensor else None


def printed_number(text: str | None) -> str | None:
    """The expression of a symbolic number or condition: `2*s0` for `Sym(2*s0)`."""
    number = _SYMBOLIC.fullmatch(_unquoted(text or ""))
    return number[1] if number else None


def is_symbolic(text: str | None) -> bool:
    return parse_annotation(text)[1].dims is not None or printed_number(text) is not None


def _unquoted(text: str) -> str:
    """The `graph():` form can print a class and then the quoted annotation."""
    return text.strip().rstrip("\"'").rpartition('"')[2].lstrip("'")


def _tensor_type(dtype: str, dims: str, strides: str | None, device: str | None) -> TensorType:
    sizes = split_commas(dims)
    shape = tuple(map(size_or_none, sizes))
    symbols = tuple(text if size is None else None for text, size in zip(sizes, shape, strict=True))
    return TensorType(
        DTYPES.get(dtype),
        shape,
        symbols if None in shape else None,
        tuple(map(size_or_none, split_commas(strides))) if strides else None,
        device,
    )
