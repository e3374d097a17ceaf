"""The order of the axes in the operand, weight and result of a convolution or pool."""

import re
from typing import NamedTuple, Self

from graphdb.ir.types import Shape

_LAYOUT = re.compile(r"([bf*0-9]+|\?)(?:_([oig*0-9]+))?->([bf*0-9]+|\?)")


class Layout(NamedTuple):
    """Written `b01f_01io->b01f`, with a letter for each axis. A pool has no weight: `b*f->b*f`.

    Operand and result have `b` for the batch and `f` for the channels, or are `?` if their order is unknown.
    A weight has `o` for output channels, `i` for input channels and `g` for groups. Digits count the spatial
    axes, and `*` stands for all of them in order.
    """

    operand: str = "bf*"
    weight: str = "oi*"
    result: str = "bf*"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = _LAYOUT.fullmatch(text)
        if not match or any(len(set(part)) < len(part) for part in match.groups("")):
            return None
        return cls(match[1], match[2] or "oi*", match[3])

    def __str__(self) -> str:
        return f"{self.operand}_{self.weight}->{self.result}"


def sizes_by_axis(axes: str, shape: Shape | None, spatial_rank: int) -> dict[str, int | None]:
    """The sizes of `shape` by their letters in one part of a layout. A leading batch axis may be missing."""
    letters = [
        name for letter in axes for name in (spatial_axes(spatial_rank) if letter == "*" else [letter])
    ]
    if shape is None or axes == "?" or len(shape) < len(letters) - axes.count("b", 0, 1):
        return {}
    return dict(zip(reversed(letters), reversed(shape), strict=False))


def spatial_axes(spatial_rank: int) -> list[str]:
    return [str(axis) for axis in range(spatial_rank)]
