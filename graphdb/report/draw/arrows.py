"""What arrows cost a layout and a reader, and which can be spared."""

from __future__ import annotations

from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphdb.report.draw.picture import Picture

_MOST_BOXES, _MOST_ARROWS = 1200, 2400
LONG_ARROW = 20  # rows
# Graphviz puts a hidden node wherever an arrow crosses a row, and its time grows steeply with their number.
_MOST_CROSSINGS, _MANY_CROSSINGS = 12_000, 1500
_TANGLED, _TIDY = 1.5, 1.25  # arrows for each box


def is_too_large(picture: Picture) -> bool:
    """Whether Graphviz would take minutes, for a picture that nobody could read."""
    if picture.boxes > _MOST_BOXES or len(picture.arrows) > _MOST_ARROWS:
        return True
    return sum(_crossings(picture)) > _MOST_CROSSINGS


def without_long_arrows(picture: Picture) -> Picture:
    """Such as those from a forward pass to its backward pass, which cost most of the time of a layout."""
    spans = zip(picture.arrows, _crossings(picture), strict=True)
    return picture._replace(arrows=[arrow for arrow, rows in spans if rows <= LONG_ARROW])


def is_laborious(picture: Picture) -> bool:
    return sum(_crossings(picture)) > _MANY_CROSSINGS


def untangled(picture: Picture) -> Picture:
    """If arrows hide the boxes, leave out some that run beside a longer path, at the busiest boxes first."""
    arrows = picture.arrows
    if len(arrows) <= _TANGLED * picture.boxes:
        return picture
    heads = defaultdict(list)
    for tail, head, *_ in arrows:
        if tail < head:  # boxes are numbered in the order in which they run
            heads[tail].append(head)
    beyond = [0] * picture.boxes  # as bits, the boxes that are two or more arrows further on
    for tail in sorted(heads, reverse=True):
        for head in heads[tail]:
            beyond[tail] |= beyond[head] | sum(1 << further for further in heads.get(head, ()))
    leaving, entering = Counter(arrow.tail for arrow in arrows), Counter(arrow.head for arrow in arrows)
    spare = [arrow for arrow in arrows if beyond[arrow.tail] >> arrow.head & 1 and not arrow.highlighted]
    spare.sort(key=lambda arrow: -(leaving[arrow.tail] + entering[arrow.head]) * (arrow.head - arrow.tail))
    # All of a tensor's spare arrows go, or it would seem to reach some layers and not others.
    tensors = {(arrow.tail, *arrow.tensor_ids) for arrow in spare[: len(arrows) - int(_TIDY * picture.boxes)]}
    dropped = {arrow[:2] for arrow in spare if (arrow.tail, *arrow.tensor_ids) in tensors}
    return picture._replace(arrows=[arrow for arrow in arrows if arrow[:2] not in dropped])


def _crossings(picture: Picture) -> list[int]:
    """For each arrow, an estimate of how many rows of boxes it passes through."""
    tails = defaultdict(list)
    for arrow in picture.arrows:
        tails[arrow.head].append(arrow.tail)
    try:
        order = list(TopologicalSorter(tails).static_order())
    except CycleError:  # folding makes cycles, and the boxes stand nearly in order anyway
        order = list(range(picture.boxes))
    rows: dict[int, int] = {}
    for box in order:
        rows[box] = max((rows[tail] + 1 for tail in tails[box] if tail in rows), default=0)
    # A box that nothing leads to is drawn just above its first reader.
    first_read: dict[int, int] = {}
    for tail, head, *_ in picture.arrows:
        if not tails[tail]:
            first_read[tail] = min(rows[head], first_read.get(tail, rows[head]))
    rows |= {box: row - 1 for box, row in first_read.items()}
    return [abs(rows[head] - rows[tail] - 1) for tail, head, *_ in picture.arrows]
