"""Ways to arrange the selected nodes: by their modules alone, or as a summary that fits a slide."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from itertools import count

from graphdb.report.draw.copies import with_copies_gathered
from graphdb.report.draw.parts import (
    Group,
    Item,
    Part,
    Place,
    module_in,
    nodes_of,
    series_name,
    sources_among,
    tree_of,
)
from graphdb.report.draw.places import is_kernel, with_owners, with_phases, with_strays_placed
from graphdb.report.draw.runs import condensed, in_runs, is_layer, with_ends_gathered
from graphdb.report.draw.selection import Selection
from graphdb.report.draw.side_work import SideWork
from graphdb.report.draw.spreading import lone_module_spread, spread_children
from graphdb.report.graph import Node

_SIDE = Group("side", "side work")
_LEAST_SIDE_WORK = 4  # ops
_ROWS, _BOXES = 26, 32  # of a slide
_MAIN_SHARE, _MORE_ROOM = 0.25, 1.3  # copies that hold such a share of the ops are worth a larger picture
_LATER_PHASES = ("backward", "optimizer")  # which open only if the forward pass leaves room
_LEAST_BOXES = 10  # with fewer, the part that has most of the ops opens whatever its size
_FEW_OPS, _SHORT_LIST = 4, 3
_NEARLY_ALL = 0.8  # of the ops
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

    def is_wrapper(self, part: Part) -> bool:
        """Whether an open part goes without a frame."""
        return False


class InOrder(Outline):
    """Modules that run by turns are taken apart, so that the picture can be cut into columns."""

    def children(self, part: Part) -> Sequence[Item]:
        return spread_children(part)


class Summary(Outline):
    """With `side_work`, that is set apart and copies are drawn once. Without, every node keeps its place."""

    def __init__(self, selection: Selection, side_work: SideWork | None) -> None:
        apart = side_work.ops.intersection(selection.places) - selection.outside if side_work else set()
        if len(apart) < _LEAST_SIDE_WORK:
            apart = set()
        places = with_strays_placed(with_owners(selection.places, lambda _: True), apart | selection.outside)
        super().__init__(with_phases(places) | dict.fromkeys(apart, (_SIDE,)))
        self.fixed = apart & side_work.fixed if side_work else ()
        self._ops = sum(node.step is not None for node in places if node not in apart)
        self._finds_copies = side_work is not None
        self._children: dict[Part, Sequence[Item]] = {}
        self._sources: dict[Part, list[set[int]]] = {}

    def children(self, part: Part) -> Sequence[Item]:
        if part not in self._children:
            self._children.setdefault(part, self._arranged(part))  # another thread may have been first
        return self._children[part]

    def is_wrapper(self, part: Part) -> bool:
        """A module around nearly all of the model would only take room. So would a list: `h/0` names it."""
        if part.kind != "scope" or not self._finds_copies or part.key not in self.usually_open:
            return False
        return _is_list(part) or len(part.nodes) > _NEARLY_ALL * self._ops

    def _arranged(self, part: Part) -> Sequence[Item]:
        if part.kind == "copies":
            first = part.children[0]
            return self.children(first) if isinstance(first, Part) else [first]
        if part.kind == "run":
            return condensed(part.children)
        if part.kind in ("glue", "ends", "side"):
            return in_runs(part.children)
        items = lone_module_spread(part.children) if part.kind == "copy" else spread_children(part)
        side = [item for item in items if item.kind == "side"]
        items = with_ends_gathered([item for item in items if item.kind != "side"])
        if self._finds_copies:
            items = with_copies_gathered(items)
        items = condensed(items)
        inputs = [item for item in items if all(node.kind == "Input" for node in nodes_of(item))]
        return [*inputs, *side, *(item for item in items if item not in inputs)]

    @cached_property
    def usually_open(self) -> frozenset[str]:
        """The keys of the parts that fit a slide when they are opened, those with the most ops first."""
        opened: set[Part] = set()
        waiting: list[tuple[bool, int, int, list[Part], int, int]] = []
        order = count()

        def offer(outer: Part, times: int, level: int) -> None:
            for series in _series(self.children(outer)) if level < _DEEPEST else ():
                ops = times * sum(len(part.nodes) for part in series)
                is_late = series[0].kind != "phase" and series[0].nodes[-1].phase in _LATER_PHASES
                heapq.heappush(waiting, (is_late, -ops, next(order), series, times, level))

        offer(self.whole, 1, 0)
        while waiting:
            _, minus_ops, _, series, times, level = heapq.heappop(waiting)
            is_main = -minus_ops >= _MAIN_SHARE * len(self.whole.nodes)
            if not any(_is_worth_opening(part, is_main=is_main and len(series) == 1) for part in series):
                continue
            is_most = -minus_ops > len(self.whole.nodes) / 2
            room = _MORE_ROOM if is_most or (is_main and any(map(self._leads_to_copies, series))) else 1
            rows, boxes = self._size(self.whole, opened.union(series))
            is_free = all(map(self._opens_anyway, series))
            is_too_coarse = is_most and self._size(self.whole, opened)[1] < _LEAST_BOXES
            if is_free or is_too_coarse or (rows <= room * _ROWS and boxes <= room * _BOXES):
                opened.update(series)
                for part in series:
                    offer(part, times * len(part.children) if part.kind == "copies" else times, level + 1)
        return frozenset(part.key for part in opened)

    def _opens_anyway(self, part: Part) -> bool:
        children = len(self.children(part))
        return part.kind == "phase" or children == 1 or (children <= _SHORT_LIST and _is_list(part))

    @property
    def spared(self) -> float:
        """The share of the nodes that are side work or later copies."""
        spared, waiting = 0, [self.whole]
        while waiting:
            for part in self.children(waiting.pop()):
                if isinstance(part, Part) and part.kind == "side":
                    spared += len(part.nodes)
                elif isinstance(part, Part):
                    spared += (
                        len(part.nodes) - len(nodes_of(part.children[0])) if part.kind == "copies" else 0
                    )
                    waiting.append(part)
        return spared / len(self.whole.nodes)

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
            series[series_name(part) if part.kind == "scope" else part].append(part)
    for part in items:
        if isinstance(part, Part) and part.kind == "copies" and (module := module_in(part.children[0])):
            series.pop(series_name(module), None)
    return list(series.values())


def _is_list(part: Part) -> bool:
    return all(isinstance(child, Part) and child.group.name.isdigit() for child in part.children)


def _is_worth_opening(part: Part, *, is_main: bool) -> bool:
    """A module around one layer, or around none as a norm that is written out, says all by its name."""
    if part.kind in ("glue", "run", "ends", "side") or (part.kind == "owner" and is_kernel(part.nodes[-1])):
        return False
    if part.kind == "phase" and part.group.name == "optimizer":  # the same few ops for every weight
        return is_main
    if is_main or part.kind in ("graph", "phase", "copies"):
        return True
    layers = sum(is_layer(node) and node.family != "Norm" for node in part.nodes)
    has_modules = len(part.nodes) > _FEW_OPS and any(child.kind == "scope" for child in part.children)
    return part.kind != "owner" and (has_modules or layers > 1)
