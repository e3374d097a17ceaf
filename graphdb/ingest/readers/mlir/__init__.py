"""MLIR text, pretty or generic: StableHLO, MHLO and CHLO, and the ops of any other dialect."""

import re

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.text.text import Text

# Two patterns, since one that starts with a fixed word is searched for many times faster.
_MODULE = re.compile(r'module(?<!\wmodule)(?:"\(\)| ++(?:@|attributes ++\{|\{))')
_FUNCTION = re.compile(r'func(?<!\wfunc)(?:"\(\)| ++(?:(?:public|private|nested) ++)?@)')


def _read(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.mlir.reader import read_module

    return read_module(text, offset, source)


FORMAT = Format(
    "mlir",
    version=1,
    readers=[TextReader(_MODULE, _read, quoted_as="MLIR"), TextReader(_FUNCTION, _read, quoted_as="MLIR")],
    vocabulary=built_in("mlir"),
)
