"""Logs that hold a whole graph, and quote a part of another form, as compilers do in their errors."""

import onnx
import pytest
from google.protobuf import json_format

from tests.loading import members, models
from tests.paths import DUMPS, EXAMPLES
from tests.store.helpers import chain, cut_short

ONNX = onnx.load(EXAMPLES / "unet-onnx.onnx", load_external_data=False)
TABLE = """opcode         name    target    args    kwargs
-------------  ------  --------  ------  --------
placeholder    x       x         ()      {}
call_method    relu    relu      (x,)    {}
"""


def first_half(text):
    return text[: text.index("\n", len(text) // 2) + 1]


FRAGMENTS = {
    "HLO": first_half((DUMPS / "rnn-step-hlo.txt").read_text("utf-8")),
    "MLIR": "module @m {\n  func.func @whole() {\n    return\n  }\n  func.func @main() {\n",
    "TensorRT": first_half((EXAMPLES / "unet-tensorrt.json").read_text("utf-8")),
    "Inductor": first_half((DUMPS / "inductor-cuda.txt").read_text("utf-8")),
    "ONNX printed": first_half(onnx.printer.to_text(ONNX)),
    "ONNX as protobuf": first_half(str(ONNX)),
    "ONNX as JSON": first_half(json_format.MessageToJson(ONNX)),
    "FX table": TABLE,
}
GRAPHS = {
    "torchscript": chain(3),
    "fx": (EXAMPLES / "unet-export.txt").read_text("utf-8"),
    "dot": "digraph {\n  a -> b\n}\n",
}


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("fragment", FRAGMENTS)
@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_the_graph_loads_with_a_warning(fragment, graph, order):
    [model] = models("\n...\n".join([GRAPHS[graph], FRAGMENTS[fragment]][::order]))
    assert len(model.graph.nodes) == len(models(GRAPHS[graph])[0].graph.nodes)
    assert [note.code for note in model.notes if note.severity == "warning"] == ["unread-dump"]


@pytest.mark.parametrize("fragment", FRAGMENTS)
def test_a_fragment_alone_is_refused(fragment):
    [member] = members(FRAGMENTS[fragment])
    assert member.error


def test_a_whole_dump_of_a_quoted_form_excuses_no_broken_one():
    [member] = members((DUMPS / "rnn-step-hlo.txt").read_text("utf-8") + FRAGMENTS["HLO"])
    assert "cut short" in member.error.cause


def test_a_broken_dump_of_another_form_fails_its_file():
    [member] = members(GRAPHS["dot"] + FRAGMENTS["HLO"] + cut_short())
    assert "cut short" in member.error.cause
