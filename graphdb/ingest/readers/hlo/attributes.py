"""The values of an instruction's attributes, and its metadata."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from graphdb.ingest.readers.scanning import excerpt, number_or_text
from graphdb.ingest.readers.xla.names import is_library

_LONGEST_VALUE = 4096  # a whole kernel may stand in `backend_config`
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r"}
_NUMBERS = re.compile(r"\{[-+.e0-9,\s]*+\}")
_FIELD = re.compile(r'(?<!\w)(\w++)\s*+=\s*+("(?:[^"\\]++|\\.)*+"|[^\s{}"]*+)')
_BOOLEANS = {"true": True, "false": False}


class Metadata(NamedTuple):
    name: str | None
    source: str | None
    frame: int | None


def value_of(text: str) -> Any:
    """Numbers, lists of them, strings and JSON as such, and anything else as its text."""
    return _value_of(text) if len(text) <= _LONGEST_VALUE else excerpt(text)


@lru_cache(maxsize=4096)
def _value_of(text: str) -> Any:
    if _NUMBERS.fullmatch(text):
        return [number_or_text(item) for item in text[1:-1].replace(",", " ").split()]
    if text.startswith('"'):
        text = unquoted(text)
    elif not text.startswith("{"):
        return _BOOLEANS[text] if text in _BOOLEANS else number_or_text(text)
    if text.startswith("{") and "\\u" not in text:  # such an escape may give half a character
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def unquoted(text: str) -> str:
    """A string without its quotes and escapes. Letters beyond ASCII are printed as octal bytes."""
    text = text.removeprefix('"').removesuffix('"')
    if "\\" not in text:
        return text
    return _ESCAPE.sub(_unescaped, text.encode(errors="replace")).decode(errors="replace")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if escape[1] else _CONTROLS.get(escape[2], escape[2])


def fields_of(text: str) -> dict[str, str]:
    """The parts of a value such as `{size=3x3 pad=1_1x1_1}`."""
    return dict(_FIELD.findall(text))


def integer(text: str | None) -> int | None:
    number = number_or_text(text or "")
    return number if isinstance(number, int) else None


@lru_cache(maxsize=4096)
def metadata_of(text: str) -> Metadata:
    fields = fields_of(text)
    file, line = unquoted(fields.get("source_file", "")), fields.get("source_line")
    source = f"{file}:{line}" if file and line else None
    return Metadata(
        unquoted(fields.get("op_name", "")) or None, source, integer(fields.get("stack_frame_id"))
    )


def frame_sources(tables: dict[str, dict[int, str]]) -> dict[int | None, str]:
    """For each stack frame the `file:line` of the innermost call that is the user's, or else its own."""
    files, locations = tables.get("FileNames", {}), tables.get("FileLocations", {})
    sources: dict[int | None, str] = {}
    users: dict[int, str] = {}
    excess = None  # XLA prints each parent one too high, as the first frame shows, which has none
    for number, row in tables.get("StackFrames", {}).items():
        frame = fields_of(row)
        parent = integer(frame.get("parent_frame_id")) or 0
        excess = parent if excess is None else excess
        location = fields_of(locations.get(integer(frame.get("file_location_id")) or 0, ""))
        file = unquoted(files.get(integer(location.get("file_name_id")) or 0, ""))
        if file and "line" in location:
            own = f"{file}:{location['line']}"
            users[number] = users.get(parent - excess, "") if is_library(file) else own
            sources[number] = users[number] or own
    return sources
