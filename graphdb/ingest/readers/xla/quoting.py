"""Telling the start of a dump from a line that a log or a test only quotes."""

import re

LOOK_BACK = 400

_LAST_LINES = re.compile(r"\s*+(?:[\w%\"^][^\n]*+\s*+){0,2}+\Z")


def lead_of(content: str, offset: int) -> str:
    """What stands before `offset` in its line, or the end of it."""
    return content[max(offset - LOOK_BACK, 0) : offset].rpartition("\n")[2]


def ends_soon(content: str, offset: int) -> bool:
    """Whether too little follows a head to show its body. The dump was then cut off, and is not quoted."""
    return _LAST_LINES.match(content, offset) is not None
