"""ONNX models. External weight files are never opened, and the values of weights are never kept."""

from graphdb.ingest.readers.base import BinaryReader, Format, Source
from graphdb.ingest.readers.onnx.header import looks_like_model
from graphdb.ir import Model


def _read(data: bytes, source: Source) -> list[Model]:
    from graphdb.ingest.readers.onnx.model import read_model

    return [read_model(data)]


FORMAT = Format("onnx", version=1, readers=[BinaryReader(looks_like_model, _read)])
