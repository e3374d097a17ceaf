"""Splitting MLIR text into words. A word goes on through the brackets and strings that touch it."""

import re

from graphdb.ingest.readers.mlir.syntax import STRING

_MARK = re.compile(rf"{STRING}?|->|[<>]=|::|[][(){{}}<>,:=]|\s++")
_INNER_MARK = re.compile(rf"{STRING}?|->|[<>]=|[][(){{}}<>]")
_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")
_PUNCTUATION = frozenset((",", ":", "=", "->"))
_ESCAPE = re.compile(rb"\\(?:([0-9A-Fa-f]{2})|(.))")
_CONTROLS = {b"n": b"\n", b"t": b"\t"}


def words(text: str) -> list[str]:
    """Outside brackets, each of `,` `:` `=` and `->` is a word of its own."""
    found, start, position, depth = [], 0, 0, 0
    while match := (_INNER_MARK if depth else _MARK).search(text, position):
        mark, position = match[0], match.end()
        if mark in _OPENING:
            depth += 1
        elif mark in _CLOSING:
            depth = max(depth - 1, 0)
        elif not depth and (mark in _PUNCTUATION or mark.isspace()):
            found += [text[start : match.start()], mark.strip()]
            start = position
    found.append(text[start:])
    return [word for word in found if word]


def items(text: str) -> list[list[str]]:
    """The words of each item in a list with commas."""
    found: list[list[str]] = [[]]
    for word in words(text):
        if word == ",":
            found.append([])
        else:
            found[-1].append(word)
    return [item for item in found if item]


def inside(word: str) -> str:
    """What stands in the angle brackets of `tensor<...>`."""
    return word.partition("<")[2].removesuffix(">")


def unquoted(word: str) -> str:
    """A string without its quotes and escapes. Quotes and letters beyond ASCII are printed as hex bytes."""
    word = word.removeprefix('"').removesuffix('"')
    if "\\" not in word:
        return word
    return _ESCAPE.sub(_unescaped, word.encode(errors="replace")).decode(errors="replace")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes.fromhex(escape[1].decode()) if escape[1] else _CONTROLS.get(escape[2], escape[2])
