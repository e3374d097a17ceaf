"""MLIR text as ops, regions and blocks.

Each op has a syntax of its own, so this only finds where one ends: at the end of a line, unless a bracket is
open or the next line plainly goes on. `forms.py` takes the op's text apart.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from graphdb.errors import DumpError
from graphdb.ingest.readers.scanning import check_depth, warn_unread
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

NAME = r"[\w$.-]++"
STRING = r'"(?:[^"\\\n]++|\\.)*+"'
GAP = r"\s*+(?://[^\n]*+\s*+)*+"

_RESULT = rf"%{NAME}(?::\d{{1,9}})?+"
_RESULTS = rf"{_RESULT}(?:\s*+,\s*+{_RESULT})*+"
_DOTTED = r"[A-Za-z_]\w*+(?:\.[\w$-]++)++"
_OP_NAME = rf'"({NAME})"(?=\s*+\()|({_DOTTED}|return|call|func|module)(?![^\s(<}}])'
_HEAD = re.compile(rf"{GAP}(?:({_RESULTS})\s*+=\s*+)?+(?:{_OP_NAME}|(?<==\s)([a-z]\w*+)\s)")
_NEW_OP = re.compile(rf"{GAP}{_RESULTS}\s*+=\s*+[\"a-z]")
# A brace opens a region, and not a dictionary of attributes, if an op follows it, or a new line with no key.
_REGION = (
    rf'\{{(?:[ \t]*+(?:[%^]|"{NAME}"\(|(?:{_DOTTED}|return)[ \t]++[%@\w]|return[ \t]*+\}})'
    rf"|[ \t]*+(?=//|\n|\Z){GAP}(?!(?:{NAME}|{STRING})\s*+[=,]))"
)
_OPENS_REGION = re.compile(_REGION)


def _balanced(depth: int) -> str:
    inner = rf"|(?!{_REGION})[(\[{{]{_balanced(depth - 1)}[)\]}}]" if depth else ""
    return rf'(?:[^][(){{}}"\n/]++|{STRING}|/(?!/){inner})*+'


_STRETCH = re.compile(_balanced(3))  # up to a line's end, a comment, a region or a bracket that stays open
_GOES_ON = re.compile(
    rf"{GAP}(?:[:(<>,=%]|\{{(?!-#)|->|\[[^]\n]*+\](?:\s*+[x:,\[]|->)|loc\(|\w++ ++="
    r"|(?:cond|do|else|attributes) *+\{|(?:reducer|ins|outs|iter_args) *+\(|(?:applies|across|to|into) )"
)
_OPEN_ENDS = (",", "=", ":", "->", "<")
_LABEL = re.compile(rf"{GAP}\^({NAME})")
_END = re.compile(GAP + r"\}")
_SKIP = re.compile(GAP)


@dataclass(slots=True, eq=False)
class Operation:
    name: str
    line: int
    results: str  # as printed before the `=`
    text: str  # what follows the name, with `{}` for each region, and without the location
    location: str
    regions: list[list[Block]]

    @property
    def successors(self) -> list[str]:
        """The labels of the blocks that a branch may go to."""
        return _LABEL.findall(self.text)


@dataclass(slots=True, eq=False)
class Block:
    line: int
    label: str | None = None
    arguments: str = ""  # as printed, with their brackets
    operations: list[Operation] = field(default_factory=list)


class Parser:
    """Reads ops from an offset on. What it does not understand becomes a note of `model`."""

    def __init__(self, text: Text, offset: int, model: Model) -> None:
        self._text, self._content, self._model = text, text.content, model
        self.position = offset

    def operation(self, depth: int = 0) -> Operation | None:
        """The op that stands next, if one does."""
        head = _HEAD.match(self._content, self.position)
        if head is None:
            return None
        self.position = head.end()
        line = self._text.line_at(head.end() - 1)
        regions: list[list[Block]] = []
        text, location = self._rest(line, regions, depth), ""
        if text.endswith(")") and (start := text.rfind(" loc(")) >= 0:
            text, location = text[:start], text[start + len(" loc(") : -1]
        return Operation(head[2] or head[3] or head[4], line, head[1] or "", text, location, regions)

    def _rest(self, line: int, regions: list[list[Block]], depth: int, is_label: bool = False) -> str:
        content, pieces, open_brackets = self._content, [], 0
        while stretch := _STRETCH.match(content, self.position):
            pieces.append(stretch[0])
            self.position = stretch.end()
            mark = content[self.position : self.position + 1]
            if mark in ("\n", "/", ""):
                if not open_brackets and (is_label or not self._goes_on(stretch[0])):
                    break
                if not mark or _NEW_OP.match(content, self.position):
                    raise self._cut(f"the op that starts at line {line} is not whole")
                self.position = self._after_gap()
                pieces.append(" ")
            elif mark == '"':
                raise self._cut("a quote is not closed")
            elif mark == "{" and _OPENS_REGION.match(content, self.position):
                regions.append(self._region(depth + 1))
                pieces.append("{}")
            elif mark in ")]}" and not open_brackets:
                break
            else:
                open_brackets += 1 if mark in "([{" else -1
                pieces.append(mark)
                self.position += 1
        return "".join(pieces).rstrip()

    def _goes_on(self, stretch: str) -> bool:
        if _NEW_OP.match(self._content, self.position):
            return False
        return stretch.rstrip().endswith(_OPEN_ENDS) or bool(_GOES_ON.match(self._content, self.position))

    def _region(self, depth: int) -> list[Block]:
        content, first = self._content, self._text.line_at(self.position)
        check_depth(depth, first)
        self.position += 1
        blocks = [Block(first)]
        while True:
            if operation := self.operation(depth):
                blocks[-1].operations.append(operation)
            elif end := _END.match(content, self.position):
                self.position = end.end()
                return blocks[1:] if len(blocks) > 1 and not blocks[0].operations else blocks
            elif label := _LABEL.match(content, self.position):
                self.position = label.end()
                line = self._text.line_at(self.position)
                arguments = self._rest(line, [], depth, is_label=True)
                blocks.append(Block(line, label[1], arguments.removesuffix(":").strip()))
            else:
                self._skip_line(first)

    def _skip_line(self, region_line: int) -> None:
        start = self._after_gap()
        if start == len(self._content):
            raise self._cut(f"the region that starts at line {region_line} has no closing brace")
        end = self._content.find("\n", start)
        self.position = len(self._content) if end < 0 else end
        warn_unread(self._model, self._text.line_at(start), self._content[start : self.position].strip())

    def _after_gap(self) -> int:
        gap = _SKIP.match(self._content, self.position)
        return gap.end() if gap else self.position

    def _cut(self, lack: str) -> DumpError:
        return DumpError(f"the dump is cut short: {lack}", self._text.line_at(self.position))
