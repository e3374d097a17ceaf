"""Graphs that the tests of several formats write in their own syntax, and read back."""

from hypothesis import strategies as st

from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Vocabulary
from graphdb.ingest.registry import load_format
from tests.loading import read_bytes


def analysed(model):
    return analyse(model, Vocabulary(load_format(model.format).vocabulary))


@st.composite
def graphs(draw):
    """For each op in order: its name, the earlier ops that it reads, and its size."""
    ops = st.sampled_from(["Add", "Concat", "MatMul", "Strange"])
    return [
        (
            draw(ops),
            draw(st.lists(st.integers(0, n - 1), max_size=3)) if n else [],
            draw(st.integers(0, 10**9)),
        )
        for n in range(draw(st.integers(1, 12)))
    ]


def assert_reads_back_the_same(write, graph):
    model = read_bytes(write(graph).encode())
    nodes = model.graph.nodes
    sizes = {tensor.op.node: tensor.bytes for tensor in analysed(model).tensors}
    assert [(n.op, [nodes.index(use.value.producer) for use in n.inputs], sizes[n]) for n in nodes] == graph
    assert model.notes == []


def assert_a_long_chain_and_a_wide_node_load(write):
    length = 5000
    graph = [("Add", [n - 1] if n else [], 1) for n in range(length)] + [
        ("Concat", list(range(length)) * 10, 1)
    ]
    analysis = analysed(read_bytes(write(graph).encode()))
    assert (analysis.totals.steps, analysis.totals.peak_bytes) == (length + 1, length + 1)
    assert len(analysis.ops[-1].operands) == 50_000
