"""Reading a flatbuffer's fields by name.

The flatbuffers library would need the whole file in memory, weights and all, and it trusts every offset.
"""

import struct
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Sliceable

# Tables may share vectors and other tables, so a small file could describe an enormous graph.
_READS_OF_EACH_BYTE = 4
_LEAST_ALLOWED = 1024**2
_MOST_ALLOWED = 256 * 1024**2
_BYTES_OF_TABLE = 32  # what a visit to a table counts for

_NUMBERS = {
    "bool": struct.Struct("<?"),
    "int8": struct.Struct("<b"),
    "uint8": struct.Struct("<B"),
    "int32": struct.Struct("<i"),
    "uint32": struct.Struct("<I"),
    "int64": struct.Struct("<q"),
    "uint64": struct.Struct("<Q"),
    "float32": struct.Struct("<f"),
}
_OFFSET, _SIGNED_OFFSET, _SHORT = _NUMBERS["uint32"], _NUMBERS["int32"], struct.Struct("<H")
_VTABLE_HEADER = 4  # its own size, and the table's. Two bytes for each slot follow.


class _Field(NamedTuple):
    slot: int
    type: str
    words: list[str]  # of an enum
    default: int
    if_absent: Any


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
            words, number = enum_words(enum[0]) if enum else [], int(default or 0)
            fields[name] = _Field(slot, type, words, number, _if_absent(type, words, number))
    return fields


def _if_absent(type: str, words: list[str], default: int) -> Any:
    if type in _NUMBERS:
        return _as_value(type, words, default)
    if type == "bytes":
        return range(0)
    return () if type.startswith("[") else None


def _as_value(type: str, words: list[str], number: Any) -> Any:
    if words and 0 <= number < len(words):
        return words[number]
    if type == "float32":
        return np.float32(number)
    return bool(number) if type == "bool" else number


def damaged(cause: str) -> DumpError:
    return DumpError(f"the TFLite file is cut short or damaged: {cause}")


class Flatbuffer:
    def __init__(self, data: Sliceable) -> None:
        self._data = data
        self._size = len(data)
        self._layouts: dict[tuple[int, str], dict[str, int]] = {}  # by vtable, which many tables share
        self.bytes_read = 0  # of all but weights, each counted as often as it was read
        self._allowed = min(_READS_OF_EACH_BYTE * len(data) + _LEAST_ALLOWED, _MOST_ALLOWED)

    def root(self, type: str) -> "Table":
        return Table(self, self.follow(0), type)

    def number(self, form: struct.Struct, position: int) -> Any:
        """Raises struct.error outside the file."""
        return form.unpack(self._data[position : position + form.size] if position >= 0 else b"")[0]

    def follow(self, position: int) -> int:
        """Where the offset at `position` points."""
        offset: int = self.number(_OFFSET, position)
        return position + offset

    def layout(self, position: int, type: str) -> dict[str, int]:
        """For the fields that the table at `position` has, their offsets from there."""
        vtable = position - self.number(_SIGNED_OFFSET, position)
        if (vtable, type) not in self._layouts:
            end = vtable + self.number(_SHORT, vtable)
            entries = {name: vtable + _VTABLE_HEADER + 2 * f.slot for name, f in fields_of(type).items()}
            offsets = {name: self.number(_SHORT, entry) for name, entry in entries.items() if entry < end}
            self._layouts[vtable, type] = {name: offset for name, offset in offsets.items() if offset}
        return self._layouts[vtable, type]

    def count(self, size: int) -> None:
        self.bytes_read += size
        if self.bytes_read > self._allowed:
            raise DumpError(
                f"the graphs of the TFLite file take more than {self._allowed:,} bytes to describe, "
                f"which is the limit for a file of {self._size:,} bytes"
            )

    def span(self, what: str, start: int, size: int) -> range:
        """The positions of some bytes, which must lie within the file."""
        if start + size > self._size:
            raise damaged(f"{what} ends at byte {start + size:,}, and the file at {self._size:,}")
        return range(start, start + size)

    def read(self, span: range) -> bytes:
        self.count(len(span))
        return self._data[span.start : span.stop]


class Table:
    """`table["name"]` is a number, an enum's word, a text, a table, or a sequence of numbers or tables.

    Shapes and indices, which are 32-bit integers, come as tuples, and other numbers as arrays.
    A field of bytes gives their range in the file. An absent text or table is None.
    """

    def __init__(self, file: Flatbuffer, position: int, type: str) -> None:
        file.span(f"a table {type}", position, 4)
        file.count(_BYTES_OF_TABLE)
        self.file = file
        self.type = type
        self._position = position
        self._fields = fields_of(type)
        try:
            self._offsets = file.layout(position, type)
        except struct.error:
            raise damaged(f"the vtable of the {type} at byte {position:,} lies outside the file") from None

    def __getitem__(self, name: str) -> Any:
        field = self._fields[name]
        if name not in self._offsets:
            return field.if_absent
        try:
            return self._read(name, field, self._position + self._offsets[name])
        except struct.error:
            raise damaged(
                f"{self.type}.{name} of the table at byte {self._position:,} lies outside the file"
            ) from None

    def plain_fields(self) -> dict[str, Any]:
        """The numbers, words, texts and lists of a table that holds no other, as JSON can have them."""
        fields = {name: self[name] for name, field in self._fields.items() if field.type != "bytes"}
        return {name: plain(value) for name, value in fields.items() if value is not None}

    def _read(self, name: str, field: _Field, position: int) -> Any:
        file, type = self.file, field.type
        if type in _NUMBERS:
            return _as_value(type, field.words, file.number(_NUMBERS[type], position))
        target = file.follow(position)
        if type == "bytes":
            return self._vector(name, target, 1)
        if type == "string":
            return file.read(self._vector(name, target, 1)).decode(errors="replace")
        if type.startswith("["):
            return self._list(name, target, type[1:-1])
        return Table(file, target, str(self[f"{name}_type"]) if type == "union" else type)

    def _list(self, name: str, head: int, item_type: str) -> Any:
        if item_type not in _NUMBERS:
            positions = self._vector(name, head, _OFFSET.size)[:: _OFFSET.size]
            return [Table(self.file, self.file.follow(position), item_type) for position in positions]
        data = self.file.read(self._vector(name, head, _NUMBERS[item_type].size))
        if item_type == "int32":
            return struct.unpack(f"<{len(data) // 4}i", data)
        return np.frombuffer(data, np.dtype(item_type).newbyteorder("<"))

    def _vector(self, name: str, head: int, width: int) -> range:
        length = self.file.number(_OFFSET, head)
        return self.file.span(f"{self.type}.{name}", head + _OFFSET.size, length * width)


def plain(value: Any) -> Any:
    """A float32 gets the shortest digits that mean it: 0.1, not 0.10000000149."""
    if isinstance(value, np.ndarray):
        return [plain(item) for item in value] if value.dtype.kind == "f" else value.tolist()
    if isinstance(value, tuple):
        return list(value)
    return float(str(value)) if isinstance(value, np.floating) else value
