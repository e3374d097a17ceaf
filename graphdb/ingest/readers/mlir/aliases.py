"""The names that a dump gives to locations, attributes and types, in lines before and after its module."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graphdb.ingest.readers.mlir.syntax import GAP, NAME, STRING
from graphdb.ingest.readers.mlir.words import unquoted
from graphdb.ingest.readers.xla.names import is_library

_DEFINITION = re.compile(rf"([#!]{NAME}) = (?:type )?([^\n]*+)")
_LATER_DEFINITION = re.compile(rf"{GAP}(#{NAME}) = (loc\([^\n]*+)")
_AT_WORD = re.compile(rf"(?<!\S){_DEFINITION.pattern}")
_NUMBERED = re.compile(r"#loc(\d{0,9})")
_PART = re.compile(rf"(#{NAME})(?!<)|({STRING})(?::(\d++))?+|callsite|\"")


class Location(NamedTuple):
    name: str | None = None
    source: str | None = None  # the innermost `file:line`
    user_source: str | None = None  # the innermost that lies in no installed package


def aliases_before(content: str, start: int) -> tuple[dict[str, str], int]:
    """The definitions straight above the line at `start`, and the offset at which they start."""
    found = list(_in_order(_lines_above(content, start), rising=False))
    return {match[1]: match[2].strip() for match in reversed(found)}, found[-1].start() if found else start


def aliases_after(content: str, offset: int) -> tuple[dict[str, str], int]:
    """The locations that are defined from `offset` on, and the offset at which they end."""
    found = list(_in_order(_lines_below(content, offset), rising=True))
    return {match[1]: match[2].strip() for match in found}, found[-1].end() if found else offset


def _lines_above(content: str, end: int) -> Iterator[re.Match[str]]:
    while end and content[end - 1] == "\n":
        start = content.rfind("\n", 0, end - 1) + 1
        line = content[start:end].strip()
        if line and not line.startswith("//"):
            if definition := _AT_WORD.search(content, start, end):
                yield definition
            if (
                not line.startswith(("#", "!")) or not definition
            ):  # a logger's words may stand before the first
                return
        end = start


def _lines_below(content: str, offset: int) -> Iterator[re.Match[str]]:
    while definition := _LATER_DEFINITION.match(content, offset):
        yield definition
        offset = definition.end()


def _in_order(definitions: Iterable[re.Match[str]], rising: bool) -> Iterator[re.Match[str]]:
    """Locations are printed in the order of their numbers, so where that breaks, another dump's begin."""
    previous = None
    for definition in definitions:
        if numbered := _NUMBERED.fullmatch(definition[1]):
            number = int(numbered[1] or 0)
            if previous is not None and (number <= previous if rising else number >= previous):
                return
            previous = number
        yield definition


class Locations:
    def __init__(self, aliases: dict[str, str]) -> None:
        self._known: dict[str, Location] = {"": Location()}
        self.undefined: list[str] = []
        for name, text in aliases.items():
            if text.startswith("loc("):  # each refers only to earlier ones
                self._known[name] = self._parse(text)
        self.undefined.clear()

    def resolve(self, text: str) -> Location:
        """`text` is what stands in `loc(...)`."""
        if text not in self._known:
            self._known[text] = self._parse(text)
        return self._known[text]

    def _parse(self, text: str) -> Location:
        """`"name"(stack)`, where the stack's frames have names too: `callsite("f"("a.py":3:1) at ...)`."""
        name = source = user_source = None
        is_in_stack = False
        for part in _PART.finditer(text):
            alias, string, line = part.groups()
            if alias:
                if (found := self._known.get(alias)) is None:
                    self.undefined.append(alias)
                    continue
            elif line:
                place = f"{unquoted(string)}:{line}"
                found = Location(None, place, None if is_library(place) else place)
            elif string and not string.endswith(':"'):  # "reduce:" is the op's type, which wraps its name
                found = Location(unquoted(string))
            else:
                is_in_stack |= not string
                continue
            name = name if is_in_stack else name or found.name
            source, user_source = source or found.source, user_source or found.user_source
        return Location(name, source, user_source)
