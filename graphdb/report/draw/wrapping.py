"""Wrapping a tall picture into columns, as text is on a page, so that it fits a slide.

Graphviz lays out the pieces of a few ways to cut it, and the way that comes out best is put together here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, islice
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

from graphdb.report.draw.columns import Column, Cutter
from graphdb.report.draw.elements import Arrow, Frame
from graphdb.report.draw.geometry import Layout, Point, Rectangle, read_layout
from graphdb.report.draw.junctions import Junctions
from graphdb.report.draw.languages import piece_as_dot, title_width
from graphdb.report.draw.wires import Wires

if TYPE_CHECKING:
    from graphdb.report.draw.picture import Picture

_SLIDE = 1120, 590  # points: 1600 by 900 pixels, less the margins and the title
_LARGE_ENOUGH = 1.25  # a scale, at which the picture fits 1280 by 720 pixels as it is
_FEW_ROWS, _MOST_BOXES = 10, 200  # a picture outside these stays in one column
_COLUMN_ROWS = (1.3, 1.6, 2, 2.5, 3.2)  # to try, times the root of the picture's rows
_WORTH_OF_A_WIRE = 0.994  # a way with one wire more must show the text this much larger
_MOST_WIRES = 8  # for each column
_PIECE_GAP, _MARGIN, _TITLE = 16, 8, 20


class Wrapped(NamedTuple):
    layout: Layout
    labels: list[str]  # of the arrows


def wrapped(
    picture: Picture, labels: list[str], lay_out: Callable[[list[str]], list[bytes]]
) -> Wrapped | None:
    """None if it is better left in one column. `lay_out` turns graphs in DOT into Graphviz's JSON."""
    ways = [_Way(picture, labels, columns) for columns in _ways_to_cut(picture)]
    if not ways:
        return None
    distinct = list(dict.fromkeys(source for way in ways for source in way.sources))
    layouts = dict(zip(distinct, map(read_layout, lay_out(distinct)), strict=True))
    return max((_Page(way, layouts) for way in ways), key=_Page.merit).finished()


def _ways_to_cut(picture: Picture) -> list[list[Column]]:
    """There is none for a picture that is short, or too large or tangled to follow across columns."""
    if picture.boxes > _MOST_BOXES:
        return []
    cutter = Cutter(picture.arrows)
    rows = cutter.rows(range(picture.boxes))[-1]
    if rows <= _FEW_ROWS:
        return []
    ways = [list(cutter.columns(picture.whole, factor * sqrt(rows))) for factor in _COLUMN_ROWS]
    # Short paths, as those of many matches, are set in a grid but never cut.
    most_wires = _MOST_WIRES if max(cutter.row_of(range(picture.boxes)).values()) > _FEW_ROWS else 0
    return [way for way in ways if cutter.wires(way) <= most_wires * len(way)]


class _Way:
    """One way to cut a picture, with its pieces in DOT."""

    def __init__(self, picture: Picture, labels: list[str], columns: list[Column]) -> None:
        self.columns = columns
        self.junctions = junctions = Junctions(picture.arrows, picture.boxes, columns)
        self.labels = list(labels)
        for branches in junctions.branches.values():
            self.labels.append(max(labels[number] for number in branches))
            for number in branches:
                self.labels[number] = ""
        inner: list[dict[int, Arrow]] = [{} for _ in junctions.pieces]
        for number, arrow in enumerate(junctions.arrows):
            if junctions.piece_of[arrow.tail] == junctions.piece_of[arrow.head]:
                inner[junctions.piece_of[arrow.tail]][number] = arrow
        self.sources = [
            piece_as_dot(
                piece, arrows, self.labels, {a.tail for a in arrows.values() if a.tail >= picture.boxes}
            )
            for piece, arrows in zip(junctions.pieces, inner, strict=True)
        ]


def _stacked(pieces: Sequence[Layout]) -> Layout:
    column = Layout(max(piece.width for piece in pieces), -_PIECE_GAP)
    for piece in reversed(pieces):
        column.add(piece, Point((column.width - piece.width) / 2, column.height + _PIECE_GAP))
        column.height += _PIECE_GAP + piece.height
    return column


class _Page:
    """Columns side by side, in the frames that span them."""

    def __init__(self, way: _Way, layouts: Mapping[str, Layout]) -> None:
        self._way = way
        pieces = (layouts[source] for source in way.sources)
        self._columns = [_stacked(list(islice(pieces, len(column.pieces)))) for column in way.columns]
        column_of = {box: number for number, column in enumerate(self._columns) for box in column.boxes}
        self._wires = Wires(way.junctions.arrows, way.labels, column_of)
        self._layout, gutter_ends = self._row(range(len(way.columns)), 0)
        last_end = self._layout.width + self._wires.gutter_width(len(way.columns))
        self._gutter_ends = [0, *gutter_ends, last_end]

    def merit(self) -> float:
        """How large the text is on a slide, less for each wire."""
        scale = min(_SLIDE[0] / self._layout.width, _SLIDE[1] / self._layout.height, _LARGE_ENOUGH)
        return scale * _WORTH_OF_A_WIRE**self._wires.clutter

    def finished(self) -> Wrapped:
        self._wires.lay(self._layout, self._gutter_ends)
        labels = self._wires.labels
        self._way.junctions.join(self._layout, labels)
        return Wrapped(self._layout, labels)

    def _row(self, numbers: Sequence[int], level: int) -> tuple[Layout, list[float]]:
        """Some columns inside `level` frames, and where the gutters between them end."""

        def cell_of(number: int) -> Frame | int:
            around = self._way.columns[number].around
            return around[level] if level < len(around) else number

        cells: list[tuple[int, Layout, list[float]]] = []
        for cell, group in groupby(numbers, key=cell_of):
            inside = list(group)
            if isinstance(cell, Frame):
                cells.append((inside[0], *_framed(cell, *self._row(inside, level + 1))))
            else:
                cells.append((cell, self._columns[cell], []))
        row, gutter_ends = Layout(0, max(layout.height for _, layout, _ in cells)), []
        for first, layout, inner_ends in cells:
            if first != numbers[0]:
                row.width += self._wires.gutter_width(first)
                gutter_ends.append(row.width)
            gutter_ends += (row.width + end for end in inner_ends)
            row.add(layout, Point(row.width, (row.height - layout.height) / 2))
            row.width += layout.width
        return row, gutter_ends


def _framed(frame: Frame, row: Layout, gutter_ends: list[float]) -> tuple[Layout, list[float]]:
    title = title_width(frame)
    framed = Layout(max(row.width, title) + 2 * _MARGIN, row.height + 2 * _MARGIN + _TITLE)
    framed.add(row, Point(_MARGIN, _MARGIN))
    framed.frames[frame.number] = Rectangle(0, 0, framed.width, framed.height)
    framed.titles[frame.number] = Point(_MARGIN + title / 2, framed.height - _TITLE / 2 - 2)
    return framed, [end + _MARGIN for end in gutter_ends]
