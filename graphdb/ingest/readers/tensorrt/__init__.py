"""TensorRT 8 to 10: the JSON of the engine inspector, as `trtexec --exportLayerInfo` writes it."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_NAMED_LAYER = rf'\s*+\{{\s*+"Name":\s*+{_STRING},\s*+"LayerType":\s*+{_STRING},\s*+"(?:In|Out)puts"'
_LAYERS = re.compile(r'"Layers": ?\[')
_BARE_LIST = re.compile(rf"\[{_NAMED_LAYER}")
# Container images and maps have a list of "Layers" too. These are the ways in which an engine's starts.
_ENGINE_LAYERS = re.compile(
    rf"""{_NAMED_LAYER}
    # With the keys sorted:
    | \s*+\{{(?:[^"]++|"(?!Layers"|LayerType"))*+"LayerType"(?:[^"]++|"(?!Layers"|Outputs"))*+"Outputs"
    # Names alone, with the inspector's line breaks or laid out anew:
    | {_STRING}\n,"
    | \s*+(?:{_STRING}\s*+,?\s*+)++\]\s*+,\s*+"(?:Bindings|I/O\ Tensors)"
    """,
    re.VERBOSE,
)
_FARTHEST_BRACE = 1024**2  # sorted keys put the bindings between the opening brace and the layers


def _read_object(text: Text, offset: int, source: Source) -> Found | None:
    start = _LAYERS.match(text.content, offset)
    if not start or not _ENGINE_LAYERS.match(text.content, start.end()):
        return None
    brace = text.content.rfind("{", max(offset - _FARTHEST_BRACE, 0), offset)
    return _read(text, offset if brace < 0 else brace, offset)


def _read_list(text: Text, offset: int, source: Source) -> Found | None:
    return _read(text, offset, offset)


def _read(text: Text, start: int, layers_at: int) -> Found:
    from graphdb.ingest.readers.tensorrt.document import parse_document
    from graphdb.ingest.readers.tensorrt.engine import read_engine

    document = parse_document(text, start, layers_at)
    return Found(read_engine(document), document.end)


FORMAT = Format(
    "tensorrt",
    version=1,
    readers=[
        TextReader(_LAYERS, _read_object, quoted_as="TensorRT's layers"),
        TextReader(_BARE_LIST, _read_list, quoted_as="TensorRT's layers"),
    ],
    vocabulary=built_in("tensorrt"),
)
