"""OpenVINO IR, versions 2 to 11: the .xml file. The weights in the .bin beside it are not needed."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text

_START = re.compile(r"<[Nn]et\b")
_HEAD = re.compile(
    r"<[Nn]et(?:\s[^<>]{0,4000})?>\s*+(?><!--.{0,4000}?-->\s*){0,8}<(?:layers|rt_info)\b", re.DOTALL
)


def _read(text: Text, offset: int, source: Source) -> Found | None:
    if not _HEAD.match(text.content, offset):
        return None
    from graphdb.ingest.readers.openvino.document import parse_document
    from graphdb.ingest.readers.openvino.network import read_network

    document = parse_document(text, offset)
    return Found(read_network(document), document.end)


FORMAT = Format("openvino", version=1, readers=[TextReader(_START, _read)], vocabulary=built_in("openvino"))
