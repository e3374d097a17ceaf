"""Parsing a DOT graph, and handing it to the reader of the tool that wrote it."""

from graphdb.ingest.readers.base import Found, Source
from graphdb.ingest.readers.dot import generic, nncf, torchviz
from graphdb.ingest.readers.dot.header import graph_start
from graphdb.ingest.readers.dot.parser import Parser
from graphdb.ingest.readers.dot.strays import drop_stray_words
from graphdb.ingest.readers.dot.tree import DotGraph
from graphdb.ingest.text.text import Text

_READERS = {"dot": generic.read, "nncf": nncf.read, "torchviz": torchviz.read}


def read_graph(text: Text, offset: int, source: Source) -> Found | None:
    start = graph_start(text.content, offset)
    if start is None:
        return None
    parser = Parser(text, start, skip_other_output=True)
    end = parser.parse()
    found_format, wanted_format = _format(parser.graph), source.wanted_format
    # Any graph may be read as plain DOT, and a plain one as a tool's, but never one tool's as another's.
    if wanted_format not in (None, found_format) and "dot" not in (wanted_format, found_format):
        return None
    found_format = wanted_format or found_format
    if found_format != "dot":
        drop_stray_words(parser.graph)
    model = _READERS[found_format](parser.graph)
    model.notes += parser.graph.notes
    return Found(model, end)


def _format(dot: DotGraph) -> str:
    if dot.directed and nncf.recognise(dot):
        return "nncf"
    return "torchviz" if dot.directed and torchviz.recognise(dot) else "dot"
