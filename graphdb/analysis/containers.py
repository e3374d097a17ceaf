"""What a value holds, as far as tensors go."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from graphdb import ir
from graphdb.analysis.objects import Op, Tensor


@dataclass(slots=True, eq=False)
class Packed:
    """A list or tuple that the graph builds from other values."""

    items: list[Content]
    in_order: bool = True  # false if the dump does not tell which item is at which index
    added_by: dict[int, Op] = field(default_factory=dict)  # for items put in later, by index


@dataclass(slots=True, eq=False)
class Returned:
    """A list or tuple that an op or input yields. Its members become known as the graph takes them out."""

    op: Op
    value: ir.Value
    is_nested: bool = False
    members: dict[object, Content] = field(default_factory=dict)


# None for a value that holds no tensor.
Content = Tensor | Packed | Returned | None


def leaves(content: Content) -> Iterator[Tensor | Returned]:
    """The tensors in `content` in order, and the returned containers of which no member is known."""
    pending, seen = [content], set()
    while pending:
        item = pending.pop()
        if isinstance(item, Tensor):
            yield item
        elif item is not None and item not in seen:  # a list can be put into itself
            seen.add(item)
            members = item.items if isinstance(item, Packed) else list(item.members.values())
            if isinstance(item, Returned) and not any(members):
                yield item
            pending += reversed(members)


def next_port(op: Op) -> int:
    """A port for a member whose index is not its port."""
    taken = op.results[-1].port + 1 if op.results else 0
    return max(taken, len(op.results), len(op.node.outputs) if len(op.node.outputs) > 1 else 0)
