"""Where a wire leaves a box for the gutter on its right, or comes to it from the one on its left."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphdb.report.draw.geometry import Layout, Point, Rectangle, label_size

_RIGHT, _LEFT = 1, -1
_STEP = 5  # between the heights that are tried
_DETOURS = (12, 5, 21, 9, 17, 26, 32, 40)  # from a box to a wire that passes its neighbours, the best first
_ARROWHEAD = 9
_THROUGH_A_BOX, _ALONG_A_WIRE, _THROUGH_TEXT, _NEAR_A_WIRE, _DETOUR = 100, 30, 4, 2, 1  # costs


class Doors:
    def __init__(self, layout: Layout, labels: Sequence[str], column_of: Mapping[int, int]) -> None:
        self._boxes, self._column_of = layout.boxes, column_of
        self._columns: dict[int, list[Rectangle]] = defaultdict(list)
        for number, box in layout.boxes.items():
            self._columns[column_of[number]].append(box)
        self._texts = [
            Rectangle.around(curve.label, *label_size(labels[number]))
            for number, curve in layout.arrows.items()
            if curve.label and labels[number]
        ]
        for number, title in layout.titles.items():
            self._texts.append(Rectangle.around(title, 2 * (title.real - layout.frames[number].left), 12))
        self._taken: dict[tuple[int, int], list[float]] = defaultdict(list)  # heights, by column and side

    def exit(self, box: int) -> list[Point]:
        return self._best(box, _RIGHT)

    def entry(self, box: int) -> list[Point]:
        return self._best(box, _LEFT)[::-1]

    def _best(self, number: int, side: int) -> list[Point]:
        """From the box to where the wire runs level."""
        box, column = self._boxes[number], self._columns[self._column_of[number]]
        end = max(each.right for each in column) if side == _RIGHT else min(each.left for each in column)
        taken = self._taken[self._column_of[number], side]

        def cost(way: list[Point]) -> float:
            x, y = way[-1].real, way[-1].imag
            line = Rectangle(min(x, end), y - 1, max(x, end), y + 1)
            gaps = [abs(y - other) for other in taken]
            return (
                _THROUGH_A_BOX * sum(line.overlaps(other) for other in column if other is not box)
                + _ALONG_A_WIRE * sum(gap < _STEP - 1 for gap in gaps)
                + _NEAR_A_WIRE * sum(gap < 2 * _STEP for gap in gaps)
                + _THROUGH_TEXT * sum(map(line.overlaps, self._texts))
                + _DETOUR * (len(way) - 1)
            )

        best = min(_ways(box, side), key=cost)
        taken.append(best[-1].imag)
        return best


def _ways(box: Rectangle, side: int) -> Iterator[list[Point]]:
    """Through its side, and else out of its bottom or into its top."""
    edge = box.right if side == _RIGHT else box.left
    for steps in (0, -1, 1, -2, 2):
        if abs(steps) * _STEP < box.height / 2 or not steps:
            yield [Point(edge, box.middle.imag + steps * _STEP)]
    for detour in _DETOURS:
        inset = min(6 + detour / 2, box.width / 2)
        start = Point(edge - side * inset, box.bottom if side == _RIGHT else box.top)
        if side == _RIGHT or detour >= _ARROWHEAD:
            yield [start, start - side * Point(0, detour)]
