"""Values as people read them. Text from a dump stays text: it cannot steer a terminal."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, TextIO

# Control characters, the marks that reorder text, and the halves of surrogate pairs.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_FORMULA_START = ("=", "+", "-", "@")
_BYTE_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB")


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out as Python escapes."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks stay."""
    return "\n".join(map(printable, text.split("\n")))


def format_bytes(count: float) -> str:
    """A size such as `512 B` or `3.0 MiB`."""
    if abs(count) < 1024:
        return f"{count:.4g} B"
    for unit in _BYTE_UNITS:
        count /= 1024
        if abs(count) < 1023.95 or unit == _BYTE_UNITS[-1]:
            break
    return f"{count:.1f} {unit}"


def format_time(microseconds: float) -> str:
    """A duration such as `18.4 µs` or `1.27 ms`."""
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if abs(microseconds) >= size:
            return f"{microseconds / size:,.2f} {unit}"
    return f"{microseconds:.1f} µs"


def format_value(value: Any) -> str:
    """A cell of a table: lists as `[2, 64, null]`, maps as `{key: value}`."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{printable(str(k))}: {format_value(v)}" for k, v in value.items()) + "}"
    return printable(str(value))


def counted(count: int, noun: str) -> str:
    """`1 tensor`, `1,200 tensors`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def to_json(value: Any, indent: int | None = None, *, ascii_only: bool = False) -> str:
    text = json.dumps(_encodable(value), ensure_ascii=ascii_only, indent=indent, default=str)
    return UNPRINTABLE.sub(lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)


def _encodable(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # JSON has no such numbers: "NaN", "Infinity"
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _encodable(item) for key, item in value.items()}
    return value


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """No text becomes a spreadsheet's formula."""
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in chain([columns], rows))


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list | tuple | dict):
        return to_json(value)
    if not isinstance(value, str):
        return format_value(value)
    text = printable_lines(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_START) else text
