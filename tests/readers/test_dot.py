"""The DOT readers on random, damaged and very large graphs."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.errors import DumpError, Error
from graphdb.ir import MAX_DEPTH
from tests.casefile import read_cases
from tests.loading import models, rows
from tests.paths import CORPUS, ROOT, needs_corpus

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
NAMES = st.text(' "[]{};,=->#/*:äß重abc0', min_size=1, max_size=8).map(lambda text: f"n{text}n")


@st.composite
def graphs(draw, ops):
    """For each node its name, op and result's shape, and the numbers of the earlier nodes that it reads."""
    shapes = st.lists(st.integers(0, 2**40), max_size=4).map(tuple)
    nodes = draw(
        st.lists(st.tuples(NAMES, ops, shapes), min_size=1, max_size=8, unique_by=lambda node: node[0])
    )
    return [
        (*node, draw(st.lists(st.integers(0, number - 1), max_size=3)) if number else [])
        for number, node in enumerate(nodes)
    ]


def quoted(text):
    return '"' + text.replace('"', '\\"') + '"'


def read_one(statements, expected_format):
    [model] = models("digraph {\n" + "\n".join(statements) + "\n}\n")
    assert (model.format, model.notes) == (expected_format, [])
    return model.graph.nodes


@seeded
@given(graphs(NAMES))
def test_plain_dot_reads_back(graph):
    statements = [f"{quoted(name)} [label={quoted(op)}]" for name, op, _, _ in graph]
    statements += [f"{quoted(graph[i][0])} -> {quoted(name)}" for name, _, _, reads in graph for i in reads]
    nodes = read_one(statements, "dot")
    assert [(n.name, n.op, [nodes.index(use.value.producer) for use in n.inputs]) for n in nodes] == [
        (name, op, reads) for name, op, _, reads in graph
    ]


@seeded
@given(graphs(st.sampled_from(["conv2d", "relu_", "__add__"])), st.randoms())
def test_nncf_reads_back(graph, chance):
    keys = [quoted(f"{number} {node[0]}") for number, node in enumerate(graph)]
    statements = [f"{keys[number]} [id={number}, type={node[1]}];" for number, node in enumerate(graph)]
    for key, (_, _, _, reads) in zip(keys, graph, strict=True):
        for port, i in enumerate(reads):
            statements.append(f'{keys[i]} -> {key} [key={port}, label="{graph[i][2]} \\n0 -> {port}"];')
    chance.shuffle(statements)
    nodes = read_one(statements, "nncf")
    assert [
        (
            n.name,
            n.op,
            {use.port: (nodes.index(use.value.producer), use.value.type.shape) for use in n.inputs},
        )
        for n in nodes
    ] == [
        (name, op, {port: (i, graph[i][2]) for port, i in enumerate(reads)}) for name, op, _, reads in graph
    ]


@seeded
@given(graphs(st.sampled_from(["AddBackward0", "CopySlices", "MyOpBackward"])))
def test_torchviz_reads_back(graph):
    statements = ["99 [label=AccumulateGrad]"]
    for number, (name, op, shape, reads) in enumerate(graph):
        parameter = quoted(f"{name}\n ({', '.join(map(str, shape))})") + " fillcolor=lightblue"
        statements += [f"{number} [label={op if reads else parameter}]", *(f"{i} -> {number}" for i in reads)]
    nodes = read_one(statements, "torchviz")[1:]
    assert [
        (n.op, [nodes.index(use.value.producer) for use in n.inputs])
        if n.op
        else (n.name, n.outputs[0].type.shape)
        for n in nodes
    ] == [(op, reads) if reads else (name, shape) for name, op, shape, reads in graph]


SMALL_DUMPS = [
    dump
    for name in ("dot", "nncf", "torchviz")
    for case in read_cases(ROOT / "tests" / "cases" / "readers" / f"{name}.cases", name)
    for dump in case.dumps
]
DEBRIS = [*'"<>{}[]():;,=|\\\n\r\x00²', "", "->", "/*", "> ", "9" * 30, "-1", "None", "orange", "lightblue"]


@settings(seeded, max_examples=600)
@given(st.sampled_from(SMALL_DUMPS), st.randoms(use_true_random=True), st.integers(1, 4))
def test_damage_gives_models_or_an_error(text, chance, changes):
    for _ in range(changes):
        start = chance.randrange(len(text) + 1)
        piece = chance.choice([*DEBRIS, text[chance.randrange(len(text) + 1) :][:30]])
        text = text[:start] + piece + text[start + chance.choice([0, 1, 1, 20]) :]
    try:
        found = rows(text)
    except Error:
        return
    assert all(len(tables["model"]) == 1 for tables in found)


