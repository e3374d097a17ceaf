"""Pairing the vertices of two graphs.

Anchors are pairs that are alike all the way to the inputs, or to the outputs, and like nothing else. From
them the matching grows along the edges, always by the pair that implies the fewest rows in the diff. That
is what carries it through hundreds of identical blocks, in which no vertex can be told by itself alone.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from graphdb.report.diff.vertices import DIRECTIONS, DOWN, RADIUS, UP, Vertex

Key = Callable[[Vertex], Hashable]

# Costs are in rows of the diff.
_SKIPPED_SURPLUS, _SKIPPED = 0.9, 1.2
_RELABELLED = 1.0
_OTHER_SLOT = 0.5
_CONFLICT = 3.0
_AMBIGUOUS = 2.7
_GUESSED = 20.0

_MOST_SKIPPED = 8
_MOST_PAIRS = 400  # beyond this many, neighbours are paired by fingerprint and not each with each
_MOST_ROUNDS = 4

STRUCTURE: tuple[Key, ...] = (
    lambda v: (v.label, *v.far),
    lambda v: tuple(v.far) if all(v.far) else v,
    lambda v: (v.label, v.far[UP], v.near[DOWN][2]),
    lambda v: (v.label, v.far[DOWN], v.near[UP][2]),
)
NAMES: tuple[Key, ...] = (lambda v: (v.kind, v.item.node.name),)
# For the parts that growth cannot reach.
_LAST_RESORTS: tuple[Key, ...] = (
    lambda v: (v.label, v.near[UP][-1], v.near[DOWN][-1]),
    lambda v: (v.label, v.near[UP][-1]),
    lambda v: (v.label, v.near[DOWN][-1]),
    lambda v: (v.label, v.near[UP][0], v.near[DOWN][0]),
    lambda v: (v.kind, v.item.node.name),
)
# For graphs with no likeness that is unique.
_FIRST_GUESSES: tuple[Key, ...] = (lambda v: (v.label, v.far[UP]), lambda v: (v.label, v.far[DOWN]))


class _Reached(NamedTuple):
    vertex: Vertex
    slot: int  # of the first edge on the way to it
    cost: float  # of the vertices skipped on that way


class _Task(NamedTuple):
    """To pair `a` and `b`. With a `direction`, to look past `skipped` unpaired neighbours of that pair."""

    cost: float
    rank: tuple[int, ...]
    serial: int
    a: Vertex
    b: Vertex
    conflicts: int = 0
    direction: int | None = None
    skipped: int = 0


def matchings(
    before: Sequence[Vertex], after: Sequence[Vertex], anchors: Sequence[Key]
) -> Iterator[dict[Vertex, Vertex]]:
    """The partner of each vertex that has one, both ways; then a second try at the parts that fit badly."""
    matcher = _Matcher(before, after)
    for key in anchors:
        matcher.anchor(key)
    matcher.complete()
    yield matcher.partner
    if matcher.unpair_conflicts():
        matcher.complete()
        yield matcher.partner


class _Matcher:
    def __init__(self, before: Sequence[Vertex], after: Sequence[Vertex]) -> None:
        self.partner: dict[Vertex, Vertex] = {}
        self._sides = before, after
        self._fresh: list[tuple[Vertex, Vertex]] = []
        self._tasks: list[_Task] = []
        self._serials = count()

    def anchor(self, key: Key, *, checked: bool = False) -> None:
        """Pair the vertices whose key is unique on both sides."""
        for these, those in self._alike(*self._sides, key):
            if len(these) == len(those) == 1 and not (checked and self._conflicts(these[0], those[0])):
                self._pair(these[0], those[0])

    def complete(self) -> None:
        self._grow()
        self._pair_twins(STRUCTURE[0])
        for _ in range(_MOST_ROUNDS):
            paired = len(self.partner)
            for key in (self._place, *_LAST_RESORTS):
                self.anchor(key, checked=True)
                self._grow()
            for key in _FIRST_GUESSES:
                if not self.partner:
                    self._pair_twins(key)
            if paired == len(self.partner):
                break

    def unpair_conflicts(self) -> bool:
        """Part the pairs whose sources are not each other's partners, and those sources, if there are any."""
        partner = self.partner
        conflicting: list[Vertex] = []
        for a in self._sides[0]:
            if b := partner.get(a):
                these = {partner[other] for _, other in a.around[UP] if other in partner}
                those = {other for _, other in b.around[UP] if other in partner}
                if these != those and (len(these), len(those)) == (len(a.around[UP]), len(b.around[UP])):
                    conflicting += (a, *(these ^ those))
        branches = conflicting
        for _ in range(RADIUS):  # and the branches that lead only there, which may have been swapped whole
            branches = [up for v in branches for _, up in v.around[UP] if len(up.around[DOWN]) == 1]
            conflicting += (branches := list(dict.fromkeys(branches)))
        for vertex in conflicting:
            if vertex in partner:
                del partner[partner.pop(vertex)]
        self._fresh = [(a, partner[a]) for a in self._sides[0] if a in partner]
        return bool(conflicting)

    def _place(self, vertex: Vertex) -> Hashable:
        """The paired neighbours, if there are some on both sides. They pair an op with its replacement."""
        place = []
        for neighbours in vertex.around:
            paired = [other for _, other in neighbours if other in self.partner]
            if neighbours and not paired:
                return vertex
            place.append(frozenset(frozenset((other, self.partner[other])) for other in paired))
        return (*place, vertex.item.node.family == "Boundary") if any(place) else vertex

    def _pair_twins(self, key: Key) -> None:
        """Pair the copies of a part that is joined to nothing else. Any copy is as good as another."""
        for these, those in self._alike(*self._sides, key):
            for a in these:
                while those and those[-1] in self.partner:
                    those.pop()
                if those and a not in self.partner:
                    self._pair(a, those.pop())
                    self._grow()

    def _grow(self) -> None:
        while self._fresh or self._tasks:
            if self._fresh:
                pair = self._fresh.pop()
                for direction in DIRECTIONS:
                    self._propose(*pair, direction, 0)
                continue
            task = heapq.heappop(self._tasks)
            if task.direction is not None:
                self._propose(task.a, task.b, task.direction, task.skipped)
            elif task.a not in self.partner and task.b not in self.partner:
                self._try(task)

    def _try(self, task: _Task) -> None:
        conflicts = self._conflicts(task.a, task.b)
        if conflicts <= task.conflicts:
            self._pair(task.a, task.b)
        elif conflicts < len(DIRECTIONS):
            heapq.heappush(self._tasks, task._replace(cost=task.cost + _CONFLICT, conflicts=conflicts))

    def _pair(self, a: Vertex, b: Vertex) -> None:
        self.partner[a], self.partner[b] = b, a
        self._fresh.append((a, b))

    def _alike(
        self, these: Iterable[Vertex], those: Iterable[Vertex], key: Key
    ) -> list[tuple[list[Vertex], list[Vertex]]]:
        groups: dict[Hashable, tuple[list[Vertex], list[Vertex]]] = defaultdict(lambda: ([], []))
        for side, vertices in enumerate((these, those)):
            for vertex in vertices:
                if vertex not in self.partner:
                    groups[key(vertex)][side].append(vertex)
        return [group for group in groups.values() if all(group)]

    def _conflicts(self, a: Vertex, b: Vertex) -> int:
        """In how many directions both have paired neighbours, and none in common."""
        partner, conflicts = self.partner, 0
        for direction in DIRECTIONS:
            these = {partner[other] for _, other in a.around[direction] if other in partner}
            those = {other for _, other in b.around[direction] if other in partner}
            conflicts += bool(these and those and these.isdisjoint(those))
        return conflicts

    def _propose(self, a: Vertex, b: Vertex, direction: int, skipped: int) -> None:
        """Queue the pairs that lie beyond a pair, with `skipped` vertices between on both sides together."""
        these = self._rings(a, direction, skipped)
        those = self._rings(b, direction, skipped) if these else []
        if not those:
            return
        if len(these[0]) * len(those[0]) > _MOST_PAIRS:
            if not skipped:
                self._propose_by_fingerprint(these[0], those[0])
            return
        self._queue(list(self._candidates(these, those, direction, skipped)))
        if skipped < min(_MOST_SKIPPED, len(these) + len(those)):
            cost = (skipped + 1) * _SKIPPED_SURPLUS - 0.01
            heapq.heappush(self._tasks, _Task(cost, (), next(self._serials), a, b, 0, direction, skipped + 1))

    def _rings(self, start: Vertex, direction: int, depth: int) -> list[list[_Reached]]:
        """The unpaired vertices next to `start`, then those next to them, and so on."""
        ring = [_Reached(v, slot, 0) for slot, v in start.around[direction] if v not in self.partner]
        rings, seen = [], {reached.vertex for reached in ring}
        while ring:
            rings.append(ring)
            if len(rings) > depth or len(seen) ** 2 > _MOST_PAIRS:
                break
            ring = []
            for vertex, slot, cost in rings[-1]:
                cost += _SKIPPED_SURPLUS if vertex.surplus else _SKIPPED
                for _, other in vertex.around[direction]:
                    if other not in self.partner and other not in seen and len(seen) < _MOST_PAIRS:
                        seen.add(other)
                        ring.append(_Reached(other, slot, cost))
        return rings

    def _candidates(
        self, these: list[list[_Reached]], those: list[list[_Reached]], direction: int, skipped: int
    ) -> Iterator[_Task]:
        for mine, ring in enumerate(these):
            for x in ring:
                for y in those[skipped - mine] if skipped - mine < len(those) else ():
                    a, b = x.vertex, y.vertex
                    if a.kind == b.kind or (
                        not skipped and a.near[direction][1] == b.near[direction][1] != 0
                    ):
                        cost = (
                            x.cost
                            + y.cost
                            + _RELABELLED * (a.label != b.label)
                            + _OTHER_SLOT * (x.slot != y.slot)
                        )
                        yield _Task(cost, self._rank(a, b), next(self._serials), a, b)

    def _rank(self, a: Vertex, b: Vertex) -> tuple[int, ...]:
        """Lower for the likelier pair. Names only break ties."""
        common = likeness = 0
        for direction in DIRECTIONS:
            those = {other for _, other in b.around[direction]}
            common += sum(self.partner.get(other) in those for _, other in a.around[direction])
            likeness += sum(map(int.__eq__, a.near[direction], b.near[direction]))
            likeness += a.far[direction] == b.far[direction]
        return -common, -likeness, a.item.node.name != b.item.node.name

    def _queue(self, candidates: list[_Task]) -> None:
        """A pair with an equal or better rival waits, since a surer pair elsewhere may settle the matter."""
        best: dict[Vertex, tuple[object, ...]] = {}
        rivals: Counter[Vertex] = Counter()
        for task in sorted({(task.a, task.b): task for task in sorted(candidates, reverse=True)}.values()):
            score = task.cost, task.rank[:-1]
            for vertex in task.a, task.b:
                rivals[vertex] += best.setdefault(vertex, score) == score
        for task in candidates:
            sure = all(best[v] == (task.cost, task.rank[:-1]) and rivals[v] == 1 for v in (task.a, task.b))
            heapq.heappush(self._tasks, task if sure else task._replace(cost=task.cost + _AMBIGUOUS))

    def _propose_by_fingerprint(self, these: list[_Reached], those: list[_Reached]) -> None:
        slots = {reached.vertex: reached.slot for reached in these + those}
        sides = [dict.fromkeys(reached.vertex for reached in ring) for ring in (these, those)]
        keys: dict[float, Key] = {
            _GUESSED: lambda v: (slots[v], v.label, v.near[UP][-1], v.near[DOWN][-1]),
            _GUESSED + 1: lambda v: (slots[v], v.label),
        }
        for cost, key in keys.items():
            for mine, theirs in self._alike(sides[0], sides[1], key):
                for a, b in zip(mine, theirs, strict=False):
                    heapq.heappush(self._tasks, _Task(cost, (), next(self._serials), a, b))
