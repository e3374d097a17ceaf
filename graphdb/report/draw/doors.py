"""Where a wire leaves a box for the gutter on its right, or comes to it from the one on its left."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphdb.report.draw.geometry import Layout, Point, Rectangle, label_size

_RIGHT, _LEFT = 1, -1
_STEP = 5  # between the heights that are tried
_DETOURS = (12, 5, 21, 9, 17, 26, 32, 40)  # from a box to a wire that passes its neighbours, the best first
_ARROWHEAD, _CLEARANCE = 9, 3
_THROUGH_A_BOX, _ALONG_A_WIRE, _THROUGH_TEXT, _NEAR_A_WIRE, _DETOUR = 1000, 300, 20, 1, 5  # costs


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
        # By gutter, from where to where in height each wire and its label reach. Two in line look joined.
        self._taken: dict[int, list[tuple[float, float]]] = defaultdict(list)

    def lane(self, y: float, step: float, gutters: Sequence[int]) -> float:
        """The first height, from `y` on, at which a wire can pass from one of the gutters to another."""
        while any(gap < _CLEARANCE for gutter in gutters for gap in self._gaps(gutter, y, 0)):
            y += step
        for gutter in gutters:
            self._taken[gutter].append((y, y))
        return y

    def _gaps(self, gutter: int, y: float, headroom: float) -> list[float]:
        return [max(low - y - headroom, y - high) for low, high in self._taken[gutter]]

    def exit(self, box: int, label: str) -> list[Point]:
        return self._best(box, _RIGHT, label_size(label)[1] if label else 0)

    def entries(self, box: int, count: int) -> list[list[Point]]:
        """From the lowest up."""
        return sorted((self._best(box, _LEFT, 0)[::-1] for _ in range(count)), key=lambda way: way[0].imag)

    def _best(self, number: int, side: int, headroom: float) -> list[Point]:
        """From the box to where the wire runs level, with `headroom` above it for its label."""
        box, column = self._boxes[number], self._columns[self._column_of[number]]
        end = max(each.right for each in column) if side == _RIGHT else min(each.left for each in column)
        gutter = self._column_of[number] + (side == _RIGHT)

        def cost(way: list[Point]) -> float:
            x, y = way[-1].real, way[-1].imag
            line = Rectangle(min(x, end), y - 1, max(x, end), y + 1)
            gaps = self._gaps(gutter, y, headroom)
            return (
                _THROUGH_A_BOX * sum(line.overlaps(other) for other in column if other is not box)
                + _ALONG_A_WIRE * sum(gap < _CLEARANCE for gap in gaps)
                + _NEAR_A_WIRE * sum(gap < 2 * _STEP for gap in gaps)
                + _THROUGH_TEXT * sum(map(line.overlaps, self._texts))
                + _DETOUR * (len(way) - 1)
            )

        best = min(_ways(box, side), key=cost)
        self._taken[gutter].append((best[-1].imag, best[-1].imag + headroom))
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
