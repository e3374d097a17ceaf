"""A picture in DOT and in Mermaid. A name from a dump only ever stands in a label, escaped."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterator
from textwrap import wrap
from typing import TYPE_CHECKING

from graphdb.report.draw.elements import FAINT_INK, FRAME, FRAME_FILL, HIGHLIGHT, INK, Box, Frame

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
_NOTE_WIDTH = 100
_LABEL_WIDTH = 26
_MERMAID_BRACKETS = {"op": "({})", "folded": "[[{}]]", "outside": "({})"}
_MERMAID_SYNTAX = re.compile(
    r"[^\w .,/\[\]…?\N{MULTIPLICATION SIGN}\N{EN DASH}-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)\.(?= )"
)


def as_dot(picture: Picture, *, with_omissions: bool = False) -> str:
    notes = [line for text in picture.omissions for line in wrap(text, _NOTE_WIDTH)] if with_omissions else []
    title = _html(picture.whole.title) + _small(notes)
    lines = [
        "digraph model {",
        f'graph [label=<{title}>, labelloc=t, fontname="{_FONT}", fontsize=12,',
        "  ranksep=0.12, nodesep=0.25, newrank=true, pad=0.15];",
        f'node [shape=box, fontname="{_FONT}", fontsize=11, fontcolor="{INK}", color="{FAINT_INK}",',
        '  penwidth=0.7, height=0.26, margin="0.12,0.04"];',
        f'edge [fontname="{_FONT}", fontsize=8, fontcolor="{FAINT_INK}", color="{FAINT_INK}",',
        "  arrowsize=0.55, penwidth=0.8];",
        *_dot_frame(picture.whole),
    ]
    leaving = Counter(arrow.tail for arrow in picture.arrows)
    entering = Counter(arrow.head for arrow in picture.arrows)
    for place, (tail, head, label, highlighted, _) in enumerate(picture.arrows):
        marked = f', color="{HIGHLIGHT}", penwidth=2' if highlighted else ""
        if len(label) > _LABEL_WIDTH and leaving[tail] == entering[head] == 1:
            marked += ", labelfloat=true"  # Graphviz would bend the arrow to make room for the label
        lines.append(f"n{tail} -> n{head} [id=arrow{place}, label=< {_html(label)}>{marked}];")
    return "\n".join([*lines, "}\n"])


def _dot_frame(frame: Frame) -> Iterator[str]:
    yield from map(_dot_box, frame.boxes)
    for inner in frame.frames:
        yield f"subgraph cluster_{inner.number} {{"
        look = _DOT_COPIES if inner.copies > 1 else _DOT_FRAME
        yield (
            f"graph [id=frame{inner.number}, label=<{_html(inner.title)}>, labeljust=l, margin=6, "
            f'style="filled,rounded", {look}];'
        )
        yield from _dot_frame(inner)
        yield "}"


def _dot_box(box: Box) -> str:
    marked = f', color="{HIGHLIGHT}", penwidth=2.5' if box.highlighted else ""
    label, fill = f"<{_html(box.title)}{_small(box.lines)}>", box.fill + _PALE * (box.look == "outside")
    look = _DOT_LOOKS[box.look]
    return f'n{box.number} [id=box{box.number}, label={label}, {look}, fillcolor="{fill}"{marked}];'


def _small(lines: list[str]) -> str:
    return "".join(f'<br/><font point-size="8">{_html(line)}</font>' for line in lines)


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
