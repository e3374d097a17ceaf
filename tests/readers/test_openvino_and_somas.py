import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb import DumpError
from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Vocabulary
from graphdb.ingest.registry import load_format
from tests.loading import assert_loads_or_is_refused, damaged, read_bytes
from tests.paths import DUMPS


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


def as_somas(graph):
    lines = ["All Tensors:", "index:\tsize:\treal_size:\toffset:\taddr:\ttype:\tlifelong:"]
    lines += [f"%{n}T\t#{size}S\t#{size}S\t&0\t&0\tCommon\t0" for n, (_, _, size) in enumerate(graph)]
    lines.append("All Nodes:")
    for n, (op, sources, _) in enumerate(graph):
        inputs = "".join(f"%{source}T, " for source in sources)
        lines.append(f"${n}\t{op}-op{n}\t0\tinputs[{inputs}]\toutputs[%{n}T, ]\tworkspace[]\tstreamID[@0]")
    return "\n".join(lines)


@pytest.mark.parametrize("write", [as_openvino, as_somas])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(graph=graphs())
def test_a_random_graph_reads_back_the_same(write, graph):
    model = read_bytes(write(graph).encode())
    nodes = model.graph.nodes
    sizes = {tensor.op.node: tensor.bytes for tensor in analysed(model).tensors}
    assert [(n.op, [nodes.index(use.value.producer) for use in n.inputs], sizes[n]) for n in nodes] == graph
    assert model.notes == []


@pytest.mark.parametrize("write", [as_openvino, as_somas])
def test_a_long_chain_and_a_wide_node_load(write):
    length = 5000
    graph = [("Add", [n - 1] if n else [], 1) for n in range(length)] + [
        ("Concat", list(range(length)) * 10, 1)
    ]
    analysis = analysed(read_bytes(write(graph).encode()))
    assert (analysis.totals.steps, analysis.totals.peak_bytes) == (length + 1, length + 1)
    assert len(analysis.ops[-1].operands) == 50_000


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


@pytest.mark.parametrize("name", ["elman-openvino.xml", "lenet-somas-meta.info"])
@settings(derandomize=True, max_examples=150, deadline=None)
@given(data=st.data())
def test_a_damaged_dump_loads_or_is_refused(name, data):
    assert_loads_or_is_refused(data.draw(damaged((DUMPS / name).read_bytes())))
