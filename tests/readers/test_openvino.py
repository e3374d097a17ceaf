import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb import DumpError
from tests.loading import assert_loads_or_is_refused, damaged, read_bytes
from tests.paths import DUMPS
from tests.readers.random_graphs import (
    analysed,
    assert_a_long_chain_and_a_wide_node_load,
    assert_reads_back_the_same,
    graphs,
)


def as_openvino(graph):
    layers, edges = [], []
    for n, (op, sources, size) in enumerate(graph):
        ports = "".join(f'<port id="{port}"/>' for port in range(len(sources)))
        result = f'<port id="{len(sources)}" precision="U8"><dim>{size}</dim></port>'
        layers.append(
            f'<layer id="{n}" name="n" type="{op}"><input>{ports}</input><output>{result}</output></layer>\n'
        )
        for port, source in enumerate(sources):
            start = f'from-layer="{source}" from-port="{len(graph[source][1])}"'
            edges.append(f'<edge {start} to-layer="{n}" to-port="{port}"/>')
    content = f"<layers>{''.join(layers)}</layers><edges>{''.join(reversed(edges))}</edges>"
    return f'<net version="11">{content}</net>'


@settings(derandomize=True, max_examples=60, deadline=None)
@given(graph=graphs())
def test_a_random_graph_reads_back_the_same(graph):
    assert_reads_back_the_same(as_openvino, graph)


def test_a_long_chain_and_a_wide_node_load():
    assert_a_long_chain_and_a_wide_node_load(as_openvino)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(data=st.data())
def test_a_damaged_dump_loads_or_is_refused(data):
    assert_loads_or_is_refused(data.draw(damaged((DUMPS / "elman-openvino.xml").read_bytes())))


def test_lines_stay_true_past_the_16_bits_in_which_libxml2_counts_them():
    xml = (
        '<net version="11"><layers><layer id="0" type="A"/>'
        + "\n" * 70_000
        + '<layer id="1" type="B"/></layers></net>'
    )
    assert [node.line for node in read_bytes(xml.encode()).graph.nodes] == [1, 70_001]


@pytest.mark.parametrize(("depth", "is_refused"), [(100, False), (101, True), (5000, True)])
def test_nesting_has_a_limit(depth, is_refused):
    xml = '<layers><layer id="0" type="Loop"><body>' * depth + "</body></layer></layers>" * depth
    data = f'<net version="11">{xml}</net>'.encode()
    if is_refused:
        with pytest.raises(DumpError, match="nested more than 100 deep"):
            read_bytes(data)
    else:
        assert analysed(read_bytes(data)).blocks[-1].depth == depth
