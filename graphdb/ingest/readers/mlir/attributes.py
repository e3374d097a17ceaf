"""The values of MLIR's attributes: numbers, lists and dictionaries as such, and anything else as its text."""

import re
from collections.abc import Mapping
from typing import Any

from graphdb.ingest.readers.mlir.words import inside, items, unquoted
from graphdb.ingest.readers.scanning import MAX_LIST_DEPTH, excerpt, number_or_text
from graphdb.ingest.readers.xla.dtypes import sizes_of
from graphdb.ingest.readers.xla.windows import product

_LONGEST_STRING = 4096  # a whole kernel may stand in `backend_config`
_LONGEST_VALUE = 1_000_000  # the groups of a collective may list many devices
_LONGEST_SPLAT = 200  # up to this many equal numbers are written out
_BOOLEANS = {"true": True, "false": False, "unit": True}
_ENUM = re.compile(r'#\w++<"?\w++ (\w++)"?>|#[\w.]++<(\w++)>')  # #stablehlo<precision HIGH>
_RECORD = re.compile(r"#[\w.]++<\s*+(?:raw\s++)?\w++\s*+=")  # #stablehlo.dot<lhs_batching_dimensions = ...>
_HEX = re.compile(r'"0x((?:[0-9A-Fa-f]{16})++)"')


class Attributes:
    """Parses the attributes of one dump, which may have given names to some: `#map = affine_map<...>`."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases

    def dictionary(self, text: str, depth: int = 0) -> dict[str, Any]:
        """`text` is without its braces. A key that stands alone is true."""
        return {
            unquoted(key): self.value(rest[1:], depth + 1) if len(rest) > 1 else True
            for key, *rest in items(text)
            if not rest or rest[0] == "="
        }

    def value(self, words: list[str], depth: int = 0) -> Any:
        """`words` may end in `:` and a type."""
        word = words[0]
        if len(words) > 2 and words[2].isdecimal():  # no type, but the range of a slice: `0:6`
            return excerpt("".join(words))
        if len(named := self._aliases.get(word, word)) <= _LONGEST_STRING and named != word:
            return named
        if len(word) > _LONGEST_VALUE or depth > MAX_LIST_DEPTH:
            return excerpt(word)
        if word.startswith("["):
            return [self.value(item, depth + 1) for item in items(word[1:-1])]
        if word.startswith("{"):
            return self.dictionary(word[1:-1], depth)
        if word.startswith("array<"):
            return self.value([f"[{inside(word).partition(':')[2]}]"], depth)
        if word.startswith("dense<"):
            return self._dense(inside(word), words[-1] if len(words) > 1 else "", depth)
        if _RECORD.match(word):
            return self.dictionary(inside(word).strip().removeprefix("raw "), depth)
        if enum := _ENUM.fullmatch(word):
            return enum[1] or enum[2]
        if len(word) > _LONGEST_STRING:
            return excerpt(word)
        if word.startswith('"'):
            return unquoted(word)
        return _BOOLEANS[word] if word in _BOOLEANS else number_or_text(word)

    def _dense(self, text: str, type: str, depth: int) -> Any:
        """One number stands for a tensor full of it, and more than a hundred are printed as hex bytes."""
        *dims, element = inside(type).split("x")
        sizes = sizes_of(dims)
        count = product(sizes)
        if (hexadecimal := _HEX.fullmatch(text)) and element == "i64":
            data = bytes.fromhex(hexadecimal[1])
            flat = [int.from_bytes(data[at : at + 8], "little", signed=True) for at in range(0, len(data), 8)]
        else:
            value = self.value([text or "[]"], depth + 1)
            if isinstance(value, list) or not sizes or count is None or count > _LONGEST_SPLAT:
                return value
            flat = [value] * count
        if sizes and len(sizes) == 2 and (width := sizes[1]):
            return [flat[start : start + width] for start in range(0, len(flat), width)]
        return flat
