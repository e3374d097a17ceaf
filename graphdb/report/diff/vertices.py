"""Two graphs made ready for matching: labels as numbers, and fingerprints of each vertex's surroundings."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from graphdb.report.diff.items import Item, Operand

UP, DOWN = DIRECTIONS = 0, 1
RADIUS = 10

_MOST_BYPASSED = 4


@dataclass(eq=False, slots=True)
class Vertex:
    item: Item
    kind: int
    label: int
    surplus: bool
    """Whether its graph has more of this label than the other has."""
    around: tuple[list[tuple[int, "Vertex"]], ...] = field(default_factory=lambda: ([], []), repr=False)
    """By direction, each neighbour with the number of the slot that joins them."""
    near: list[tuple[int, ...]] = field(default_factory=list)
    """By direction, the fingerprints of all within 1, 2 and so on to RADIUS steps, less the vertex itself."""
    far: list[int] = field(default_factory=list)
    """By direction, the fingerprint of all that can be reached, less the vertex itself."""


def prepare(before: Sequence[Item], after: Sequence[Item]) -> tuple[list[Vertex], list[Vertex]]:
    """A kind that one side lacks is bypassed, so a quantizer on every edge hides no likeness."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    shared_kinds = {item.kind for item in before} & {item.kind for item in after}
    labels = [
        {item: numbers[_label(item)] for item in side if item.kind in shared_kinds}
        for side in (before, after)
    ]
    counts = [Counter(of_side.values()) for of_side in labels]
    sides = []
    for items, own, mine, theirs in zip((before, after), labels, counts, counts[::-1], strict=True):
        vertices = {}
        for item, label in own.items():
            kind = numbers[item.kind]
            # A label that the other side lacks could only keep a changed node from its match.
            vertices[item] = Vertex(item, kind, label if theirs[label] else kind, mine[label] > theirs[label])
        order = in_order(items)
        _join(order, vertices, numbers)
        sides.append([vertices[item] for item in order if item in vertices])
        _take_fingerprints(sides[-1])
    return sides[0], sides[1]


def _label(item: Item) -> Hashable:
    stored = sorted(f"{slot} {one.description}" for slot, operands in item.stored.items() for one in operands)
    return item.kind, item.op, str(item.facts), str(sorted(item.settings.items())), *stored


def in_order(items: Sequence[Item]) -> list[Item]:
    """Each after its sources. Those in or behind a cycle come last."""
    waiting = {item: len(item.links) for item in items}
    readers = defaultdict(list)
    for item in items:
        for link in item.links:
            readers[link.source].append(item)
    order = [item for item in items if not item.links]
    for item in order:
        for reader in readers[item]:
            waiting[reader] -= 1
            if not waiting[reader]:
                order.append(reader)
    return order + [item for item in items if waiting[item]]


def _join(order: Sequence[Item], vertices: dict[Item, Vertex], numbers: dict[Hashable, int]) -> None:
    behind: dict[Item, list[Operand]] = {}
    for item in order:
        links: list[Operand] = []
        for link in item.links:
            found = [link] if link.source in vertices else behind.get(link.source, [])
            links += (Operand(link.slot, source, port) for _, source, port in found)
        if item not in vertices:
            behind[item] = list({link.source: link for link in links}.values())[:_MOST_BYPASSED]
            continue
        for slot, source, port in links:
            vertices[item].around[UP].append((numbers[slot, port], vertices[source]))
            vertices[source].around[DOWN].append((numbers[slot, port], vertices[item]))


def _take_fingerprints(vertices: Sequence[Vertex]) -> None:
    places = {vertex: place for place, vertex in enumerate(vertices)}
    labels = [vertex.label for vertex in vertices]
    for direction in DIRECTIONS:
        links = [
            (place, slot, places[other])
            for place, vertex in enumerate(vertices)
            for slot, other in vertex.around[direction]
        ]
        rounds = [[0] * len(vertices)]
        for _ in range(RADIUS):
            rounds.append(_spread(links, labels, rounds[-1], [0] * len(vertices)))
        far = [0] * len(vertices)
        _spread(links if direction == UP else reversed(links), labels, far, far)
        for vertex, near, reach in zip(vertices, zip(*rounds[1:], strict=True), far, strict=True):
            vertex.near.append(near)
            vertex.far.append(reach)


def _spread(
    links: Iterable[tuple[int, int, int]], labels: list[int], known: list[int], new: list[int]
) -> list[int]:
    """Add each neighbour's label and fingerprint to a vertex's. In a sum, their order does not count."""
    for place, slot, other in links:
        new[place] += hash((slot, labels[other], known[other])) >> 16
    return new
