"""The bytes of a large model without the data of its large tensors, which is passed over unread.

Protobuf parses only whole messages, and copies what it parses. But each field states its length, so a long
one can be left out of the message around it before protobuf sees any of it.
"""

from typing import Any

from google.protobuf.message import DecodeError
from onnx import ModelProto

from graphdb.ingest.readers.base import Sliceable
from graphdb.ingest.readers.onnx.weightless import LONGEST_TEXT, NUMBER_FIELDS
from graphdb.ingest.readers.onnx.wire import BYTES, FIXED_WIDTHS, VARINT, as_varint, varint_at

_LONG = 48 * 1024  # more than the numbers of any tensor that is kept
_DEEPEST = 100  # protobuf refuses deeper messages
_LONGEST_HEAD = 20  # a field's tag and its length
# In a list of numbers or texts, each item can be a field of its own. Protobuf reads those far faster.
_MOST_PLAIN_FIELDS = 1000


def skim(data: Sliceable) -> bytes:
    """Raises DecodeError if a field does not fit into its message."""
    return _skim(data, 0, len(data), ModelProto.DESCRIPTOR, depth=0)


def _skim(data: Sliceable, start: int, end: int, message: Any, depth: int) -> bytes:
    """`message` is protobuf's descriptor of what lies between `start` and `end`."""
    parts = []
    unread = position = start
    plain_fields = 0
    while position < end and depth < _DEEPEST and plain_fields < _MOST_PLAIN_FIELDS:
        field_start = position
        tag, content, position = _field_at(data, position, end)
        field = message.fields_by_number.get(tag >> 3)
        if field is None or field.message_type is None:
            plain_fields += 1
        if field is None or content is None or position - content <= _LONG:
            continue
        if field.message_type:
            kept = _skim(data, content, position, field.message_type, depth + 1)
        elif field.name in NUMBER_FIELDS:
            kept = b""
        elif field.name == "s":  # an attribute's text, of which it is enough to see that it is too long
            kept = data[content : min(position, content + LONGEST_TEXT + 1)]
        else:
            continue
        parts += [data[unread:field_start], as_varint(tag), as_varint(len(kept)), kept]
        unread = position
    return b"".join([*parts, data[unread:end]])


def _field_at(data: Sliceable, position: int, end: int) -> tuple[int, int | None, int]:
    """Its tag, the start of its content, and its end. The start is None for a wire type that ONNX lacks."""
    head = data[position : position + _LONGEST_HEAD]
    try:
        tag, used = varint_at(head, 0)
        wire_type = tag & 7
        if wire_type == BYTES:
            length, used = varint_at(head, used)
        elif wire_type == VARINT:
            length = varint_at(head, used)[1] - used
        elif wire_type in FIXED_WIDTHS:
            length = FIXED_WIDTHS[wire_type]
        else:
            return tag, None, end
    except IndexError:
        raise DecodeError from None
    if position + used + length > end:
        raise DecodeError
    return tag, position + used, position + used + length
