"""Places on the page, in points. As in Graphviz, y grows upwards."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

Point = complex  # x and y, which add up as vectors do

_CHARACTER, _LINE = 4.3, 9  # of a label
_RADIUS, _ARROWHEAD = 6, 6.5


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, middle: Point, width: float, height: float) -> Self:
        x, y = middle.real, middle.imag
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def middle(self) -> Point:
        return Point(self.left + self.right, self.bottom + self.top) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def overlaps(self, other: "Rectangle") -> bool:
        is_level = self.bottom < other.top and other.bottom < self.top
        return is_level and self.left < other.right and other.left < self.right

    def moved(self, by: Point) -> "Rectangle":
        return Rectangle.around(self.middle + by, self.width, self.height)


class Curve(NamedTuple):
    points: list[Point]  # of a chain of Bézier curves, and last the tip of the arrowhead
    label: Point | None


@dataclass
class Layout:
    """Boxes, frames and arrows by their numbers, in an area that has its lower left corner at 0."""

    width: float = 0
    height: float = 0
    boxes: dict[int, Rectangle] = field(default_factory=dict)
    frames: dict[int, Rectangle] = field(default_factory=dict)
    titles: dict[int, Point] = field(default_factory=dict)  # of frames
    arrows: dict[int, Curve] = field(default_factory=dict)

    def add(self, other: "Layout", at: Point) -> None:
        self.boxes |= {number: box.moved(at) for number, box in other.boxes.items()}
        self.frames |= {number: frame.moved(at) for number, frame in other.frames.items()}
        self.titles |= {number: title + at for number, title in other.titles.items()}
        for number, (points, label) in other.arrows.items():
            self.arrows[number] = Curve([point + at for point in points], label and label + at)


def label_size(label: str) -> tuple[float, float]:
    """The width and the height of an arrow's label, about."""
    lines = label.split("\n")
    return _CHARACTER * max(map(len, lines)), _LINE * len(lines)


def rounded(corners: list[Point]) -> list[Point]:
    """The points of a `Curve` along straight lines with round corners."""
    corners = [corners[0], *(end for start, end in pairwise(corners) if abs(end - start) > 0.01)]

    def towards(start: Point, end: Point, distance: float) -> Point:
        return start + (end - start) * min(distance / abs(end - start), 0.5)

    points = corners[:1]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        bend = towards(corner, before, _RADIUS)
        points += points[-1], bend, bend, corner, corner, towards(corner, after, _RADIUS)
    neck = corners[-1] + _ARROWHEAD * (corners[-2] - corners[-1]) / abs(corners[-2] - corners[-1])
    return [*points, points[-1], neck, neck, corners[-1]]


def read_layout(text: bytes) -> Layout:
    """From Graphviz's JSON."""
    graph = json.loads(text)
    _, _, width, height = _numbers(graph["bb"])
    layout = Layout(width, height)
    for each in graph["objects"]:
        if "bb" in each:
            number = int(each["id"].removeprefix("frame"))
            layout.frames[number], layout.titles[number] = (
                Rectangle(*_numbers(each["bb"])),
                _point(each["lp"]),
            )
        else:
            size = 72 * float(each["width"]), 72 * float(each["height"])
            layout.boxes[int(each["id"].removeprefix("box"))] = Rectangle.around(_point(each["pos"]), *size)
    for edge in graph.get("edges", ()):
        if "pos" in edge:  # Graphviz now and then finds no way for one
            tip, *points = map(_point, edge["pos"].removeprefix("e,").split())
            label = _point(edge["lp"]) if "lp" in edge else None
            layout.arrows[int(edge["id"].removeprefix("arrow"))] = Curve([*points, tip], label)
    return layout


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _point(text: str) -> Point:
    return Point(*_numbers(text))


def as_attributes(layout: Layout) -> dict[str, str]:
    """What fixes each element in DOT, by its id."""
    fixed = {f"box{number}": f', pos="{_text(box.middle)}"' for number, box in layout.boxes.items()}
    for number, frame in layout.frames.items():
        corners = ",".join(f"{side:.2f}" for side in frame)
        fixed[f"frame{number}"] = f', bb="{corners}", lp="{_text(layout.titles[number])}"'
    for number, ((*points, tip), label) in layout.arrows.items():
        curve = " ".join(map(_text, (tip, *points)))
        fixed[f"arrow{number}"] = f', pos="e,{curve}"' + (f', lp="{_text(label)}"' if label else "")
    return fixed


def _text(point: Point) -> str:
    return f"{point.real:.2f},{point.imag:.2f}"
