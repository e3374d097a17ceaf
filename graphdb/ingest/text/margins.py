"""Learning a prefix from the dump that it stands before: a quote mark, a bullet, any logger's fields.

Such marks could as well be part of a dump, so they count only where the dump's first line has one too.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.source import Source
from graphdb.ingest.text.prefixes import strip_log_prefixes, strip_prefix
from graphdb.ingest.text.reader import TextReader
from graphdb.ingest.text.text import Text

_WIDEST_MARGIN = 400
_SAMPLE_LENGTH = 4096
_LINES_COMPARED = 2
_LONGEST_STEP = 3  # between the numbers of two lines, with blank ones lost

_PIECE = re.compile(r"([0-9]++)|([ \t]++)|[^\W0-9]++|.")
_NUMBER, _SPACE = " *+[0-9]++", r"[ \t]++"
_CLOSERS = ":])|>"  # a margin that ends in one of these needs no space after it
_COMMENT = re.compile(r"#(?![0-9])|//")  # generated code quotes graphs in its comments
_NUMBERED_LINES = re.compile(r"(?:[ \t]*+(?:[0-9]++(?:[ \t].*+)?+)?+(?:\n|\Z))*+")


class Margin(NamedTuple):
    prefix: re.Pattern[str]
    numbered_at: int | None = None  # bare line numbers look like a DOT graph's ids, so only this run goes

    def strip(self, text: Text, start: int) -> Text:
        """Take the margin off the lines from `start` on, and then the log prefixes that it hid."""
        end = len(text.content)
        if self.numbered_at is not None:
            start, end = _numbered_run(text.content, self.numbered_at, start)
        return strip_log_prefixes(strip_prefix(text, self.prefix, start, end))


def find_margin(content: str, offset: int, readers: Sequence[TextReader]) -> Margin | None:
    """What stands before `offset` and before the next lines alike, if a reader sees a dump behind it."""
    line_start = content.rfind("\n", max(offset - _WIDEST_MARGIN, 0), offset) + 1
    lead = content[line_start:offset].lstrip() if offset - line_start < _WIDEST_MARGIN else ""
    if not lead or _COMMENT.match(lead) or not (second_line := content.find("\n", offset) + 1):
        return None
    sample_end = second_line + _SAMPLE_LENGTH
    lines = list(islice(filter(str.strip, content[second_line:sample_end].split("\n")), _LINES_COMPARED))
    pattern = _shared_start(lead, [line.lstrip() for line in lines]) if lines else None
    if pattern is None:
        return None
    margin = Margin(re.compile(rf"\n([ \t]*+{pattern})"))
    if pattern.startswith(_NUMBER + "(?"):
        if not _counts_up([lead, *lines]):
            return None
        margin = Margin(margin.prefix, numbered_at=line_start)
    before = content[max(line_start - _SAMPLE_LENGTH, 0) : line_start]
    return margin if _hides_dump(margin, before, content[line_start:sample_end], readers) else None


def _shared_start(lead: str, lines: list[str]) -> str | None:
    """A pattern for the longest start of `lead` that all `lines` have too, whatever their numbers."""
    longest, pattern = None, ""
    others = [_PIECE.finditer(line) for line in lines]
    for piece in _PIECE.finditer(lead):
        form = _form(piece)
        if any(_form(next(other, None)) != form for other in others):
            break
        pattern += form
        follower = lead[piece.end() : piece.end() + 1]
        space = f"{follower}?" if follower in (" ", "\t") else ""
        if piece[0] in _CLOSERS:
            longest = pattern + space
        elif space:
            longest = rf"{pattern}(?!\S){space}"
    return longest


def _form(piece: re.Match[str] | None) -> str:
    if piece is None:
        return ""
    return _NUMBER if piece[1] else _SPACE if piece[2] else re.escape(piece[0])


def _counts_up(lines: list[str]) -> bool:
    numbers = [line.split(maxsplit=1)[0] for line in lines]
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return False
    return all(0 < int(after) - int(before) <= _LONGEST_STEP for before, after in pairwise(numbers))


def _numbered_run(content: str, start: int, floor: int) -> tuple[int, int]:
    """The span of the numbered lines around the one at `start`, going back no further than `floor`."""
    below = _NUMBERED_LINES.match(content, start)
    while start > floor:
        above = max(content.rfind("\n", floor, start - 1) + 1, floor)
        if not _NUMBERED_LINES.fullmatch(content, above, start):
            break
        start = above
    return start, below.end() if below else start


def _hides_dump(margin: Margin, before: str, sample: str, readers: Sequence[TextReader]) -> bool:
    before = margin.prefix.sub("\n", "\n" + before)
    content = before + margin.prefix.sub("\n", "\n" + sample)[1:]
    first_line_end = content.find("\n", len(before))
    starts = ((reader, reader.start.search(content, len(before))) for reader in readers)
    try:
        return any(
            reader.read(Text(content), start.start(), Source())
            for reader, start in starts
            if start and start.start() < first_line_end
        )
    except DumpError:  # the sample cuts it short
        return True
