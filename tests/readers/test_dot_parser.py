"""The DOT parser gives the graph that Graphviz's own parser gives."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.ingest.files.unpack import decode
from graphdb.ingest.readers.dot.parser import Parser
from graphdb.ingest.text.text import Text
from tests.paths import CORPUS, needs_corpus

pygraphviz = pytest.importorskip("pygraphviz")


def words(*choices):
    return st.sampled_from(choices)


def joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts)).map("".join)


def some(part, most):
    return st.lists(part, max_size=most).map("".join)


GAP = words(" ", " ", " ", "\n", "\t", " /* a -> b */ ", " // }\n", "\n# {\n")
ID = words(
    *("a", "b", "c", "nodes", "größe", "_1", "7", "-.5", "2.", '"a"', '"node"', '"x y"', '"a]=;"'),
    *(r'"q\"r"', r'"s\\"', r'"t\n"', '"u\\\nv"', '"w\nx"', '"a" + "b"', "<h<b>i</b>>"),
)
NODE = joined(ID, words("", "", "", "", ":p", ':"p":ne'))
PAIR = joined(words("k", "m", '"k"'), words("=", "=", " = "), ID, words(" ", ", ", "; "))
LIST = joined("[", some(PAIR, 2).map(str.rstrip), "]")


def statements(arrow, depth):
    end = st.one_of(NODE, NODE, joined(NODE, ", ", NODE))
    if depth:
        name = words("", "subgraph ", "subgraph s ", "SubGraph cluster_t ")
        end = st.one_of(end, joined(name, "{", statements(arrow, depth - 1), "}"))
    statement = st.one_of(
        joined(NODE, words("", " "), some(LIST, 2)),
        joined(end, some(joined(GAP, arrow, GAP, end), 2)),
        joined(end, f" {arrow} ", end, " ", some(LIST, 2)),
        joined(words("node ", "edge ", "graph ", "NODE"), LIST),
        joined(words("k", "m"), "=", ID),
    )
    return some(joined(statement, words("", ";"), GAP), 5)


GRAPHS = st.one_of(
    joined(words("digraph", "strict digraph g"), "{", statements("->", 2), "}"),
    joined(words('graph "g h"', "strict graph"), "{", statements("--", 1), "}"),
)


def summary(nodes, edges, directed):
    """Graphviz gives an attribute that any node has to all of them, as the empty string."""

    def values(attrs):
        return tuple(attrs.get(key) or "" for key in "km")

    ends = tuple if directed else frozenset
    return (
        [(str(name), values(attrs)) for name, attrs in nodes],
        Counter((ends(map(str, pair)), values(attrs)) for pair, attrs in edges),
    )


def assert_same_as_graphviz(text):
    parser = Parser(Text(text), 0)
    parser.parse()
    ours, theirs = parser.graph, pygraphviz.AGraph(string=text)
    assert summary(
        ((node.id, node.attrs) for node in ours.nodes.values()),
        (((edge.tail.id, edge.head.id), edge.attrs) for edge in ours.edges),
        ours.directed,
    ) == summary(
        ((node, node.attr) for node in theirs.nodes()),
        ((edge, edge.attr) for edge in theirs.edges()),
        theirs.directed,
    )


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(GRAPHS)
def test_random_graphs(text):
    assert_same_as_graphviz(text)


@needs_corpus
def test_published_graphs():
    paths = [path for path in (CORPUS / "public" / "dot").iterdir() if path.stem not in ("multi", "latin1")]
    assert paths
    for path in paths:
        assert_same_as_graphviz(decode(path.read_bytes()))
