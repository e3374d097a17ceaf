"""XLA's shapes: an array's type with its layout, or a tuple of shapes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from graphdb.ingest.readers.xla.dtypes import MAX_RANK, dtype_named
from graphdb.ir import UNKNOWN_TYPE, TensorType

_LAYOUT = r"\{(?:[^{}=\n]++|\{[^{}\n]*+\})*+\}"
ARRAY = rf"[a-z]\w*+\[[^][\n]*+\](?:{_LAYOUT})?+"
_PIECE = re.compile(rf"(?<!\w)([a-z]\w*+)\[([^][\n]*+)\]({_LAYOUT})?+|b?\(|\)")
_COMMENT = re.compile(r"/\*[^*]*+\*/")
_NO_TENSORS = ("token", "opaque")


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    type: TensorType = UNKNOWN_TYPE
    element: str = ""  # XLA's word for the element type
    layout: str | None = None  # None if it is plain row-major
    members: tuple[Shape, ...] | None = None  # of a tuple
    leaves: int = 1

    @property
    def is_tensor(self) -> bool:
        return self.members is None and self.element not in _NO_TENSORS


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape:
    """The brackets of `text` must be balanced. A buffer, `b(f32[8])`, is read as its array."""
    open_tuples: list[tuple[str, list[Shape]]] = [("", [])]
    for piece in _PIECE.finditer(text):
        if piece[1]:
            open_tuples[-1][1].append(_array(piece[1], piece[2], piece[3]))
        elif piece[0] != ")":
            open_tuples.append((piece[0], []))
        elif len(open_tuples) > 1:
            opening, members = open_tuples.pop()
            whole = Shape(members=tuple(members), leaves=sum(member.leaves for member in members))
            open_tuples[-1][1].append(members[0] if opening == "b(" and members else whole)
    return next(iter(open_tuples[0][1]), Shape())


def _array(element: str, sizes: str, layout: str | None) -> Shape:
    dims = [dim.strip() for dim in _COMMENT.sub("", sizes).split(",")] if sizes.strip() else []
    if len(dims) > MAX_RANK:
        return Shape(TensorType(dtype_named(element)), element)
    shape = tuple(int(dim) if dim.isdecimal() and len(dim) < 20 else None for dim in dims)
    bounds = tuple(dim if dim.startswith("<=") else None for dim in dims)
    row_major = "{" + ",".join(map(str, reversed(range(len(dims))))) + "}"
    is_plain = layout is None or layout.replace(" ", "") == row_major
    type = TensorType(dtype_named(element), shape, bounds if any(bounds) else None)
    return Shape(type, element, None if is_plain else layout)