def test_a_dump_cut_anywhere_is_refused():
    text = (ROOT / "examples" / "alexnet-torchviz.dot").read_text()
    for length in range(len("digraph {"), text.rindex("}"), 37):
        with pytest.raises(DumpError, match=r"cut short|broken"):
            models(text[:length])


def test_a_long_chain():
    [model] = models("digraph {\n" + "".join(f"n{i} -> n{i + 1}\n" for i in range(200_000)) + "}")
    assert (len(model.graph.nodes), model.graph.nodes[-1].line) == (200_001, 200_001)


def test_many_inputs():
    [model] = models("digraph {\n0 [label=Concat]\n{" + " ".join(map(str, range(1, 50_001))) + "} -> 0 }")
    assert len(model.graph.nodes[0].inputs) == 50_000


def test_a_long_line():
    [model] = models('digraph { a [label="' + "x" * 10_000_000 + '"] }')
    assert len(model.graph.nodes[0].op) == 10_000_000


@pytest.mark.parametrize("opening", ['"', "/*", "<", "[", "{"])
def test_prose_full_of_openings_is_no_dump(opening):
    assert models(f"so digraph {{ {opening} " * 500) == []


def test_nesting_has_a_limit():
    def nested(depth):
        return "digraph {\n" + "subgraph cluster { a -> " * depth + "b" + " }" * depth + "\n}"

    assert len(models(nested(MAX_DEPTH))[0].graph.nodes[1].scope) == MAX_DEPTH
    with pytest.raises(DumpError, match="line 2: subgraphs are nested more than 100 deep"):
        models(nested(MAX_DEPTH + 1))


def test_edges_between_groups_have_a_limit():
    group = "{" + " ".join(map(str, range(2000))) + "}"
    with pytest.raises(DumpError, match="line 2: edges between groups"):
        models(f"digraph {{\n{group} -> {group}\n}}")


@pytest.mark.parametrize("subject", ["node", "a", "a -> b"])
def test_attributes_have_a_limit(subject):
    with pytest.raises(DumpError, match="more than 1,000 attributes"):
        models("strict digraph {\n" + "".join(f"{subject} [k{i}=1]\n" for i in range(1001)) + "}")


def attribute_list(first, last, space=""):
    return "[" + ",".join(f"k{i}{space}=1" for i in range(first, last)) + "]"


@pytest.mark.parametrize(
    "statements",
    [
        f"a {attribute_list(0, 1001)}",
        f"a {attribute_list(0, 1001, ' ')}",
        f"a -> b {attribute_list(0, 1001)}",
        f"edge {attribute_list(0, 600)} a -> b {attribute_list(600, 1001)}",
        f"subgraph s {{ node {attribute_list(0, 600)} }} node {attribute_list(600, 1001)} subgraph s {{ a }}",
    ],
    ids=["node", "spaced", "edge", "with defaults", "defaults of two levels"],
)
def test_attributes_have_the_limit_however_they_come(statements):
    assert len(models(f"digraph {{\n{statements.replace(',k1000=1', '').replace(',k1000 =1', '')}\n}}")) == 1
    with pytest.raises(DumpError, match=r"line 2: .* more than 1,000 attributes"):
        models(f"digraph {{\n{statements}\n}}")


def test_a_graph_on_one_line_is_told_its_limit():
    with pytest.raises(DumpError, match="nested more than 100 deep"):
        models("digraph {" + "subgraph cluster {" * 101 + "a" + "}" * 102)


@needs_corpus
@pytest.mark.parametrize("name", ["alexnet", "unet", "resnet50"])
def test_shapes_from_saved_tensors_are_those_that_nncf_traced(name):
    def conv_shapes(path):
        [model] = models((CORPUS / "generated" / path).read_bytes())
        convs = [node for node in model.graph.nodes if (node.op or "").lower().startswith("conv")]
        return Counter(node.outputs[0].type.shape for node in convs)

    told, traced = (
        conv_shapes(f"torchviz/{name}.attrs_saved.dot"),
        conv_shapes(f"nncf/{name}.torch_extended.dot"),
    )
    assert told.pop(None, 0) <= 4  # U-Net's upsampling feeds a cat, which saves nothing
    assert told <= traced
