"""What a TFLite file may hold, and how it may be damaged. The sizes of tensors have tests of their own."""

import io
import json
import zipfile

import pytest
from flatbuffers import flexbuffers
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.errors import DumpError
from graphdb.ingest.readers.tflite.flatbuffer import enum_words
from tests.loading import assert_loads_or_is_refused, model_rows, models, read_bytes
from tests.paths import DUMPS, SHARED, needs_corpus
from tests.readers.tflite_files import integers, model_file, operator, subgraph, tensor

FILES = DUMPS / "tflite"
X, Y = tensor("x", [1, 4]), tensor("y", [1, 2])


def linear(weight, **fields):
    return model_file(subgraph([X, weight, Y], [operator("FULLY_CONNECTED", [0, 1, -1], [2])]), **fields)


def tables(data):
    return model_rows(read_bytes(data))


def steps(data):
    nodes = [node for node in tables(data)["node"] if node["op"]]
    return [node | {"attrs": json.loads(node["attrs"] or "{}")} for node in nodes]


def tensor_named(name, rows):
    [row] = [row for row in rows["tensor"] if row["name"] == name]
    return row | {"attrs": json.loads(row["attrs"] or "{}")}


def test_every_builtin_op_has_a_kind_unless_only_its_options_or_body_tell():
    ops = enum_words("BuiltinOperator")
    data = model_file(subgraph([X, Y], [operator(op, [0], [1]) for op in ops]))
    assert {node["op"] for node in steps(data) if node["kind"] == "Other"} == {
        *("CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES", "STABLEHLO_CUSTOM_CALL"),
        *("REDUCE_WINDOW", "STABLEHLO_REDUCE", "STABLEHLO_REDUCE_WINDOW"),
    }


@needs_corpus
def test_the_ops_of_real_files_have_kinds():
    files = (SHARED / "corpus-deploy").glob("*/tflite/*")
    nodes = [
        node for file in files for model in models(file.read_bytes()) for node in model_rows(model)["node"]
    ]
    builtin = [node for node in nodes if node["op"] in enum_words("BuiltinOperator")]
    assert len(builtin) > 400
    assert [node["op"] for node in builtin if node["kind"] == "Other"] == []


def test_an_op_of_a_later_schema_keeps_its_number_and_has_an_unknown_cost():
    [node] = steps(model_file(subgraph([X, Y], [operator(900, [0], [1])])))
    assert (node["op"], node["kind"], node["macs"]) == ("BUILTIN_900", "Other", None)


def test_a_flex_op_has_the_kind_of_its_tensorflow_op_but_not_the_layout_of_a_builtin():
    tensors = [tensor("x", [1, 5, 5, 3]), tensor("w", [3, 3, 3, 4]), tensor("y", [1, 5, 5, 4])]
    conv, erf = steps(
        model_file(subgraph(tensors, [operator("FlexConv2D", [0, 1], [2]), operator("FlexErf", [2], [2])]))
    )
    assert (conv["kind"], conv["macs"], conv["attrs"].get("kernel"), erf["kind"]) == (
        "Conv",
        None,
        None,
        "Erf",
    )


@pytest.mark.parametrize(
    ("options", "raw"),
    [
        (
            flexbuffers.Dumps({"n": 3, "mode": "a", "k": [1, 2], "deep": {}}),
            {"k": [1, 2], "mode": "a", "n": 3},
        ),
        (b"\xff\x01\x02\x24\x01", {"custom_options_bytes": 5}),
    ],
)
def test_the_options_of_a_custom_op(options, raw):
    [node] = steps(model_file(subgraph([X, Y], [operator("mine", [0], [1], custom_options=bytes(options))])))
    assert node["attrs"]["raw"] == raw


def test_the_results_of_detection_have_the_sizes_that_its_options_give():
    options = bytes(flexbuffers.Dumps({"max_detections": 10, "max_classes_per_detection": 1}))
    results = [tensor(name, [], has_rank=False) for name in "abcd"]
    detect = operator("TFLite_Detection_PostProcess", [0], [1, 2, 3, 4], custom_options=options)
    rows = tables(model_file(subgraph([X, *results], [detect])))
    assert [tensor_named(name, rows)["shape"] for name in "abcd"] == [(1, 10, 4), (1, 10), (1, 10), (1,)]


