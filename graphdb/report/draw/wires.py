"""The arrows between columns. They run in the gutters, and above or below the columns that they pass."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphdb.report.draw.doors import Doors
from graphdb.report.draw.elements import Arrow
from graphdb.report.draw.geometry import Curve, Layout, Point, Rectangle, label_size, rounded
from graphdb.report.draw.shapes import is_shape

_SPACING = 7  # between wires

Bundle = tuple[int, str]  # a box and a shape: arrows that have both in common share their way


class _Wire(NamedTuple):
    number: int
    bundle: Bundle
    head: int
    first: int  # the gutter that it starts in. Gutter 0 lies left of column 0.
    last: int


class Wires:
    def __init__(self, arrows: Sequence[Arrow], labels: Sequence[str], column_of: Mapping[int, int]) -> None:
        self._column_of = column_of
        self._wires = [
            _Wire(number, (tail, label), head, column_of[tail] + 1, column_of[head])
            for number, (tail, head, label, _, _) in enumerate(arrows)
            if column_of[tail] != column_of[head]
        ]
        self.labels = list(labels)
        # A label widens its gutter, so it stands only for a shape, where that changes.
        said = {(arrow.head, arrow.label) for arrow in arrows}
        self._tracks: dict[int, dict[Bundle, None]] = defaultdict(dict)
        for wire in self._wires:
            if wire.bundle in said or not is_shape(self.labels[wire.number]):
                self.labels[wire.number] = ""
            if self.labels[wire.number]:
                said.add(wire.bundle)
            self._tracks[wire.first][wire.bundle] = self._tracks[wire.last][wire.bundle] = None

    @property
    def clutter(self) -> int:
        """How many lines there are to follow. One that leads back counts more."""
        back = {wire.bundle for wire in self._wires if wire.last < wire.first}
        return sum(map(len, self._tracks.values())) + 3 * len(back)

    def gutter_width(self, gutter: int) -> float:
        widths = [label_size(self.labels[wire.number])[0] for wire in self._wires if wire.first == gutter]
        return max(widths, default=0) + _SPACING * (len(self._tracks[gutter]) + 2)

    def lay(self, layout: Layout, gutter_ends: Sequence[float]) -> None:
        """Add the wires to a layout that has all else."""
        doors = Doors(layout, self.labels, self._column_of)
        labels: dict[Bundle, str] = {}
        for wire in self._wires:
            labels[wire.bundle] = labels.get(wire.bundle) or self.labels[wire.number]
        exits = {bundle: doors.exit(bundle[0], label) for bundle, label in labels.items()}
        lanes = self._lanes(layout, doors, gutter_ends)
        # The heights at which a wire comes to each of its gutters, and leaves the last.
        heights = {wire: [exits[wire.bundle][-1].imag] for wire in self._wires}
        arriving = defaultdict(list)
        for wire in self._wires:
            if wire.first != wire.last:
                heights[wire].append(lanes[wire.bundle])
            arriving[wire.head].append(wire)
        entries = {}
        for head, wires in arriving.items():
            wires.sort(key=lambda wire: heights[wire][-1])
            for wire, entry in zip(wires, doors.entries(head, len(wires)), strict=True):
                entries[wire] = entry
                heights[wire].append(entry[0].imag)
        tracks = self._tracks_at(heights, gutter_ends)
        for wire in self._wires:
            corners = list(exits[wire.bundle])
            for place, gutter in enumerate(dict.fromkeys((wire.first, wire.last))):
                corners += (Point(tracks[gutter, wire.bundle], y) for y in heights[wire][place : place + 2])
            width, height = label_size(self.labels[wire.number])
            gutter_start = gutter_ends[wire.first] - self.gutter_width(wire.first)
            label = Point(gutter_start + width / 2 + 2, heights[wire][0] + height / 2 + 1)
            layout.arrows[wire.number] = Curve(rounded([*corners, *entries[wire]]), label)

    def _tracks_at(
        self, heights: Mapping[_Wire, list[float]], gutter_ends: Sequence[float]
    ) -> dict[tuple[int, Bundle], float]:
        """The x of each bundle in each gutter, such that those that go the same way do not cross."""
        turns: dict[int, dict[Bundle, tuple[bool, float]]] = defaultdict(dict)
        for wire, ys in heights.items():
            for gutter, (start, end) in ((wire.first, ys[:2]), (wire.last, ys[-2:])):
                turns[gutter][wire.bundle] = end < start, start if end < start else -start
        return {
            (gutter, bundle): gutter_ends[gutter] - _SPACING * (len(turn) - place + 0.5)
            for gutter, turn in turns.items()
            for place, bundle in enumerate(sorted(turn, key=turn.__getitem__))
        }

    def _lanes(self, layout: Layout, doors: Doors, gutter_ends: Sequence[float]) -> dict[Bundle, float]:
        """The height at which each bundle passes columns: on the nearer side, and the shortest innermost."""
        passing: dict[Bundle, list[_Wire]] = defaultdict(list)
        for wire in sorted(self._wires, key=lambda wire: abs(wire.last - wire.first)):
            if wire.first != wire.last:
                passing[wire.bundle].append(wire)
        lanes, obstacles = {}, [*layout.boxes.values(), *layout.frames.values()]
        for bundle, wires in passing.items():
            gutters = sorted({wires[0].first, *(wire.last for wire in wires)})
            left, right = gutter_ends[gutters[0]] - _SPACING, gutter_ends[gutters[-1]] - _SPACING
            passed = [each for each in obstacles if each.left < right and left < each.right]
            top, bottom = max(each.top for each in passed), min(each.bottom for each in passed)
            ends = layout.boxes[bundle[0]].middle + layout.boxes[wires[-1].head].middle
            side, step = (top, _SPACING) if ends.imag > top + bottom else (bottom, -_SPACING)
            y = lanes[bundle] = doors.lane(side + step, step, gutters)
            obstacles.append(Rectangle(left - self.gutter_width(gutters[0]), y, right, y))
        return lanes
