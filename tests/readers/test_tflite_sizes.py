"""The sizes of a TFLite model's tensors.

The files were converted with TensorFlow 2.22. interpreter.jsonl has the shape of every tensor of every
subgraph as LiteRT 2.4 reports it after `resize_tensor_input` and a run.
"""

import json

import numpy as np
import pytest

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.tflite import FORMAT
from graphdb.ingest.readers.tflite.parsing import parse_programs
from graphdb.ir import Binding
from tests.loading import model_rows, models
from tests.paths import DUMPS
from tests.readers.tflite_files import integers, model_file, operator, subgraph, tensor

FILES = DUMPS / "tflite"
RUNS = [json.loads(line) for line in (FILES / "interpreter.jsonl").read_text().splitlines()]
# The results whose size depends on the data, on the branch that is taken, or on the turn of a loop.
UNKNOWN_RESULTS = {"masks.tflite": 7, "branch.tflite": 1, "loop.tflite": 2}


def read(data, dims=None, **shapes):
    data = (FILES / data).read_bytes() if isinstance(data, str) else data
    [model] = models(data, binding=Binding(dims or {}, shapes))
    return model


def result(model):
    return model.graph.nodes[-1].inputs[0].value.type


def shapes_of_results(program, index, graph):
    """The subgraph, index and shape of each result of an operator."""
    nodes = [node for node in graph.nodes if node.op]
    for step, node in zip(program.subgraphs[index].operators, nodes, strict=True):
        for tensor_index, value in zip(step.outputs, node.outputs, strict=True):
            yield index, tensor_index, value.type.shape
        for body_index, body in zip(step.bodies, node.bodies, strict=True):
            yield from shapes_of_results(program, body_index, body)


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run["file"])
def test_each_size_is_the_interpreters_or_unknown(run):
    [program] = parse_programs((FILES / run["file"]).read_bytes())
    model = read(run["file"], **{name: tuple(shape) for name, shape in run["inputs"].items()})
    unknown = 0
    for index, tensor_index, shape in shapes_of_results(program, 0, model.graph):
        true_shape = run["shapes"][index][tensor_index]
        assert all(size in (None, true) for size, true in zip(shape, true_shape, strict=True))
        unknown += None in shape
    assert unknown == UNKNOWN_RESULTS.get(run["file"], 0)


def test_a_multiple_of_the_batch_size_is_not_the_placeholder_in_the_file():
    unbound = result(read("rows.tflite"))
    assert (unbound.shape, unbound.dims) == ((6, 5), ("6*batch", None))
    assert result(read("rows.tflite", {"batch": 4})).shape == (24, 5)


def test_free_sizes_other_than_the_batch_are_unknown_until_they_are_bound():
    [unbound], [bound] = (
        model_rows(read("unet-free-size.tflite", **shapes))["model"] for shapes in ({}, {"x": (1, 16, 24, 3)})
    )
    assert (unbound["peak_bytes"], bound["macs"]) == (None, 181_816)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((3, 6, 8), r"RESHAPE \(Reshape\) gets \[3, 6, 8\].* 144 and 48"),
        ((1, 7, 8), "axis 1 is fixed at 6"),
    ],
)
def test_a_binding_that_cannot_hold_fails_with_its_cause(shape, cause):
    with pytest.raises(DumpError, match=cause):
        read("fixed-reshape.tflite", x=shape)


def test_a_layer_with_state_keeps_its_batch_size():
    weights = [tensor("w", [3, 4]), tensor("u", [3, 3]), tensor("b", [3])]
    tensors = [tensor("x", [-1, 4]), *weights, tensor("h", [1, 3], is_variable=True), tensor("y", [-1, 3])]
    data = model_file(subgraph(tensors, [operator("RNN", [0, 1, 2, 3, 4], [5])]))
    [row] = model_rows(read(data))["model"]
    assert (row["macs"], row["parameters"]) == (21, 24)
    with pytest.raises(DumpError, match="the layer's state are 2 and 1"):
        read(data, x=(2, 4))


def test_sizes_are_unknown_where_the_stored_batch_size_cannot_run():
    tensors = [tensor("x", [-1, 4]), tensor("shape", [2], "INT32", buffer=1), tensor("y", [-1, 8])]
    data = model_file(subgraph(tensors, [operator("RESHAPE", [0, 1], [2])]), buffers=[integers(-1, 8)])
    assert (result(read(data)).shape, result(read(data, x=(6, 4))).shape) == ((None, 8), (3, 8))


def test_a_free_size_behind_a_custom_op_is_unknown():
    data = model_file(subgraph([tensor("x", [-1, 4]), tensor("y", [-1, 2])], [operator("mine", [0], [1])]))
    assert result(read(data)).shape == result(read(data, x=(6, 4))).shape == (None, 2)


def test_an_input_is_also_bound_by_its_name_in_the_signature():
    graph = subgraph(
        [tensor("serving_default_x:0", [-1, 4]), tensor("y", [-1, 4])], [operator("EXP", [0], [1])]
    )
    data = model_file(graph, signature_defs=[{"signature_key": "s", "inputs": [{"name": "x"}]}])
    for name in ("x", "serving_default_x:0"):
        model = read(data, **{name: (5, 4)})
        assert (result(model).shape, model.sizes.bound.shapes) == ((5, 4), {name: (5, 4)})


@pytest.mark.parametrize("name", ["loop.tflite", "indexing.tflite"])
def test_binding_the_kept_form_is_as_reading_the_file_again(name):
    again = FORMAT.rebind(read(name).sizes.weightless, Source(binding=Binding({"batch": 5})))
    assert model_rows(again) == model_rows(read(name, {"batch": 5}))


def test_the_kept_form_has_no_weights():
    quantized = {"scale": [0.5], "zero_point": [0]}
    weights = [tensor("w", [1, 2], buffer=1), tensor("b", [1], "INT32", buffer=2, quantization=quantized)]
    graph = subgraph(
        [tensor("x", [-1, 2]), *weights, tensor("y", [-1, 1])], [operator("FULLY_CONNECTED", [0, 1, 2], [3])]
    )
    data = model_file(graph, buffers=[np.float32([7654, 7654]).tobytes(), integers(7654)])
    assert b"7654" not in read(data).sizes.weightless
