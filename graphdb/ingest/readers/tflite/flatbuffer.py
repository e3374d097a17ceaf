"""Reading a flatbuffer's fields by name. The library trusts every offset, so each is checked here."""

import struct
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table as UncheckedTable

from graphdb.errors import DumpError

# Tables may share vectors and other tables, so a small file could describe an enormous graph.
_READS_OF_EACH_BYTE = 4
_LEAST_ALLOWED = 1024**2
_MOST_ALLOWED = 256 * 1024**2
_BYTES_OF_TABLE = 32  # what a visit to a table counts for

_NUMBERS = {
    name: getattr(number_types, f"{name.title()}Flags")
    for name in ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float32")
}


class _Field(NamedTuple):
    slot: int
    type: str
    words: list[str]  # of an enum
    default: int


@cache
def _schema() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("schema.toml").read_text(encoding="utf-8"))


@cache
def enum_words(enum: str) -> list[str]:
    return _schema()["enums"][enum].split()


@cache
def fields_of(table: str) -> dict[str, _Field]:
    fields = {}
    for slot, text in enumerate(_schema()["tables"].get(table, "").split()):
        if text != "-":
            declaration, _, default = text.partition("=")
            name, type, *enum = declaration.split(":")
            fields[name] = _Field(slot, type, enum_words(enum[0]) if enum else [], int(default or 0))
    return fields


def damaged(cause: str) -> DumpError:
    return DumpError(f"the TFLite file is cut short or damaged: {cause}")


class Flatbuffer:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.bytes_read = 0  # of all but weights, each counted as often as it was read
        self._allowed = min(_READS_OF_EACH_BYTE * len(data) + _LEAST_ALLOWED, _MOST_ALLOWED)

    def root(self, type: str) -> "Table":
        return Table(self, UncheckedTable(self.data, 0).Indirect(0), type)

    def count(self, size: int) -> None:
        self.bytes_read += size
        if self.bytes_read > self._allowed:
            raise DumpError(
                f"the graphs of the TFLite file take more than {self._allowed:,} bytes to describe, "
                f"which is the limit for a file of {len(self.data):,} bytes"
            )

    def span(self, what: str, start: int, size: int) -> range:
        """The positions of some bytes, which must lie within the file."""
        if start + size > len(self.data):
            raise damaged(f"{what} ends at byte {start + size:,}, and the file at {len(self.data):,}")
        return range(start, start + size)

    def read(self, span: range) -> bytes:
        self.count(len(span))
        return self.data[span.start : span.stop]


class Table:
    """`table["name"]` is a number, an enum's word, a text, an array, a table or a list of tables.

    A field of bytes gives their range in the file. An absent text or table is None.
    """

    def __init__(self, file: Flatbuffer, position: int, type: str) -> None:
        file.span(f"a table {type}", position, 4)
        file.count(_BYTES_OF_TABLE)
        self.file = file
        self.type = type
        self._table = UncheckedTable(file.data, position)

    def __getitem__(self, name: str) -> Any:
        field = fields_of(self.type)[name]
        try:
            return self._read(name, field)
        except (struct.error, TypeError):  # for an offset beyond the end, and for a negative one
            raise damaged(
                f"{self.type}.{name} of the table at byte {self._table.Pos:,} lies outside the file"
            ) from None

    def plain_fields(self) -> dict[str, Any]:
        """The numbers, words, texts and lists of a table that holds no other, as JSON can have them."""
        fields = {name: self[name] for name, field in fields_of(self.type).items() if field.type != "bytes"}
        return {name: plain(value) for name, value in fields.items() if value is not None}

    def _read(self, name: str, field: _Field) -> Any:
        table, type = self._table, field.type
        offset = table.Offset(4 + 2 * field.slot)
        if type in _NUMBERS:
            number = table.Get(_NUMBERS[type], table.Pos + offset) if offset else field.default
            if field.words and 0 <= number < len(field.words):
                return field.words[number]
            return np.float32(number) if type == "float32" else _NUMBERS[type].py_type(number)
        if type == "bytes":
            return self._vector(name, offset, 1)
        if type.startswith("["):
            return self._list(name, offset, type[1:-1])
        if not offset:
            return None
        if type == "string":
            return self.file.read(self._vector(name, offset, 1)).decode(errors="replace")
        if type == "union":
            type = str(self[f"{name}_type"])
        return Table(self.file, table.Indirect(table.Pos + offset), type)

    def _list(self, name: str, offset: int, item_type: str) -> Any:
        width = _NUMBERS[item_type].bytewidth if item_type in _NUMBERS else 4
        span = self._vector(name, offset, width)
        if item_type in _NUMBERS:
            return np.frombuffer(self.file.read(span), np.dtype(item_type).newbyteorder("<"))
        return [Table(self.file, self._table.Indirect(position), item_type) for position in span[::width]]

    def _vector(self, name: str, offset: int, width: int) -> range:
        if not offset:
            return range(0)
        start, length = self._table.Vector(offset), self._table.VectorLen(offset)
        return self.file.span(f"{self.type}.{name}", start, length * width)


def plain(value: Any) -> Any:
    """A float32 gets the shortest digits that mean it: 0.1, not 0.10000000149."""
    if isinstance(value, np.ndarray):
        return [plain(item) for item in value] if value.dtype.kind == "f" else value.tolist()
    return float(str(value)) if isinstance(value, np.floating) else value