@pytest.mark.parametrize(("op", "shape"), [("mine", None), ("TANH", (1, 4))])
def test_an_empty_shape_in_an_old_file_is_not_taken_for_a_scalar(op, shape):
    tensors = [tensor("x", [1, 4], has_rank=False), tensor("y", [], has_rank=False)]
    assert (
        tensor_named("y", tables(model_file(subgraph(tensors, [operator(op, [0], [1])]))))["shape"] == shape
    )


@pytest.mark.parametrize(
    ("quantization", "raw"),
    [
        ({"scale": [0.1], "zero_point": [-128]}, {"scale": 0.1, "zero_point": -128}),
        (
            {"scale": [0.5, 0.25], "zero_point": [0, 0]},
            {"scale_range": [0.25, 0.5], "scales": 2, "quantized_dimension": 0, "zero_point": 0},
        ),
    ],
)
def test_quantization_parameters(quantization, raw):
    data = linear(tensor("w", [2, 4], "INT8", buffer=1, quantization=quantization), buffers=[bytes(8)])
    assert tensor_named("w", tables(data))["attrs"]["raw"] == raw


def test_the_scales_of_blocks_count_as_bytes_and_not_as_parameters():
    blocks = {
        "details_type": "BlockwiseQuantization",
        "details": {"scales": 2, "zero_points": -1, "block_size": 2},
    }
    weight = tensor("w", [2, 4], "INT4", buffer=1, quantization=blocks)
    tensors = [X, weight, tensor("scales", [2, 2], "FLOAT16", buffer=2), Y]
    data = model_file(
        subgraph(tensors, [operator("FULLY_CONNECTED", [0, 1], [3])]), buffers=[bytes(4), bytes(8)]
    )
    [model] = tables(data)["model"]
    assert (model["parameters"], model["weight_bytes"]) == (8, 12)


@pytest.mark.parametrize(
    "data",
    [
        linear(tensor("w", [2, 4], buffer=1), buffers=[{"offset": 1000, "size": 32}]).ljust(1032, b"\0"),
        linear(tensor("w", [2, 4], external_buffer=7), external_buffers=[{"id": 7, "length": 32}]),
        linear(tensor("w", [2, 4])),
    ],
    ids=["behind the flatbuffer", "in another file", "stripped"],
)
def test_weights_that_are_not_in_the_flatbuffer(data):
    [model] = tables(data)["model"]
    assert (model["parameters"], model["weight_bytes"], model["macs"]) == (8, 32, 8)


def test_a_sparse_weight_has_the_bytes_that_are_stored():
    data = linear(tensor("w", [2, 4], buffer=1, sparsity={"traversal_order": [0, 1]}), buffers=[bytes(12)])
    weight = tensor_named("w", tables(data))
    assert (weight["elements"], weight["bytes"]) == (8, 12)


def test_a_shared_buffer_counts_once():
    tensors = [X, tensor("w", [2, 4], buffer=1), tensor("v", [2, 4], buffer=1), tensor("z", [1, 2]), Y]
    layers = [operator("FULLY_CONNECTED", [0, 1], [3]), operator("FULLY_CONNECTED", [0, 2], [4])]
    [model] = tables(model_file(subgraph(tensors, layers), buffers=[bytes(32)]))["model"]
    assert (model["parameters"], model["weight_bytes"]) == (8, 32)


def test_a_zip_of_labels_at_the_end_changes_nothing():
    data = linear(tensor("w", [2, 4], buffer=1), buffers=[bytes(32)])
    file = io.BytesIO(data)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    assert tables(file.getvalue()) == tables(data)


