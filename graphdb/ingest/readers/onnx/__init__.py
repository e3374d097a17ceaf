"""ONNX models. External weight files are never opened, and the values of weights are never kept."""

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import BinaryReader, Format, Source
from graphdb.ingest.readers.onnx.header import looks_like_model
from graphdb.ir import Model


def _read(data: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.onnx.model import read_model

    return read_model(data, source.binding)


FORMAT = Format(
    "onnx",
    version=2,
    readers=[BinaryReader(looks_like_model, lambda data, source: [_read(data, source)])],
    vocabulary=built_in("onnx"),
    rebind=_read,
)
