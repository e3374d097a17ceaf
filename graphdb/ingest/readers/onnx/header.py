"""Recognising an ONNX model by its first bytes. Protobuf has no magic number, so the fields must fit."""

_VARINT, _BYTES = 0, 2
_IR_VERSION, _GRAPH = 1, 7
# The fields of a ModelProto, by their numbers in onnx.proto.
_WIRE_TYPE_OF_FIELD = {
    _IR_VERSION: _VARINT,
    2: _BYTES,  # producer_name
    3: _BYTES,  # producer_version
    4: _BYTES,  # domain
    5: _VARINT,  # model_version
    6: _BYTES,  # doc_string
    _GRAPH: _BYTES,
    8: _BYTES,  # opset_import
    14: _BYTES,  # metadata_props
    20: _BYTES,  # training_info
    25: _BYTES,  # functions
}
# The fields of a GraphProto, all of which are bytes.
_GRAPH_FIELDS = {1, 2, 5, 10, 11, 12, 13, 14, 15, 16}
_HIGHEST_IR_VERSION = 63


def looks_like_model(head: bytes) -> bool:
    """Whether `head` is a ModelProto's fields, with a plausible IR version, up to the start of its graph."""
    position, has_version = 0, False
    try:
        while True:
            tag, position = _varint(head, position)
            field, wire_type = tag >> 3, tag & 7
            if _WIRE_TYPE_OF_FIELD.get(field) != wire_type:
                return False
            value, position = _varint(head, position)
            if field == _GRAPH:
                tag, _ = _varint(head, position)
                return has_version and tag >> 3 in _GRAPH_FIELDS and tag & 7 == _BYTES
            if field == _IR_VERSION:
                has_version = 0 < value <= _HIGHEST_IR_VERSION
            elif wire_type == _BYTES:
                position += value
    except IndexError:
        return False


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        value, position = value | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            break
    return value, position
