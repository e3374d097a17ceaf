"""Telling the head of a DOT graph from prose and code that happen to hold the same words."""

import re

from graphdb.errors import DumpError
from graphdb.ingest.readers.dot.parser import Parser
from graphdb.ingest.readers.dot.tokens import NAME, NUMERAL, CutShort
from graphdb.ingest.text.text import Text

# Comments and names are bounded, so that a text full of unclosed ones is still searched in linear time.
_GAP = r"(?:\s++|(?://|\#)[^\n]{0,500}+\n|/\*.{0,500}?\*/){0,50}+"
_GRAPH_NAME = rf"""{NAME}|{NUMERAL}|"(?:[^"\\]|\\.){{0,1000}}+"|<[^<>]{{0,500}}+>"""

# It starts within "digraph", since a search for one letter is many times as fast as one for optional words.
_KEYWORD = r"[gG](?i:raph\b(?:(?<=\bgraph)|(?<=\bdigraph)))"
_UP_TO_BRACE = rf"{_GAP}(?:(?:{_GRAPH_NAME}){_GAP})?+\{{"
_HEADER = re.compile(_KEYWORD + _UP_TO_BRACE, re.DOTALL | re.ASCII)

# The first line alone will do, because a margin may stand between it and a brace on the next.
START = re.compile(rf"{_KEYWORD}(?:{_UP_TO_BRACE}|[ \t]*+(?:{_GRAPH_NAME})?+[ \t]*+\n)", re.DOTALL | re.ASCII)
_FIRST_WORDS = re.compile(r"(?:\bstrict\s++)?(?:di)?\Z", re.IGNORECASE)
_NOTHING_BEFORE = re.compile(r"(?:\A|\n|\}|\*/)[ \t]*+\Z")
_NOTHING_AFTER = re.compile(r"[ \t]*+(?:\n|//|/\*|\Z)")
_LOOK_BACK = 80
_LOOK_AHEAD = 4096
_SIGNS_BEYOND_A_MENTION = 5  # as in "write digraph { a -> b } to a file"


def graph_start(content: str, offset: int) -> int | None:
    """Where the graph begins that START found at `offset`, or None if it is no graph."""
    header = _HEADER.match(content, offset)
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
    except DumpError:
        pass
    return parser.signs >= (1 if opens_line or ends_line else _SIGNS_BEYOND_A_MENTION)
