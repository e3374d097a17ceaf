"""Two ways to arrange the selected nodes: by their modules alone, or as a summary that fits a slide."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from graphdb.report.draw.copies import NUMBERS, with_copies_gathered
from graphdb.report.draw.parts import Group, Item, Part, Place, module_in, nodes_of, sources_among, tree_of
from graphdb.report.draw.places import with_owners, with_strays_placed
from graphdb.report.draw.runs import condensed, in_runs, is_layer, with_ends_gathered
from graphdb.report.draw.selection import Selection
from graphdb.report.draw.side_work import SideWork
from graphdb.report.graph import Node

_SIDE = Group("side", "side work")
_LEAST_SIDE_WORK = 4  # ops
_ROWS, _BOXES = 20, 60  # of a slide
_MAIN_SHARE, _MORE_ROOM = 0.25, 1.6  # copies that hold such a share of the ops are worth a larger picture
_FEW_OPS = 4
_DEEPEST = 40  # levels that open without being asked


class Outline:
    """Scopes and nested graphs, as the dump has them."""

    def __init__(self, places: dict[Node, Place]) -> None:
        self.whole = tree_of(places)
        self.fixed: Collection[Node] = ()  # ops whose arrows are not drawn while the side work is folded

    def children(self, part: Part) -> Sequence[Item]:
        return part.children

    def each_copy(self, copies: Part) -> Sequence[Item]:
        return in_runs(copies.children)


class Summary(Outline):
    """With `side_work`, that is set apart and copies are drawn once. Without, every node keeps its place."""

    def __init__(self, selection: Selection, side_work: SideWork | None) -> None:
        apart = side_work.ops.intersection(selection.places) - selection.outside if side_work else set()
        if len(apart) < _LEAST_SIDE_WORK:
            apart = set()
        places = with_strays_placed(dict(with_owners(selection.places)), apart | selection.outside)
        super().__init__(places | dict.fromkeys(apart, (_SIDE,)))
        self.fixed = apart & side_work.fixed if side_work else ()
        self._finds_copies = side_work is not None
        self._children: dict[Part, Sequence[Item]] = {}
        self._sources: dict[Part, list[set[int]]] = {}

    def children(self, part: Part) -> Sequence[Item]:
        if part not in self._children:
            self._children.setdefault(part, self._arranged(part))  # another thread may have been first
        return self._children[part]

    def _arranged(self, part: Part) -> Sequence[Item]:
        if part.kind == "copies":
            first = part.children[0]
            return self.children(first) if isinstance(first, Part) else [first]
        if part.kind == "run":
            return condensed(part.children)
        if part.kind in ("glue", "ends", "side"):
            return in_runs(part.children)
        items = _lone_module_spread(part.children) if part.kind == "copy" else _lists_spread(part)
        side = [item for item in items if item.kind == "side"]
        items = with_ends_gathered([item for item in items if item.kind != "side"])
        if self._finds_copies:
            items = with_copies_gathered(items)
        return [*side, *condensed(items)]

    @cached_property
    def usually_open(self) -> frozenset[str]:
        """The keys of the parts that fit a slide when they are opened, those with the most ops first."""
        opened: set[Part] = set()
        waiting: list[tuple[int, int, list[Part], int, int]] = []
        order = count()

        def offer(outer: Part, times: int, level: int) -> None:
            for series in _series(self.children(outer)) if level < _DEEPEST else ():
                ops = times * sum(len(part.nodes) for part in series)
                heapq.heappush(waiting, (-ops, next(order), series, times, level))

        offer(self.whole, 1, 0)
        while waiting:
            minus_ops, _, series, times, level = heapq.heappop(waiting)
            is_main = -minus_ops >= _MAIN_SHARE * len(self.whole.nodes)
            if not any(_is_worth_opening(part, is_main=is_main and len(series) == 1) for part in series):
                continue
            room = _MORE_ROOM if is_main and any(map(self._leads_to_copies, series)) else 1
            rows, boxes = self._size(self.whole, opened.union(series))
            is_free = all(len(self.children(part)) == 1 for part in series)
            if is_free or (rows <= room * _ROWS and boxes <= room * _BOXES):
                opened.update(series)
                for part in series:
                    offer(part, times * len(part.children) if part.kind == "copies" else times, level + 1)
        return frozenset(part.key for part in opened)

    @property
    def shows_copies(self) -> bool:
        return any(key.startswith("copies ") for key in self.usually_open)

    def _leads_to_copies(self, part: Part) -> bool:
        for _ in range(_DEEPEST):
            if part.kind == "copies":
                return True
            largest = max(self.children(part), key=lambda item: len(nodes_of(item)))
            if isinstance(largest, Node) or 2 * len(largest.nodes) < len(part.nodes):
                break
            part = largest
        return False

    def _size(self, part: Part, opened: set[Part]) -> tuple[int, int]:
        """The rows and the boxes that an open part takes."""
        children = self.children(part)
        if part not in self._sources:
            self._sources[part] = sources_among(children)
        last_rows: list[int] = []
        boxes = 0
        for child, sources in zip(children, self._sources[part], strict=True):
            size = self._size(child, opened) if isinstance(child, Part) and child in opened else (1, 1)
            last_rows.append(size[0] + max((last_rows[source] for source in sources), default=0))
            boxes += size[1]
        return max(last_rows), boxes


def _series(items: Sequence[Item]) -> list[list[Part]]:
    """The parts that open together: modules whose names differ only in numbers.

    One that stands beside copies of its series, as a first layer may, says little more than they do.
    """
    series: dict[Hashable, list[Part]] = defaultdict(list)
    for part in items:
        if isinstance(part, Part):
            series[_series_name(part) if part.kind == "scope" else part].append(part)
    for part in items:
        if isinstance(part, Part) and part.kind == "copies" and (module := module_in(part.children[0])):
            series.pop(_series_name(module), None)
    return list(series.values())


def _series_name(scope: Part) -> Hashable:
    return NUMBERS.sub("", scope.group.name)


def _is_worth_opening(part: Part, *, is_main: bool) -> bool:
    """A module around one layer, or around none as a norm that is written out, says all by its name."""
    if part.kind in ("glue", "run", "ends", "side"):
        return False
    if is_main or part.kind in ("graph", "copies"):
        return True
    layers = sum(is_layer(node) and node.family != "Norm" for node in part.nodes)
    has_modules = len(part.nodes) > _FEW_OPS and any(child.kind == "scope" for child in part.children)
    return part.kind != "owner" and (has_modules or layers > 1)


def _lists_spread(part: Part) -> list[Item]:
    """Put the items of a list of modules in its place, if other ops run between them."""
    position = {node: number for number, node in enumerate(part.nodes)}
    items: list[Item] = []
    for child in part.children:
        is_list = isinstance(child, Part) and all(item.kind == "scope" for item in child.children)
        if isinstance(child, Part) and child.kind == "scope" and is_list and _is_interrupted(child, part):
            items += (_named_within(child, item) for item in child.children)
        else:
            items.append(child)
    return sorted(items, key=lambda item: position[nodes_of(item)[0]])


def _is_interrupted(scope: Part, outer: Part) -> bool:
    steps = range(scope.nodes[0].step or 0, scope.nodes[-1].step or 0)
    return any(isinstance(sibling, Node) and sibling.step in steps for sibling in outer.children)


def _named_within(outer: Part, item: Item) -> Item:
    if isinstance(item, Node):
        return item
    return replace(item, group=replace(item.group, name=f"{outer.group.name}/{item.group.name}"))


def _lone_module_spread(items: Sequence[Item]) -> list[Item]:
    """A copy that is one module and a few ops beside it, such as a residual add, shows as that module."""
    if sum(item.kind == "scope" for item in items) != 1:
        return list(items)
    return [
        inner
        for item in items
        for inner in (item.children if isinstance(item, Part) and item.kind == "scope" else [item])
    ]
