"""HLO's text for a shape: `f32[8,4]{0,1}`, `token[]`, or a tuple of shapes."""

import re
from functools import lru_cache

from graphdb.ingest.readers.xla.dtypes import dtype_named, sizes_of
from graphdb.ingest.readers.xla.tuples import Shape
from graphdb.ir import Sort, TensorType

_LAYOUT = r"\{(?:[^{}=\n]++|\{[^{}\n]*+\})*+\}"
ARRAY = rf"[a-z]\w*+\[[^][\n]*+\](?:{_LAYOUT})?+"
_PIECE = re.compile(rf"(?<!\w)([a-z]\w*+)\[([^][\n]*+)\]({_LAYOUT})?+|b?\(|\)")
_COMMENT = re.compile(r"/\*[^*]*+\*/")
_NO_TENSORS = ("token", "opaque")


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
            whole = Shape.of_tuple(members)
            open_tuples[-1][1].append(members[0] if opening == "b(" and members else whole)
    return next(iter(open_tuples[0][1]), Shape())


def _array(element: str, sizes: str, layout: str | None) -> Shape:
    if element in _NO_TENSORS:
        return Shape(Sort.PLAIN)
    dims = [dim.strip() for dim in _COMMENT.sub("", sizes).split(",")] if sizes.strip() else []
    bounds = tuple(dim if dim.startswith("<=") else None for dim in dims)
    row_major = "{" + ",".join(map(str, reversed(range(len(dims))))) + "}"
    is_plain = layout is None or layout.replace(" ", "") == row_major
    type = TensorType(dtype_named(element), sizes_of(dims), bounds if any(bounds) else None)
    return Shape(Sort.TENSOR, type, element, None if is_plain else layout)
