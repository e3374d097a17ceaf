"""XLA's HLO text, before, during and after optimization, with the buffer table that belongs to it."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text

# Two patterns, since one that starts with a fixed word is searched for many times faster.
_MODULE = re.compile(r"HloModule(?<!\wHloModule)[ \t]++%?[\w.-]")
_ENTRY = re.compile(r"ENTRY(?<!\wENTRY)[ \t]++%?[\w.-]++[ \t]*+[({]")


def _read(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.hlo.reader import read_module

    return read_module(text, offset, source)


FORMAT = Format(
    "hlo",
    version=1,
    readers=[TextReader(_MODULE, _read, quoted_as="HLO"), TextReader(_ENTRY, _read, quoted_as="HLO")],
    vocabulary=built_in("xla"),
)
