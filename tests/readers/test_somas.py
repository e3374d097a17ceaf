from hypothesis import given, settings
from hypothesis import strategies as st

from tests.loading import assert_loads_or_is_refused, damaged
from tests.paths import DUMPS
from tests.readers.random_graphs import (
    assert_a_long_chain_and_a_wide_node_load,
    assert_reads_back_the_same,
    graphs,
)


def as_somas(graph):
    lines = ["All Tensors:", "index:\tsize:\treal_size:\toffset:\taddr:\ttype:\tlifelong:"]
    lines += [f"%{n}T\t#{size}S\t#{size}S\t&0\t&0\tCommon\t0" for n, (_, _, size) in enumerate(graph)]
    lines.append("All Nodes:")
    for n, (op, sources, _) in enumerate(graph):
        inputs = "".join(f"%{source}T, " for source in sources)
        lines.append(f"${n}\t{op}-op{n}\t0\tinputs[{inputs}]\toutputs[%{n}T, ]\tworkspace[]\tstreamID[@0]")
    return "\n".join(lines)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(graph=graphs())
def test_a_random_graph_reads_back_the_same(graph):
    assert_reads_back_the_same(as_somas, graph)


def test_a_long_chain_and_a_wide_node_load():
    assert_a_long_chain_and_a_wide_node_load(as_somas)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(data=st.data())
def test_a_damaged_dump_loads_or_is_refused(data):
    assert_loads_or_is_refused(data.draw(damaged((DUMPS / "lenet-somas-meta.info").read_bytes())))
