"""The layers of a TensorRT engine, and the ways in which its JSON is saved and damaged."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.errors import DumpError
from tests.loading import assert_loads_or_is_refused, damaged, model_rows, models, read_bytes, rows
from tests.paths import SHARED, needs_corpus

FLOAT, HALF = "Row major linear FP32", "Channel major FP16 format where channel % 8 == 0"
WINDOW = {
    "PaddingMode": "kEXPLICIT_ROUND_DOWN",
    "PrePadding": [1, 1],
    "PostPadding": [1, 1],
    "Stride": [2, 2],
}
CONV = {
    "ParameterType": "Convolution",
    **WINDOW,
    "Kernel": [3, 3],
    "Dilation": [1, 1],
    "OutMaps": 8,
    "Groups": 1,
    "Weights": {"Type": "Half", "Count": 288},
    "Bias": {"Type": "Half", "Count": 8},
}
SILU = ["Mul(literal1, arg0)", "Tanh(var0)", "Mul(var1, literal1)", "Plus(var2, literal1)", "Mul(arg0, var3)"]


def tensor(name, *dimensions, format=FLOAT):
    return {"Name": name, "Location": "Device", "Dimensions": dimensions, "Format/Datatype": format}


def layer(type, inputs, outputs, name="layer", **fields):
    return {"Name": name, "LayerType": type, "Inputs": inputs, "Outputs": outputs, **fields}


def engine(*layers, bindings=("x", "y")):
    return json.dumps({"Layers": layers, "Bindings": bindings}, indent=1)


def code(statements, prefix=""):
    lines = [f"auto const var{number} = pwgen::i{text};" for number, text in enumerate(statements)]
    return {f"{prefix}Operations": lines, f"{prefix}Literals": ["0.000000e+00f", "5.000000e-01f"]}


def tables(text):
    return model_rows(read_bytes(text))


def only_layer(text):
    [node] = [node for node in tables(text)["node"] if node["op"]]
    return node | {"attrs": json.loads(node["attrs"] or "{}")}


X, Y = tensor("x", 1, 4, 16, 16), tensor("y", 1, 8, 8, 8)
SMALL = engine(
    layer("Reformat", [X], [tensor("a", 1, 4, 16, 16, format=HALF)], ParameterType="Reformat"),
    layer("CaskConvolution", [tensor("a", 1, 4, 16, 16, format=HALF)], [Y], **CONV),
)


@pytest.mark.parametrize(
    ("type", "fields", "kind", "macs"),
    [
        ("CaskConvolution", CONV, "Conv", 64 * 288),
        ("SomeLaterConvolution", CONV, "Conv", 64 * 288),
        ("CaskDeconvolutionV2", CONV, "ConvTranspose", 256 * 288),
        ("CaskPooling", {"ParameterType": "Pooling", "PoolingType": "AVERAGE"}, "AvgPool", 0),
        ("ElementWise", {"ParameterType": "ElementWise", "ElementWiseOperation": "PROD"}, "Mul", 0),
        ("PointWiseV2", {"ParameterType": "PointWise", **code(["Max(arg0, literal0)"])}, "Relu", 0),
        ("PointWiseV2", {"ParameterType": "PointWise", **code(["Plus(arg0, arg1)"])}, "Add", 0),
        ("PointWiseV2", {"ParameterType": "PointWise", **code(SILU)}, "Silu", 0),
        ("PointWiseV2", {"ParameterType": "PointWise", **code(["Sin(arg0)", "Cos(arg0)"])}, "Fusion", 0),
        ("Shuffle", {"ParameterType": "Shuffle", "FirstTranspose": [0, 1, 2, 3]}, "Reshape", 0),
        ("Shuffle", {"ParameterType": "Shuffle", "SecondTranspose": [0, 2, 3, 1]}, "Transpose", 0),
        ("CudaSoftMax", {}, "Softmax", 0),
        ("Myelin", {}, "Fusion", None),
        ("correlation", {}, "Conv", None),
        ("PluginV2", {"PluginType": "EfficientNMS_TRT"}, "NonMaxSuppression", 0),
        ("PluginV2", {"PluginType": "Mine"}, "Other", None),
    ],
)
def test_the_kind_and_cost_of_a_layer(type, fields, kind, macs):
    node = only_layer(engine(layer(type, [X], [Y], **fields)))
    assert (node["op"], node["kind"], node["macs"]) == (type, kind, macs)


@needs_corpus
def test_the_layers_of_real_engines_have_kinds():
    files = (SHARED / "corpus-deploy").glob("*/tensorrt/*")
    nodes = [
        node for file in files for model in models(file.read_bytes()) for node in model_rows(model)["node"]
    ]
    layers = [node for node in nodes if node["op"] and not node["op"].startswith("Plugin")]
    assert len(layers) > 500
    assert [node["op"] for node in layers if node["kind"] == "Other"] == []


@pytest.mark.parametrize(
    ("fields", "activation"),
    [
        ({"Activation": "CLIPPED_RELU"}, "Clip"),
        ({"Activation": "NONE"}, None),
        ({"Activation": "GENERIC", **code(SILU, "PointWiseExpression")}, "Silu"),
        ({"Activation": "GENERIC", **code(["Plus(arg0, arg1)"], "PointWiseExpression")}, None),
    ],
)
def test_fused_activations(fields, activation):
    node = only_layer(engine(layer("CaskConvolution", [X], [Y], **CONV, **fields)))
    assert node["attrs"].get("activation") == activation


def test_a_conv_with_a_pool_fused_into_it_costs_what_the_conv_does():
    fields = {f"Conv{key}": value for key, value in CONV.items()} | {"ConvActivation": "RELU"}
    fused = layer("ConvActPool", [X], [tensor("y", 1, 8, 4, 4)], ParameterType="ConvActPool", **fields)
    node = only_layer(engine(fused))
    assert (node["macs"], node["attrs"]["stride"], node["attrs"]["activation"]) == (64 * 288, [2, 2], "Relu")


@pytest.mark.parametrize(
    ("others", "parameters"),
    [
        ([tensor("w", 6, 5), tensor("alpha", 1), tensor("bias", 1, 5)], 35),
        ([tensor("w", 5, 6)], 30),
        ([], None),
        ([tensor("residual", 3, 5)], None),
    ],
)
def test_a_gemm_with_and_without_its_weight(others, parameters):
    gemm = layer("gemm", [tensor("x", 3, 6), *others], [tensor("y", 3, 5)])
    [model] = tables(engine(gemm, bindings=["x", "y", "residual"]))["model"]
    assert (model["macs"], model["parameters"]) == (90, parameters)


@pytest.mark.parametrize(
    ("description", "dtype", "layout"),
    [
        ({"Format/Datatype": "Thirty-two wide channel vectorized row major Int8 format"}, "int8", "chw32"),
        ({"Format/Datatype": "Two wide channel vectorized row major BFloat16 format"}, "bfloat16", "chw2"),
        ({"Format/Datatype": f"{HALF} with 3 spatial dimensions"}, "float16", "dhwc8"),
        ({"Format/Datatype": "Row major linear UInt8 format"}, "uint8", "linear"),
        ({"Format/Datatype": "Row major INT8 format where column stride % 64 == 0"}, "int8", "dla_linear"),
        ({"Format/Datatype": "Half"}, "float16", None),
        ({"Format/Datatype": "N/A due to dynamic shapes"}, None, None),
        ({"Datatype": "FP8", "Format": "(NHWC) Channel major format"}, "float8_e4m3fn", "hwc"),
    ],
)
def test_precisions_and_layouts(description, dtype, layout):
    _, result = tables(engine(layer("kgen", [X], [{"Name": "y", **description}])))["tensor"]
    assert (result["dtype"], json.loads(result["attrs"]).get("layout")) == (dtype, layout)


@pytest.mark.parametrize(
    ("name", "metadata", "origins", "scope"),
    [
        ("n", "[ONNX Layer: /a/q/Quantize]\x1e[ONNX Layer: /a/Conv]", ["/a/q/Quantize", "/a/Conv"], ["a"]),
        ("/a/Conv + PWN(PWN(/b/Sigmoid), /b/Mul)", "", ["/a/Conv", "/b/Sigmoid", "/b/Mul"], ["a"]),
        ("[RELU]-[aten_ops.relu.default]-[/a/1/relu]", "", ["/a/1/relu"], ["a", "1"]),
        ("(Unnamed Layer* 3) [Shuffle] + Add_4", "", ["Add_4"], []),
        ("Reformatting CopyNode for Input Tensor 0 to /a/Conv + /a/Relu", "", None, []),
    ],
)
def test_origins_and_scopes(name, metadata, origins, scope):
    text = engine(layer("kgen", [X], [Y], name, Metadata=metadata)).replace("\\u001e", "\x1e")
    node = read_bytes(text).graph.nodes[1]
    assert ((node.attrs or {}).get("origins"), [level.name for level in node.scope]) == (origins, scope)


def readers(text):
    """The names of the layers whose results each node reads, by its name."""
    nodes = read_bytes(text).graph.nodes
    return {node.name: [use.value.producer.name for use in node.inputs] for node in nodes if node.inputs}


def test_a_slice_may_be_read_before_the_others_are_written():
    part, whole = tensor("c", 1, 4), tensor("c", 1, 12)
    text = engine(
        layer("kgen", [X], [part], "first"),
        layer("kgen", [part], [part], "second"),
        layer("kgen", [part], [part], "third"),
        layer("kgen", [whole], [Y], "last"),
    )
    links = readers(text)
    assert [links[name] for name in ("third", "c", "last")] == [
        ["second"],
        ["first", "second", "third"],
        ["c"],
    ]


def test_slices_of_a_dynamic_size_are_joined_too():
    part = tensor("c", 1, -1)
    text = engine(*(layer("kgen", [X], [part], name) for name in "ab"), layer("kgen", [part], [Y]))
    assert readers(text)["c"] == ["a", "b"]


def test_an_output_that_is_written_in_slices():
    text = engine(*(layer("kgen", [X], [tensor("y", 1, size)]) for size in (3, 5)))
    assert [(row["shape"], row["bytes"]) for row in tables(text)["tensor"] if row["returned"]] == [
        ((1, 8), 32)
    ]


def test_a_name_that_two_regions_of_myelin_use_is_two_tensors():
    temporary, between = tensor("__myln_k_arg__bb1_2", 1, 4), tensor("t", 1, 4)
    text = engine(
        layer("kgen", [X], [temporary, between], "a"),
        layer("kgen", [between], [temporary], "b"),
        layer("kgen", [temporary], [Y], "c"),
    )
    assert readers(text)["c"] == ["b"]


def test_only_the_first_optimization_profile_is_read():
    second = layer("kgen", [tensor("x [profile 1]", 4)], [tensor("y [profile 1]", 4)], "k [profile 1]")
    text = engine(layer("kgen", [X], [Y], "k"), second, bindings=["x", "y", "x [profile 1]", "y [profile 1]"])
    model = read_bytes(text)
    assert [node.name for node in model.graph.nodes] == ["x", "k", "y"]
    assert [note.code for note in model.notes] == ["other-profiles"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(json.loads(SMALL)),
        json.dumps(json.loads(SMALL), indent=4, sort_keys=True),
        json.dumps(json.loads(SMALL)["Layers"], indent=2),
        f"[TRT] built {{1}} engine\n{SMALL}\ndone\n",
        "".join(f"[12/25/2026-10:00:00] [I] {line}\n" for line in SMALL.splitlines()),
        "".join(f"> {line}\n" for line in SMALL.splitlines()),
    ],
    ids=["one line", "sorted", "bare list", "among text", "log", "quoted"],
)
def test_the_same_engine_however_it_is_saved(text):
    [found], [clean] = (rows(each, line_of=lambda line: 1) for each in (text, SMALL))
    assert [found[table] for table in ("tensor", "flow")] == [clean[table] for table in ("tensor", "flow")]


@pytest.mark.parametrize(
    "text",
    [
        '[{"Config": "c.json", "Layers": ["a/layer.tar", "b/layer.tar"]}]',
        '{"Layers": [{"Name": "sky", "LayerType": "Background", "Visible": true}]}',
        '[{"count": 10}\n, {"name": "conv", "timeMs": 1.5, "averageMs": 0.15, "percentage": 100}\n]',
    ],
)
def test_other_json_is_no_dump(text):
    assert models(text) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SMALL.replace("16,", '"16",', 1), "the Dimensions in the Inputs of the layer layer are no integers"),
        (SMALL.replace('"OutMaps": 8,', '"OutMaps": 8'), "broken: expecting ',' delimiter"),
        (SMALL[1:], "the opening brace"),
    ],
)
def test_a_broken_engine_is_refused_with_its_cause(text, cause):
    with pytest.raises(DumpError, match=cause):
        models(text)


def test_a_cut_engine_is_refused_with_its_last_line():
    for length in range(SMALL.index('"Outputs"'), len(SMALL), 7):
        with pytest.raises(DumpError, match="cut short") as refusal:
            models(SMALL[:length])
        assert refusal.value.line == len(SMALL[:length].rstrip().splitlines())


@settings(max_examples=150, deadline=None)
@given(damaged(SMALL.encode()))
def test_a_damaged_text_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)


_NUMBERS = st.integers(-1, 9) | st.integers() | st.floats()
_VALUES = st.recursive(
    st.none() | st.booleans() | _NUMBERS | st.sampled_from(["x", "y", "GENERIC", "kSAME_UPPER", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["Name", "Count", "Type", "Dimensions"]), inner)
    ),
    max_leaves=8,
)
_KEYS = [
    *CONV,
    "Inputs",
    "Outputs",
    "Constants",
    "Activation",
    "Operations",
    "FirstTranspose",
    "Scale",
    "Metadata",
]
_WORK = [
    "Convolution",
    "Deconvolution",
    "ConvActPool",
    "gemm",
    "correlation",
    "PointWise",
    "Shuffle",
    "Scale",
]


@settings(max_examples=300, deadline=None)
@given(st.sampled_from(_WORK), st.dictionaries(st.sampled_from(_KEYS), _VALUES, max_size=3))
def test_a_layer_with_any_values_loads_or_is_refused(work, changes):
    odd = layer(work, [X, tensor("w", 8, 4, 3, 3)], [Y], **CONV) | {"ParameterType": work} | changes
    assert_loads_or_is_refused(engine(layer("kgen", [X], [Y]), odd))