def test_each_signature_is_a_model():
    graphs = [subgraph([X, Y], [operator(op, [0], [1])]) for op in ("TANH", "EXP")]
    signatures = [{"signature_key": "decode", "subgraph_index": 1}, {"signature_key": "prefill"}]
    found = models(model_file(*graphs, signature_defs=signatures))
    assert [(model.tags, model.graph.nodes[1].op) for model in found] == [
        ({"signature": "prefill"}, "TANH"),
        ({"signature": "decode"}, "EXP"),
    ]


def test_a_decomposition_that_two_composites_share_costs_twice():
    options = ("StableHLOCompositeOptions", {"name": "odml.linear", "decomposition_subgraph_index": 1})
    calls = [operator("STABLEHLO_COMPOSITE", [0], [result], options) for result in (1, 2)]
    body = subgraph([X, tensor("w", [2, 4], buffer=1), Y], [operator("FULLY_CONNECTED", [0, 1], [2])])
    data = model_file(subgraph([X, Y, Y], calls), body, buffers=[bytes(32)])
    [model] = tables(data)["model"]
    assert (model["steps"], model["macs"], model["parameters"]) == (2, 16, 8)
    assert (steps(data)[0]["kind"], steps(data)[0]["attrs"]["target"]) == ("Call", "odml.linear")


def test_stablehlo_ops():
    window = {"window_strides": [2, 1], "padding": [1, 0, 0, 0], "feature_group_count": 1}
    axes = {
        **{f"{side}_feature_dimension": 3 for side in ("input", "output", "kernel_output")},
        **{f"{side}_spatial_dimensions": [1, 2] for side in ("input", "output")},
        "kernel_spatial_dimensions": [0, 1],
        "kernel_input_feature_dimension": 2,
    }
    shapes = [1, 6, 5, 2], [3, 1, 2, 4], [1, 3, 5, 4], [5, 7], [1, 3, 4, 7], []
    main = [
        operator("STABLEHLO_CONVOLUTION", [0, 1], [2], ("StablehloConvolutionOptions", window | axes)),
        operator(
            "STABLEHLO_DOT_GENERAL",
            [2, 3],
            [4],
            ("StablehloDotGeneralOptions", {"lhs_contracting_dimensions": [2]}),
        ),
        operator("STABLEHLO_REDUCE", [4], [5], ("StablehloReduceOptions", {"body_subgraph_index": 1})),
    ]
    body = subgraph([tensor("a", [])] * 3, [operator("STABLEHLO_MAXIMUM", [0, 1], [2])], inputs=[0, 1])
    conv, dot, reduce, _ = steps(model_file(subgraph([tensor("t", shape) for shape in shapes], main), body))
    assert (conv["macs"], conv["attrs"]["kernel"], conv["attrs"]["padding"]) == (60 * 6, [3, 1], [1, 0, 0, 0])
    assert (dot["macs"], reduce["kind"]) == (84 * 5, "ReduceMax")


@pytest.mark.parametrize(
    ("op", "table", "word", "activation"),
    [
        ("ADD", "AddOptions", "RELU6", "Clip"),
        ("FULLY_CONNECTED", "FullyConnectedOptions", "TANH", "Tanh"),
        ("MUL", "MulOptions", "NONE", None),
        ("SVDF", "SVDFOptions", "RELU", "Relu"),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTMOptions", "TANH", None),
    ],
)
def test_fused_activations(op, table, word, activation):
    fused = operator(op, [0, 0], [1], (table, {"fused_activation_function": word}))
    [node] = steps(model_file(subgraph([X, Y], [fused])))
    assert node["attrs"].get("activation") == activation


@pytest.mark.parametrize(
    ("name", "scope"),
    [
        ("net/stem/Relu;net/other/Conv2D", [("net", None), ("stem", None)]),
        (
            "my.Net/my._Feed_ffn_1/torch.nn.modules.linear.Linear_0;2",
            [("ffn_1", "_Feed"), ("0", "Linear")],
        ),
        ("StatefulPartitionedCall:0", []),
    ],
)
def test_scopes_come_from_the_names_of_results(name, scope):
    model = read_bytes(model_file(subgraph([X, tensor(name, [1, 4])], [operator("TANH", [0], [1])])))
    assert list(model.graph.nodes[1].scope) == scope


