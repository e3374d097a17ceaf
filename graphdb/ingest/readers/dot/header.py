"""Telling the head of a DOT graph from prose and code that happen to hold the same words."""

import re

from graphdb.errors import DumpError
from graphdb.ingest.readers.dot.parser import BeyondLimit, Parser
from graphdb.ingest.readers.dot.start import HEADER
from graphdb.ingest.readers.dot.tokens import CutShort
from graphdb.ingest.text.text import Text

_FIRST_WORDS = re.compile(r"(?:\bstrict\s++)?(?:di)?\Z", re.IGNORECASE)
_NOTHING_BEFORE = re.compile(r"(?:\A|\n|\}|\*/)[ \t]*+\Z")
_NOTHING_AFTER = re.compile(r"[ \t]*+(?:\n|//|/\*|\Z)")
_LOOK_BACK = 80
_LOOK_AHEAD = 4096
_SIGNS_BEYOND_A_MENTION = 5  # as in "write digraph { a -> b } to a file"


def graph_start(content: str, offset: int) -> int | None:
    """Where the graph begins that START found at `offset`, or None if it is no graph."""
    header = HEADER.match(content, offset)
    words = _FIRST_WORDS.search(content, max(offset - _LOOK_BACK, 0), offset)
    if header is None or words is None:
        return None
    start = words.start()
    opens_line = _NOTHING_BEFORE.search(content[max(start - _LOOK_BACK, 0) : start]) is not None
    ends_line = _NOTHING_AFTER.match(content, header.end()) is not None
    if opens_line and ends_line and words[0]:
        return start
    return (
        start if _reads_as_dot(content[start : header.end() + _LOOK_AHEAD], opens_line, ends_line) else None
    )


def _reads_as_dot(sample: str, opens_line: bool, ends_line: bool) -> bool:
    parser = Parser(Text(sample), 0)
    try:
        end = parser.parse()
        if opens_line and _NOTHING_AFTER.match(sample, end):
            return True
    except CutShort:
        if opens_line and (ends_line or len(sample) > _LOOK_AHEAD):
            return True
    except BeyondLimit:
        return True
    except DumpError:
        pass
    return parser.signs >= (1 if opens_line or ends_line else _SIGNS_BEYOND_A_MENTION)
