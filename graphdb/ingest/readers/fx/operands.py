"""One printed operand: its literal part, and the values that it names."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from graphdb.ingest.readers.scanning import MAX_LIST_DEPTH, PUNCTUATION, STRING, number_or_text, split_commas

# The `graph():` form prints strings bare, so a quote means nothing, nor does the comma in `ij,jk->ik`.
BARE_PUNCTUATION = re.compile(r"\[[^][(){}]*+\]|[][(){}]|,(?=[ %]|$)")

_KEYWORD = re.compile(r"([^\W\d]\w*+) ?=(?!=)(.*)")
_WORDS = {"None": None, "True": True, "False": False, "Ellipsis": "Ellipsis", "inf": "inf", "nan": "nan"}
_STRING = re.compile(STRING)
_ESCAPE = re.compile(r"""\\(["'\\])""")
_DEVICE = re.compile(r"(?:torch\.)?device\(type=[\"'](\w++)[\"'](?:, index=(\d++))?,?\)")
_MARKED_NAME = re.compile(r"%([^\W\d]\w*+)")
# A name that is no attribute, function, module or keyword. Strings match only to be passed over.
_FREE_NAME = re.compile(rf"{STRING}|(?<![\w.])([^\W\d]\w*+)(?![.(]| ?=(?!=))")


class Mention(NamedTuple):
    name: str
    position: int | None = None  # within a list
    is_sure: bool = True  # else it is a value only if one has that name


class Operand(NamedTuple):
    keyword: str | None
    literal: Any  # with None where a value stands
    has_literal: bool
    mentions: tuple[Mention, ...]


@lru_cache(maxsize=4096)
def parse_operand(text: str, is_code: bool) -> Operand:
    """The result is shared between calls. In code a value is a bare name, else it has a `%` before it."""
    keyword = None
    if keyed := _KEYWORD.fullmatch(text):
        keyword, text = keyed[1], keyed[2].strip()
    mentions: list[Mention] = []
    literal = _parse(text, is_code, mentions, None, 0)
    places = literal if isinstance(literal, list) else [literal]
    only_values = 0 < len(mentions) == len(places) == places.count(None)
    return Operand(keyword, literal, not only_values, tuple(mentions))


def split_operands(text: str, is_code: bool) -> list[str]:
    return split_commas(text, PUNCTUATION if is_code else BARE_PUNCTUATION)


def _parse(text: str, is_code: bool, mentions: list[Mention], position: int | None, depth: int) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    name = text.removeprefix("%")
    if (is_code or name != text) and name.isidentifier():
        mentions.append(Mention(name, position))
        return None
    brackets = text[:1] + text[-1:]
    if brackets in ("[]", "()", "{}") and depth < MAX_LIST_DEPTH:
        items = split_operands(text[1:-1], is_code)
        if brackets == "()" and len(items) == 1 and not text[:-1].rstrip().endswith(","):
            return _parse(items[0], is_code, mentions, position, depth + 1)  # no tuple: (1+2j), (-1)
        keys = []
        if brackets == "{}":
            pairs = [_split_key(item) for item in items]
            keys, items = [key for key, _ in pairs], [item for _, item in pairs]
        values = [
            _parse(item, is_code, mentions, position if depth else index, depth + 1)
            for index, item in enumerate(items)
        ]
        return dict(zip(keys, values, strict=True)) if brackets == "{}" else values
    if is_code and brackets in ("''", '""') and _STRING.fullmatch(text):
        return _ESCAPE.sub(r"\1", text[1:-1])
    if device := _DEVICE.fullmatch(text):
        return ":".join(filter(None, device.groups()))  # as the `graph():` form prints it
    literal = number_or_text(text)
    if isinstance(literal, str):
        mentions += _mentions_within(text, is_code, position)
        if text.startswith("slice(") and text.endswith(",)"):  # as a formatter wraps it
            return text[:-2] + ")"
    return literal


def _split_key(item: str) -> tuple[str, str]:
    if quoted := _STRING.match(item):
        return quoted[0][1:-1], item[quoted.end() :].removeprefix(":").strip()
    key, _, value = item.partition(":")
    return key, value.strip()


def _mentions_within(text: str, is_code: bool, position: int | None) -> list[Mention]:
    """The values in an operand that stays text, such as `slice(None, size, None)`, which has no `%`."""
    names = _FREE_NAME if is_code or text.startswith("slice(") else _MARKED_NAME
    return [Mention(name, position, is_sure=False) for name in names.findall(text) if name]
