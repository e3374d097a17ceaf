"""DOT graphs: torchviz's, NNCF's and anyone else's, on one parser."""

from graphdb.analysis.vocabulary import built_in
from graphdb.ingest.readers.base import Format, Found, Source, TextReader
from graphdb.ingest.readers.dot.start import START
from graphdb.ingest.text.text import Text


def _read(text: Text, offset: int, source: Source) -> Found | None:
    from graphdb.ingest.readers.dot.reader import read_graph

    return read_graph(text, offset, source)


_READER = TextReader(START, _read)
DOT = Format("dot", version=1, readers=[_READER], vocabulary=built_in("any"))
NNCF = Format("nncf", version=1, readers=[_READER], vocabulary=built_in("nncf"))
TORCHVIZ = Format("torchviz", version=1, readers=[_READER], vocabulary=built_in("autograd"))
