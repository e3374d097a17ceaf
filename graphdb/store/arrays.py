"""Arrow arrays from lists of Python values.

`pyarrow.array` gives the same, but its first call imports pandas wherever that is installed, which takes
longer than reading most dumps.
"""

from array import array
from collections.abc import Iterable, Sequence, Sized
from datetime import datetime, timedelta
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy
import pyarrow as pa

from graphdb.schema.tables import SqlType

_EPOCH = datetime(1970, 1, 1)


class _Type(NamedTuple):
    arrow: pa.DataType
    blank: object  # fills the place of a NULL
    typecode: str = ""  # of `array`, for a number


_TYPES: dict[SqlType, _Type] = {
    "BIGINT": _Type(pa.int64(), 0, "q"),
    "INTEGER": _Type(pa.int32(), 0, "i"),
    "DOUBLE": _Type(pa.float64(), 0, "d"),
    "BOOLEAN": _Type(pa.bool_(), False),
    "VARCHAR": _Type(pa.string(), ""),
    "JSON": _Type(pa.string(), ""),
    "TIMESTAMP": _Type(pa.timestamp("us"), _EPOCH),
    "BIGINT[]": _Type(pa.list_(pa.int64()), ()),
    "BLOB": _Type(pa.binary(), b""),
}


def arrow_type(type: SqlType) -> pa.DataType:
    return _TYPES[type].arrow


def as_array(values: Sequence[Any], type: SqlType) -> pa.Array:
    """None is NULL. A value that the type cannot hold raises TypeError, ValueError or OverflowError."""
    arrow, blank, typecode = _TYPES[type]
    validity = items = None
    if None in values:
        validity = _bitmap([value is not None for value in values])
        values = [blank if value is None else value for value in values]
    data: list[object]
    match type:
        case "BOOLEAN":
            data = [_bitmap(values)]
        case "TIMESTAMP":
            data = [array("q", [(time - _EPOCH) // timedelta(microseconds=1) for time in values])]
        case "BIGINT[]":
            data, items = [_offsets(values)], [as_array(list(chain.from_iterable(values)), "BIGINT")]
        case "BLOB":
            data = [_offsets(values), b"".join(values)]
        case "VARCHAR" | "JSON":
            text = "".join(values)
            data = [_offsets(values if text.isascii() else map(str.encode, values)), text.encode()]
        case _:
            data = [array(typecode, values)]
    return pa.Array.from_buffers(arrow, len(values), [validity, *map(pa.py_buffer, data)], children=items)


def _bitmap(flags: Sequence[bool]) -> pa.Buffer:
    return pa.py_buffer(numpy.packbits(numpy.frombuffer(bytes(flags), bool), bitorder="little"))


def _offsets(parts: Iterable[Sized]) -> object:
    return array("i", list(accumulate(map(len, parts), initial=0)))
