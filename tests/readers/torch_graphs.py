"""Random graphs, and what the tests of the two PyTorch readers do with them."""

import json
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st

import graphdb
from graphdb.ingest.readers.base import Source, TextReader
from graphdb.ingest.registry import readers_of
from graphdb.ingest.text.split import split_dumps
from graphdb.ingest.text.text import Text
from tests.casefile import read_cases
from tests.paths import ROOT

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)


class Op(NamedTuple):
    """An input if `op` is None."""

    name: str
    op: str | None
    shape: tuple
    operands: tuple = ()
    body: tuple | None = None  # ops, of which the last is returned


@st.composite
def graphs(draw, depth=2):
    shapes = st.lists(st.none() | st.integers(0, 2**40), max_size=3).map(tuple)
    stem = draw(st.sampled_from(["v", "größe", "_", "return_", "self_"]))
    ops = [Op(f"{stem}{index}", None, draw(shapes)) for index in range(draw(st.integers(1, 3)))]
    for _ in range(draw(st.integers(1, 5))):
        operands = tuple(draw(st.lists(st.sampled_from([op.name for op in ops]), min_size=1, max_size=3)))
        body = draw(graphs(depth - 1)) if depth and draw(st.integers(0, 3)) == 0 else None
        word = "call" if body else draw(st.sampled_from(["add", "relu_", "_softmax", "conv2d"]))
        ops.append(Op(f"{stem}{len(ops)}", word, draw(shapes), operands, body))
    return tuple(ops)


def as_ops(graph, word_of):
    """A graph that was read, as it was drawn. `word_of` gives None for nodes to leave out."""
    *nodes, output = graph.nodes
    assert [use.value for use in output.inputs] == nodes[-1].outputs
    kept = [node for node in nodes if node.op is None or word_of(node)]
    return tuple(
        Op(
            node.name,
            node.op and word_of(node),
            node.outputs[0].type.shape,
            tuple(use.value.name for use in node.inputs if use.value.producer in kept),
            as_ops(node.bodies[0], word_of) if node.bodies else None,
        )
        for node in kept
    )


# The ways in which saving or pasting changes a dump's spacing.
respacings = st.sampled_from(
    [
        lambda text: text,
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: "\n".join(line.lstrip() for line in text.split("\n")),
        lambda text: "Some output\n\t" + text.replace("\n", "\n\t") + "\nDone.",
    ]
)


def read(text):
    return list(split_dumps(Text(text), readers_of(TextReader, None), Source()))


def dumps_in_cases(name):
    cases = read_cases(ROOT / "tests" / "cases" / "readers" / f"{name}.cases", name)
    return [dump for case in cases for dump in case.dumps]


@st.composite
def damaged(draw, dumps):
    text = draw(st.sampled_from(dumps))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.integers(0, 40))
        patch = draw(st.text("%()[]{}\"'\\,:=;#^\n 0a.-", max_size=3) | st.just(text[start:end] * 2))
        text = text[:start] + patch + text[end:]
    return text


def assert_read_or_refused(text):
    """Either the text is refused with a line, or each value is made before it is used and all is JSON."""
    try:
        models = read(text)
    except graphdb.DumpError as error:
        line = error.line
    else:
        line = 1
        for model in models:
            _assert_sound(model.graph, set())
    assert 1 <= line <= text.count("\n") + 1


def _assert_sound(graph, outer):
    made = set(outer)
    for node in graph.nodes:
        assert node.op or node.kind
        assert all(use.value in made for use in node.inputs)
        json.dumps([node.raw, node.literals], allow_nan=False)
        for body in node.bodies:
            _assert_sound(body, made)
        made.update(node.outputs)
