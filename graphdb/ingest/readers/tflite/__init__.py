"""TFLite and LiteRT: the .tflite flatbuffer. Its weights are measured, and never read."""

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import BinaryReader, Format, Sliceable, Source
from graphdb.ir import Model

# The last byte of the root's offset, which no text has, and then the file identifier.
_MARK = b"\0TFL3"


def _recognise(head: bytes) -> bool:
    return head.startswith(_MARK, 3)


def _read(data: Sliceable, source: Source) -> list[Model]:
    from graphdb.ingest.readers.tflite.model import build_model
    from graphdb.ingest.readers.tflite.parsing import parse_programs

    return [build_model(program, source.binding) for program in parse_programs(data)]


def _rebind(weightless: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.tflite.model import build_model
    from graphdb.ingest.readers.tflite.program import Program

    return build_model(Program.from_json(weightless), source.binding)


FORMAT = Format(
    "tflite",
    version=1,
    readers=[BinaryReader(_recognise, _read, read_large=_read)],
    vocabulary=built_in("tflite"),
    rebind=_rebind,
)
