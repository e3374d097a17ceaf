"""Dumps in the outputs and the cells of a Jupyter notebook."""

import json

import pytest

from tests.loading import members, models, rows
from tests.paths import EXAMPLES

DUMP = (EXAMPLES / "unet-export.txt").read_text(encoding="utf-8")


def stream(text):
    return {"name": "stdout", "output_type": "stream", "text": text.splitlines(keepends=True)}


def result(text):
    return {"output_type": "execute_result", "data": {"text/plain": text.splitlines(keepends=True)}}


def notebook(*cells, indent=1):
    source = ["print(program)"]
    cells = [{"cell_type": "code", "outputs": outputs, "source": source} for outputs in cells]
    return json.dumps(
        {"cells": [{"cell_type": "markdown", "source": []}, *cells], "nbformat": 4}, indent=indent
    )


@pytest.mark.parametrize(
    "outputs",
    [
        [stream(DUMP)],
        [stream(DUMP[:5000]), stream(DUMP[5000:])],
        [result(DUMP)],
        [result(repr(DUMP))],
        [stream(DUMP), result(repr(DUMP))],
    ],
    ids=["printed", "flushed in a line", "shown", "returned", "printed and returned"],
)
@pytest.mark.parametrize("indent", [1, None])
def test_the_same_rows_as_the_plain_file(outputs, indent):
    def no_line(line):
        return 1

    assert rows(notebook([stream("no line end")], outputs, indent=indent), no_line) == rows(DUMP, no_line)


def test_lines_are_those_of_the_notebook():
    text = notebook([stream("Loading\n")], [stream(DUMP)])
    [model] = models(text)
    node = next(node for node in model.graph.nodes if node.name == "conv2d_3")
    assert text.splitlines()[node.line - 1].strip(' "').startswith("conv2d_3: ")


def with_source(source, outputs=()):
    cell = {"cell_type": "code", "outputs": outputs, "source": source.splitlines(keepends=True)}
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


def test_a_dump_in_a_cell_comes_after_those_that_were_printed():
    text = with_source(f'program = """\n{DUMP}"""', [stream("digraph {\n a -> b\n}")])
    printed, in_cell = models(text)
    assert (printed.format, in_cell.format) == ("dot", "fx")
    assert len(in_cell.graph.nodes) == len(models(DUMP)[0].graph.nodes)
    assert "class GraphModule" in text.splitlines()[in_cell.line - 1]


def test_a_template_in_a_cell_does_not_fail_what_was_printed():
    [model] = models(with_source('head = """\ndigraph {\n a -> b\n"""', [stream(DUMP)]))
    assert [note.code for note in model.notes if note.severity == "warning"] == ["unread-dump"]


def test_a_notebook_that_is_cut_short_is_refused():
    [member] = members(notebook([stream(DUMP)])[:3000])
    assert "the notebook is damaged or cut short" in member.error.cause
    assert member.error.line > 10


def test_a_notebook_of_another_form_is_refused():
    [member] = members(json.dumps({"cells": [{"cell_type": "code", "outputs": [1]}]}))
    assert "not in the form of nbformat 4" in member.error.cause
