"""Choosing how far to fold a picture, and saying what that leaves out."""

from collections import Counter
from typing import NamedTuple

from graphdb.display import counted, printable
from graphdb.report.draw.arrows import (
    LONG_ARROW,
    is_too_large,
    untangled,
    without_long_arrows,
)
from graphdb.report.draw.captions import span_of
from graphdb.report.draw.folding import Folding, Opening
from graphdb.report.draw.loaded import Loaded
from graphdb.report.draw.outlines import InOrder, Outline, Summary
from graphdb.report.draw.parts import Part
from graphdb.report.draw.picture import Picture
from graphdb.report.draw.places import is_kernel, with_owners
from graphdb.report.draw.selection import Selection
from graphdb.report.graph import Node

# The most boxes that are drawn unfolded: always; of a whole model that is laid out; of anything else that a
# summary spares little of; of a match on a screen.
_FEW, _ON_A_SLIDE, _READABLE, _TOLERABLE = 30, 55, 120, 300
_WORTH_SPARING, _WORTH_SPARING_ON_A_SLIDE = 1 / 3, 1 / 10
_COPIES_NAMED = 4


class Sheet(NamedTuple):
    """What is to be drawn."""

    model: Loaded
    selection: Selection
    title: str
    opened: set[str]
    closed: set[str]
    revealed: set[Node]
    file_format: str | None  # None for a picture that goes to no file, and whose advice names no options


def fitted(sheet: Sheet, depth: int | None, *, for_layout: bool) -> Picture:
    summary = None if depth else _summary_if_needed(sheet, for_layout=for_layout)
    picture = _summarized(sheet, summary) if summary else _by_depth(sheet, depth, for_layout=for_layout)
    if not for_layout:
        return picture
    if not summary and is_too_large(picture) and is_too_large(without_long_arrows(picture)):
        size = f"{picture.boxes:,} boxes and {counted(len(picture.arrows), 'arrow')}"
        summary = _summary(sheet)
        picture = _summarized(sheet, summary)
        picture.omissions.append(f"Folded further, since {size} are too many to lay out.{_all_in_dot(sheet)}")
    arrows = len(picture.arrows)
    if summary:
        picture = _thinned(sheet, picture, untangled(picture), "beside longer paths between the same boxes")
    if is_too_large(picture):
        picture = _thinned(
            sheet, picture, without_long_arrows(picture), f"that would pass over {LONG_ARROW} rows"
        )
    if len(picture.arrows) < arrows:
        picture.whole.title += f" ({counted(arrows - len(picture.arrows), 'arrow')} left out)"
    return picture


def _thinned(sheet: Sheet, picture: Picture, thinner: Picture, which: str) -> Picture:
    if dropped := len(picture.arrows) - len(thinner.arrows):
        thinner.omissions.append(f"Left out: {counted(dropped, 'arrow')} {which}.{_all_in_dot(sheet)}")
    return thinner


def _all_in_dot(sheet: Sheet) -> str:
    return " A .dot file has all." if sheet.file_format else ""


def _summary_if_needed(sheet: Sheet, *, for_layout: bool) -> Summary | None:
    places = sheet.selection.places
    fused = (
        inner for node in places if node.bodies and is_kernel(node) for body in node.bodies for inner in body
    )
    boxes = len(places.keys() - set(fused))
    if any(sheet.selection.matches):  # they are what the user asked to see, so they fold only if they must
        return None if sheet.file_format or boxes <= _TOLERABLE else _summary(sheet)
    if boxes <= _FEW or (sheet.file_format == "dot" and not any(places.values())):
        return None
    summary = _summary(sheet)
    if for_layout and sheet.selection is sheet.model.everything:
        return summary if boxes > _ON_A_SLIDE or summary.spared > _WORTH_SPARING_ON_A_SLIDE else None
    return summary if boxes > _READABLE or summary.spared > _WORTH_SPARING else None


def _summary(sheet: Sheet) -> Summary:
    if sheet.selection is sheet.model.everything:
        return sheet.model.summary
    return Summary(sheet.selection, None if any(sheet.selection.matches) else sheet.model.side_work)


def _by_depth(sheet: Sheet, depth: int | None, *, for_layout: bool) -> Picture:
    matched = sheet.selection.matches.nodes

    def is_open(part: Part, level: int) -> bool:
        if depth:
            return level < depth
        return part.kind != "owner" or any(node.id in matched for node in part.nodes[:-1])

    places = with_owners(sheet.selection.places, is_kernel)
    outline = InOrder(places) if for_layout and not depth else Outline(places)
    opening = Opening(is_open, sheet.opened, sheet.closed, sheet.revealed)
    folding = Folding(sheet.selection, outline, opening, sheet.title)
    picture = folding.picture()
    if not depth:
        picture.omissions.extend(_of_folds(folding.folded))
    elif folding.folded:
        advice = f" Look inside with depth {depth + 1} or a scope." if sheet.file_format else ""
        picture.omissions.append(f"Folded {counted(len(folding.folded), 'module')} at depth {depth}.{advice}")
    return picture


def _summarized(sheet: Sheet, summary: Summary) -> Picture:
    usual = summary.usually_open
    opening = Opening(lambda part, _: part.key in usual, sheet.opened, sheet.closed, sheet.revealed)
    folding = Folding(sheet.selection, summary, opening, sheet.title)
    picture = folding.picture()
    picture.omissions.extend([*_of_copies(folding.rolled), *_of_folds(folding.folded)])
    if picture.omissions and sheet.file_format:
        has_modules = any(group.path for place in sheet.selection.places.values() for group in place)
        ways = "a scope, a depth or a match" if has_modules else 'the match "MATCH (n:Op) WHERE n.step < 100"'
        picture.omissions[-1] += f" Look inside with {ways}."
    return picture


def _of_copies(rolled: list[Part]) -> list[str]:
    lines = []
    for copies in rolled[:_COPIES_NAMED]:
        blocks = counted(len(copies.children), "module" if copies.children[0].kind == "scope" else "block")
        lines.append(f"Folded {blocks} that are copies, {printable(span_of(copies))}, into the first.")
    if len(rolled) > _COPIES_NAMED:
        lines.append(f"Folded {counted(len(rolled) - _COPIES_NAMED, 'more set')} of copies likewise.")
    return lines


def _of_folds(folded: list[Part]) -> list[str]:
    lines = [
        f"Folded away {counted(len(part.nodes), 'op')} on shapes, masks and constants. "
        "Of their results, only masks have arrows."
        for part in folded
        if part.kind == "side"
    ]
    kinds = Counter(part.kind for part in folded)
    counts = [
        (kinds["phase"], "phase", ""),
        (kinds["scope"], "module", ""),
        (kinds["copies"], "set", " of copies"),
        (kinds["graph"] + kinds["owner"], "nested graph", ""),
        (kinds["copy"], "block", ""),
        (kinds["run"] + kinds["glue"], "run", " of steps"),
        (kinds["ends"], "group", " of inputs or outputs"),
    ]
    if named := [counted(count, noun) + rest for count, noun, rest in counts if count]:
        lines.append(f"Folded into one box each: {', '.join(named)}.")
    return lines
