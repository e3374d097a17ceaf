"""Short texts for pictures and reports."""

import re
from collections.abc import Mapping, Sequence

from graphdb.display import printable

# XML has no way to write these, though terminals take them.
_NON_CHARACTERS = re.compile("[\ufffe\uffff]")


def shortened(name: str, width: int) -> str:
    """Printable text of at most `width` characters. The end of a name tells more than its start."""
    text = _NON_CHARACTERS.sub("\ufffd", printable(name))
    return text if len(text) <= width else "…" + text[1 - width :]


def format_shape(shape: Sequence[int | None], dims: Sequence[str | None] | None = None) -> str:
    """`[batch, 64, ?]`: a dynamic dimension shows its symbol if it has one."""
    symbols = dims if dims and len(dims) == len(shape) else [None] * len(shape)
    axes = (symbol or "?" if size is None else str(size) for size, symbol in zip(shape, symbols, strict=True))
    return f"[{', '.join(axes)}]"


def format_binding(bound: Mapping[str, int | Sequence[int]]) -> str:
    """`batch=8 input_ids=8,512`, as in the options."""
    return " ".join(
        f"{name}={size if isinstance(size, int) else ','.join(map(str, size))}"
        for name, size in bound.items()
    )
