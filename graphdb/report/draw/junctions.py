"""A result that several boxes of another column read enters it once, and forks there."""

from collections import defaultdict
from collections.abc import Sequence

from graphdb.report.draw.columns import Column, boxes_of
from graphdb.report.draw.elements import Arrow
from graphdb.report.draw.geometry import Curve, Layout


class Junctions:
    """A junction is laid out as a box, numbered after the `boxes` of the picture. Its stem is a new arrow."""

    def __init__(self, arrows: Sequence[Arrow], boxes: int, columns: Sequence[Column]) -> None:
        self.arrows = list(arrows)
        self.pieces = [piece for column in columns for piece in column.pieces]
        self.piece_of = {box: number for number, piece in enumerate(self.pieces) for box in boxes_of(piece)}
        self.branches: dict[int, list[int]] = {}  # by stem
        entering = defaultdict(list)
        for number, (tail, head, label, _, _) in enumerate(arrows):
            if self.piece_of[tail] != self.piece_of[head]:
                entering[tail, label, self.piece_of[head]].append(number)
        for (_, _, piece), branches in entering.items():
            if len(branches) > 1:
                junction = boxes + branches[0]
                self.piece_of[junction] = piece
                self.branches[len(self.arrows)] = branches
                self.arrows.append(arrows[branches[0]]._replace(head=junction))
                for number in branches:
                    self.arrows[number] = arrows[number]._replace(tail=junction)

    def join(self, layout: Layout, labels: list[str]) -> None:
        """Make each branch begin with its stem. The first takes over the stem's label."""
        for stem, branches in self.branches.items():
            (*way, _), label = layout.arrows.pop(stem)
            for number in filter(layout.arrows.__contains__, branches):
                onward = layout.arrows[number].points
                layout.arrows[number] = Curve([*way, way[-1], onward[0], *onward], label)
                labels[number] = labels[stem] if number == branches[0] else ""
