"""Walking a printed program line by line, and taking its lines apart."""

import re
from math import isfinite
from typing import Self

from graphdb.errors import DumpError
from graphdb.ingest.text.text import Text
from graphdb.ir import MAX_DEPTH, Model, Node, Sort, Value

# The closing quote is optional so that an unclosed string costs one scan, not one for each quote in it.
STRING = r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?"""

# Lists within an operand or attribute that nest deeper than this stay text.
MAX_LIST_DEPTH = 8

_FLAT_LIST = r"""\[[^][(){}"']*+\]"""
PUNCTUATION = re.compile(rf"{_FLAT_LIST}|[][(){{}},]|{STRING}")
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_INTEGER = re.compile(r"[-+]?[0-9]{1,20}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_EXCERPT_LENGTH = 80


class Lines:
    """The lines of a text from an offset on, stripped, and without the blank ones."""

    def __init__(self, text: Text, offset: int) -> None:
        self._content = text.content
        self._next_number = text.line_at(offset)
        self.number = self._next_number  # of the line last given
        self.start = offset  # of the line last given
        self.end = offset  # just past the line last given

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        content, start, number = self._content, self.end, self._next_number
        while start < len(content):
            end = content.find("\n", start) + 1 or len(content)
            if line := content[start:end].strip():
                self.number, self.start, self.end, self._next_number = number, start, end, number + 1
                return line
            start, number = end, number + 1
        raise StopIteration

    def is_cut_before(self, word: str, is_owed: bool) -> bool:
        """Whether the text was cut off at a line that should start with `word`.

        It was if the next line is the last and starts like `word`, or if none follows though one `is_owed`.
        """
        ahead = self.ahead()
        line = next(ahead, "")
        if not line:
            return is_owed
        is_last = not next(ahead, "")
        return is_last and word.startswith(line[: len(word)])

    def ahead(self) -> Self:
        """A copy to look ahead with."""
        copy = object.__new__(type(self))
        copy.skip_to(self)
        return copy

    def skip_to(self, other: Self) -> None:
        self._content, self._next_number = other._content, other._next_number
        self.number, self.start, self.end = other.number, other.start, other.end


def split_commas(text: str, punctuation: re.Pattern[str] = PUNCTUATION) -> list[str]:
    """Split at the commas outside brackets and strings. A trailing comma adds no item."""
    items, start, depth = [], 0, 0
    for match in punctuation.finditer(text):
        mark = match[0]
        if mark == ",":
            if not depth:
                items.append(text[start : match.start()].strip())
                start = match.end()
        elif mark in _OPENING:
            depth += 1
        elif depth and mark in _CLOSING:
            depth -= 1
    if last := text[start:].strip():
        items.append(last)
    return items


def open_brackets(text: str) -> int:
    """How many more brackets `text` opens than it closes."""
    marks = PUNCTUATION.findall(text)
    return sum(mark in _OPENING for mark in marks) - sum(mark in _CLOSING for mark in marks)


def number_or_text(text: str) -> int | float | str:
    """Infinities stay text, since JSON has none."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and isfinite(number := float(text)):
        return number
    return text


def excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_LENGTH else text[:_EXCERPT_LENGTH] + "..."


def warn_unread(model: Model, number: int, line: str) -> None:
    model.warn(number, "unread-line", f"This line was not understood, and is left out: {excerpt(line)}")


def stand_in(model: Model, number: int, name: str) -> Value:
    """Warn of a value that is used but never defined, and make an input to take its place."""
    model.warn(
        number, "undefined-value", f"'{excerpt(name)}' is used but never defined. It counts as an input."
    )
    return Node(name, None, number, "Input").add_output(name, sort=Sort.UNKNOWN)


def cut_between_graphs(missing: str, last: int) -> DumpError:
    return DumpError(f"the dump is cut short: it ends before the graph of {excerpt(missing)}", last)


def cut_short(first: int, last: int) -> DumpError:
    return DumpError(f"the dump is cut short: the graph that starts at line {first} has no return", last)


def check_depth(depth: int, number: int) -> None:
    if depth > MAX_DEPTH:
        raise DumpError(f"graphs are nested more than {MAX_DEPTH} deep", number)
