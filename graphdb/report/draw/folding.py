"""From an outline to a picture: an open part is a frame, and a closed one is a box."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from graphdb.report.draw import captions
from graphdb.report.draw.copies import twins_in
from graphdb.report.draw.elements import Arrow, Box, Frame, Look
from graphdb.report.draw.outlines import Outline, Summary
from graphdb.report.draw.parts import Item, Part, nodes_of
from graphdb.report.draw.picture import Picture
from graphdb.report.draw.selection import Selection
from graphdb.report.graph import Node, Tensor, Use
from graphdb.report.labels import shortened


class Opening(NamedTuple):
    """Which parts are open."""

    usually: Callable[[Part, int], bool]  # given a part and its level, from 1
    opened: Collection[str]
    closed: Collection[str]
    revealed: set[Node]

    def shows(self, part: Part, level: int) -> bool:
        if part.key in self.closed:
            return False
        return part.key in self.opened or self.usually(part, level) or self._reveals([part])

    def unrolls(self, part: Part) -> bool:
        if part.kind != "copies" or part.unroll_key in self.closed or part.key in self.closed:
            return False
        return part.unroll_key in self.opened or self._reveals(part.children[1:])

    def _reveals(self, items: Sequence[Item]) -> bool:
        return bool(self.revealed) and any(not self.revealed.isdisjoint(nodes_of(item)) for item in items)


class Folding:
    """One walk down an outline."""

    def __init__(self, selection: Selection, outline: Outline, opening: Opening, title: str) -> None:
        self._selection, self._outline, self._opening = selection, outline, opening
        self._whole = Frame(0, shortened(title, 100))
        self._frames = 1
        self._boxes: list[tuple[Frame, Item, list[Part]]] = []  # each with the unframed parts around it
        self.rolled: list[Part] = []  # the copies that are drawn once, outer ones first
        self.folded: list[Part] = []
        waiting = [(item, self._whole, list[Part](), 1) for item in reversed(outline.children(outline.whole))]
        while waiting:
            item, frame, unframed, level = waiting.pop()
            children, frame, unframed = self._place(item, frame, unframed, level)
            waiting += ((child, frame, unframed, level + 1) for child in reversed(children))

    @property
    def boxes(self) -> int:
        return len(self._boxes)

    def _place(
        self, item: Item, frame: Frame, unframed: list[Part], level: int
    ) -> tuple[Sequence[Item], Frame, list[Part]]:
        """Give an item its box or its frame, and return its children with where they go."""
        if isinstance(item, Node):
            self._boxes.append((frame, item, unframed))
            return (), frame, []
        unframed = [*unframed, item]
        if self._opening.unrolls(item):
            title = captions.frame_title(unframed, unrolled=True)
            return self._outline.each_copy(item), self._frame(frame, title, item.unroll_key), []
        if len(item.nodes) > 1 and not self._opening.shows(item, level):
            self._boxes.append((frame, item, unframed))
            self.folded.append(item)
            return (), frame, []
        children = self._outline.children(item)
        if item.kind in ("scope", "owner") and len(children) == 1:  # its frame would only repeat a name
            return children, frame, unframed
        if self._outline.is_wrapper(item):
            return children, frame, []
        inner = self._frame(frame, captions.frame_title(unframed), item.key)
        if item.kind == "copies":
            inner.copies, inner.unroll_key = len(item.children), item.unroll_key
            self.rolled.append(item)
        return children, inner, []

    def _frame(self, outer: Frame, title: str, key: str) -> Frame:
        outer.frames.append(Frame(self._frames, title, key=key))
        self._frames += 1
        return outer.frames[-1]

    def picture(self) -> Picture:
        """Call it once."""
        box_of = {node: number for number, (_, item, _) in enumerate(self._boxes) for node in nodes_of(item)}
        twin_of: dict[Node, Node] = {}
        copy_of: dict[Node, dict[Part, int]] = defaultdict(dict)
        for copies in reversed(self.rolled):
            for twins in twins_in(copies):
                twin_of |= {node: twin_of.get(twin, twin) for node, twin in twins.items()}
            for number, copy in enumerate(copies.children):
                for node in nodes_of(copy):
                    copy_of[node][copies] = number
        box_of |= {node: box_of[twin] for node, twin in twin_of.items()}
        members: list[list[Node]] = [[] for _ in self._boxes]
        for node, number in box_of.items():
            members[number].append(node)
        for number, (frame, item, unframed) in enumerate(self._boxes):
            frame.boxes.append(self._box(number, item, unframed, members[number]))
        return Picture(self._whole, self._arrows(box_of, twin_of, copy_of), self.boxes, [])

    def _box(self, number: int, item: Item, unframed: list[Part], nodes: list[Node]) -> Box:
        by_name = isinstance(self._outline, Summary)
        look: Look
        if isinstance(item, Node):
            look, key = "outside" if item in self._selection.outside else "op", None
            caption = captions.of_op(item, unframed, by_name=by_name, in_match=any(self._selection.matches))
        else:
            look, key = "folded", item.key
            caption = captions.of_part(unframed, by_name=by_name)
        return Box(number, *caption, look, self._is_matched(nodes), [node.id for node in nodes], key)

    def _is_matched(self, nodes: list[Node]) -> bool:
        """The producer of a matched tensor is marked too, since a tensor that nothing reads has no arrow."""
        matches = self._selection.matches
        return any(matches) and any(
            node.id in matches.nodes or any(tensor.id in matches.tensors for tensor in node.results)
            for node in nodes
        )

    def _arrows(
        self, box_of: dict[Node, int], twin_of: dict[Node, Node], copy_of: dict[Node, dict[Part, int]]
    ) -> list[Arrow]:
        matches = self._selection.matches
        unlinked = self._outline.fixed if any(part.kind == "side" for part in self.folded) else ()
        carried: dict[tuple[int, int], dict[int, Tensor]] = defaultdict(dict)
        named: dict[tuple[int, int], dict[tuple[Node, int], Tensor]] = defaultdict(dict)  # less their twins
        highlighted = set()
        for node, head in box_of.items():
            for source, tensor, _, _, _ in _own_uses(node, box_of) if node not in unlinked else ():
                tail = box_of.get(source, head)
                if tail == head or not tensor or source in unlinked:
                    continue
                if _are_in_different_copies(copy_of.get(source), copy_of.get(node)):
                    continue
                carried[tail, head][tensor.id] = tensor
                named[tail, head].setdefault((twin_of.get(source, source), tensor.port), tensor)
                if tensor.id in matches.tensors or (source.id in matches.nodes and node.id in matches.nodes):
                    highlighted.add((tail, head))
        return [
            Arrow(*ends, captions.of_tensors(list(named[ends].values())), ends in highlighted, list(tensors))
            for ends, tensors in carried.items()
        ]


def _own_uses(node: Node, drawn: Collection[Node]) -> list[Use]:
    """What an op only hands on to its bodies is drawn as going there."""
    if not node.bodies:
        return node.uses
    inside = [inner for body in node.bodies for inner in body]
    graphs = {inner.graph_id for inner in inside}
    handed_on = set()
    if node.kind in ("Call", "Fusion"):
        handed_on = {use.source for inner in inside if inner in drawn for use in inner.uses}
    return [
        use
        for use in node.uses
        if use.source.graph_id in graphs or (use.port is not None and use.source not in handed_on)
    ]


def _are_in_different_copies(one: dict[Part, int] | None, other: dict[Part, int] | None) -> bool:
    if not one or not other or one == other:
        return False
    return any(other.get(copies, number) != number for copies, number in one.items())