@pytest.mark.parametrize(("offsets", "arena"), [((0, -1, 16), 24), ((0, -1, -1), None)])
def test_the_arena_is_known_if_the_plan_places_every_activation(offsets, arena):
    plan = {"name": "OfflineMemoryAllocation", "buffer": 2}
    data = linear(
        tensor("w", [2, 4], buffer=1), buffers=[bytes(32), integers(1, 1, 3, *offsets)], metadata=[plan]
    )
    assert read_bytes(data).attrs.get("arena_bytes") == arena


def test_a_result_that_was_renamed_leaves_its_layer_the_scope_of_its_weight():
    model = read_bytes(linear(tensor("net/head/MatMul", [2, 4], buffer=1), buffers=[bytes(32)]))
    assert [level.name for level in model.graph.nodes[2].scope] == ["net", "head"]


def test_scratch_memory_that_the_peak_leaves_out_gives_a_warning():
    tensors = [X, tensor("scratch", [4096], "UINT8"), Y]
    rows = tables(model_file(subgraph(tensors, [operator("ethos-u", [1, 0], [2])])))
    assert [(note["severity"], note["code"]) for note in rows["note"]] == [("warning", "scratch-memory")]
    assert (tensor_named("scratch", rows)["role"], rows["model"][0]["parameters"]) == ("workspace", None)


def test_a_tensor_that_is_read_too_early_gives_a_warning():
    data = model_file(subgraph([X, Y, Y], [operator("TANH", [1], [2]), operator("EXP", [0], [1])]))
    assert [note.code for note in read_bytes(data).notes] == ["undefined-value"]


def test_a_text_that_mentions_the_identifier_is_no_dump():
    assert models("The TFL3 identifier marks a flatbuffer.\n") == []


def calling(body, times=1):
    return subgraph([X, Y], [operator("CALL", [0], [1], ("CallOptions", {"subgraph": body}))] * times)


LEAF = subgraph([X, Y], [operator("TANH", [0], [1])])
REFUSED = {
    "operator 0 of subgraph 0 names tensor 5, of 2": lambda: model_file(
        subgraph([X, Y], [operator("EXP", [5], [1])])
    ),
    "subgraph 0 names tensor -2, of 1": lambda: model_file(subgraph([X], [], inputs=[-2])),
    "names subgraph 4, of 1": lambda: model_file(calling(4)),
    "names buffer 3, of 1": lambda: linear(tensor("w", [2, 4], buffer=3)),
    "a buffer ends at byte 1,099,511,627,778": lambda: linear(X, buffers=[{"offset": 2, "size": 2**40}]),
    "runs itself": lambda: model_file(calling(1), calling(0)),
    "nested more than 100 deep": lambda: model_file(*map(calling, range(1, 102)), LEAF),
    "a copy for each call": lambda: model_file(*(calling(body, 2) for body in range(1, 60)), LEAF),
    "bytes to describe": lambda: model_file(subgraph([tensor("x" * 50_000, [1])] * 50_000, [])),
    "has 65 axes": lambda: linear(tensor("w", [1] * 65)),
    "has no graph": model_file,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_broken_file_is_refused_with_its_cause(cause):
    with pytest.raises(DumpError, match=cause):
        models(REFUSED[cause]())


def test_a_cut_file_is_refused():
    data = (FILES / "branch.tflite").read_bytes()
    for length in range(8, len(data) - 8, 13):
        with pytest.raises(DumpError, match="cut short or damaged"):
            models(data[:length])


@pytest.mark.parametrize("name", ["loop", "blocks", "conv3d"])
@settings(max_examples=100, deadline=None)
@given(
    changes=st.lists(
        st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=6
    )
)
def test_a_damaged_file_loads_or_is_refused(name, changes):
    data = bytearray((FILES / f"{name}.tflite").read_bytes())
    for place, byte in changes:
        data[int(place * len(data))] = byte
    assert_loads_or_is_refused(bytes(data))
