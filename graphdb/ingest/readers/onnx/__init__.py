"""ONNX models. The values of weights are never kept, nor read from an external file."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import BinaryReader, Format, Found, Sliceable, Source, TextReader
from graphdb.ingest.readers.onnx.header import looks_like_model
from graphdb.ingest.text.text import Text
from graphdb.ir import Model


def _read_file(data: Sliceable, source: Source) -> list[Model]:
    return [_read(data, source)]


def _read(data: Sliceable, source: Source) -> Model:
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
        BinaryReader(looks_like_model, _read_file, read_large=_read_file),
        TextReader(
            re.compile(r"ir_version(?<!\wir_version) ?: ?[0-9]"), _read_printed, quoted_as="ONNX text"
        ),
        TextReader(re.compile(r'"ir(?:_version|Version)" ?: ?"?[0-9]'), _read_json, quoted_as="ONNX's JSON"),
    ],
    vocabulary=built_in("onnx"),
    rebind=_read,
)
