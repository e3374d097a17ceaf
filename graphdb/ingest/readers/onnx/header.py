"""Recognising an ONNX model by its first bytes. Protobuf has no magic number, so the fields must fit."""

from graphdb.ingest.readers.onnx.wire import BYTES, VARINT, varint_at

_IR_VERSION, _GRAPH = 1, 7
# The fields of a ModelProto, by their numbers in onnx.proto.
_WIRE_TYPE_OF_FIELD = {
    _IR_VERSION: VARINT,
    2: BYTES,  # producer_name
    3: BYTES,  # producer_version
    4: BYTES,  # domain
    5: VARINT,  # model_version
    6: BYTES,  # doc_string
    _GRAPH: BYTES,
    8: BYTES,  # opset_import
    14: BYTES,  # metadata_props
    20: BYTES,  # training_info
    25: BYTES,  # functions
}
# The fields of a GraphProto, all of which are bytes.
_GRAPH_FIELDS = {1, 2, 5, 10, 11, 12, 13, 14, 15, 16}
_HIGHEST_IR_VERSION = 63


def looks_like_model(head: bytes) -> bool:
    """Whether `head` is a ModelProto's fields, with a plausible IR version, up to the start of its graph."""
    position, has_version = 0, False
    try:
        while True:
            tag, position = varint_at(head, position)
            field, wire_type = tag >> 3, tag & 7
            if _WIRE_TYPE_OF_FIELD.get(field) != wire_type:
                return False
            value, position = varint_at(head, position)
            if field == _GRAPH:
                tag, _ = varint_at(head, position)
                return has_version and tag >> 3 in _GRAPH_FIELDS and tag & 7 == BYTES
            if field == _IR_VERSION:
                has_version = 0 < value <= _HIGHEST_IR_VERSION
            elif wire_type == BYTES:
                position += value
    except IndexError:
        return False
