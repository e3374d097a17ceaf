"""Cutting a tall picture into columns, where few arrows pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil, inf
from typing import NamedTuple

from graphdb.report.draw.elements import Arrow, Box, Frame

_PASSING_COST = 7  # of a result that passes a cut. A cut that is n rows off an even one costs n squared.
_MANY_INPUTS, _INPUT_ROWS = 4, 2


class Column(NamedTuple):
    pieces: list[Frame]  # from the top. No arrow joins two, and their own frames are not drawn.
    around: tuple[Frame, ...]  # the frames that span this column and others, from the outermost in


def _numbers_in(item: Box | Frame) -> range:
    """The boxes of a frame have consecutive numbers."""
    if isinstance(item, Box):
        return range(item.number, item.number + 1)
    inside = [_numbers_in(each) for each in _contents(item)]
    return range(inside[0].start, inside[-1].stop)


def boxes_of(piece: Frame) -> Iterator[int]:
    for item in _contents(piece):
        yield from _numbers_in(item)


def _contents(frame: Frame) -> list[Box | Frame]:
    return sorted([*frame.boxes, *frame.frames], key=_first_number)


def _first_number(item: Box | Frame) -> int:
    if isinstance(item, Box):
        return item.number
    return min([*map(_first_number, item.boxes[:1]), *map(_first_number, item.frames[:1])])


class Cutter:
    def __init__(self, arrows: Sequence[Arrow]) -> None:
        self._arrows = arrows
        self._tails: dict[int, list[int]] = defaultdict(list)
        for arrow in arrows:
            self._tails[arrow.head].append(arrow.tail)

    def row_of(self, boxes: range) -> dict[int, int]:
        """The length of the longest path to each of the boxes."""
        row_of: dict[int, int] = {}
        for box in boxes:
            row_of[box] = 1 + max((row_of.get(tail, 0) for tail in self._tails[box]), default=0)
        return row_of

    def rows(self, boxes: range) -> list[int]:
        """For each of the boxes, how many rows it takes with those before it."""
        set_of = self._connected([range(box, box + 1) for box in boxes])
        heights: dict[int, int] = defaultdict(int)  # of the connected sets, which are stacked
        rows = []
        for box, row in self.row_of(boxes).items():
            heights[set_of[box]] = max(heights[set_of[box]], row)
            rows.append(sum(heights.values()))
        return rows

    def _connected(self, groups: Sequence[range]) -> dict[int, int]:
        """For each box of the groups, the number of its set. Arrows join groups into sets."""
        set_of = {box: number for number, boxes in enumerate(groups) for box in boxes}
        members = [list(boxes) for boxes in groups]
        for head in set_of:
            for tail in self._tails[head]:
                if set_of.get(tail, set_of[head]) != set_of[head]:
                    joined = members[set_of[head]]
                    members[set_of[tail]] += joined
                    set_of |= dict.fromkeys(joined, set_of[tail])
        return set_of

    def columns(self, frame: Frame, most_rows: float, around: tuple[Frame, ...] = ()) -> Iterator[Column]:
        """A frame that is too tall for one column has several to itself."""

        def is_tall(item: Box | Frame) -> bool:
            return self.rows(_numbers_in(item))[-1] > most_rows

        for are_tall, items in groupby(_contents(frame), key=is_tall):
            if not are_tall:
                yield from (Column(self._pieces(run), around) for run in self._runs(list(items), most_rows))
                continue
            for inner in items:
                assert isinstance(inner, Frame)
                yield from self.columns(inner, most_rows, (*around, inner))

    def wires(self, columns: Sequence[Column]) -> int:
        """How many boxes have arrows to other columns."""
        column_of = {
            box: n for n, column in enumerate(columns) for piece in column.pieces for box in boxes_of(piece)
        }
        return len({tail for tail, head, *_ in self._arrows if column_of[tail] != column_of[head]})

    def _runs(self, items: list[Box | Frame], most_rows: float) -> list[list[Box | Frame]]:
        starts = [_first_number(item) for item in items]
        rows = self.rows(range(starts[0], _numbers_in(items[-1]).stop))
        count = min(ceil(rows[-1] / most_rows), len(items))

        def cost(cut: int, even_rows: float) -> float:
            box = starts[cut]
            passing = len({tail for tail, head, *_ in self._arrows if (tail < box) != (head < box)})
            return _PASSING_COST * passing + (rows[box - starts[0] - 1] - even_rows) ** 2

        cuts = {0, len(items)}
        # Many inputs of one item would stand side by side. In a column of their own, they are stacked.
        for cut, box in enumerate(starts[1:], 1):
            inputs = {tail for head in _numbers_in(items[cut]) for tail in self._tails[head] if tail < box}
            if not starts[0] and len(inputs) >= _MANY_INPUTS and rows[box - 1] <= _INPUT_ROWS:
                cuts.add(cut)
        for share in range(1, count):
            cuts.add(min((cost(cut, rows[-1] * share / count), cut) for cut in range(1, len(items)))[1])
        return [items[start:end] for start, end in pairwise(sorted(cuts))]

    def _pieces(self, items: list[Box | Frame]) -> list[Frame]:
        """The connected sets of the items, in the order of the boxes that they meet in other columns."""
        piece_of = self._connected(list(map(_numbers_in, items)))
        pieces: dict[int, Frame] = defaultdict(lambda: Frame(0, ""))
        for item in items:
            piece = pieces[piece_of[_first_number(item)]]
            if isinstance(item, Box):
                piece.boxes.append(item)
            else:
                piece.frames.append(item)
        met: dict[int, float] = dict.fromkeys(pieces, inf)
        for tail, head, *_ in self._arrows:
            for own, other in ((tail, head), (head, tail)):
                if own in piece_of and other not in piece_of:
                    met[piece_of[own]] = min(met[piece_of[own]], other)
        return [pieces[number] for number in sorted(pieces, key=met.__getitem__)]
