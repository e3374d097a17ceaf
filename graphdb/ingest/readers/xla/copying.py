"""The limit on giving each call its own copy of the function that it calls."""

from collections.abc import Callable
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.scanning import check_depth, excerpt

MAX_ADDED = 2_000_000  # ops, operands and results, beyond those that the text prints


class Extent(NamedTuple):
    """What one function holds, without the functions that it calls."""

    printed: int  # ops, operands and results, as the text has them
    unpacked: int  # the same, with each tuple counted as the tensors in it
    calls: list[tuple[str, int]]  # each callee with the line of its call


def check_copies(main: str, extent_of: Callable[[str], Extent], line: int) -> None:
    """Refuse a dump whose calls recurse, nest too deep or multiply beyond the limit, before any is copied."""
    sizes: dict[str, int] = {}
    heights: dict[str, int] = {}  # how deep the calls below each function nest
    entered: set[str] = set()
    printed = 0

    def size_of(name: str, called_at: int, depth: int) -> int:
        nonlocal printed
        if name not in sizes:
            if name in entered:
                raise DumpError(f"{excerpt(name)} calls itself, so it cannot be written out", called_at)
            check_depth(depth, called_at)
            entered.add(name)
            extent = extent_of(name)
            printed += extent.printed
            sizes[name] = extent.unpacked + sum(size_of(*call, depth + 1) for call in extent.calls)
            heights[name] = max((heights[callee] + 1 for callee, _ in extent.calls), default=0)
        check_depth(depth + heights[name], called_at)
        return sizes[name]

    if size_of(main, line, 0) > printed + MAX_ADDED:
        cause = (
            f"writing out its calls and tuples would add more than {MAX_ADDED:,} ops, operands and results"
        )
        raise DumpError(f"the module is too large: {cause}", line)
