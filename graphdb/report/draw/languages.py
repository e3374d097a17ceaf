"""A picture in DOT and in Mermaid. A name from a dump only ever stands in a label, escaped."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING

from graphdb.report.draw.elements import FAINT_INK, FRAME, FRAME_FILL, HIGHLIGHT, INK, Arrow, Box, Frame
from graphdb.report.draw.shapes import in_lines

if TYPE_CHECKING:
    from graphdb.report.draw.picture import Picture

_FONT = "Helvetica,Arial,sans-serif"
_PALE = "60"  # an opacity
_DOT_LOOKS = {
    "op": 'style="filled,rounded"',
    "folded": "style=filled, shape=box3d",
    "outside": 'style="filled,rounded,dashed"',
}
_DOT_FRAME = f'fontsize=10, fontcolor="{FAINT_INK}", color="{FRAME}", fillcolor="{FRAME_FILL}", penwidth=1'
_DOT_COPIES = 'fontsize=13, fontcolor="#27497a", color="#5b7fb5", fillcolor="#f1f5fb", penwidth=1.8'
_GAP = '<br/><font point-size="2"> </font>'  # between lines
_NOTE_WIDTH = 140
_MERMAID_BRACKETS = {"op": "({})", "folded": "[[{}]]", "outside": "({})"}
_MERMAID_SYNTAX = re.compile(
    r"[^\w .,/\[\]…?\N{MULTIPLICATION SIGN}\N{EN DASH}-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)\.(?= )"
)


def as_dot(picture: Picture) -> str:
    return laid_out_dot(picture, [in_lines(arrow.label) for arrow in picture.arrows], [], {})


def laid_out_dot(picture: Picture, labels: Sequence[str], notes: list[str], fixed: Mapping[str, str]) -> str:
    """`notes` stand under the title, and `fixed` has more attributes for elements, by their ids."""
    small = _small([line for note in notes for line in wrap(note, _NOTE_WIDTH)])
    title = _html(picture.whole.title) + small + 3 * _GAP
    boxes = _dot_frame(picture.whole, fixed)
    return _dot(f"label=<{title}>,", boxes, dict(enumerate(picture.arrows)), labels, fixed)


def piece_as_dot(
    piece: Frame, arrows: Mapping[int, Arrow], labels: Sequence[str], junctions: set[int]
) -> str:
    points = [f"n{number} [id=box{number}, shape=point, width=0.01, height=0.01];" for number in junctions]
    return _dot("", [*points, *_dot_frame(piece, {})], arrows, labels, {})


def title_width(frame: Frame) -> float:
    """In points, about."""
    return len(frame.title) * (6.3 if frame.copies > 1 else 4.8)


def _dot(
    title: str,
    boxes: Iterable[str],
    arrows: Mapping[int, Arrow],
    labels: Sequence[str],
    fixed: Mapping[str, str],
) -> str:
    lines = [
        "digraph model {",
        f'graph [{title} labelloc=t, fontname="{_FONT}", fontsize=14,',
        "  ranksep=0.12, nodesep=0.2, newrank=true, pad=0.15];",
        f'node [shape=box, fontname="{_FONT}", fontsize=11, fontcolor="{INK}", color="{FAINT_INK}",',
        '  penwidth=0.7, height=0.26, margin="0.1,0.04"];',
        f'edge [fontname="{_FONT}", fontsize=8, fontcolor="{FAINT_INK}", color="{FAINT_INK}",',
        "  arrowsize=0.55, penwidth=0.8];",
        *boxes,
    ]
    for number, (tail, head, _, highlighted, _) in arrows.items():
        label = "<br/>".join(f" {_html(line)}" for line in labels[number].split("\n"))
        marked = f', color="{HIGHLIGHT}", penwidth=2' if highlighted else ""
        lines.append(f"n{tail} -> n{head} [{_id(f'arrow{number}', fixed)}, label=<{label}>{marked}];")
    return "\n".join([*lines, "}\n"])


def _id(name: str, fixed: Mapping[str, str]) -> str:
    return f"id={name}{fixed.get(name, '')}"


def _dot_frame(frame: Frame, fixed: Mapping[str, str]) -> Iterator[str]:
    yield from (_dot_box(box, fixed) for box in frame.boxes)
    for inner in frame.frames:
        yield f"subgraph cluster_{inner.number} {{"
        look = _DOT_COPIES if inner.copies > 1 else _DOT_FRAME
        yield (
            f"graph [{_id(f'frame{inner.number}', fixed)}, label=<{_html(inner.title)}>, labeljust=l, "
            f'margin=6, style="filled,rounded", {look}];'
        )
        yield from _dot_frame(inner, fixed)
        yield "}"


def _dot_box(box: Box, fixed: Mapping[str, str]) -> str:
    marked = f', color="{HIGHLIGHT}", penwidth=2.5' if box.highlighted else ""
    label, fill = f"<{_html(box.title)}{_small(box.lines)}>", box.fill + _PALE * (box.look == "outside")
    look = f'{_DOT_LOOKS[box.look]}, fillcolor="{fill}"{marked}'
    return f"n{box.number} [{_id(f'box{box.number}', fixed)}, label={label}, {look}];"


def _small(lines: list[str]) -> str:
    return _GAP * bool(lines) + "".join(f'<br/><font point-size="8">{_html(line)}</font>' for line in lines)


def _html(text: str) -> str:
    # Graphviz reads \N and its like even in these labels, and takes an empty one for an error.
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;") or " "


def as_mermaid(picture: Picture) -> str:
    lines = ["flowchart TD", *_mermaid_frame(picture.whole, "  ")]
    for place, (tail, head, label, highlighted, _) in enumerate(picture.arrows):
        lines.append(f"  n{tail} -->{f'|{_quoted(label)}|' if label else ''} n{head}")
        if highlighted:
            lines.append(f"  linkStyle {place} stroke:{HIGHLIGHT},stroke-width:3px")
    return "\n".join([*lines, ""])


def as_markdown(picture: Picture) -> str:
    return f"```mermaid\n{as_mermaid(picture)}```\n"


def _mermaid_frame(frame: Frame, indent: str) -> Iterator[str]:
    for box in frame.boxes:
        outline = f",stroke:{HIGHLIGHT},stroke-width:3px" if box.highlighted else f",stroke:{FAINT_INK}"
        dashes = ",stroke-dasharray:4" if box.look == "outside" else ""
        yield f"{indent}n{box.number}{_MERMAID_BRACKETS[box.look].format(_quoted(box.title, *box.lines))}"
        yield f"{indent}style n{box.number} fill:{box.fill},color:{INK}{outline}{dashes}"
    for inner in frame.frames:
        yield f"{indent}subgraph s{inner.number}[{_quoted(inner.title)}]"
        yield from _mermaid_frame(inner, indent + "  ")
        yield f"{indent}end"


def _quoted(*lines: str) -> str:
    """Mermaid reads labels as HTML and Markdown, so all that could be markup is written as an entity."""
    escaped = (_MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line) or " " for line in lines)
    return f'"{"<br/>".join(escaped)}"'
