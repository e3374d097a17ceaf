"""ONNX models. The values of weights are never kept, nor read from an external file."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import BinaryReader, Format, Found, Source, TextReader
from graphdb.ingest.readers.onnx.header import looks_like_model
from graphdb.ingest.text.text import Text
from graphdb.ir import Model


def _read(data: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.onnx.model import read_model

    return read_model(data, source)


def _read_printed(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.onnx.text_forms import read_printed

    return read_printed(text, offset, source)


def _read_json(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.onnx.text_forms import read_json

    return read_json(text, offset, source)


FORMAT = Format(
    "onnx",
    version=2,
    readers=[
        BinaryReader(looks_like_model, lambda data, source: [_read(data, source)]),
        TextReader(re.compile(r"ir_version(?<!\wir_version) ?: ?[0-9]"), _read_printed),
        TextReader(re.compile(r'"ir(?:_version|Version)" ?: ?"?[0-9]'), _read_json),
    ],
    vocabulary=built_in("onnx"),
    rebind=_read,
)
