"""Finding neighbours that are copies of one block, be that a module or a stretch of ops."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import eq
from typing import NamedTuple

from graphdb.analysis.vocabulary import incidental_settings
from graphdb.report.draw.parts import Item, Part, gathered, nodes_of, series_name
from graphdb.report.graph import Node, Tensor
from graphdb.schema.attributes import ATTRIBUTES

_SETTINGS = frozenset(ATTRIBUTES["node"]) - {"source", "origins", "cause", "raw"}
_LEAST_SAVED, _LEAST_SAVED_OF_MODULES = 12, 4  # ops that need not be drawn
_WINDOWS = (1, 6, 24)  # a block's length shows in how far apart equal stretches of so many items lie
_LENGTHS_TRIED = 6  # for each window


class _Repeat(NamedTuple):
    start: int
    length: int
    times: int

    @property
    def end(self) -> int:
        return self.start + self.length * self.times


def with_copies_gathered(items: Sequence[Item]) -> list[Item]:
    """Copies have the same ops, settings, shapes and wiring, and their names differ only in numbers."""
    ops_before = [0, *accumulate(len(nodes_of(item)) for item in items)]

    def saved(repeat: _Repeat) -> int:
        return ops_before[repeat.end] - ops_before[repeat.start + repeat.length]

    numbers: dict[Hashable, int] = {}
    names = Counter(series_name(item) for item in items if isinstance(item, Part))
    # A part whose name is like no other's has no copy, and it may be costly to describe.
    descriptions = (
        item if isinstance(item, Part) and names[series_name(item)] == 1 else _description(item)
        for item in items
    )
    words = [numbers.setdefault(description, len(numbers)) for description in descriptions]
    taken = bytearray(len(items))
    found: dict[int, _Repeat] = {}
    for repeat in sorted(_repeats(words), key=lambda repeat: (-saved(repeat), repeat)):
        is_module = repeat.length == 1 and items[repeat.start].kind == "scope"
        least = _LEAST_SAVED_OF_MODULES if is_module else _LEAST_SAVED
        if saved(repeat) >= least and not any(taken[repeat.start : repeat.end]):
            for alike in _wired_alike(items, repeat):
                found[alike.start] = alike
                taken[alike.start : alike.end] = b"\1" * (alike.end - alike.start)
    return [
        _copies(items, found[start]) if start in found else item
        for start, item in enumerate(items)
        if start in found or not taken[start]
    ]


def twins_in(copies: Part) -> Iterator[dict[Node, Node]]:
    """For each copy after the first, its nodes with those of the first that stand for them."""
    first, *others = copies.children
    twin_of = dict(_roles(first))
    for copy in others:
        twins, twin = {}, nodes_of(first)[0]
        for role, node in _roles(copy):
            # An op that serves other modules too is no part of a fingerprint, and may have no twin.
            twin = twins[node] = twin_of.get(role, twin)
        yield twins


def _roles(item: Item, around: tuple[str, ...] = ()) -> Iterator[tuple[Hashable, Node]]:
    """A node's role is its modules, its op, and how many such ops come before it there."""
    seen: dict[str, int] = {}
    for child in item.children if isinstance(item, Part) else [item]:
        name = child.kind if isinstance(child, Node) else series_name(child)
        seen[name] = seen.get(name, 0) + 1
        role = (*around, f"{name} {seen[name]}")
        if isinstance(child, Node):
            yield role, child
        else:
            yield from _roles(child, role)


def _copies(items: Sequence[Item], repeat: _Repeat) -> Part:
    blocks = [
        items[start : start + repeat.length] for start in range(repeat.start, repeat.end, repeat.length)
    ]
    is_one_part = repeat.length == 1 and isinstance(blocks[0][0], Part)
    return gathered("copies", (block[0] if is_one_part else gathered("copy", block) for block in blocks))


def _repeats(words: list[int]) -> Iterator[_Repeat]:
    for length in _likely_lengths(words):
        start = 0
        for is_equal, stretch in groupby(map(eq, words, words[length:])):
            size = len(list(stretch))
            if is_equal and size >= length:
                yield _Repeat(start, length, size // length + 1)
            start += size


def _likely_lengths(words: list[int]) -> set[int]:
    lengths: set[int] = set()
    for window in _WINDOWS:
        last_seen: dict[tuple[int, ...], int] = {}
        distances = []
        for start in range(len(words) - window + 1):
            stretch = tuple(words[start : start + window])
            if stretch in last_seen:
                distances.append(start - last_seen[stretch])
            last_seen[stretch] = start
        lengths.update(distance for distance, _ in Counter(distances).most_common(_LENGTHS_TRIED))
    return lengths


def _wired_alike(items: Sequence[Item], repeat: _Repeat) -> Iterator[_Repeat]:
    starts = range(repeat.start, repeat.end, repeat.length)
    for _, alike in groupby(starts, key=lambda start: _wiring(items[start : start + repeat.length])):
        first, *others = alike
        if others:
            yield _Repeat(first, repeat.length, len(others) + 1)


def _wiring(block: Sequence[Item]) -> list[Hashable]:
    """Which items of a block each of its items reads."""
    if len(block) == 1:
        return []
    position = {node: number for number, item in enumerate(block) for node in nodes_of(item)}
    return [
        tuple([(position.get(use.source), use.tensor and use.tensor.port) for use in item.uses])
        if isinstance(item, Node)
        else frozenset(position.get(use.source) for node in item.nodes for use in node.uses)
        for item in block
    ]


def _description(item: Item) -> Hashable:
    if isinstance(item, Node):
        return _op_description(item)
    name = series_name(item)
    # A fingerprint is of a whole scope, of which a nested graph may hold only a share.
    if item.group.fingerprint and not item.nodes[0].nested:
        strays = [node for node in item.nodes if node.scope_id is None and not node.nested]
        return name, item.group.fingerprint, tuple(map(_op_description, strays))
    return name, tuple(map(_op_description, item.nodes)), tuple(_wiring(item.nodes))


def _op_description(node: Node) -> Hashable:
    if node.family == "Boundary" and not node.nested:
        return node  # like no other
    incidental = incidental_settings()
    settings = [pair for pair in node.attrs.items() if pair[0] in _SETTINGS]
    settings += [pair for pair in node.attrs.get("raw", {}).items() if pair[0] not in incidental]
    results = tuple(map(_type_of, node.results))
    operands = tuple([(use.port, _value_of(use.source), _type_of(use.tensor)) for use in node.uses])
    return node.kind, node.op, repr(settings), results, operands


def _type_of(tensor: Tensor | None) -> Hashable:
    return tensor and (tensor.dtype, None if tensor.shape is None else tuple(tensor.shape))


def _value_of(node: Node) -> str | None:
    return repr(node.attrs.get("raw", {}).get("value")) if node.kind == "Constant" else None
