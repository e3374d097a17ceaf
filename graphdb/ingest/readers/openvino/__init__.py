"""OpenVINO IR, versions 2 to 11: the .xml file, and of the .bin beside it only what shapes need."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

_START = re.compile(r"<[Nn]et\b")
_HEAD = re.compile(
    r"<[Nn]et(?:\s[^<>]{0,4000})?>\s*+(?><!--.{0,4000}?-->\s*){0,8}<(?:layers|rt_info)\b", re.DOTALL
)


def _read(text: Text, offset: int, source: Source) -> Found | None:
    if not _HEAD.match(text.content, offset):
        return None
    from graphdb.ingest.readers.openvino.document import parse_document
    from graphdb.ingest.readers.openvino.model import read_model

    document = parse_document(text, offset)
    return Found(read_model(document, source), document.end)


def _rebind(weightless: bytes, source: Source) -> Model:
    from graphdb.ingest.readers.openvino.model import rebind

    return rebind(weightless, source)


FORMAT = Format(
    "openvino",
    version=2,
    readers=[TextReader(_START, _read)],
    vocabulary=built_in("openvino"),
    rebind=_rebind,
)
